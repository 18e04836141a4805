"""The commands' client for the HTTP API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from claudex import folder
from claudex.cli.gateway import Server, find_or_start
from claudex.protocol.failures import Refusal
from claudex.protocol.framing import LineBuffer
from claudex.protocol.records import Failure
from claudex.settings import Settings

if TYPE_CHECKING:
    import httpx


async def events(response: "httpx.Response") -> AsyncIterator[Any]:
    """An SSE answer, an event at a time."""
    buffer = LineBuffer()
    async for chunk in response.aiter_bytes():
        for line in buffer.feed(chunk):
            if isinstance(line, bytes) and line.startswith(b"data:"):
                yield msgspec.json.decode(line.removeprefix(b"data:"))


class Client:
    def __init__(self, http: "httpx.AsyncClient", mode: str, has_page: bool) -> None:
        self.mode = mode
        self.has_page = has_page  # False if the gateway is this command's own.
        self._http = http

    async def call(self, method: str, path: str, body: object = None) -> Any:
        async with self.open(method, path, body) as response:
            return msgspec.json.decode(await response.aread())

    @asynccontextmanager
    async def open(self, method: str, path: str, body: object) -> AsyncIterator["httpx.Response"]:
        content = body if isinstance(body, bytes) else msgspec.json.encode(body or {})
        content = b"" if method == "GET" else content
        async with self._http.stream(method, path, content=content) as response:
            if response.is_error:
                body = msgspec.json.decode(await response.aread(), type=dict[str, Failure])
                raise Refusal.from_failure(body["error"])
            yield response


def require_mode(found: Server, settings: Settings) -> None:
    if settings.mode not in (None, found.mode):
        raise Refusal(
            "conflict",
            "The server at {url} is in {found} mode, not {mode}. Restart it with --{mode}, or "
            "name another --data-dir.",
            url=found.url,
            found=found.mode,
            mode=settings.mode,
        )


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Client]:
    async with find_or_start(settings, temporary=True) as found:
        require_mode(found, settings)
        async with connect_to(found, settings) as client:
            yield client


@asynccontextmanager
async def connect_to(server: Server, settings: Settings) -> AsyncIterator[Client]:
    import httpx  # Late, because `serve` has no use for it.

    headers = {"authorization": f"Bearer {settings.token or folder.token(settings.data_dir)}"}
    try:
        async with httpx.AsyncClient(
            base_url=server.url, headers=headers, timeout=None, trust_env=False, verify=False
        ) as http:
            yield Client(http, server.mode, isinstance(server, folder.LockOwner))
    except* httpx.TransportError as errors:
        raise Refusal(
            "unavailable", "Lost the server at {url}. What it had stored is safe.", url=server.url
        ) from errors
