"""The life of one process under bwrap, and of the services that it may call."""

import errno
import json
import marshal
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO

import trio
from trio.lowlevel import FdStream

from claudex.net.server import Accept
from claudex.protocol.machine import Spawn
from claudex.sandbox import Process
from claudex.sandbox.bubblewrap import pidfd
from claudex.sandbox.bubblewrap.view import View
from claudex.sandbox.environment import GATEWAY_HOST
from claudex.sandbox.installed import PYTHON

Service = Callable[[Accept], Awaitable[None]]

USER = 1000  # A CLI may refuse full access to root.
_ENTRY = "/run/claudex/entry.py"
_TERM_SECONDS = 3
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"),
    *("--unshare-cgroup-try", "--uid", str(USER), "--gid", str(USER), "--hostname", "sandbox"),
    *("--cap-drop", "ALL", "--die-with-parent", "--new-session"),
)


@asynccontextmanager
async def start(
    bwrap: str,
    view: View,
    spawn: Spawn,
    services: Mapping[int, Service],
    inlet: socket.socket | None = None,
) -> AsyncIterator[Process]:
    """`spawn.env` is its whole environment, and `services` answer at those ports inside.

    A connection that is sent through the other end of `inlet` is joined to its own port PORT.
    """
    async with AsyncExitStack() as stack:
        near, far = socket.socketpair()
        channel = stack.enter_context(trio.socket.from_stdlib_socket(near))
        with far:
            child = _Child(bwrap, view, far, list(services), inlet)
        stack.push_async_callback(child.end)
        async with trio.open_nursery() as starting:
            starting.start_soon(child.leave_no_orphan)
            ready, ancillary, _, _ = await channel.recvmsg(1, 1024, socket.MSG_CMSG_CLOEXEC)
            starting.cancel_scope.cancel()
        if not ready:
            raise OSError(errno.EPERM, await child.error_output(), "bwrap")
        listeners = [
            trio.SocketListener(stack.enter_context(trio.socket.socket(fileno=descriptor)))
            for _, _, data in ancillary
            for descriptor in memoryview(data).cast("i")
        ]
        child.find_init()
        # Not among bwrap's arguments, which every user of this machine can read.
        command = (spawn.argv, spawn.cwd, spawn.env, inlet.fileno() if inlet else None)
        await _send_command(trio.SocketStream(channel), marshal.dumps(command), spawn.argv[0])
        failure = None
        async with trio.open_nursery() as nursery:
            for service, listener in zip(services.values(), listeners, strict=True):
                nursery.start_soon(service, listener.accept)
            try:
                yield Process(child.stdin, child.stdout, child.stderr, child.wait)
            except Exception as error:  # The caller expects it back as it was, not in a group.
                failure = error
            nursery.cancel_scope.cancel()
        if failure:
            raise failure


async def _send_command(channel: trio.SocketStream, command: bytes, program: str) -> None:
    try:
        await channel.send_all(command)
        await channel.send_eof()
        code = await channel.receive_some()
    except trio.BrokenResourceError as error:
        raise OSError(errno.EPIPE, os.strerror(errno.EPIPE), "bwrap") from error
    if code:
        raise OSError(int(code), os.strerror(int(code)), program)


class _Child:
    """bwrap itself, and the init process that it starts inside, whose end is everything's end."""

    def __init__(
        self,
        bwrap: str,
        view: View,
        channel: socket.socket,
        ports: list[int],
        inlet: socket.socket | None,
    ) -> None:
        with ExitStack() as passing:
            written = {path: _file_with(data, passing) for path, data in view.written.items()}
            # Not a pipe: if we died now it would end bwrap, whose child would wait for it for ever.
            self._info = tempfile.TemporaryFile()  # noqa: SIM115
            info = self._info.fileno()
            argv = [bwrap, *_ISOLATION, "--info-fd", str(info)]
            argv += ["--ro-bind", str(Path(__file__).with_name("entry.py")), _ENTRY]
            argv += [*view.options(written), str(PYTHON), "-I", "-S", _ENTRY]
            # Not through trio: --die-with-parent follows the spawning thread, and trio's worker
            # threads retire after 10 s. And bwrap's own environment can be read from inside.
            self._bwrap = subprocess.Popen(
                [*argv, str(channel.fileno()), GATEWAY_HOST, *map(str, ports)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={},
                cwd="/",
                pass_fds=[info, channel.fileno(), *written.values()]
                + ([inlet.fileno()] if inlet else []),
                start_new_session=True,
            )
        self.stdin = _stream(self._bwrap.stdin)
        self.stdout = _stream(self._bwrap.stdout)
        self.stderr = _stream(self._bwrap.stderr)
        self._init: tuple[int, int] | None = None  # Its pid and a pidfd.

    async def leave_no_orphan(self) -> None:
        """If bwrap dies as it starts, as on a full disk, its child would wait for it for ever."""
        await pidfd.wait_and_close(pidfd.of(self._bwrap.pid))
        os.killpg(self._bwrap.pid, signal.SIGKILL)

    def find_init(self) -> None:
        self._info.seek(0)
        pid = json.load(self._info)["child-pid"]
        self._init = pid, pidfd.of(pid)

    async def error_output(self) -> str:
        return b"".join([data async for data in self.stderr]).decode(errors="replace").strip()

    async def wait(self) -> int:
        await trio.lowlevel.checkpoint()
        if self._bwrap.poll() is None:
            await pidfd.wait_and_close(pidfd.of(self._bwrap.pid))
        return self._bwrap.wait()

    async def end(self) -> None:
        with trio.CancelScope(shield=True):
            await self.stdin.aclose()
            if self._init and self._bwrap.poll() is None:
                # The command is in init's group. TERM to bwrap would kill it without a word.
                with suppress(ProcessLookupError):
                    os.killpg(self._init[0], signal.SIGTERM)
                with trio.move_on_after(_TERM_SECONDS):
                    await self.wait()
            if self._bwrap.returncode is None:  # With its child, which may not yet die with it.
                os.killpg(self._bwrap.pid, signal.SIGKILL)
            await self.wait()
            if self._init:
                with suppress(ProcessLookupError):
                    pidfd.kill(self._init[1])
                await pidfd.wait_and_close(self._init[1])
            self._info.close()
            for stream in (self.stdout, self.stderr):
                await stream.aclose()


def _file_with(data: bytes, stack: ExitStack) -> int:
    file = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    os.pwrite(file.fileno(), data, 0)
    return file.fileno()


def _stream(pipe: IO[bytes] | None) -> FdStream:
    assert pipe
    with pipe:
        return FdStream(os.dup(pipe.fileno()))
