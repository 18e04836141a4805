"""The queries of the table `publications`."""

from sqlite3 import Connection

import msgspec

from claudex.builds.publish.records import Published
from claudex.store import damage, rows

_PUBLISHED = msgspec.json.Decoder(Published)


def read_published(db: Connection, build_id: str) -> Published:
    row = db.execute("SELECT body FROM publications WHERE build_id = ?", (build_id,)).fetchone()
    return (row and damage.read(_PUBLISHED, row[0], "publications")) or Published()


def put_published(db: Connection, build_id: str, published: Published) -> None:
    row = (build_id, rows.to_json(published))
    db.execute("INSERT OR REPLACE INTO publications VALUES (?, ?)", row)
