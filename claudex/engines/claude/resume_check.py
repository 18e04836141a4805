"""Keeps Claude Code from resuming a session whose file has lost its beginning.

If a session's file is deleted while its process lives, Claude Code writes the later rows to a new
one. It would resume that without a word, and the model would get only the end of the dialogue.
"""

import errno
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio

from claudex.engines.claude import refresh_guard
from claudex.engines.session_file import RowFile
from claudex.protocol.machine import Spawn
from claudex.sandbox import Launcher, Process

_RESUME = "--resume="


@asynccontextmanager
async def launch(home: Path, launcher: Launcher, spawn: Spawn) -> AsyncIterator[Process]:
    """A launcher. Such a process fails to start, so its session counts as lost and is rebuilt."""
    for session_id in (word[len(_RESUME) :] for word in spawn.argv if word.startswith(_RESUME)):
        if await trio.to_thread.run_sync(_is_truncated, home, session_id):
            raise OSError(errno.ENOENT, "Its file has lost its beginning", session_id)
    async with refresh_guard.launch(home, launcher, spawn) as process:
        yield process


def _is_truncated(home: Path, session_id: str) -> bool:
    """Whether the session's first message follows one that is gone."""
    for folder in home.glob("projects/*"):
        with suppress(OSError):
            rows = RowFile(folder / f"{session_id}.jsonl")
            return bool(next((row["parentUuid"] for row in rows if "parentUuid" in row), None))
    return False
