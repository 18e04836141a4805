"""The queries that keep builds. Only its BuildActor writes one."""

from sqlite3 import Connection

import msgspec
from msgspec.structs import fields, replace

from claudex.builds import entries
from claudex.builds.records import LISTS, Build
from claudex.protocol.failures import Refusal
from claudex.protocol.inbox import InboxItem
from claudex.store import inbox, rows

_BUILD = msgspec.json.Decoder(Build)
_LISTS = {f.name: msgspec.json.Decoder(f.type) for f in fields(Build) if f.name in LISTS}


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
    if row := db.execute("SELECT body FROM builds WHERE id = ?", (build_id,)).fetchone():
        return _with_lists(db, _BUILD.decode(row[0]))
    raise Refusal("not_found", "There is no such build.")


def read_builds(db: Connection, unfinished: bool = False) -> list[Build]:
    """Newest first: all of them, or only those that had work running or waiting."""
    query = "SELECT body FROM builds WHERE unsettled >= ? ORDER BY updated_at DESC"
    return [_with_lists(db, _BUILD.decode(body)) for (body,) in db.execute(query, (unfinished,))]


def remove_build(db: Connection, build: Build) -> None:
    db.execute("DELETE FROM builds WHERE id = ?", (build.build_id,))
    db.execute("DELETE FROM chats WHERE id = ?", (build.chat_id,))


def _with_lists(db: Connection, build: Build) -> Build:
    query = "SELECT body FROM build_entries WHERE build_id = ? AND list = ? ORDER BY position"
    lists = {
        name: decoder.decode(
            f"[{','.join(b for (b,) in db.execute(query, (build.build_id, name)))}]"
        )
        for name, decoder in _LISTS.items()
    }
    return replace(build, **lists)
