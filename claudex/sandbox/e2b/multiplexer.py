"""The gateway's end of a link's channels: streams, processes and listeners, made out of frames.

Code in the sandbox can take the agent's place, so every frame is bounded and none is trusted.
"""

import json
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from itertools import count

import trio
from trio.lowlevel import ParkingLot, checkpoint

from claudex.net.server import Accept
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.protocol.records import Failure
from claudex.sandbox import Process
from claudex.sandbox.e2b.wire import MAX_DATA, WINDOW, Frame, Kind

Send = Callable[[Kind, int, bytes | int], None]

_BACKLOG = 64
_ENDING_SECONDS = 10
_UNKNOWN_STATUS = 255


class Channel(trio.abc.HalfCloseableStream):
    def __init__(self, number: int, send: Send, channels: dict[int, "Channel"]) -> None:
        self.ended = False  # The other end has sent all that it will.
        self._number, self._send, self._channels = number, send, channels
        self._inbox = bytearray()
        self._credit, self._taken = WINDOW, 0
        self._peer_closed = self._finished = self._closed = self._broken = False
        self._waiting = ParkingLot()
        channels[number] = self

    def receive(self, kind: Kind, payload: bytes) -> None:
        if kind is Kind.DATA:
            self._inbox += payload
            if len(self._inbox) > WINDOW:
                raise ValueError("it sent more than it was allowed")
        elif kind is Kind.EOF:
            self.ended = True
        elif kind is Kind.CREDIT:
            self._credit += max(int(payload), 0)
        elif kind is Kind.READ_CLOSED:
            self._peer_closed = True
        self._waiting.unpark_all()

    def abort(self) -> None:
        self._peer_closed = self._broken = True
        self._waiting.unpark_all()

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            await self.wait_send_all_might_not_block()
            size = min(len(rest), self._credit, MAX_DATA)
            self._send(Kind.DATA, self._number, bytes(rest[:size]))
            self._credit, rest = self._credit - size, rest[size:]

    async def wait_send_all_might_not_block(self) -> None:
        await checkpoint()
        while not (self._credit or self._peer_closed or self._finished):
            await self._waiting.park()
        if self._finished:
            raise trio.ClosedResourceError
        if self._peer_closed:
            raise trio.BrokenResourceError

    async def send_eof(self) -> None:
        self.finish()
        await checkpoint()

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        await checkpoint()
        while not (self._inbox or self.ended or self._closed or self._broken):
            await self._waiting.park()
        if self._closed:
            raise trio.ClosedResourceError
        if not (self._inbox or self.ended):
            raise trio.BrokenResourceError
        data = bytes(self._inbox[:max_bytes])
        del self._inbox[:max_bytes]
        self._taken += len(data)
        if self._taken >= MAX_DATA:
            self._send(Kind.CREDIT, self._number, self._taken)
            self._taken = 0
        return data

    async def aclose(self) -> None:
        self.close()
        await checkpoint()

    def finish(self) -> None:
        if not self._finished:
            self._finished = True
            self._send(Kind.EOF, self._number, b"")
            self._waiting.unpark_all()

    def close(self) -> None:
        if not self._closed:
            self._closed = self._finished = True
            del self._channels[self._number]
            self._send(Kind.CLOSE, self._number, b"")
            self._waiting.unpark_all()


@dataclass(frozen=True, slots=True)
class _Stdin(trio.abc.SendStream):
    """Closing it leaves stdout, the other half of its channel, open."""

    channel: Channel

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        await self.channel.send_all(data)

    async def wait_send_all_might_not_block(self) -> None:
        await self.channel.wait_send_all_might_not_block()

    async def aclose(self) -> None:
        await self.channel.send_eof()


class _RemoteProcess:
    def __init__(self, main: Channel, errors: Channel) -> None:
        self.main, self.errors = main, errors
        self.reports: dict[Kind, int] = {}  # Of the kinds STARTED, EXITED and ENDED.
        self.cut_short = False
        self._waiting = ParkingLot()

    def receive(self, kind: Kind, value: int) -> None:
        self.reports.setdefault(kind, value)
        self._waiting.unpark_all()

    def abort(self) -> None:
        """It ends as if killed, so that its readers finish. Its owner is told on leaving."""
        self.cut_short = not (Kind.EXITED in self.reports and self.main.ended)
        for channel in (self.main, self.errors):
            channel.receive(Kind.EOF, b"")
        for kind in (Kind.STARTED, Kind.EXITED, Kind.ENDED):
            self.receive(kind, 0 if kind is Kind.STARTED else _UNKNOWN_STATUS)

    async def until(self, kind: Kind) -> int:
        await checkpoint()
        while kind not in self.reports:
            await self._waiting.park()
        return self.reports[kind]


class Multiplexer:
    def __init__(self, send: Send) -> None:
        self.problem: Failure | None = None  # Why the link has ended, once it has.
        self._send = send
        self._numbers = count(1, 2)
        self._channels: dict[int, Channel] = {}
        self._jobs: dict[int, _RemoteProcess] = {}
        self._listeners: dict[int, trio.MemorySendChannel[Channel]] = {}

    def receive(self, frame: Frame) -> None:
        """Raises ValueError for one that no honest agent would send."""
        kind, number, payload = frame
        if kind is Kind.ACCEPTED:
            if number >= 0 or number in self._channels:
                raise ValueError("it opened a channel that is not its own")
            client = self._open(number)
            try:
                self._listeners[int(payload)].send_nowait(client)
            except (KeyError, trio.WouldBlock):
                client.close()
        elif kind in (Kind.STARTED, Kind.EXITED, Kind.ENDED) and number in self._jobs:
            self._jobs[number].receive(kind, int(payload or b"0"))
        elif channel := self._channels.get(number):
            channel.receive(kind, payload)

    def abort(self, problem: Failure) -> None:
        self.problem = problem
        for job in self._jobs.values():
            job.abort()
        for channel in self._channels.values():
            channel.abort()

    @asynccontextmanager
    async def start(self, spawn: Spawn) -> AsyncIterator[Process]:
        """A `Launcher`. If the link ends before the process, leaving raises a Refusal."""
        self.check()
        number = next(self._numbers)
        job = self._jobs[number] = _RemoteProcess(self._open(number), self._open(number + 1))
        self._send(Kind.RUN, number, json.dumps([spawn.argv, spawn.cwd, dict(spawn.env)]).encode())
        try:
            if code := await job.until(Kind.STARTED):
                raise OSError(code, os.strerror(code), spawn.argv[0])
            yield Process(_Stdin(job.main), job.main, job.errors, lambda: job.until(Kind.EXITED))
            if job.cut_short:
                self.check()
        finally:
            job.main.finish()
            self._send(Kind.END, number, b"")
            if Kind.EXITED not in job.reports:
                with trio.move_on_after(_ENDING_SECONDS, shield=True):
                    await job.until(Kind.ENDED)
            del self._jobs[number]
            job.main.close()
            job.errors.close()

    def dial(self, port: int) -> Channel:
        """It does not wait for an answer. If nothing listens there, the stream ends."""
        if self.problem:
            raise ConnectionResetError(self.problem.message)
        channel = self._open(number := next(self._numbers))
        self._send(Kind.DIAL, number, port)
        return channel

    @contextmanager
    def listen(self, port: int) -> Iterator[Accept]:
        """Accept connections to this port inside. While nothing listens, they are closed."""
        sender, backlog = trio.open_memory_channel[Channel](_BACKLOG)
        self._listeners[port] = sender
        try:
            yield backlog.receive
        finally:
            if self._listeners.get(port) is sender:
                del self._listeners[port]
            for _ in range(backlog.statistics().current_buffer_used):
                backlog.receive_nowait().close()

    def check(self) -> None:
        if self.problem:
            raise Refusal.from_failure(self.problem)

    def _open(self, number: int) -> Channel:
        return Channel(number, self._send, self._channels)
