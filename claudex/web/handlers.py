"""What a route is, and the two common ways to answer one: with a result, or with events."""

import io
import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec
import trio

from claudex.actors.edge import CLIENT_QUEUE
from claudex.actors.gateway import Gateway
from claudex.actors.mailbox import Listener
from claudex.net.connection import PEER_ERRORS, Connection, Write
from claudex.protocol import commands as c
from claudex.protocol import framing
from claudex.protocol.failures import Refusal
from claudex.web.http import LIMITS, Request, Response, json_response
from claudex.web.reach import Reach

T = TypeVar("T")

MAX_BODY = 13_000_000  # The longest message, every character of it escaped as a surrogate pair.

_MAX_VALUES = c.MAX_MESSAGE + 10_000  # The commas within a message are counted too.
_HEARTBEAT_SECONDS = 15
_SLOWEST_UPLOAD = 20_000  # Bytes a second, which a phone with a poor signal still manages.
_OBJECT = msgspec.json.Decoder(dict[str, Any])


class Call(msgspec.Struct, frozen=True):
    gateway: Gateway
    connection: Connection
    request: Request
    params: dict[str, str]
    reach: Reach
    device_id: str | None  # Of the paired device that asks. None for the owner, or an open route.

    async def command(self, kind: type[c.Command]) -> Any:
        """The command that the path, with the query or else the JSON body, describes."""
        if self.request.method in ("GET", "DELETE"):
            return self.gateway.parse(self.request.query | self.params, kind, strict=False)
        too_large = Refusal(
            "too_large", "A request holds at most 13 MB, and a message 1,000,000 characters."
        )
        body = await self.read_body(MAX_BODY, too_large)
        return self.gateway.parse((read_object(body) if body else {}) | self.params, kind)

    async def unless_abandoned(self, work: Callable[[], Awaitable[T]]) -> T:
        """Once the body is read: cancels the work if the client hangs up."""

        async def watch() -> None:
            with suppress(*PEER_ERRORS):
                if await self.connection.read_more():  # Its next request, so it is still there.
                    return
            nursery.cancel_scope.cancel()

        refusal = Refusal("conflict", "It was stopped.")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            try:
                return await work()
            except Refusal as raised:
                refusal = raised
            finally:
                nursery.cancel_scope.cancel()
        raise refusal

    async def read_body(self, limit: int, too_large: Refusal) -> bytes:
        body = io.BytesIO()

        async def keep(data: bytes) -> None:
            body.write(data)

        await self.stream_body(keep, limit, too_large)
        return body.getvalue()

    async def stream_body(
        self, into: Callable[[bytes], Awaitable[object]], limit: int, too_large: Refusal
    ) -> None:
        if int(self.request.headers.get("content-length", 0)) > limit:
            raise too_large
        with trio.fail_after(LIMITS.idle_seconds) as patience:
            async with aclosing(self.connection.body()) as chunks:
                async for data in chunks:
                    if (limit := limit - len(data)) < 0:
                        raise too_large
                    patience.deadline += len(data) / _SLOWEST_UPLOAD
                    await into(data)


Handler = Callable[[Call], Awaitable[Response]]


class Route(msgspec.Struct, frozen=True):
    method: str
    path: str
    handler: Handler
    open: bool = False

    def match(self, request: Request) -> dict[str, str] | None:
        pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", self.path).replace("{*}", "(?P<name>.+)")
        found = re.fullmatch(pattern, request.path) if request.method == self.method else None
        return {name: unquote(text) for name, text in found.groupdict().items()} if found else None


def read_object(data: bytes | str) -> dict[str, Any]:
    try:
        text = data.decode() if isinstance(data, bytes) else data
        # As objects, countless small values would take thirty times their size.
        if sum(map(text.count, ",[{")) > _MAX_VALUES:
            raise Refusal(
                "too_large",
                "A request holds at most 1,000,000 values, and a message 1,000,000 characters.",
            )
        return framing.decode(text, _OBJECT)
    except ValueError as error:
        raise Refusal(
            "bad_request", "Expected a JSON object in UTF-8: {cause}.", cause=error
        ) from error


def performs(kind: type[c.Command]) -> Handler:
    async def handler(call: Call) -> Response:
        return json_response(await call.gateway.perform(await call.command(kind)))

    return handler


def streams(kind: type[c.Command]) -> Handler:
    """Answers with the events that the command causes, as SSE, until the chat is idle."""

    async def handler(call: Call) -> Response:
        return await events_of(partial(call.gateway.perform, await call.command(kind)))

    return handler


async def events_of(start: Callable[[Listener], Awaitable[object]]) -> Response:
    listener, events = trio.open_memory_channel[list[bytes]](CLIENT_QUEUE)
    await start(listener)

    async def stream(write: Write) -> None:
        with events:
            while (batch := await next_batch(events)) is not None:
                await write(b"".join(b"data: %b\n\n" % event for event in batch) or b":\n\n")

    return Response(stream, "text/event-stream; charset=utf-8")


async def next_batch(events: trio.MemoryReceiveChannel[list[bytes]]) -> list[bytes] | None:
    """Everything that waits for a client: empty when a heartbeat is due, None at the end."""
    batch: list[bytes] = []
    with trio.move_on_after(_HEARTBEAT_SECONDS):
        try:
            batch += await events.receive()
        except trio.EndOfChannel:
            return None
    for _ in range(events.statistics().current_buffer_used):
        batch += events.receive_nowait()
    return batch
