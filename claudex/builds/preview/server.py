"""HTTP/1.1 for the servers that show a build's pages, which answer only to a loopback Host."""

import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from http import HTTPStatus

import h11
import trio

SLICE = 256 * 1024
GONE = (
    OSError,
    h11.ProtocolError,
    trio.BrokenResourceError,
    trio.ClosedResourceError,
    trio.TooSlowError,
)

_IDLE_SECONDS = 60
_SEND_SECONDS = 30
_MAX_CONNECTIONS = 256
_LOOPBACK = re.compile(rb"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)

Headers = Iterable[tuple[bytes, bytes]]

log = logging.getLogger(__name__)


def header(message: h11.Request | h11.Response, name: bytes) -> bytes:
    return next((value for key, value in message.headers if key == name), b"")


class Wire:
    """Either end of one connection."""

    def __init__(self, stream: trio.abc.Stream, role: type[h11.CLIENT | h11.SERVER]) -> None:
        self.stream = stream
        self.http = h11.Connection(role)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(bytes(await self.stream.receive_some(SLICE)))
        return event

    async def body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self.receive(), h11.Data):
            yield bytes(event.data)

    async def send(self, *events: h11.Event) -> None:
        with trio.fail_after(_SEND_SECONDS):
            await self.stream.send_all(b"".join(self.http.send(event) or b"" for event in events))

    async def respond(
        self, request: h11.Request, status: int, body: bytes, kind: str = "text/plain"
    ) -> None:
        await self.begin(status, kind, len(body))
        if request.method != b"HEAD":
            await self.send(h11.Data(body))
        await self.send(h11.EndOfMessage())

    async def begin(self, status: int, kind: str, length: int) -> None:
        """Send the head of an answer of our own. A port outlives its page, so none is cached."""
        headers = [
            ("content-type", f"{kind}; charset=utf-8" if kind.startswith("text/") else kind),
            ("content-length", str(length)),
            ("cache-control", "no-store"),
            ("x-content-type-options", "nosniff"),
        ]
        reason = HTTPStatus(status).phrase
        await self.send(h11.Response(status_code=status, reason=reason, headers=headers))


Handler = Callable[[Wire, h11.Request], Awaitable[None]]


async def serve(listener: trio.SocketListener, handle: Handler) -> None:
    """Until cancelled, and then the listener is closed."""
    seats = trio.CapacityLimiter(_MAX_CONNECTIONS)

    async def attend(stream: trio.SocketStream) -> None:
        try:
            async with seats:
                wire = Wire(stream, h11.SERVER)
                while await _exchange(wire, handle):
                    wire.http.start_next_cycle()
        except* GONE:
            pass
        except* Exception:
            log.exception("A connection to a build's page failed")

    await trio.serve_listeners(attend, [listener])


async def _exchange(wire: Wire, handle: Handler) -> bool:
    """Returns whether the connection can take another request."""
    with trio.fail_after(_IDLE_SECONDS):
        request = await wire.receive()
    if not isinstance(request, h11.Request):
        return False
    if refusal := _refusal(request):
        await wire.respond(request, 403, refusal)
    else:
        await handle(wire, request)
    if wire.http.their_state is h11.SEND_BODY:
        with trio.fail_after(_IDLE_SECONDS):
            async for _ in wire.body():
                pass
    return wire.http.our_state is h11.DONE and wire.http.their_state is h11.DONE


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
