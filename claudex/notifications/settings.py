"""Where notifications are posted, and how much they say."""

import re
from dataclasses import dataclass, field

from claudex.protocol.failures import Refusal
from claudex.protocol.setting_values import Values, switch

NAMES = ("CLAUDEX_NOTIFY_URL", "CLAUDEX_NOTIFY_WORDS")

_URL = re.compile(r"https?://([^/?#]*@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?([/?][^#]*)?", re.I)


@dataclass(frozen=True, slots=True)
class NotifySettings:
    url: str | None = field(default=None, repr=False)  # Whoever has it can read or post there.
    words: bool = False


def read(values: Values) -> NotifySettings:
    url = values.get("CLAUDEX_NOTIFY_URL", "").strip()
    if url and not (re.fullmatch(r"[!-~]+", url) and _URL.fullmatch(url)):
        raise Refusal(
            "bad_request",
            "CLAUDEX_NOTIFY_URL must be an http:// or https:// address, in ASCII without spaces.",
        )
    return NotifySettings(url or None, switch(values, "CLAUDEX_NOTIFY_WORDS", default=False))
