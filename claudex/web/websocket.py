"""The page's connection: the token, then commands in and arrays of events and replies out."""

from contextlib import suppress

import msgspec
import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, wrap_server_stream

from claudex.actors.edge import CLIENT_QUEUE
from claudex.actors.gateway import Gateway
from claudex.actors.mailbox import Listener
from claudex.net.connection import Connection
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.web.guard import Guard
from claudex.web.handlers import MAX_BODY, next_batch, read_object
from claudex.web.http import LIMITS, Request

TOKEN_SECONDS = 5
UNAUTHORIZED = 4401

_MAX_BYTES_BEFORE_TOKEN = 64 * 1024
_HANDSHAKE = ("host", "connection", "upgrade", "sec-websocket-key", "sec-websocket-version")


class _PrefixedStream(trio.abc.Stream):
    """A stream that first gives back the request which h11 has already consumed.

    Until the client is `authenticated` it reads little, so that a stranger cannot fill the memory.
    """

    def __init__(self, head: bytes, stream: trio.abc.Stream) -> None:
        self.authenticated = trio.Event()
        self._head = head
        self._stream = stream
        self._received = 0

    async def receive_some(self, max_bytes: int | None = None) -> bytes | bytearray:
        head, self._head = self._head, b""
        if self._received > _MAX_BYTES_BEFORE_TOKEN:
            await self.authenticated.wait()
        data = head or await self._stream.receive_some(max_bytes)
        self._received += len(data)
        return data

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        await self._stream.send_all(data)

    async def wait_send_all_might_not_block(self) -> None:
        await self._stream.wait_send_all_might_not_block()

    async def aclose(self) -> None:
        await self._stream.aclose()


def _handshake(request: Request) -> bytes:
    """The upgrade request again, with only the headers that the handshake needs."""
    values = [request.headers.get(name, "") for name in _HANDSHAKE]
    if not all(value and value.isascii() for value in values):
        raise Refusal("bad_request", "/ws takes only a WebSocket handshake.")
    lines = (f"{name}: {value}\r\n" for name, value in zip(_HANDSHAKE, values, strict=True))
    return f"GET /ws HTTP/1.1\r\n{''.join(lines)}\r\n".encode()


async def serve(connection: Connection, request: Request, guard: Guard, gateway: Gateway) -> None:
    stream = _PrefixedStream(
        _handshake(request) + connection.state.trailing_data[0], connection.stream
    )
    async with trio.open_nursery() as nursery:
        with trio.fail_after(TOKEN_SECONDS):  # A bad handshake would never return.
            upgrade = await wrap_server_stream(nursery, stream, max_message_size=MAX_BODY)
            socket = await upgrade.accept()
        with suppress(ConnectionClosed):
            try:
                device_id = await _authenticate(socket, guard)
            except Refusal:
                await _turn_away(socket, "The first message must be the token, within 5 s.")
            else:
                stream.authenticated.set()
                session = trio.CancelScope()
                with session, gateway.services.devices.connected(device_id, session.cancel):
                    await _run_session(socket, gateway)
                if session.cancel_called:
                    await _turn_away(socket, "This device was revoked.")
        nursery.cancel_scope.cancel()


async def _authenticate(socket: WebSocketConnection, guard: Guard) -> str | None:
    token: str | bytes = ""
    with trio.move_on_after(TOKEN_SECONDS):
        token = await socket.get_message()
    return guard.check_token(token if isinstance(token, str) else "")


async def _turn_away(socket: WebSocketConnection, reason: str) -> None:
    with trio.move_on_after(1):
        await socket.aclose(UNAUTHORIZED, reason)


async def _run_session(socket: WebSocketConnection, gateway: Gateway) -> None:
    listener, events = trio.open_memory_channel[list[bytes]](CLIENT_QUEUE)
    listener.send_nowait([msgspec.json.encode({"type": "hello", "mode": gateway.mode})])
    send_lock = trio.Lock()
    await gateway.connect(listener)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(
                _run_commands, socket, gateway, listener, send_lock, nursery.cancel_scope
            )
            with suppress(ConnectionClosed):
                # An empty array now and then lets either side notice that the other has gone.
                while (batch := await next_batch(events)) is not None:
                    with trio.fail_after(LIMITS.send_seconds):
                        async with send_lock:
                            await socket.send_message(f"[{b','.join(batch).decode()}]")
            nursery.cancel_scope.cancel()
    finally:
        await gateway.disconnect(listener)


async def _run_commands(
    socket: WebSocketConnection,
    gateway: Gateway,
    listener: Listener,
    send_lock: trio.Lock,
    scope: trio.CancelScope,
) -> None:
    """One client's commands run in order."""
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
            async with send_lock:  # Replies must not pile up for a client that has stopped reading.
                pass
    scope.cancel()
