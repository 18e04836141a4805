"""The requests that keep builds. Each is one record, which only its BuildActor writes."""

from sqlite3 import Connection

import msgspec

from claudex.builds.records import Build
from claudex.protocol.failures import Refusal
from claudex.store import rows
from claudex.store.database import Request

_BUILD = msgspec.json.Decoder(Build)


class PutBuild(Request[None], frozen=True):
    build: Build

    def run(self, db: Connection) -> None:
        build = self.build
        unfinished = bool(
            build.batch or build.pending_requests or (build.pending_items and not build.pause)
        )
        row = (build.build_id, build.updated_at, unfinished, rows.to_json(build))
        db.execute("INSERT OR REPLACE INTO builds VALUES (?, ?, ?, ?)", row)


class ReadBuild(Request[Build], frozen=True):
    build_id: str

    def run(self, db: Connection) -> Build:
        if row := db.execute("SELECT body FROM builds WHERE id = ?", (self.build_id,)).fetchone():
            return _BUILD.decode(row[0])
        raise Refusal("not_found", "There is no such build.")


class ReadBuilds(Request[list[Build]], frozen=True):
    """Newest first: all of them, or only those that had work running or waiting."""

    unfinished: bool = False

    def run(self, db: Connection) -> list[Build]:
        query = "SELECT body FROM builds WHERE unsettled >= ? ORDER BY updated_at DESC"
        return [_BUILD.decode(body) for (body,) in db.execute(query, (self.unfinished,))]


class RemoveBuild(Request[None], frozen=True):
    build: Build

    def run(self, db: Connection) -> None:
        db.execute("DELETE FROM builds WHERE id = ?", (self.build.build_id,))
        db.execute("DELETE FROM chats WHERE id = ?", (self.build.chat_id,))
