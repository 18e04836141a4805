"""The model relay: it puts the real key on each request, so that the key is never inside."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from urllib.parse import unquote, urlsplit

import h11

from claudex.net.connection import Connection
from claudex.net.server import Accept
from claudex.protocol.failures import Refusal
from claudex.sandbox.network.forwarding import UNUSABLE, Upstream, refuse, serve
from claudex.sandbox.network.route import Endpoint

_METHODS = (b"GET", b"HEAD", b"POST")


async def run(endpoints: Callable[[], Awaitable[Mapping[str, Endpoint]]], accept: Accept) -> None:
    """`/NAME/path` goes to that path below the endpoint of that name, and nowhere else."""

    async def answer(client: Connection, request: h11.Request) -> None:
        path, _, query = request.target.decode().partition("?")
        name, slash, rest = path.removeprefix("/").partition("/")
        try:
            endpoint = (await endpoints()).get(name)
        except Refusal as refusal:
            return await refuse(client, 401, str(refusal))
        if not endpoint or ".." in unquote(rest) or request.method not in _METHODS:
            return await refuse(client, 404, "The relay serves only the configured model.")
        url = endpoint.below(slash + rest, query)
        return await upstream.forward(client, request, url, endpoint.route, endpoint.headers)

    async with aclosing(Upstream()) as upstream:
        # While the CLI starts, and not when it asks. If this fails, the first request says why.
        with suppress(Refusal, *UNUSABLE):
            for endpoint in (await endpoints()).values():
                await upstream.pool(endpoint.route, urlsplit(endpoint.url))
        await serve(accept, answer)
