"""Either end of one HTTP/1.1 connection: h11 over a trio stream."""

import math
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import cast

import h11
import msgspec
import trio

CHUNK = 256 * 1024
# The other end has hung up, stalled, or sent something that is not HTTP.
PEER_ERRORS = (
    OSError,
    h11.ProtocolError,
    trio.BrokenResourceError,
    trio.ClosedResourceError,
    trio.TooSlowError,
)

Write = Callable[[bytes], Awaitable[None]]
Body = bytes | Callable[[Write], Awaitable[None]]  # A function streams it, with the given `Write`.


class Limits(msgspec.Struct, frozen=True):
    idle_seconds: float = math.inf  # For a request's head, and for a body that is discarded.
    send_seconds: float = math.inf  # For each chunk.
    head_bytes: int = 16 * 1024


def header(message: h11.Request | h11.Response, name: bytes) -> bytes:
    return next((value for key, value in message.headers if key == name), b"")


class Connection:
    def __init__(
        self, stream: trio.abc.Stream, role: type[h11.CLIENT | h11.SERVER], limits: Limits
    ) -> None:
        self.stream = stream
        self.state = h11.Connection(role, max_incomplete_event_size=limits.head_bytes)
        self._limits = limits
        self._method = b""

    @property
    def reusable(self) -> bool:
        return self.state.our_state is h11.DONE and self.state.their_state is h11.DONE

    def hang_up(self) -> None:
        """From any task, and at once: whoever reads or writes gets a ClosedResourceError."""
        cast(trio.SocketStream, self.stream).socket.close()

    async def read_more(self) -> bool:
        """Buffer what arrives next. Returns False if the other end has hung up."""
        self.state.receive_data(data := bytes(await self.stream.receive_some(CHUNK)))
        return bool(data)

    async def receive(self) -> object:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            await self.read_more()
        return event

    async def receive_request(self) -> h11.Request | None:
        """None once the client has hung up."""
        self._method = b""
        with trio.fail_after(self._limits.idle_seconds):
            if not isinstance(request := await self.receive(), h11.Request):
                return None
        self._method = request.method
        return request

    async def body(self) -> AsyncGenerator[bytes]:
        """What is left of the body that is being received."""
        if self.state.they_are_waiting_for_100_continue:
            await self.send(h11.InformationalResponse(status_code=100, headers=[]))
        while self.state.their_state is h11.SEND_BODY:
            if isinstance(event := await self.receive(), h11.Data):
                yield bytes(event.data)

    async def discard_body(self) -> None:
        with trio.fail_after(self._limits.idle_seconds):
            while self.state.their_state is h11.SEND_BODY:
                await self.receive()

    async def send(self, *events: h11.Event) -> None:
        data = memoryview(b"".join(self.state.send(event) or b"" for event in events))
        for start in range(0, len(data), CHUNK):
            with trio.fail_after(self._limits.send_seconds):
                await self.stream.send_all(data[start : start + CHUNK])

    async def send_body(self, chunks: AsyncIterable[bytes]) -> None:
        async for data in chunks:
            await self.send(h11.Data(data))
        await self.send(h11.EndOfMessage())

    async def respond(self, status: int, headers: Mapping[str, str], body: Body) -> None:
        fields = [*headers.items()]
        if isinstance(body, bytes):
            fields.append(("content-length", str(len(body))))
        head = h11.Response(status_code=status, reason=HTTPStatus(status).phrase, headers=fields)
        if self._method == b"HEAD":
            await self.send(head, h11.EndOfMessage())
        elif isinstance(body, bytes):
            await self.send(head, h11.Data(body), h11.EndOfMessage())
        else:
            await self.send(head)
            await body(lambda data: self.send(h11.Data(data)))
            await self.send(h11.EndOfMessage())


async def splice(one: Connection, other: Connection) -> None:
    """After a switch of protocols, copy bytes both ways until either end hangs up."""

    async def copy(source: Connection, sink: Connection) -> None:
        with suppress(*PEER_ERRORS):
            if buffered := source.state.trailing_data[0]:
                await sink.stream.send_all(buffered)
            while data := await source.stream.receive_some(CHUNK):
                await sink.stream.send_all(data)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(copy, one, other)
        nursery.start_soon(copy, other, one)
