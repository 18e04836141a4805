"""All that is served at the preview's public address: a build's page, for whoever has a pass."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

import h11
import trio

from claudex.actors.services import Services
from claudex.net.connection import Connection, splice
from claudex.web.http import LIMITS, Request, Response

ENTRANCE = "/__claudex/enter"
NO_PASS = (
    "Open this preview from its build in Claudex, on a paired device. If you did, check that "
    "CLAUDEX_PREVIEW_URL is under the same domain as CLAUDEX_PUBLIC_URL, and that cookies are on."
)

_COOKIE = "__Host-claudex-preview"
_PASS = re.compile(rf"(?:^|;)\s*{_COOKIE}=([\w-]+)")


async def answer(
    browser: Connection, request: Request, services: Services, origin: str
) -> Response | None:
    """None if the request was passed on, which uses the connection up."""
    previews, devices = services.previews, services.devices
    held = found[1] if (found := _PASS.search(request.headers.get("cookie", ""))) else ""
    if request.path == ENTRANCE:
        headers = {"location": "/"}
        if granted := previews.exchange(request.query.get("ticket", ""), held):
            headers["set-cookie"] = f"{_COOKIE}={granted}; Path=/; Secure; HttpOnly; SameSite=Lax"
        return replace(_notice(303, ""), headers=headers)
    admission = previews.admission_of(held)
    if not admission or (admission.device_id and not devices.is_paired(admission.device_id)):
        return _notice(401, NO_PASS)
    if request.headers.get("origin", origin) != origin:
        return _notice(403, "A preview takes no requests from other pages.")
    if not previews.is_served(admission.url):
        return _notice(503, "This preview has stopped. Open its build in Claudex again.")
    with devices.connected(admission.device_id, browser.hang_up):
        await _relay(browser, request, urlsplit(admission.url).netloc)
    return None


async def _relay(browser: Connection, request: Request, address: str) -> None:
    """The preview's server sees a request as from its own page on loopback, and only this one."""
    ours = {"host": address, "connection": "close"}
    if "upgrade" in request.headers:
        ours["connection"] = "upgrade, close"
    if "origin" in request.headers:
        ours["origin"] = f"http://{address}"
    headers = [(k.encode(), v.encode("latin-1")) for k, v in (request.headers | ours).items()]
    host, _, port = address.partition(":")
    async with await trio.open_tcp_stream(host, int(port)) as stream:
        site = Connection(stream, h11.CLIENT, LIMITS)
        await site.send(h11.Request(method=request.method, target=request.target, headers=headers))
        await splice(browser, site)


def _notice(status: int, text: str) -> Response:
    """Unlike Claudex's other answers, it may be shown in a frame."""
    headers = {"content-security-policy": "default-src 'none'"}
    return Response(text.encode(), "text/plain; charset=utf-8", status, headers)
