"""What a turn changed in its project: the diff, Undo and Redo."""

import os
import time
import uuid
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.actors.services import Services
from claudex.projects import project
from claudex.projects import working_diff as working
from claudex.projects.snapshots.access import StoreAccess
from claudex.projects.snapshots.record import TurnRecord
from claudex.projects.snapshots.undo import JOURNAL, Journal, Undo, roll_back
from claudex.projects.snapshots.versions import look
from claudex.protocol import commands as c
from claudex.protocol import context
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.turn_request import require_decided
from claudex.protocol.turns import Changes, Turn
from claudex.store import rows, turns


async def diff(services: Services, asked: c.GetDiff) -> dict[str, object]:
    turn = await services.history.ask(rows.get_turn, asked.chat_id, asked.turn_id)
    if not turn.project or not turn.changes:
        return {"diff": "", "truncated": False}
    return await services.snapshots.diff(turn, asked.offset)


async def working_diff(services: Services, asked: c.GetWorkingDiff) -> dict[str, object]:
    folder = Path(await trio.to_thread.run_sync(project.locate, asked.path))
    data_dir = services.snapshots.data_dir
    return await trio.to_thread.run_sync(working.working_diff, folder, asked.offset, data_dir)


async def preview_undo(services: Services, asked: c.PreviewUndo) -> dict[str, object]:
    turn, _, undo = await _open(services, asked)
    access = services.snapshots.store_of(turn.project or "")
    async with access.held():
        return await access.run(undo.preview)


async def undo_or_redo(services: Services, asked: c.Undo | c.Redo) -> None:
    """The chat must be held by `Chats.exclusive`."""
    turn, changes, undo = await _open(services, asked)
    access = services.snapshots.store_of(turn.project or "")
    async with services.snapshots.undisturbed(undo.folder), access.held():
        with trio.CancelScope(shield=True):  # The files and the history change together.
            try:
                if isinstance(asked, c.Undo):
                    changes, note = await _undo(access, undo, turn, changes, asked)
                else:
                    changes, note = await _redo(access, undo, turn, changes)
                stored = (asked.chat_id, turn.turn_id, changes, note)
                await services.history.ask(turns.record_undo, *stored)
            except Refusal:
                if journal := await access.run(access.store.load, JOURNAL, Journal):
                    await access.run(roll_back, access.store, journal)
                raise
            await access.run(access.store.remove, JOURNAL)


async def _undo(
    access: StoreAccess, undo: Undo, turn: Turn, changes: Changes, asked: c.Undo
) -> tuple[Changes, Turn]:
    aside = await access.run(undo.take_back, asked.files, asked.keep_head)
    chosen = set(asked.files or ())
    left = tuple(file.path for file in changes.files if chosen and file.path not in chosen)
    changes = replace(changes, undone=True, left=left)
    prompt, files = context.undo_note(turn, changes.taken_back), ", ".join(changes.taken_back)
    parts = [Notice.of("undo", "You undid a reply's changes to: {files}", files=files)]
    if heads := undo.record.heads:
        parts.append(Notice.of("undo", "HEAD was not moved back to {head}.", head=heads[0]))
        prompt += f"\n{parts[-1].message}"
    if aside:
        parts.append(
            Notice.of(
                "undo",
                "Files that the turn may only have moved here are kept in {folder}",
                folder=aside,
            )
        )
    return changes, _note(turn, prompt, parts)


async def _redo(
    access: StoreAccess, undo: Undo, turn: Turn, changes: Changes
) -> tuple[Changes, Turn]:
    await access.run(undo.put_back)
    prompt = context.undo_note(turn, changes.taken_back, redone=True)
    files = ", ".join(changes.taken_back)
    notice = Notice.of("redo", "You restored a reply's changes to: {files}", files=files)
    return replace(changes, undone=False, left=()), _note(turn, prompt, [notice])


async def _open(
    services: Services, asked: c.PreviewUndo | c.Undo | c.Redo
) -> tuple[Turn, Changes, Undo]:
    turn = await services.history.ask(rows.get_turn, asked.chat_id, asked.turn_id)
    if isinstance(asked, c.Redo) and not (turn.changes and turn.changes.undone):
        raise Refusal("conflict", "This turn's changes are not undone.")
    if not turn.project or not turn.changes or turn.changes.undone != isinstance(asked, c.Redo):
        raise Refusal("conflict", "This turn has no changes left to undo.")
    chat = await services.history.ask(rows.get_chat, asked.chat_id)
    require_decided(chat)
    record = await services.snapshots.record(turn)
    if turn.worktree:  # It does not move. The chat's folder may hold the other side of a race.
        await services.worktrees.is_ready(turn.worktree)
    now = None if turn.worktree else chat.project
    folder = await trio.to_thread.run_sync(_folder_now, turn.project, now, record)
    store = services.snapshots.store_of(turn.project).store
    return turn, turn.changes, Undo(store, turn.turn_id, record, folder, turn.created_at)


def _folder_now(then: str, now: str | None, record: TurnRecord) -> Path:
    """If the turn's folder has moved, the chat's is taken for it."""
    folders = [Path(path).resolve() for path in (then, now) if path]
    found = {folder: seen.st_ino for folder in folders if (seen := look(os.fsencode(folder)))}
    if not found:
        raise Refusal(
            "conflict",
            "The project is no longer at {path}. If it has moved, choose its new folder for "
            "this chat, and try again.",
            path=then,
        )
    return max(found, key=lambda folder: found[folder] == record.inode)


def _note(turn: Turn, prompt: str, parts: list[Notice]) -> Turn:
    return Turn(
        uuid.uuid4().hex,
        None,
        prompt,
        turn.provider,
        simulated=turn.simulated,
        created_at=time.time(),
        origin="undo",
        project=turn.project,
        status="completed",
        parts=tuple(parts),
    )
