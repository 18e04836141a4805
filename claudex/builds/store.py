"""The queries that keep builds. Each is one record, which only its BuildActor writes."""

from sqlite3 import Connection

import msgspec

from claudex.builds.records import Build
from claudex.protocol.failures import Refusal
from claudex.protocol.inbox import InboxItem
from claudex.store import inbox, rows

_BUILD = msgspec.json.Decoder(Build)


def put_build(db: Connection, build: Build, news: InboxItem | None = None) -> None:
    """`news` takes the place of what the inbox had of this build."""
    unfinished = bool(
        build.batch or build.pending_requests or (build.pending_items and not build.pause)
    )
    row = (build.build_id, build.updated_at, unfinished, rows.to_json(build))
    db.execute(
        "INSERT INTO builds VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
        " updated_at = excluded.updated_at, unsettled = excluded.unsettled, body = excluded.body",
        row,
    )
    if news:
        inbox.mark_seen(db, None, build.build_id)
        inbox.put_unseen(db, news)


def read_build(db: Connection, build_id: str) -> Build:
    if row := db.execute("SELECT body FROM builds WHERE id = ?", (build_id,)).fetchone():
        return _BUILD.decode(row[0])
    raise Refusal("not_found", "There is no such build.")


def read_builds(db: Connection, unfinished: bool = False) -> list[Build]:
    """Newest first: all of them, or only those that had work running or waiting."""
    query = "SELECT body FROM builds WHERE unsettled >= ? ORDER BY updated_at DESC"
    return [_BUILD.decode(body) for (body,) in db.execute(query, (unfinished,))]


def remove_build(db: Connection, build: Build) -> None:
    db.execute("DELETE FROM builds WHERE id = ?", (build.build_id,))
    db.execute("DELETE FROM chats WHERE id = ?", (build.chat_id,))
