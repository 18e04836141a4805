"""Processes on this machine that cannot outlive the gateway."""

import os
import signal
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from subprocess import DEVNULL, PIPE

import trio
from msgspec.structs import replace

from claudex.protocol.machine import Spawn
from claudex.sandbox import Process

_IDLE_SECONDS = 5  # After the end of input, and again after TERM, as a vendor's own SDK allows.
_EOF_SECONDS = 0.25  # A busy CLI would go on with its turn.
_TERM_SECONDS = 3  # Both CLIs need TERM, and a moment, to end commands that left their group.

# A busy CLI finishes its turn when its parent dies, and PR_SET_PDEATHSIG follows the
# spawning thread, which trio retires after 10 s. So a shell waits on a pipe that only we hold.
# It also ends the descendants that have left the group, which not every CLI does on TERM.
_DESCENDANTS = """{ parent[$1] = $2; all[NR] = $1 } END { for (n = 1; n <= NR; n++) {
    for (up = parent[all[n]]; up > 1 && up != top; up = parent[up]) {}
    if (up == top) print all[n] } }"""
_WATCHER = f"""read _
below=$(ps -A -o pid= -o ppid= | awk -v top="$0" '{_DESCENDANTS}')
kill -s TERM -- "-$0" $below || [ "$below" ] && sleep {_TERM_SECONDS} &&
    kill -s KILL -- "-$0" $below
"""


@asynccontextmanager
async def start(environment: Mapping[str, str], spawn: Spawn) -> AsyncIterator[Process]:
    async with AsyncExitStack() as stack:
        watchers = await stack.enter_async_context(AsyncExitStack())  # These go last.
        child = await trio.lowlevel.open_process(
            spawn.argv,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=spawn.cwd,
            env={**environment, **spawn.env},
            start_new_session=True,
        )
        stack.push_async_callback(_end, child, _EOF_SECONDS, _TERM_SECONDS)
        watcher = await trio.lowlevel.open_process(
            ["/bin/sh", "-c", _WATCHER, str(child.pid)],
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
        watchers.push_async_callback(_kill, watcher)
        assert child.stdin and child.stdout and child.stderr
        dismiss = partial(_end, child, _IDLE_SECONDS, _IDLE_SECONDS)
        yield Process(child.stdin, child.stdout, child.stderr, child.wait, dismiss)


def start_as(
    command: tuple[str, ...], environment: Mapping[str, str], spawn: Spawn
) -> AbstractAsyncContextManager[Process]:
    """Where `spawn` runs the command's program, the command's own arguments come first."""
    if spawn.argv[0] == command[0]:
        spawn = replace(spawn, argv=(*command, *spawn.argv[1:]))
    return start(environment, spawn)


async def output(environment: Mapping[str, str], spawn: Spawn, seconds: float) -> str:
    """All that a short command prints, on either stream, or why it could not start."""
    printed = bytearray()

    async def read(stream: trio.abc.ReceiveStream) -> None:
        async for data in stream:
            printed.extend(data)

    try:
        with trio.move_on_after(seconds):
            async with start(environment, spawn) as process, trio.open_nursery() as nursery:
                await process.stdin.aclose()
                nursery.start_soon(read, process.stdout)
                nursery.start_soon(read, process.stderr)
    except OSError as error:
        return str(error)
    return printed.decode(errors="replace")


async def _end(child: trio.Process, after_eof: float, after_term: float) -> None:
    """Ask by closing its input, then by TERM, and only then kill."""
    with trio.CancelScope(shield=True):
        assert child.stdin
        await child.stdin.aclose()
        with trio.move_on_after(after_eof):
            await child.wait()
        _signal_group(child, signal.SIGTERM)
        with trio.move_on_after(after_term):
            await child.wait()
    await _kill(child)


async def _kill(process: trio.Process) -> None:
    _signal_group(process, signal.SIGKILL)
    with trio.CancelScope(shield=True):
        await process.wait()
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            await pipe.aclose()


def _signal_group(leader: trio.Process, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, number)
