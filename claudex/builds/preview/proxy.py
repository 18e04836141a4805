"""Passing one request to a build's dev server, and its answer or its WebSocket back."""

import re
from collections.abc import Iterable

import h11
import trio

from claudex.builds.preview.server import LIMITS
from claudex.net.connection import PEER_ERRORS, Connection, header, splice

_ANSWER_SECONDS = 120
_MAX_PAGE_PREFIX = 64 * 1024

_HOP_BY_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"upgrade"}
# Cookies know no ports: a browser sends this server those of every other one on loopback.
_CREDENTIALS = {b"authorization", b"cookie", b"proxy-authorization"}
_DROPPED_FROM_PAGE_REQUESTS = {b"accept-encoding", b"if-modified-since", b"if-none-match", b"range"}
# A policy can forbid our script as well as our frame, so the whole of it goes.
_DROPPED_FROM_RESPONSES = {
    b"clear-site-data",
    b"content-security-policy",
    b"set-cookie",
    b"www-authenticate",
    b"x-frame-options",
}
_CACHE_RULES = {b"cache-control", b"cdn-cache-control"}
_STALE_AFTER_INJECTION = {b"content-length", b"etag", b"last-modified"}

_GAP = rb"(?:\s|<!--.*?-->)*+"
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?%b(?:<!doctype[^>]*>)?%b(?:<html[^>]*>)?%b(?:<head(?:\s[^>]*)?>)?"
    % (_GAP, _GAP, _GAP),
    re.IGNORECASE | re.DOTALL,
)


class NoResponse(Exception):
    """The dev server gave no answer, so the browser is still owed one."""


def wants_page(request: h11.Request) -> bool:
    """Whether the answer will be shown, rather than read by a script."""
    shown = header(request, b"sec-fetch-dest") in (b"", b"document", b"iframe")
    return shown and request.method != b"HEAD" and not header(request, b"upgrade")


def inject(page: bytes, script: bytes) -> bytes:
    """Put `script` ahead of the page's own, but after the doctype, which must come first."""
    opening = _OPENING.match(page)
    assert opening  # Every part of it is optional.
    return page[: opening.end()] + script + page[opening.end() :]


async def forward(
    browser: Connection, request: h11.Request, stream: trio.abc.Stream, script: bytes
) -> None:
    """`stream` is a fresh connection to the dev server. A page comes back with `script` in it."""
    server = Connection(stream, h11.CLIENT, LIMITS)
    try:
        with trio.fail_after(_ANSWER_SECONDS):
            answer = await _send_request(browser, request, server)
    except PEER_ERRORS as error:
        raise NoResponse from error
    if isinstance(answer, h11.InformationalResponse):
        headers = _without(answer.headers, _DROPPED_FROM_RESPONSES)
        await browser.send(h11.InformationalResponse(status_code=101, headers=headers))
        await splice(browser, server)
        return

    dropped, body = _HOP_BY_HOP | _DROPPED_FROM_RESPONSES | _CACHE_RULES, b""
    # A tunnel's shared cache would hand the file to anyone, without asking for a pass.
    caching = b", ".join(filter(None, (b"private", header(answer, b"cache-control"))))
    if wants_page(request) and header(answer, b"content-type").lower().startswith(b"text/html"):
        dropped, caching = dropped | _STALE_AFTER_INJECTION, b"no-store"
        async for data in server.body():
            body += data
            if len(body) > _MAX_PAGE_PREFIX:
                break
        body = inject(body, script)
    headers = [*_without(answer.headers, dropped), (b"cache-control", caching)]
    await browser.send(
        h11.Response(status_code=answer.status_code, reason=answer.reason, headers=headers),
        *([h11.Data(body)] if body else []),
    )
    await browser.send_body(server.body())


async def _send_request(
    browser: Connection, request: h11.Request, server: Connection
) -> h11.Response | h11.InformationalResponse:
    """Returns the head of the final answer, or of a switch to WebSocket."""
    dropped = (
        _HOP_BY_HOP | _CREDENTIALS | (_DROPPED_FROM_PAGE_REQUESTS if wants_page(request) else set())
    )
    headers = _without(request.headers, dropped)
    if upgrade := header(request, b"upgrade"):
        headers += [(b"connection", b"upgrade"), (b"upgrade", upgrade)]
    else:
        headers += [(b"connection", b"close")]
    await server.send(h11.Request(method=request.method, target=request.target, headers=headers))
    await server.send_body(browser.body())
    while True:
        match answer := await server.receive():
            case h11.Response() | h11.InformationalResponse(status_code=101):
                return answer
            case h11.ConnectionClosed():
                raise trio.BrokenResourceError


def _without(
    headers: Iterable[tuple[bytes, bytes]], names: set[bytes]
) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name not in names]
