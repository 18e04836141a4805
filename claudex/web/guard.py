"""Three separate gates: Host, Origin and a token. Whoever passes can act as the user.

No forwarded header is read, and no request counts as local: a proxy's come from loopback too.
"""

import hmac
import re
from dataclasses import dataclass, field

from claudex.actors.devices import Devices
from claudex.protocol.failures import Refusal
from claudex.web.http import Request
from claudex.web.reach import Reach, is_host_of

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Guard:
    port: int
    token: str
    devices: Devices | None = None
    reach: Reach = field(default_factory=Reach)

    def check_source(self, request: Request) -> None:
        """Host stops DNS rebinding. Origin stops other pages, on other local ports too."""
        host, public = request.headers.get("host", ""), self.reach.public_url
        if not (_LOOPBACK.fullmatch(host) or is_host_of(public, host)):
            raise Refusal(
                "forbidden",
                "Claudex answers only as 127.0.0.1, localhost or the host in CLAUDEX_PUBLIC_URL.",
            )
        ours = (None, f"http://127.0.0.1:{self.port}", f"http://localhost:{self.port}", public)
        if request.headers.get("origin") not in ours:
            raise Refusal("forbidden", "Claudex takes no requests from other pages.")

    def check_bearer(self, request: Request) -> str | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return self.check_token(token.strip() if scheme.lower() == "bearer" else "")

    def check_token(self, token: str) -> str | None:
        """The id of the paired device that has this token, or None for the data folder's own."""
        if hmac.compare_digest(token.encode(), self.token.encode()):
            return None
        if self.devices and (device_id := self.devices.identify(token)):
            return device_id
        raise Refusal(
            "unauthorized",
            "The token is missing or wrong. Open the URL that `claudex serve` printed, "
            "or send its token as `Authorization: Bearer TOKEN`.",
        )
