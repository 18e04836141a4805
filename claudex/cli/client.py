"""The commands' client for the HTTP API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from claudex import folder
from claudex.app import Address
from claudex.cli.reach import reach
from claudex.protocol.failures import Refusal
from claudex.protocol.framing import LineBuffer
from claudex.protocol.records import Failure
from claudex.settings import Settings

if TYPE_CHECKING:
    import httpx


class Events:
    """An SSE answer, an event at a time."""

    def __init__(self, response: "httpx.Response") -> None:
        self._chunks = response.aiter_bytes()
        self._buffer = LineBuffer()
        self._lines: list[bytes] = []

    def __aiter__(self) -> "Events":
        return self

    async def __anext__(self) -> Any:
        while not self._lines:
            lines = self._buffer.feed(await anext(self._chunks))
            self._lines = [
                x for x in lines[::-1] if isinstance(x, bytes) and x.startswith(b"data:")
            ]
        return msgspec.json.decode(self._lines.pop().removeprefix(b"data:"))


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


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Client]:
    async with reach(settings, passing=True) as found:
        if settings.mode not in (None, found.mode):
            raise Refusal(
                "conflict",
                "The server at {url} is in {found} mode, not {mode}. Restart it with --{mode}, or "
                "name another --data-dir.",
                url=found.url,
                found=found.mode,
                mode=settings.mode,
            )
        async with connect_to(found, settings) as client:
            yield client


@asynccontextmanager
async def connect_to(server: Address | folder.Holder, settings: Settings) -> AsyncIterator[Client]:
    import httpx  # Late, because `serve` has no use for it.

    headers = {"authorization": f"Bearer {settings.token or folder.token(settings.data_dir)}"}
    try:
        async with httpx.AsyncClient(
            base_url=server.url, headers=headers, timeout=None, trust_env=False, verify=False
        ) as http:
            yield Client(http, server.mode, isinstance(server, folder.Holder))
    except* httpx.TransportError as errors:
        raise Refusal(
            "unavailable", "Lost the server at {url}. What it had stored is safe.", url=server.url
        ) from errors
