"""The user's token for Netlify, and where its API is."""

from dataclasses import dataclass, field

from claudex.protocol.setting_values import Values, url, word

TOKEN = "NETLIFY_AUTH_TOKEN"
NAMES = (TOKEN, "CLAUDEX_NETLIFY_URL")

_API = "https://api.netlify.com/api/v1"


@dataclass(frozen=True, slots=True)
class NetlifySettings:
    token: str | None = field(default=None, repr=False)
    url: str = _API


def read(values: Values) -> NetlifySettings:
    return NetlifySettings(word(values, TOKEN), url(values, "CLAUDEX_NETLIFY_URL") or _API)
