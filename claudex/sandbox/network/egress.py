"""The egress proxy: an HTTP proxy that allows a short list of hosts and no other."""

from collections.abc import Mapping
from contextlib import aclosing
from urllib.parse import urlsplit

import h11

from claudex.net.connection import Connection
from claudex.net.server import Accept
from claudex.sandbox.network.forwarding import Upstream, refuse, serve, tunnel
from claudex.sandbox.network.route import Route, address


async def run(allowed: Mapping[str, Route], accept: Accept) -> None:
    """`allowed` holds URLs, of which only the host and the port count."""
    routes = {address(urlsplit(url)): route for url, route in allowed.items()}

    async def answer(client: Connection, request: h11.Request) -> None:
        connect = request.method == b"CONNECT"
        try:
            url = urlsplit(("https://" if connect else "") + request.target.decode())
            plain = "@" not in url.netloc and (connect or url.scheme == "http")
            route = routes.get(address(url)) if plain else None
        except ValueError:
            route = None
        if not route:
            await refuse(client, 403, "A build can reach only its npm registry and its model.")
        elif connect:
            await tunnel(client, url, route)
        else:
            await upstream.forward(client, request, url, route, {})

    async with aclosing(Upstream()) as upstream:
        await serve(accept, answer)
