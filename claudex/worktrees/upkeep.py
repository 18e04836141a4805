"""What the user does with a worktree between turns: look at it, remove it, and restore it."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors.chats import Chats
from claudex.protocol.failures import Refusal
from claudex.store import rows
from claudex.worktrees import making, removal, status, store
from claudex.worktrees.records import Entry, RemoveWorktree
from claudex.worktrees.service import WorktreeService

log = logging.getLogger(__name__)


async def shown(service: WorktreeService, entry: Entry, *, with_work: bool) -> dict[str, Any]:
    """As the API shows it. Finding its `work` takes a `git status`."""
    worktree, state = entry.worktree, str(entry.stage)
    if state == "ready" and not await trio.to_thread.run_sync(making.is_linked, worktree):
        state = "missing"
    chat = await service.history.ask(rows.find_chat, entry.chat_id)
    owner = (
        chat if chat and chat.created_at <= entry.created_at else None
    )  # The id may have been reused.
    fields: dict[str, Any] = msgspec.to_builtins(worktree) | {
        "project": worktree.project,
        "state": state,
        "chatId": owner and owner.chat_id,
        "title": owner and owner.title,
        "createdAt": entry.created_at,
        "seconds": entry.seconds,
        "check": entry.check,
    }
    if with_work:
        work = await trio.to_thread.run_sync(status.work_in, worktree, service.environment)
        fields["work"] = work
    return fields


async def remove(service: WorktreeService, chats: Chats, asked: RemoveWorktree) -> Entry:
    """Its branch stays if it has commits of its own, unless those are discarded too."""
    async with _held(service, chats, asked.worktree_id) as entry:
        worktree = entry.worktree
        await trio.to_thread.run_sync(removal.require_unlocked, worktree)
        work = await trio.to_thread.run_sync(status.work_in, worktree, service.environment)
        if asked.discard and asked.discard != work.fingerprint:
            raise Refusal("conflict", "The worktree has changed since you looked. Look again.")
        if work.would_be_lost and not asked.discard:
            raise Refusal(
                "conflict",
                "This worktree holds work that is on no branch, so it was not removed. "
                "Commit that work, or choose to discard it.",
            )
        await _release_engines(chats, entry)
        drops_branch = bool(asked.discard) or not work.unmerged
        decided = {"stage": "removing", "tip": work.tip or entry.tip, "drops_branch": drops_branch}
        with trio.CancelScope(shield=True):
            removing = await service.history.ask(store.change, asked.worktree_id, decided)
            try:
                await trio.to_thread.run_sync(removal.set_aside, worktree)
            except Refusal:
                await service.history.ask(store.put, entry)
                raise
            await _finish(service, removing)
    return await service.history.ask(store.get, asked.worktree_id)


async def restore(service: WorktreeService, chats: Chats, worktree_id: str) -> Entry:
    """Check its branch out again. The chat's next turn copies its files and sets it up."""
    async with _held(service, chats, worktree_id) as entry:
        if entry.stage == "removing":
            await _finish(service, entry)
        elif await trio.to_thread.run_sync(making.is_linked, entry.worktree):
            return entry
        work = await trio.to_thread.run_sync(status.work_in, entry.worktree, service.environment)
        if work.would_be_lost:
            raise Refusal(
                "conflict",
                "What is left of {folder} holds work that is on no branch, so nothing was "
                "restored. Save that work and remove the worktree, then restore it.",
                folder=entry.worktree.folder,
            )
        await _release_engines(chats, entry)  # Their working directory is the one that went.
        await service.history.ask(store.change, worktree_id, {"stage": "making"})
        await service.register(entry, again=True)
        await service.check_out(entry.worktree)
        await service.checks.record(worktree_id, {"check": None})
    return await service.history.ask(store.get, worktree_id)


async def recover(service: WorktreeService) -> None:
    """After a crash: a removal that had not begun is forgotten, and one that had is finished."""
    for entry in await service.history.ask(store.read_all):
        worktree = entry.worktree
        try:
            if entry.check and entry.check.status == "running":
                stopped = {"check": replace(entry.check, status="stopped")}
                await service.history.ask(store.change, worktree.worktree_id, stopped)
            if entry.stage != "removing":
                continue
            if await trio.to_thread.run_sync(removal.is_set_aside, worktree):
                await _finish(service, entry)
            else:  # It may never have been set up, and to do that again loses nothing.
                await service.history.ask(store.change, worktree.worktree_id, {"stage": "making"})
        except Refusal as refusal:
            log.warning("The worktree %s was not recovered: %s", worktree.folder, refusal)


@asynccontextmanager
async def _held(service: WorktreeService, chats: Chats, worktree_id: str) -> AsyncIterator[Entry]:
    """No turn and no check runs in the worktree meanwhile."""
    entry = await service.history.ask(store.get, worktree_id)
    async with chats.exclusive(entry.chat_id):
        if await chats.services.activity.writers(entry.worktree.folder):
            raise Refusal(
                "busy", "Another chat is working in this folder. Wait for it, or stop it."
            )
        await service.checks.stop(worktree_id)
        yield await service.history.ask(store.get, worktree_id)


async def _finish(service: WorktreeService, entry: Entry) -> None:
    await trio.to_thread.run_sync(removal.finish, entry, service.environment)
    await service.checks.record(entry.worktree.worktree_id, {"stage": "removed"})


async def _release_engines(chats: Chats, entry: Entry) -> None:
    """End the processes that stand in the worktree, and their background commands with them."""
    services = chats.services
    folders = await services.history.ask(store.last_folders, entry.chat_id)
    chat = await services.history.ask(rows.find_chat, entry.chat_id)
    for provider in services.engines:
        current = chat and chat.worktree == entry.worktree and not chat.undecided
        if current or folders.get(provider) == entry.worktree.project:
            services.pool.release(entry.chat_id, provider)
