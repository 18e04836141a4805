"""The addresses at which the user's own tunnel or proxy shows Claudex."""

import msgspec


class Reach(msgspec.Struct, frozen=True):
    """Each is an origin as a browser spells it: lower case, with no path and no default port."""

    public_url: str | None = None
    preview_url: str | None = None  # Shows builds' previews, and nothing of Claudex itself.


def is_host_of(origin: str | None, host: str) -> bool:
    """Whether a request with this `Host` was made to that origin."""
    return f"https://{host.lower().removesuffix(':443')}" == origin
