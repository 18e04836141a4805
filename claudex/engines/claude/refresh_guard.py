"""Keeps Claude Code alive while it refreshes its login.

A refresh token works once, so a process that ends before it has saved the next one signs the user
out. The CLI begins a refresh as it starts, and once its input is closed waits only 2 s for it.
"""

import dataclasses
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio

from claudex.protocol.machine import Spawn
from claudex.sandbox import Launcher, Process

_LOCK = ".oauth_refresh.lock"  # In its home, from before the request until the answer is saved.
_REFRESH_SECONDS = 30  # An older lock was left behind by a process that was killed.
_POLL_SECONDS = 0.05


@asynccontextmanager
async def launch(home: Path, launcher: Launcher, spawn: Spawn) -> AsyncIterator[Process]:
    """A launcher. Its process is neither dismissed nor ended during a refresh."""
    async with launcher(spawn) as process:

        async def dismiss() -> None:
            await _outwait(home / _LOCK, process)
            await process.dismiss()

        try:
            yield dataclasses.replace(process, dismiss=dismiss)
        finally:
            await _outwait(home / _LOCK, process)


async def _outwait(lock: Path, process: Process) -> None:
    with trio.move_on_after(_REFRESH_SECONDS, shield=True):
        while _is_held(lock):
            with trio.move_on_after(_POLL_SECONDS):
                await process.wait()
                return


def _is_held(lock: Path) -> bool:
    with suppress(OSError):
        return time.time() - lock.stat().st_mtime < _REFRESH_SECONDS
    return False
