"""Accepts connections, and takes each request past the guard to its route."""

import errno
import logging
from collections.abc import Sequence

import trio
import wsproto.utilities
from trio_websocket import ConnectionClosed

from claudex.actors.gateway import Gateway
from claudex.protocol.failures import Refusal
from claudex.web import websocket
from claudex.web.guard import Guard
from claudex.web.handlers import Call, Route
from claudex.web.http import Connection, Request, Response, error_response

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 512
_CLIENT_FAULTS = (
    trio.BrokenResourceError,
    trio.ClosedResourceError,
    trio.TooSlowError,
    ConnectionClosed,  # It sent frames before its handshake was answered.
    wsproto.utilities.ProtocolError,  # Ours too: trio-websocket answers a ping even while closing.
)


async def listen(port: int) -> trio.SocketListener:
    try:
        (listener,) = await trio.open_tcp_listeners(port, host="127.0.0.1")
    except OSError as error:
        cause = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        raise Refusal(
            "unavailable",
            "Cannot listen on port {port}: {cause}. Choose another with --port.",
            port=port,
            cause=cause,
        ) from error
    return listener


class Server:
    def __init__(self, guard: Guard, gateway: Gateway, routes: Sequence[Route]) -> None:
        self._routes = routes
        self._guard = guard
        self._gateway = gateway
        self._seats = trio.CapacityLimiter(_MAX_CONNECTIONS)

    async def run(self, listener: trio.SocketListener) -> None:
        await trio.serve_listeners(self._attend, [listener])

    async def _attend(self, stream: trio.SocketStream) -> None:
        if not self._seats.available_tokens:
            return
        try:
            async with self._seats:
                connection = Connection(stream)
                while await self._exchange(connection):
                    pass
        except* _CLIENT_FAULTS:
            pass
        except* Refusal as refusals:  # Its head has gone, so the client can only see it break off.
            log.warning("An answer broke off: %s", refusals.exceptions[0])
        except* Exception:
            log.exception("A connection failed")

    async def _exchange(self, connection: Connection) -> bool:
        try:
            if not (request := await connection.read_head()):
                return False
            self._guard.check_source(request)
            if (request.method, request.path) == ("GET", "/ws"):
                head = websocket.handshake(request)
                await websocket.serve(connection, head, self._guard, self._gateway)
                return False
            response = await self._route(connection, request)
        except Refusal as refusal:
            response = error_response(refusal)
        return await connection.respond(response)

    async def _route(self, connection: Connection, request: Request) -> Response:
        for route in self._routes:
            if (params := route.match(request)) is not None:
                if not route.open:
                    self._guard.check_bearer(request)
                return await route.handler(Call(self._gateway, connection, request, params))
        self._guard.check_bearer(request)
        raise Refusal(
            "not_found",
            "There is no route {method} {path}.",
            method=request.method,
            path=request.path,
        )
