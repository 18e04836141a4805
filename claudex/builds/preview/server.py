"""HTTP/1.1 for the servers that show a build's pages, which answer only to a loopback Host."""

import re
from collections.abc import Awaitable, Callable

import h11
import trio

from claudex.net import server
from claudex.net.connection import Connection, Limits, header

LIMITS = Limits(idle_seconds=60, send_seconds=30)

_MAX_CONNECTIONS = 256
_LOOPBACK = re.compile(rb"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)


def headers_for(media_type: str) -> dict[str, str]:
    """Of an answer of our own. A port outlives its page, so none is cached."""
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    return {
        "content-type": media_type + charset,
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
    }


async def refuse(browser: Connection, status: int, reason: bytes) -> None:
    await browser.respond(status, headers_for("text/plain"), reason)


async def serve(
    listener: trio.SocketListener, answer: Callable[[Connection, h11.Request], Awaitable[None]]
) -> None:
    """Until cancelled, and then the listener is closed."""

    async def exchange(browser: Connection) -> None:
        if request := await browser.receive_request():
            refusal = _refusal(request)
            await (refuse(browser, 403, refusal) if refusal else answer(browser, request))
            await browser.discard_body()

    async with listener:
        await server.serve(listener.accept, exchange, LIMITS, _MAX_CONNECTIONS)


def _refusal(request: h11.Request) -> bytes | None:
    host = header(request, b"host")
    if not _LOOPBACK.fullmatch(host):
        return b"This page is served only as 127.0.0.1 or localhost."
    # Any site may open a WebSocket to any port, and what a page reports ends up in a prompt.
    if header(request, b"upgrade") and header(request, b"origin") not in (b"", b"http://" + host):
        return b"Only this page itself may open a socket here."
    # It would outlive the build, and answer for whatever has this port next.
    if header(request, b"service-worker"):
        return b"A preview cannot install a service worker."
    return None
