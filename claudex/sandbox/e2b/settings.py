"""How to reach E2B."""

from dataclasses import dataclass, field

from claudex.protocol.setting_values import Values, seconds, url, word

NAMES = (
    *("E2B_API_KEY", "E2B_DOMAIN", "E2B_API_URL", "E2B_SANDBOX_URL"),
    *("CLAUDEX_E2B_TEMPLATE", "CLAUDEX_E2B_TIMEOUT_SECONDS"),
)
_LONGEST_TIMEOUT = 3600  # The most that every E2B plan allows.


@dataclass(frozen=True, slots=True)
class E2BSettings:
    api_key: str | None = field(default=None, repr=False)
    domain: str | None = None
    api_url: str | None = None
    sandbox_url: str | None = None
    template: str = "claudex"
    timeout_seconds: float = 300  # After the gateway was last heard from, E2B pauses a sandbox.


def read(values: Values) -> E2BSettings:
    return E2BSettings(
        word(values, "E2B_API_KEY"),
        word(values, "E2B_DOMAIN"),
        url(values, "E2B_API_URL"),
        url(values, "E2B_SANDBOX_URL"),
        word(values, "CLAUDEX_E2B_TEMPLATE") or "claudex",
        min(seconds(values, "CLAUDEX_E2B_TIMEOUT_SECONDS", 300), _LONGEST_TIMEOUT),
    )
