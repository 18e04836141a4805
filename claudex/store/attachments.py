"""The queries that keep and fetch attachments."""

import time
from sqlite3 import Connection
from typing import Any

import msgspec

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.turns import Attachment, Upload
from claudex.store import damage, rows

_UNSENT_SECONDS = 30 * 24 * 3600
_RECORD = msgspec.json.Decoder(Attachment)
_UNUSED = "NOT EXISTS (SELECT 1 FROM attached WHERE attachment_id = attachments.id)"


def put_upload(db: Connection, upload: Upload) -> None:
    record, data, text = msgspec.structs.astuple(upload)
    row = (record.attachment_id, time.time(), rows.to_json(record), text, data)
    db.execute("INSERT OR IGNORE INTO attachments VALUES (?, ?, ?, ?, ?)", row)


def read_upload(db: Connection, attachment_id: str) -> Upload:
    body, data, text = _row(db, "body, data, text", attachment_id)
    return Upload(_record(body), data, text)


def read_records(db: Connection, attachment_ids: tuple[str, ...]) -> list[Attachment]:
    return [_record(_row(db, "body", key)[0]) for key in attachment_ids]


def read_blobs(
    db: Connection, attachments: tuple[Attachment, ...], provider: Provider
) -> dict[str, bytes]:
    """The content of each attachment, in the form that `provider` can take."""
    blobs = {}
    for record in attachments:
        as_text = provider in record.limits or record.pieces > 1
        column = "CAST(text AS BLOB)" if as_text else "data"
        (blobs[record.attachment_id],) = _row(db, column, record.attachment_id)
    return blobs


def drop_unused(db: Connection, attachment_ids: list[str]) -> None:
    keys = ((key,) for key in attachment_ids)
    db.executemany(f"DELETE FROM attachments WHERE id = ? AND {_UNUSED}", keys)


def drop_unsent(db: Connection) -> None:
    """Forget uploads that no prompt has used for a month."""
    query = f"SELECT id FROM attachments WHERE created_at < ? AND {_UNUSED}"
    drop_unused(db, [key for (key,) in db.execute(query, (time.time() - _UNSENT_SECONDS,))])


def unsent_bytes(db: Connection) -> int:
    """Of the uploads that `drop_unsent` would forget."""
    query = f"SELECT total(length(data)) FROM attachments WHERE created_at < ? AND {_UNUSED}"
    return int(db.execute(query, (time.time() - _UNSENT_SECONDS,)).fetchone()[0])


def _record(body: str) -> Attachment:
    if record := damage.read(_RECORD, body, "attachments"):
        return record
    raise Refusal("not_found", "An attachment is damaged. Attach the file again.")


def _row(db: Connection, columns: str, attachment_id: str) -> tuple[Any, ...]:
    query = f"SELECT {columns} FROM attachments WHERE id = ?"
    if row := db.execute(query, (attachment_id,)).fetchone():
        return tuple(row)
    raise Refusal("not_found", "An attachment is no longer there. Attach the file again.")
