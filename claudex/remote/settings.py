"""The settings that name where a tunnel or a proxy shows Claudex."""

import re

from claudex.protocol.failures import Refusal
from claudex.protocol.setting_values import Values
from claudex.web.reach import Reach

NAMES = ("CLAUDEX_PUBLIC_URL", "CLAUDEX_PREVIEW_URL")

_ORIGIN = re.compile(r"https://([a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")


def read(values: Values) -> Reach:
    public, preview = (_origin(values, name) for name in NAMES)
    if preview and not public:
        raise Refusal("bad_request", "CLAUDEX_PREVIEW_URL needs CLAUDEX_PUBLIC_URL to be set too.")
    if preview and preview == public:
        raise Refusal(
            "bad_request",
            "CLAUDEX_PREVIEW_URL must have another host or port than CLAUDEX_PUBLIC_URL, "
            "or a built site could read a device's token.",
        )
    return Reach(public, preview)


def _origin(values: Values, name: str) -> str | None:
    if not (text := values.get(name, "").strip()):
        return None
    found = _ORIGIN.fullmatch(text.lower())
    if not found or not 0 < (port := int(found[2] or 443)) < 65536:
        raise Refusal(
            "bad_request",
            "{name} must be https://HOST or https://HOST:PORT, in ASCII and with no path.",
            name=name,
        )
    return f"https://{found[1]}" + ("" if port == 443 else f":{port}")
