"""What a turn changed in its project: the diff, and Undo."""

import time
import uuid

import trio
from msgspec.structs import replace

from claudex.actors.projects import inspect
from claudex.actors.services import Services
from claudex.protocol import context
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.turn_request import require_decided
from claudex.protocol.turns import Changes, Turn
from claudex.store import rows, turns


async def diff(services: Services, chat_id: str, turn_id: str) -> dict[str, object]:
    turn = await services.history.ask(rows.get_turn, chat_id, turn_id)
    if not turn.project or not turn.changes:
        return {"diff": "", "truncated": False}
    return await services.snapshots.diff(turn.project, _with_snapshots(turn.changes))


async def working_diff(services: Services, path: str) -> dict[str, object]:
    found = await inspect(services, path)
    return await services.snapshots.working_diff(found.path, found.root)


async def undo(services: Services, chat_id: str, turn_id: str) -> None:
    """The chat must be held by `Chats.exclusive`."""
    turn = await services.history.ask(rows.get_turn, chat_id, turn_id)
    if not turn.project or not turn.changes or turn.changes.undone:
        raise Refusal("conflict", "This turn has no changes left to undo.")
    require_decided(await services.history.ask(rows.get_chat, chat_id))
    if await services.activity.writers(turn.project):
        raise Refusal("busy", "Another chat is working in this folder. Wait for it, or stop it.")
    found = await inspect(services, turn.project)
    files = ", ".join(file.path for file in turn.changes.files)
    note = Turn(
        uuid.uuid4().hex,
        None,
        context.undo_note(turn),
        turn.provider,
        simulated=turn.simulated,
        created_at=time.time(),
        origin="undo",
        project=turn.project,
        status="completed",
        parts=(Notice.of("undo", "You undid a reply's changes to: {files}", files=files),),
    )
    with trio.CancelScope(shield=True):  # The files and the record of them change together.
        if kept := await services.snapshots.undo(
            found.path, found.root, _with_snapshots(turn.changes)
        ):
            where = Notice.of("undo", "The files that it removed are kept in {folder}", folder=kept)
            note = replace(note, parts=(*note.parts, where))
        await services.history.ask(turns.record_undo, chat_id, turn_id, note)


def _with_snapshots(changes: Changes) -> Changes:
    if not changes.before:
        raise Refusal("conflict", "This turn was imported, so its diff and Undo are not here.")
    return changes
