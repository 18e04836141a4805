"""Answering a request from inside a sandbox: forwarding it, tunnelling it or refusing it."""

import json
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING
from urllib.parse import SplitResult

import h11
import trio

from claudex.net import server
from claudex.net.connection import PEER_ERRORS, Connection, Limits, splice
from claudex.sandbox.network.route import CONNECT_SECONDS, Route

if TYPE_CHECKING:
    import httpx

UNUSABLE = (ImportError, OSError, ValueError)  # What a bad proxy setting or CA file raises.

_MAX_CONNECTIONS = 64  # The next one waits, so code inside cannot use up our file descriptors.
_HOP_BY_HOP = {
    *(b"connection", b"expect", b"host", b"keep-alive", b"proxy-authorization"),
    *(b"proxy-connection", b"te", b"trailer", b"transfer-encoding", b"upgrade"),
}
_FRAMING = (b"content-length", b"transfer-encoding")


async def serve(
    accept: server.Accept, answer: Callable[[Connection, h11.Request], Awaitable[None]]
) -> None:
    async def exchange(client: Connection) -> None:
        if request := await client.receive_request():
            await answer(client, request)

    await server.serve(accept, exchange, Limits(), _MAX_CONNECTIONS)


async def refuse(client: Connection, status: int, reason: str) -> None:
    """In the shape that the vendors give their errors, so that a CLI shows the reason."""
    await client.discard_body()  # Closing on unread input loses the answer.
    body = json.dumps({"error": {"type": "api_error", "message": reason}}).encode()
    await client.respond(status, {"content-type": "application/json"}, body)


async def tunnel(client: Connection, url: SplitResult, route: Route) -> None:
    await client.discard_body()
    try:
        with trio.fail_after(CONNECT_SECONDS):
            stream = await route.tunnel(url)
    except PEER_ERRORS as error:
        await _unreachable(client, url, error)
        return
    async with stream:
        await client.send(h11.Response(status_code=200, reason="OK", headers=[]))
        await splice(client, Connection(stream, h11.CLIENT, Limits()))


class Upstream:
    """Connections to the outside, which are kept from one request to the next."""

    def __init__(self) -> None:
        self._pools: dict[str, httpx.AsyncHTTPTransport] = {}

    async def pool(self, route: Route, url: SplitResult) -> "httpx.AsyncHTTPTransport":
        if url.netloc not in self._pools:
            self._pools.setdefault(url.netloc, await trio.to_thread.run_sync(route.pool, url))
        return self._pools[url.netloc]

    async def aclose(self) -> None:
        with trio.CancelScope(shield=True):
            for pool in self._pools.values():
                await pool.aclose()

    async def forward(
        self,
        client: Connection,
        request: h11.Request,
        url: SplitResult,
        route: Route,
        replaced: Mapping[str, str | None],
    ) -> None:
        """Stream both bodies. A header that is `replaced` by None is dropped."""
        import httpx

        async def request_body() -> AsyncGenerator[bytes]:
            async for data in client.body():
                yield data
            nursery.start_soon(cancel_on_hang_up)

        async def cancel_on_hang_up() -> None:
            """Or a model would go on with an answer that was stopped, at the user's cost."""
            if not await client.read_more():
                nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery, aclosing(request_body()) as body:
            try:
                headers = httpx.Headers(_end_to_end(request.headers))
                for name, value in replaced.items():
                    headers.pop(name, None)
                    headers.update({name: value} if value else {})
                framed = any(name in _FRAMING for name, _ in request.headers)
                outgoing = httpx.Request(
                    request.method.decode(),
                    url.geturl(),
                    headers=headers,
                    content=body if framed else b"".join([data async for data in body]),
                    extensions={"timeout": {"connect": CONNECT_SECONDS}},
                )
                pool = await self.pool(route, url)
                response = await pool.handle_async_request(outgoing)
            except (httpx.TransportError, httpx.InvalidURL, *UNUSABLE) as error:
                await _unreachable(client, url, error)
            else:
                async with aclosing(response):
                    status, kept = response.status_code, _end_to_end(response.headers.raw)
                    await client.send(h11.Response(status_code=status, headers=kept))
                    with suppress(httpx.TransportError):  # The client sees it cut off, as it was.
                        await client.send_body(response.aiter_raw())
            nursery.cancel_scope.cancel()


async def _unreachable(client: Connection, url: SplitResult, error: Exception) -> None:
    """Only the error's name, because its text can quote a header."""
    await refuse(client, 502, f"Cannot reach {url.hostname}: {type(error).__name__}.")


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name.lower() not in _HOP_BY_HOP]
