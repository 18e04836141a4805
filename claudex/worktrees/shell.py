"""Running a set-up or check command in a worktree, and telling how it goes."""

import re
from collections.abc import Awaitable, Callable, Mapping

import trio
from msgspec.structs import replace

from claudex.protocol.failures import os_errors
from claudex.protocol.machine import Spawn
from claudex.protocol.worktree import CommandRun, Worktree
from claudex.sandbox import host
from claudex.sandbox.commands import keep_tail

MAX_SECONDS = 3600

_KEPT_BYTES = 8_000
_REPORT_SECONDS = 0.5
_DRAIN_SECONDS = 0.2  # Something that it left running may hold its output open.
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])|\r", re.MULTILINE)  # As by a progress bar.

OnProgress = Callable[[CommandRun], Awaitable[object]]


async def run(
    command: str, worktree: Worktree, environment: Mapping[str, str], on_progress: OnProgress
) -> CommandRun:
    """It gets no input. Whatever it has started ends with it, or when this is cancelled."""
    began, tail = trio.current_time(), bytearray()

    def so_far() -> CommandRun:
        output = _OVERWRITTEN.sub("", _TERMINAL_CODES.sub("", tail.decode(errors="replace")))
        return CommandRun(command, output=output, seconds=round(trio.current_time() - began, 1))

    async def report() -> None:
        told = None
        while True:
            if tail != told:
                told = bytes(tail)
                await on_progress(so_far())
            await trio.sleep(_REPORT_SECONDS)

    variables = {"CLAUDEX_ORIGIN": worktree.origin_project, "CLAUDEX_BRANCH": worktree.branch}
    spawn = Spawn(("/bin/sh", "-c", f"exec 2>&1; {command}"), worktree.project, variables)
    exit_code = None
    with os_errors("conflict", "The command could not be started: {cause}."):
        async with host.start(environment, spawn) as process, trio.open_nursery() as reporting:
            await process.stdin.aclose()
            reporting.start_soon(report)
            async with trio.open_nursery() as reading:
                for stream in (process.stdout, process.stderr):  # A syntax error comes on stderr.
                    reading.start_soon(keep_tail, stream, tail, _KEPT_BYTES)
                with trio.move_on_after(MAX_SECONDS):
                    exit_code = await process.wait()
                reading.cancel_scope.relative_deadline = _DRAIN_SECONDS
            reporting.cancel_scope.cancel()
    if exit_code is None:
        return replace(so_far(), status="stopped")
    return replace(so_far(), status="failed" if exit_code else "passed", exit_code=exit_code)
