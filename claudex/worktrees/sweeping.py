"""Removing the worktrees that nobody uses, and that hold nothing of their own."""

import filecmp
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import trio

from claudex import folder
from claudex.actors.chats import Chats
from claudex.protocol.failures import Refusal
from claudex.protocol.worktree import Worktree
from claudex.store import rows
from claudex.worktrees import removal, status, store, upkeep
from claudex.worktrees.records import RemoveWorktree
from claudex.worktrees.service import WorktreeService

_CACHES = {"node_modules", "__pycache__"}
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


async def sweep(service: WorktreeService, chats: Chats, free: bool) -> int:
    """Those of archived and deleted chats. Gives the bytes that can go or, if `free`, have gone."""
    total = 0
    for entry in await service.history.ask(store.read_all):
        worktree = entry.worktree
        chat = await service.history.ask(rows.find_chat, entry.chat_id)
        if entry.stage != "ready" or (chat and not chat.archived):
            continue
        with suppress(Refusal):  # It is locked, in use or unreadable, so it stays.
            if await trio.to_thread.run_sync(_is_spare, worktree, service.environment):
                size = await trio.to_thread.run_sync(folder.size_of, Path(worktree.folder))
                if free:
                    await upkeep.remove(service, chats, RemoveWorktree(worktree.worktree_id))
                total += size
    return total


def _is_spare(worktree: Worktree, environment: Mapping[str, str]) -> bool:
    removal.require_unlocked(worktree)
    work = status.work_in(worktree, environment)
    if work.would_be_lost or work.unmerged or len(work.ignored) >= status.LISTED:
        return False
    return all(_is_replaceable(worktree, name) for name in work.ignored)


def _is_replaceable(worktree: Worktree, ignored: str) -> bool:
    """A tool's cache, or a file that the user's checkout has too."""
    path, original = Path(worktree.folder, ignored), Path(worktree.origin, ignored)
    try:
        if path.is_dir():
            return path.name in _CACHES or any((path / mark).exists() for mark in _CACHE_MARKS)
        return filecmp.cmp(path, original, shallow=False)
    except OSError:
        return False
