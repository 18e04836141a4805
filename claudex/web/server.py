"""Accepts connections, and takes each request past the guard to its route."""

import errno
import logging
from collections.abc import Sequence
from contextlib import ExitStack

import h11
import trio
import wsproto.utilities
from trio_websocket import ConnectionClosed

from claudex.actors.gateway import Gateway
from claudex.net import server
from claudex.net.connection import Connection
from claudex.protocol.failures import Refusal
from claudex.web import http, preview_relay, websocket
from claudex.web.guard import Guard
from claudex.web.handlers import Call, Route
from claudex.web.http import Request, Response, error_response
from claudex.web.reach import is_host_of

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

    async def run(self, listener: trio.SocketListener) -> None:
        async with listener:
            await server.serve(
                listener.accept,
                self._exchange,
                http.LIMITS,
                _MAX_CONNECTIONS,
                drop_excess=True,
                unlogged=_CLIENT_FAULTS,
            )

    async def _exchange(self, connection: Connection) -> None:
        try:
            with ExitStack() as until_answered:
                if response := await self._answer(connection, until_answered):
                    await http.respond(connection, response)
        except* Refusal as refusals:  # Its head has gone, so the client can only see it break off.
            log.warning("An answer broke off: %s", Refusal.first_of(refusals))

    async def _answer(self, connection: Connection, stack: ExitStack) -> Response | None:
        """None if the client has hung up, or its WebSocket or its visit to a preview has ended."""
        try:
            if not (request := await http.read_head(connection)):
                return None
            origin, services = self._guard.reach.preview_url, self._gateway.services
            if origin and is_host_of(origin, request.headers.get("host", "")):
                return await preview_relay.answer(connection, request, services, origin)
            self._guard.check_source(request)
            if (request.method, request.path) != ("GET", "/ws"):
                return await self._route(connection, request, stack)
            await websocket.serve(connection, request, self._guard, self._gateway)
        except h11.RemoteProtocolError as error:
            return error_response(
                Refusal("bad_request", "This is not valid HTTP: {cause}.", cause=error)
            )
        except Refusal as refusal:
            return error_response(refusal)
        return None

    async def _route(self, connection: Connection, request: Request, stack: ExitStack) -> Response:
        for route in self._routes:
            if (params := route.match(request)) is not None:
                if device_id := None if route.open else self._guard.check_bearer(request):
                    # Not cancelled: work that has begun, such as an Undo, must not stop halfway.
                    devices = self._gateway.services.devices
                    stack.enter_context(devices.connected(device_id, connection.hang_up))
                reach = self._guard.reach
                call = Call(self._gateway, connection, request, params, reach, device_id)
                return await route.handler(call)
        self._guard.check_bearer(request)
        raise Refusal(
            "not_found",
            "There is no route {method} {path}.",
            method=request.method,
            path=request.path,
        )
