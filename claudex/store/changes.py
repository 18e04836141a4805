"""The queries that keep turns in step with their snapshots."""

from collections.abc import Collection
from sqlite3 import Connection

from msgspec.structs import replace

from claudex.protocol.turns import Changes, Turn
from claudex.store import damage, rows


def find_changes(db: Connection, turn_id: str) -> Changes | None:
    return next((turn.changes for _, turn in _with_id(db, turn_id)), None)


def find_deleted(db: Connection, turn_ids: Collection[str]) -> set[str]:
    query = "SELECT 1 FROM turns WHERE id = ?"
    return {turn_id for turn_id in turn_ids if not db.execute(query, (turn_id,)).fetchone()}


def read_snapshotted(db: Connection) -> list[Turn]:
    """Every turn that has a diff, without its reply. It reads the whole history."""
    before = f"json_extract({damage.sound()}, '$.changes.before')"
    found = db.execute(f"SELECT id, body FROM turns WHERE {before} > ''")
    return [replace(rows.turn_from(db, *row), parts=()) for row in found]


def put_recovered(db: Connection, turn_id: str, changes: Changes) -> None:
    for chat_id, turn in _with_id(db, turn_id):
        rows.put_turn(db, chat_id, replace(turn, changes=turn.changes or changes))


def expire(db: Connection, turn_id: str) -> None:
    """The turn goes on listing its files, without the diff or Undo."""
    for chat_id, turn in _with_id(db, turn_id):
        changes = turn.changes and replace(turn.changes, before="", after="")
        rows.put_turn(db, chat_id, replace(turn, changes=changes))


def _with_id(db: Connection, turn_id: str) -> list[tuple[str, Turn]]:
    found = db.execute("SELECT chat_id, id, body FROM turns WHERE id = ?", (turn_id,))
    return [(chat_id, rows.turn_from(db, *row)) for chat_id, *row in found]
