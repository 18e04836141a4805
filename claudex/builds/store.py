"""The queries that keep builds. Only its BuildActor writes one."""

from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec.structs import replace

from claudex.builds import entries
from claudex.builds.records import LISTS, Build, Checkpoint, Item, Run, Said
from claudex.protocol.failures import Refusal
from claudex.protocol.inbox import InboxItem
from claudex.store import damage, inbox, rows

_SELECT = "SELECT id, updated_at, body FROM builds"
_BUILD = msgspec.json.Decoder(Build)
# What keeps the position of a damaged entry in each list. None of them is work to be done.
_STAND_INS: dict[str, Any] = {
    "items": Item("damaged", damage.MARK, status="cancelled", note=damage.FAILURE),
    "messages": Said("damaged", "claudex", damage.FAILURE.message, 0, words=damage.FAILURE),
    "checkpoints": Checkpoint("", damage.MARK, 0, (), errors=(damage.MARK,), checked=True),
    "runs": Run("damaged", damage.ENGINE, (), 0, status="failed"),
}
_LISTS = {name: msgspec.json.Decoder(type(entry)) for name, entry in _STAND_INS.items()}


def put_build(
    db: Connection, build: Build, stored: Build | None = None, news: InboxItem | None = None
) -> None:
    """Write what differs from `stored`. `news` replaces what the inbox had of this build."""
    unfinished = bool(
        build.batch or build.pending_requests or (build.pending_items and not build.pause)
    )
    bare = replace(build, **dict.fromkeys(LISTS, ()))
    row = (build.build_id, build.updated_at, unfinished, rows.to_json(bare))
    db.execute(
        "INSERT INTO builds VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
        " updated_at = excluded.updated_at, unsettled = excluded.unsettled, body = excluded.body",
        row,
    )
    db.executemany(
        "INSERT OR REPLACE INTO build_entries VALUES (?, ?, ?, ?)",
        (
            (build.build_id, name, position, rows.to_json(getattr(build, name)[position]))
            for name, position in entries.changed(stored, build)
        ),
    )
    if news:
        inbox.mark_seen(db, None, build.build_id)
        inbox.put_unseen(db, news)


def read_build(db: Connection, build_id: str) -> Build:
    if row := db.execute(f"{_SELECT} WHERE id = ?", (build_id,)).fetchone():
        return _build_from(db, *row)
    raise Refusal("not_found", "There is no such build.")


def read_builds(db: Connection, unfinished: bool = False) -> list[Build]:
    """Newest first: all of them, or only those that had work running or waiting."""
    query = f"{_SELECT} WHERE unsettled >= ? ORDER BY updated_at DESC"
    return [_build_from(db, *row) for row in db.execute(query, (unfinished,))]


def remove_build(db: Connection, build: Build) -> None:
    db.execute("DELETE FROM builds WHERE id = ?", (build.build_id,))
    db.execute("DELETE FROM chats WHERE id = ?", (build.chat_id,))


def _build_from(db: Connection, build_id: str, at: float, body: str) -> Build:
    """A damaged build keeps its lists, and is paused."""
    lists: dict[str, Any] = {name: _read_list(db, build_id, name) for name in LISTS}
    if build := damage.read(_BUILD, body, "builds"):
        return replace(build, **lists)
    head = next((each.commit for each in reversed(lists["checkpoints"]) if each.commit), None)
    stand_in = Build(build_id, damage.MARK, None, damage.ENGINE, "bubblewrap", at, at, **lists)
    return replace(stand_in, head=head, pause=damage.FAILURE)


def _read_list(db: Connection, build_id: str, name: str) -> tuple[object, ...]:
    query = "SELECT body FROM build_entries WHERE build_id = ? AND list = ? ORDER BY position"
    return tuple(
        damage.read(_LISTS[name], body, "build_entries") or _STAND_INS[name]
        for (body,) in db.execute(query, (build_id, name))
    )
