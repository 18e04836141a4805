"""The kinds of value that a setting can have. A bad one is refused by its name."""

import math
import re
from collections.abc import Mapping

from claudex.protocol.failures import Refusal

Values = Mapping[str, str]


def word(values: Values, name: str) -> str | None:
    if name in values and not re.fullmatch(r"[!-~]+", values[name]):
        raise Refusal("bad_request", "{name} must be printable ASCII without spaces.", name=name)
    return values.get(name)


def url(values: Values, name: str) -> str | None:
    """Without its last slash."""
    text = word(values, name)
    if text and not re.fullmatch(r"https?://[^/?#]+(/[^?#]*)?", text):
        raise Refusal("bad_request", "{name} must be an http:// or https:// address.", name=name)
    return text and text.rstrip("/")


def switch(values: Values, name: str, *, default: bool) -> bool:
    if name not in values:
        return default
    if (text := values[name].strip().lower()) not in ("on", "off"):
        raise Refusal(
            "bad_request", "{name} must be on or off, not '{text}'.", name=name, text=text
        )
    return text == "on"


def count(values: Values, name: str) -> int | None:
    if name not in values:
        return None
    if not re.fullmatch(r"[0-9]{1,9}", values[name].strip()):
        raise Refusal(
            "bad_request",
            "{name} must be a whole number, not '{value}'.",
            name=name,
            value=values[name],
        )
    return int(values[name])


def seconds(values: Values, name: str, default: float) -> float:
    try:
        number = float(values.get(name, default))
    except ValueError:
        number = math.nan
    if not number > 0:
        raise Refusal(
            "bad_request",
            "{name} must be a number above 0, not '{value}'.",
            name=name,
            value=values[name],
        )
    return number
