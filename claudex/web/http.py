"""One HTTP/1.1 connection: h11 over a trio stream, with a bound on every wait and buffer."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import parse_qsl

import h11
import msgspec
import trio

from claudex.protocol.failures import Refusal

IDLE_SECONDS = 60
SEND_SECONDS = 10
NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

_STATUS = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "busy": 409,
    "conflict": 409,
    "too_large": 413,
    "unavailable": 503,
    "storage": 507,
}
_ALWAYS = {
    "cache-control": "no-store",
    "content-security-policy": NOTHING,
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}
_SLICE = 256 * 1024

Write = Callable[[bytes], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]


@dataclass(frozen=True, slots=True)
class Response:
    """A `body` that is a function is streamed: it is called with a way to write."""

    body: bytes | Callable[[Write], Awaitable[None]]
    content_type: str
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), "application/json", status)


def error_response(refusal: Refusal) -> Response:
    return json_response({"error": refusal.failure}, _STATUS.get(refusal.kind, 502))


class Connection:
    def __init__(self, stream: trio.SocketStream) -> None:
        self.stream = stream
        self._h11 = h11.Connection(h11.SERVER, max_incomplete_event_size=32 * 1024)
        self._request: Request | None = None

    @property
    def unread(self) -> bytes:
        return self._h11.trailing_data[0]

    async def read_head(self) -> Request | None:
        """None once the client has hung up."""
        self._request = None
        with trio.fail_after(IDLE_SECONDS):
            event = await self._next()
        if isinstance(event, h11.Request):
            path, _, query = event.target.decode("latin-1").partition("?")
            headers = {name.decode(): value.decode("latin-1") for name, value in event.headers}
            self._request = Request(event.method.decode(), path, dict(parse_qsl(query)), headers)
        return self._request

    async def read_body(self, limit: int, too_large: Refusal) -> bytes:
        body = bytearray()

        async def keep(data: bytes) -> None:
            body.extend(data)

        await self.stream_body(keep, limit, too_large)
        return bytes(body)

    async def stream_body(
        self, into: Callable[[bytes], Awaitable[object]], limit: int, too_large: Refusal
    ) -> None:
        assert self._request
        if int(self._request.headers.get("content-length", 0)) > limit:
            raise too_large
        if self._h11.they_are_waiting_for_100_continue:
            await self._send(h11.InformationalResponse(status_code=100, headers=[]))
        with trio.fail_after(IDLE_SECONDS):
            while isinstance(event := await self._next(), h11.Data):
                if (limit := limit - len(event.data)) < 0:
                    raise too_large
                await into(event.data)

    async def respond(self, response: Response) -> bool:
        """Returns whether the connection can take another request."""
        with suppress(h11.RemoteProtocolError):  # Pass the end of a body that nobody read.
            while self._h11.their_state is h11.SEND_BODY:
                if self._h11.next_event() is h11.NEED_DATA:
                    break
        headers = _ALWAYS | {"content-type": response.content_type} | response.headers
        if isinstance(response.body, bytes):
            headers["content-length"] = str(len(response.body))
        if self._h11.their_state is not h11.DONE:
            headers["connection"] = "close"
        reason = HTTPStatus(response.status).phrase
        head = h11.Response(status_code=response.status, reason=reason, headers=[*headers.items()])
        if self._request and self._request.method == "HEAD":
            await self._send(head, h11.EndOfMessage())
        elif isinstance(response.body, bytes):
            await self._send(head, h11.Data(response.body), h11.EndOfMessage())
        else:
            await self._send(head)
            await response.body(lambda data: self._send(h11.Data(data)))
            await self._send(h11.EndOfMessage())
        if self._h11.our_state is h11.DONE and self._h11.their_state is h11.DONE:
            self._h11.start_next_cycle()
            return True
        await self._linger()
        return False

    async def _linger(self) -> None:
        """Closing on unread input would reset the connection, and lose our refusal with it."""
        await self.stream.send_eof()
        with trio.move_on_after(2):
            while await self.stream.receive_some():
                pass

    async def _next(self) -> object:
        try:
            while (event := self._h11.next_event()) is h11.NEED_DATA:
                self._h11.receive_data(await self.stream.receive_some(_SLICE))
        except h11.RemoteProtocolError as error:
            raise Refusal("bad_request", "This is not valid HTTP: {cause}.", cause=error) from error
        return event

    async def _send(self, *events: h11.Event) -> None:
        data = memoryview(b"".join(self._h11.send(event) or b"" for event in events))
        for start in range(0, len(data), _SLICE):
            with trio.fail_after(SEND_SECONDS):
                await self.stream.send_all(data[start : start + _SLICE])
