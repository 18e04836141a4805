"""The life of one process, with a task for each of its pipes."""

import errno
import logging
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import trio

from claudex.actors.mailbox import Mailbox
from claudex.actors.read_pacer import ReadPacer
from claudex.protocol.framing import LineBuffer
from claudex.protocol.machine import Exited, Output, Spawn
from claudex.protocol.records import Message
from claudex.sandbox import Launcher, Process
from claudex.sandbox.commands import keep_tail

log = logging.getLogger(__name__)

_READ_SIZE = 64 * 1024
_FLOOD = 16 * 1024
_GATHER_READS = 16
_GATHER_SECONDS = 0.005
_STDERR_KEPT = 400
_DRAIN_SECONDS = 1  # Between a process's exit and the end of its output, in either order.
_HANDOVER_SECONDS = 1  # An idle process has written its session by then, though it may linger.


class ProcessEvent(Message, frozen=True):
    """Names its process, because one that has been replaced may still be talking."""

    serial: int
    news: Output | Exited


class Pipes:
    def __init__(self, serial: int, mailbox: Mailbox[Any], pacer: ReadPacer | None = None) -> None:
        self.serial = serial
        self.gone = trio.Event()
        self._idle = False
        self._started = False
        self._closed_at = math.inf
        self._streaming = False
        self._mailbox = mailbox
        self._pacer = pacer or ReadPacer()
        self._scope = trio.CancelScope()
        self._to_stdin, self._for_stdin = trio.open_memory_channel[bytes](1024)
        self._stderr = bytearray()

    def write(self, data: bytes) -> bool:
        """False if the process has stopped reading."""
        self._streaming = False
        try:
            self._to_stdin.send_nowait(data)
        except trio.WouldBlock:
            return False
        return True

    def set_streaming(self, streaming: bool) -> None:
        """Whether its latest output was a delta. Only then may its reads be paced."""
        self._streaming = streaming

    def set_idle(self, idle: bool) -> None:
        """An idle process is left to exit by itself. Once it is closed, that is settled."""
        if self._closed_at == math.inf:
            self._idle = idle

    def close(self) -> None:
        self._closed_at = min(self._closed_at, trio.current_time())
        self._scope.cancel()

    async def released(self) -> None:
        """After `close`: wait until another process may take up this one's session."""
        harmless = self._idle and self._started
        with trio.move_on_at(self._closed_at + _HANDOVER_SECONDS if harmless else math.inf):
            await self.gone.wait()

    async def run(self, launcher: Launcher, spawn: Spawn, after: "Pipes | None") -> None:
        try:
            if after is not None:  # Two processes must never work in one session.
                await after.released()
            with self._scope:
                await self._report(await self._run_process(launcher, spawn))
        except* Exception:
            log.exception("Following %s failed", spawn.argv[0])
            await self._report(Exited("Claudex could not follow it; its log says why"))
        finally:
            self.gone.set()

    async def _run_process(self, launcher: Launcher, spawn: Spawn) -> Exited:
        try:
            async with _files(spawn.files), launcher(spawn) as process:
                self._started = True
                try:
                    code = await self._pump(process)
                except* trio.Cancelled:
                    if self._idle:
                        with trio.CancelScope(shield=True):
                            await process.dismiss()
                    raise
        except OSError as error:
            return _not_started(spawn, error)
        ending = "It closed its output" if code is None else f"Exit status {code}"
        said = self._stderr.decode(errors="replace").strip()
        return Exited(f"{ending}: {said}" if said else ending, status=code)

    async def _pump(self, process: Process) -> int | None:
        code = None
        async with trio.open_nursery() as writing:
            writing.start_soon(self._write, process.stdin)
            async with trio.open_nursery() as reading:
                reading.start_soon(self._read, process.stdout, reading.cancel_scope)
                reading.start_soon(keep_tail, process.stderr, self._stderr, _STDERR_KEPT)
                code = await process.wait()
                reading.cancel_scope.relative_deadline = _DRAIN_SECONDS
            writing.cancel_scope.cancel()
        return code

    async def _write(self, stdin: trio.abc.SendStream) -> None:
        with suppress(trio.BrokenResourceError):  # Its exit will say why.
            async for data in self._for_stdin:
                await stdin.send_all(data)

    async def _read(self, stdout: trio.abc.ReceiveStream, reading: trio.CancelScope) -> None:
        buffer = LineBuffer()
        # Only a pipe is sure to give in one read all that came during a pause.
        may_pace = isinstance(stdout, trio.lowlevel.FdStream)
        while data := await stdout.receive_some(_READ_SIZE):
            lines = buffer.feed(bytes(data))
            if len(data) >= _FLOOD:  # More is on its way, and each batch has its price.
                with trio.move_on_after(_GATHER_SECONDS):
                    for _ in range(_GATHER_READS):
                        lines += buffer.feed(bytes(await stdout.receive_some(_READ_SIZE)))
            if lines:
                await self._report(Output(lines))
            if may_pace and self._streaming and len(data) < _FLOOD:
                await self._pacer.pace(self)
        await self._report(Output(buffer.close()))
        reading.relative_deadline = _DRAIN_SECONDS

    async def _report(self, news: Output | Exited) -> None:
        await self._mailbox.send(ProcessEvent(self.serial, news))


def _not_started(spawn: Spawn, error: OSError) -> Exited:
    """A machine that has run out of something does not lack the program."""
    if error.errno == errno.EMFILE:
        return Exited("Claudex has too many files open. Raise `ulimit -n`, and restart it")
    exhausted = error.errno in (errno.ENFILE, errno.ENOMEM, errno.EAGAIN, errno.ENOSPC)
    return Exited(f"{error.filename or spawn.argv[0]}: {error.strerror}", missing=not exhausted)


@asynccontextmanager
async def _files(files: dict[str, bytes]) -> AsyncIterator[None]:
    try:
        for path, data in files.items():
            await trio.Path(path).write_bytes(data)
        yield
    finally:
        _remove(files)


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            Path(path).unlink()
