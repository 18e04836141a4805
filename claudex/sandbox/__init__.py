"""Where a process runs: on this machine for a chat, or in a sandbox for a build."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

import msgspec
import trio

from claudex.protocol.machine import Spawn
from claudex.protocol.records import Provider
from claudex.protocol.workspace import Walls
from claudex.sandbox.meter import Meter

_EXIT_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Process:
    stdin: trio.abc.SendStream
    stdout: trio.abc.ReceiveStream
    stderr: trio.abc.ReceiveStream
    wait: Callable[[], Awaitable[int]]
    # For a process that is idle: close its input, and let it finish saving and exit by itself.
    dismiss: Callable[[], Awaitable[None]] = trio.lowlevel.checkpoint


# Entering starts the process or raises OSError. Leaving ends it, even when cancelled.
Launcher = Callable[[Spawn], AbstractAsyncContextManager[Process]]


@asynccontextmanager
async def with_graceful_exit(launcher: Launcher, spawn: Spawn) -> AsyncIterator[Process]:
    """An engine gets no signal just after its input closes, because its last hook runs then."""
    async with launcher(spawn) as process:
        try:
            yield process
        finally:
            with trio.move_on_after(_EXIT_SECONDS, shield=True):
                await process.stdin.aclose()
                await process.wait()


@asynccontextmanager
async def with_preparation(
    prepare: Callable[[Launcher, Spawn], Awaitable[Spawn]], launcher: Launcher, spawn: Spawn
) -> AsyncIterator[Process]:
    async with launcher(await prepare(launcher, spawn)) as process:
        yield process


class Served(msgspec.Struct, frozen=True):
    """A server in a sandbox. `connect` raises OSError, or its stream ends, until it listens."""

    process: Process
    connect: Callable[[], Awaitable[trio.abc.Stream]]


class SandboxedCli(msgspec.Struct, frozen=True):
    """How to start one CLI in a sandbox, with the model and credential of the user's own."""

    program: str
    launcher: Launcher
    walls: Walls | None = None  # If it runs outside, and is to keep them itself.
    settings: str = ""  # The file that tells it so, if it takes one.


class Sandbox(Protocol):
    """One build's place to run things. Every path is as the processes inside see it.

    Everything in it is untrusted, so nothing outside reads its files: a command is run instead.
    """

    @property
    def workspace(self) -> str: ...

    @property
    def home(self) -> str:
        """Writable and persistent like the workspace, but outside it."""

    @property
    def python(self) -> str:
        """An interpreter for our own scripts, which use the standard library alone."""

    @property
    def confined(self) -> bool:
        """False if only the engine's own sandbox stands between it and the user's files."""

    @property
    def meter(self) -> Meter | None:
        """None unless it costs money while it runs."""

    def start(self, spawn: Spawn) -> AbstractAsyncContextManager[Process]:
        """A `Launcher` for git, npm and the like, which get no credential and no model."""

    def serve(self, spawn: Spawn) -> AbstractAsyncContextManager[Served]:
        """Start a server that listens on 127.0.0.1, at the port in its variable PORT."""

    def engine(self, provider: Provider) -> AbstractAsyncContextManager[SandboxedCli]:
        """Raises a Refusal of the kind `engine_missing` or `auth` that says what to do."""

    async def provide(self, name: str, content: bytes) -> str:
        """Put a file of ours outside the workspace, read-only where that can be. Gives its path."""

    async def credentials(self) -> frozenset[bytes]:
        """Every secret that we know of and that must never turn up in the workspace."""

    async def pause(self) -> None:
        """Let go of everything but its files. Nothing of ours is running in it."""

    async def resume(self) -> None:
        """Make it ready for use, creating it if need be. Raises a Refusal that says why not."""

    async def destroy(self) -> None: ...
