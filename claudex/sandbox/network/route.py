"""How this machine reaches another: through the user's proxy or not, and trusting whom."""

import base64
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

import h11
import msgspec
import trio

from claudex.net.connection import Connection, Limits

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 30


def address(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


class Route(msgspec.Struct, frozen=True):
    variables: Mapping[str, str]
    ca_variables: tuple[str, ...] = ()  # Those of them that name extra certificates to trust.

    def proxy(self, url: SplitResult) -> str | None:
        from urllib import request

        host, port = address(url)
        bypass = {"no": self._setting("no_proxy")}
        if request.proxy_bypass_environment(f"{host}:{port}", bypass):  # type: ignore[attr-defined]
            return None
        proxy = self._setting(f"{url.scheme}_proxy") or self._setting("all_proxy")
        return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None

    def pool(self, url: SplitResult) -> "httpx.AsyncHTTPTransport":
        """For a thread: the first call imports httpx and loads every certificate."""
        import httpx

        return httpx.AsyncHTTPTransport(verify=self._tls(), proxy=self.proxy(url))

    async def tunnel(self, url: SplitResult) -> trio.abc.Stream:
        """A bare connection to the URL's host. Raises OSError or BrokenResourceError."""
        if not (proxy := self.proxy(url)):
            return await trio.open_tcp_stream(*address(url))
        via = urlsplit(proxy)
        stream: trio.abc.Stream = await trio.open_tcp_stream(*address(via))
        try:
            if via.scheme == "https":
                tls = await trio.to_thread.run_sync(self._tls)
                stream = trio.SSLStream(
                    stream, tls, server_hostname=via.hostname, https_compatible=True
                )
            await _send_connect(stream, via, url.netloc)
        except BaseException:
            await trio.aclose_forcefully(stream)
            raise
        return stream

    def _tls(self) -> ssl.SSLContext:
        return _context(tuple(filter(None, map(self.variables.get, self.ca_variables))))

    def _setting(self, name: str) -> str:
        return self.variables.get(name) or self.variables.get(name.upper(), "")


@cache
def _context(files: tuple[str, ...]) -> ssl.SSLContext:
    import httpx

    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    for file in files:
        with suppress(FileNotFoundError):  # Node goes on without it too.
            context.load_verify_locations(file)
    return context


async def _send_connect(stream: trio.abc.Stream, proxy: SplitResult, target: str) -> None:
    headers = [("host", target)]
    if proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
        headers.append(("proxy-authorization", f"Basic {base64.b64encode(login).decode()}"))
    connection = Connection(stream, h11.CLIENT, Limits())
    await connection.send(h11.Request(method="CONNECT", target=target, headers=headers))
    answer = await connection.receive()
    if not (isinstance(answer, h11.Response) and 200 <= answer.status_code < 300):
        raise ConnectionRefusedError("your proxy refused the connection")


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str
    route: Route = field(repr=False)
    headers: Mapping[str, str | None] = field(default_factory=dict, repr=False)  # None drops one.

    def below(self, path: str, query: str) -> SplitResult:
        base = urlsplit(self.url)
        query = "&".join(filter(None, (base.query, query)))
        return base._replace(path=base.path.rstrip("/") + path, query=query)
