"""The connection to a gateway: its HTTP API for commands, and its WebSocket for events."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, NamedTuple, Protocol

import httpx
import msgspec
import trio
from trio_websocket import ConnectionClosed, HandshakeError, WebSocketConnection, open_websocket_url

from claudex.editor.rpc import Json
from claudex.protocol.failures import Refusal

_MAX_MESSAGE = 2**31  # A snapshot holds fifty turns of any length.


class Api(Protocol):
    async def call(self, method: str, path: str, body: object = None) -> Any: ...

    def open(self, method: str, path: str, body: object) -> AbstractAsyncContextManager[Any]: ...


class Found(NamedTuple):
    api: Api
    url: str
    token: str


class Link:
    """Connects when it is first needed, and again after a loss, so the gateway may change hands."""

    def __init__(
        self,
        nursery: trio.Nursery,
        find: Callable[[], AbstractAsyncContextManager[Found]],
        on_event: Callable[[Json], Awaitable[None]],
        on_loss: Callable[[], None],
    ) -> None:
        self._nursery = nursery
        self._find = find
        self._on_event = on_event
        self._on_loss = on_loss
        self._connecting = trio.Lock()
        self._open: tuple[Api, WebSocketConnection] | None = None

    async def call(self, method: str, path: str, body: object = None) -> Any:
        async with self._connected() as (api, _):
            return await api.call(method, path, body)

    async def send(self, fields: Json) -> None:
        """Returns once the turn is stored. Its events come by the socket."""
        async with self._connected() as (api, _), api.open("POST", "/api/chat", fields):
            pass

    async def tell(self, **command: object) -> None:
        async with self._connected() as (_, socket):
            await socket.send_message(msgspec.json.encode(command).decode())

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[tuple[Api, WebSocketConnection]]:
        async with self._connecting:
            current = self._open or await self._nursery.start(self._run)
        try:
            yield current
        except (httpx.TransportError, ConnectionClosed) as error:
            raise lost() from error

    async def _run(self, task_status: trio.TaskStatus[tuple[Api, WebSocketConnection]]) -> None:
        async with self._find() as (api, url, token):
            await api.call("GET", "/api/engines")  # A wrong token is refused here, in words.
            address = f"ws{url.removeprefix('http')}/ws"
            try:
                async with open_websocket_url(address, max_message_size=_MAX_MESSAGE) as socket:
                    await socket.send_message(token)
                    self._open = api, socket
                    task_status.started(self._open)
                    while True:
                        for event in msgspec.json.decode(await socket.get_message()):
                            await self._on_event(event)
            except* (ConnectionClosed, HandshakeError):
                pass
            was_open, self._open = self._open, None
            self._on_loss()
        if not was_open:
            raise lost()


def lost() -> Refusal:
    return Refusal(
        "unavailable", "Claudex's server stopped. What it had stored is safe. Try again."
    )
