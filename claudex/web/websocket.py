"""The page's connection: the token, then commands in and arrays of events and replies out."""

from contextlib import suppress

import msgspec
import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, wrap_server_stream

from claudex.actors.edge import CLIENT_QUEUE
from claudex.actors.gateway import Gateway
from claudex.actors.mailbox import Listener
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.web.guard import Guard
from claudex.web.handlers import MAX_BODY, next_batch, read_object
from claudex.web.http import SEND_SECONDS, Connection, Request

TOKEN_SECONDS = 5
UNAUTHORIZED = 4401

_BEFORE_TOKEN = 64 * 1024
_HEARTBEAT_SECONDS = 15
_HANDSHAKE = ("host", "connection", "upgrade", "sec-websocket-key", "sec-websocket-version")


class _Replayed(trio.abc.Stream):
    """A stream that first gives back the request which h11 has already consumed.

    Until the client is `admitted` it reads little, so that a stranger cannot fill the memory.
    """

    def __init__(self, head: bytes, stream: trio.abc.Stream) -> None:
        self.admitted = trio.Event()
        self._head = head
        self._stream = stream
        self._received = 0

    async def receive_some(self, max_bytes: int | None = None) -> bytes | bytearray:
        head, self._head = self._head, b""
        if self._received > _BEFORE_TOKEN:
            await self.admitted.wait()
        data = head or await self._stream.receive_some(max_bytes)
        self._received += len(data)
        return data

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        await self._stream.send_all(data)

    async def wait_send_all_might_not_block(self) -> None:
        await self._stream.wait_send_all_might_not_block()

    async def aclose(self) -> None:
        await self._stream.aclose()


def handshake(request: Request) -> bytes:
    """The upgrade request again, with only the headers that the handshake needs."""
    values = [request.headers.get(name, "") for name in _HANDSHAKE]
    if not all(value and value.isascii() for value in values):
        raise Refusal("bad_request", "/ws takes only a WebSocket handshake.")
    lines = (f"{name}: {value}\r\n" for name, value in zip(_HANDSHAKE, values, strict=True))
    return f"GET /ws HTTP/1.1\r\n{''.join(lines)}\r\n".encode()


async def serve(connection: Connection, head: bytes, guard: Guard, gateway: Gateway) -> None:
    stream = _Replayed(head + connection.unread, connection.stream)
    async with trio.open_nursery() as nursery:
        with trio.fail_after(TOKEN_SECONDS):  # A bad handshake would never return.
            offer = await wrap_server_stream(nursery, stream, max_message_size=MAX_BODY)
            socket = await offer.accept()
        with suppress(ConnectionClosed):
            if await _admit(socket, guard):
                stream.admitted.set()
                await _converse(socket, gateway)
        nursery.cancel_scope.cancel()


async def _admit(socket: WebSocketConnection, guard: Guard) -> bool:
    with trio.move_on_after(TOKEN_SECONDS), suppress(Refusal):
        token = await socket.get_message()
        guard.check_token(token if isinstance(token, str) else "")
        return True
    with trio.move_on_after(1):
        await socket.aclose(UNAUTHORIZED, "The first message must be the token, within 5 s.")
    return False


async def _converse(socket: WebSocketConnection, gateway: Gateway) -> None:
    listener, events = trio.open_memory_channel[list[bytes]](CLIENT_QUEUE)
    listener.send_nowait([msgspec.json.encode({"type": "hello", "mode": gateway.mode})])
    sending = trio.Lock()
    await gateway.connect(listener)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_obey, socket, gateway, listener, sending, nursery.cancel_scope)
            with suppress(ConnectionClosed):
                # An empty array now and then lets either side notice that the other has gone.
                while (batch := await next_batch(events, _HEARTBEAT_SECONDS)) is not None:
                    with trio.fail_after(SEND_SECONDS):
                        async with sending:
                            await socket.send_message(f"[{b','.join(batch).decode()}]")
            nursery.cancel_scope.cancel()
    finally:
        await gateway.disconnect(listener)


async def _obey(
    socket: WebSocketConnection,
    gateway: Gateway,
    listener: Listener,
    sending: trio.Lock,
    scope: trio.CancelScope,
) -> None:
    """Carry out one client's commands, in order."""
    with suppress(ConnectionClosed, trio.ClosedResourceError):
        while True:
            reply: dict[str, object] = {"type": "reply", "id": None}
            try:
                fields = read_object(await socket.get_message())
                reply["id"] = c.parse(fields.pop("id", None), c.Name | int | None)
                command: c.AnyCommand = gateway.parse(fields, c.AnyCommand)
                follows = isinstance(command, c.Watch | c.Unwatch)
                reply["result"] = await gateway.perform(command, listener if follows else None)
            except Refusal as refusal:
                reply["error"] = refusal.failure
            await listener.send([msgspec.json.encode(reply)])
            async with sending:  # Replies must not pile up for a client that has stopped reading.
                pass
    scope.cancel()
