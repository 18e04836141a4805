"""What a launcher learns of an agent outside the protocol, put among the agent's own lines."""

import dataclasses
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import trio

from claudex.engines.acp import wire
from claudex.sandbox import Process


class Output(trio.abc.ReceiveStream):
    """An agent's output, with room for a notification between any two lines."""

    def __init__(self) -> None:
        self.began = trio.Event()
        self._send, self._receive = trio.open_memory_channel[bytes](0)
        self._floor = trio.Semaphore(1)  # Held until a line is whole.
        self._rest = b""

    async def tell(self, method: str, params: dict[str, Any]) -> None:
        with suppress(trio.ClosedResourceError, trio.BrokenResourceError):
            async with self._floor:
                await self._send.send(wire.notify(method, params).data)

    async def relay(self, stdout: trio.abc.ReceiveStream) -> None:
        with self._send, suppress(trio.ClosedResourceError, trio.BrokenResourceError):
            between_lines = True
            async for chunk in stdout:
                self.began.set()
                if between_lines:
                    await self._floor.acquire()
                await self._send.send(bytes(chunk))
                if between_lines := chunk.endswith(b"\n"):
                    self._floor.release()

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        await trio.lowlevel.checkpoint()
        with suppress(trio.EndOfChannel):
            self._rest = self._rest or await self._receive.receive()
        chunk = self._rest[:max_bytes]
        self._rest = self._rest[len(chunk) :]
        return chunk

    async def aclose(self) -> None:
        await self._receive.aclose()


@asynccontextmanager
async def added(
    process: Process, source: Callable[[Output], Awaitable[None]]
) -> AsyncIterator[Process]:
    """`source` runs for as long as the process does."""
    output = Output()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(source, output)
        nursery.start_soon(output.relay, process.stdout)
        yield dataclasses.replace(process, stdout=output)
        nursery.cancel_scope.cancel()
