"""Passing one request to a build's dev server, and its answer or its WebSocket back."""

import re
from contextlib import suppress

import h11
import trio

from claudex.builds.preview.server import GONE, SLICE, Headers, Wire, header

_ANSWER_SECONDS = 120
_MAX_HEAD_OF_PAGE = 64 * 1024

_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"upgrade"}
# Cookies know no ports: a browser sends this server those of every other one on loopback.
_CREDENTIALS = {b"authorization", b"cookie", b"proxy-authorization"}
_NOT_FOR_A_PAGE = {b"accept-encoding", b"if-modified-since", b"if-none-match", b"range"}
# A policy can forbid our script as well as our frame, so the whole of it goes.
_NEVER_ANSWERED = {
    b"clear-site-data",
    b"content-security-policy",
    b"set-cookie",
    b"www-authenticate",
    b"x-frame-options",
}
_OF_THE_OLD_PAGE = {b"cache-control", b"content-length", b"etag", b"last-modified"}

_GAP = rb"(?:\s|<!--.*?-->)*+"
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?%b(?:<!doctype[^>]*>)?%b(?:<html[^>]*>)?%b(?:<head(?:\s[^>]*)?>)?"
    % (_GAP, _GAP, _GAP),
    re.IGNORECASE | re.DOTALL,
)


class Unanswered(Exception):
    """The dev server gave no answer, so the browser is still owed one."""


def wants_page(request: h11.Request) -> bool:
    """Whether the answer will be shown, as against read by a script."""
    shown = header(request, b"sec-fetch-dest") in (b"", b"document", b"iframe")
    return shown and request.method != b"HEAD" and not header(request, b"upgrade")


def inject(page: bytes, script: bytes) -> bytes:
    """Put `script` ahead of the page's own, but after the doctype, which must come first."""
    opening = _OPENING.match(page)
    assert opening  # Every part of it is optional.
    return page[: opening.end()] + script + page[opening.end() :]


async def forward(
    browser: Wire, request: h11.Request, stream: trio.abc.Stream, script: bytes
) -> None:
    """`stream` is a fresh connection to the dev server. A page comes back with `script` in it."""
    server = Wire(stream, h11.CLIENT)
    try:
        with trio.fail_after(_ANSWER_SECONDS):
            answer = await _ask(browser, request, server)
    except GONE as error:
        raise Unanswered from error
    if isinstance(answer, h11.InformationalResponse):
        headers = _without(answer.headers, _NEVER_ANSWERED)
        await browser.send(h11.InformationalResponse(status_code=101, headers=headers))
        await _splice(browser, server)
        return

    dropped, added, body = _HOP | _NEVER_ANSWERED, [], b""
    chunks = server.body()
    if wants_page(request) and header(answer, b"content-type").lower().startswith(b"text/html"):
        dropped, added = dropped | _OF_THE_OLD_PAGE, [(b"cache-control", b"no-store")]
        async for data in chunks:
            body += data
            if len(body) > _MAX_HEAD_OF_PAGE:
                break
        body = inject(body, script)
    headers = _without(answer.headers, dropped) + added
    await browser.send(
        h11.Response(status_code=answer.status_code, reason=answer.reason, headers=headers),
        *([h11.Data(body)] if body else []),
    )
    async for data in chunks:
        await browser.send(h11.Data(data))
    await browser.send(h11.EndOfMessage())


async def _ask(
    browser: Wire, request: h11.Request, server: Wire
) -> h11.Response | h11.InformationalResponse:
    """Returns the head of the final answer, or of a switch to WebSocket."""
    dropped = _HOP | _CREDENTIALS | (_NOT_FOR_A_PAGE if wants_page(request) else set())
    headers = _without(request.headers, dropped)
    if upgrade := header(request, b"upgrade"):
        headers += [(b"connection", b"upgrade"), (b"upgrade", upgrade)]
    else:
        headers += [(b"connection", b"close")]
    await server.send(h11.Request(method=request.method, target=request.target, headers=headers))
    async for data in browser.body():
        await server.send(h11.Data(data))
    await server.send(h11.EndOfMessage())
    while True:
        match answer := await server.receive():
            case h11.Response() | h11.InformationalResponse(status_code=101):
                return answer
            case h11.ConnectionClosed():
                raise trio.BrokenResourceError


def _without(headers: Headers, names: set[bytes]) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name not in names]


async def _splice(one: Wire, other: Wire) -> None:
    async def copy(source: Wire, sink: Wire) -> None:
        with suppress(*GONE):
            if early := source.http.trailing_data[0]:
                await sink.stream.send_all(early)
            while data := await source.stream.receive_some(SLICE):
                await sink.stream.send_all(data)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(copy, one, other)
        nursery.start_soon(copy, other, one)
