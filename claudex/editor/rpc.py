"""JSON-RPC 2.0 with the editor, a message a line, with requests in both directions."""

import itertools
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
import trio
from msgspec import UNSET

from claudex.engines.acp import wire
from claudex.protocol import framing
from claudex.protocol.failures import Refusal

log = logging.getLogger(__name__)

Json = dict[str, Any]
Reply = Callable[[Json], Awaitable[None]]  # Gives the result. A handler may go on after it.
Handler = Callable[[Any, Reply], Awaitable[None]]

_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_CODES = {"bad_request": wire.INVALID_PARAMS, "too_large": wire.INVALID_PARAMS, "not_found": -32002}
_LAST_ANSWERS_SECONDS = 1
_ANY = msgspec.json.Decoder()


class Peer:
    def __init__(self, incoming: trio.abc.ReceiveStream, outgoing: trio.abc.SendStream) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = trio.StrictFIFOLock()
        self._ids = itertools.count()
        self._waiting: dict[object, trio.MemorySendChannel[Any]] = {}

    async def serve(self, methods: Mapping[str, tuple[type, Handler]]) -> None:
        """Until the editor hangs up. Each request has a task, so that a prompt holds up nothing."""
        lines = framing.LineBuffer()
        async with trio.open_nursery() as nursery:
            async for data in self._incoming:
                for line in lines.feed(bytes(data)):
                    frame = await self._read(line)
                    if frame and frame.method is not None:
                        await nursery.start(self._handle, frame, methods.get(frame.method))
                    elif frame and (waiting := self._waiting.pop(frame.id, None)):
                        waiting.send_nowait(frame.result)
            nursery.cancel_scope.relative_deadline = _LAST_ANSWERS_SECONDS

    async def notify(self, method: str, params: Json) -> None:
        await self._write({"method": method, "params": params})

    async def ask(self, method: str, params: Json) -> Any:
        """None if the editor answers with an error. Cancelling this withdraws the request."""
        number = next(self._ids)
        self._waiting[number], answer = trio.open_memory_channel[Any](1)
        try:
            await self._write({"id": number, "method": method, "params": params})
            return await answer.receive()
        finally:
            if self._waiting.pop(number, None):
                with trio.move_on_after(1, shield=True):
                    await self.notify("$/cancel_request", {"requestId": number})

    async def _read(self, line: bytes | framing.Oversized) -> wire.Frame | None:
        if isinstance(line, framing.Oversized):
            await self._fail(None, _INVALID_REQUEST, "A message holds at most 64 MB.")
        elif line.strip():
            try:
                return msgspec.convert(framing.decode(line, _ANY), wire.Frame)
            except msgspec.ValidationError as error:
                await self._fail(None, _INVALID_REQUEST, f"This is not JSON-RPC: {error}.")
            except ValueError as error:
                await self._fail(None, _PARSE_ERROR, f"This is not JSON: {error}.")
        return None

    async def _handle(
        self,
        frame: wire.Frame,
        method: tuple[type, Handler] | None,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Handlers begin in the order of their messages, so a cancel finds the prompt before it."""
        owed = UNSET if frame.id is None else frame.id

        async def reply(result: Json) -> None:
            nonlocal owed
            request_id, owed = owed, UNSET
            if request_id is not UNSET:
                await self._write({"id": request_id, "result": result})

        task_status.started()
        if not method:
            return await self._fail(
                owed, wire.NO_SUCH_METHOD, f"Claudex has no method {frame.method}."
            )
        try:
            await method[1](_parsed(frame.params, method[0]), reply)
        except* Refusal as refusals:
            refusal = Refusal.first_of(refusals)
            code = _CODES.get(refusal.kind, _INTERNAL_ERROR)
            await self._fail(owed, code, str(refusal), data={"kind": refusal.kind})
        except* Exception:
            log.exception("%s failed", frame.method)
            await self._fail(owed, _INTERNAL_ERROR, "Claudex hit an error that is in its log.")
        return None

    async def _fail(self, request_id: object, code: int, message: str, **more: object) -> None:
        if request_id is not UNSET:
            await self._write(
                {"id": request_id, "error": {"code": code, "message": message, **more}}
            )

    async def _write(self, message: Json) -> None:
        """Shielded, since half a line would spoil the next."""
        line = framing.encode_line({"jsonrpc": "2.0", **message})
        async with self._writing:
            with trio.CancelScope(shield=True), suppress(trio.BrokenResourceError):
                await self._outgoing.send_all(line)


def _parsed(params: object, shape: type) -> object:
    try:
        return msgspec.convert({} if params is None else params, shape)
    except msgspec.ValidationError as error:
        raise Refusal("bad_request", "{cause}.", cause=error) from error
