"""The stored part of the inbox: what has ended unseen, and which chats wait for a reset."""

import time
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from claudex.protocol import inbox
from claudex.protocol.inbox import InboxItem
from claudex.protocol.turns import HIDDEN_PREFIX, Turn
from claudex.store import damage, rows

KEPT = 200
KEPT_OF_A_CHAT = 20  # So that one script's chat cannot push out all the others.

_ITEM = msgspec.json.Decoder(InboxItem)


def put_ending(db: Connection, chat_id: str, turn: Turn) -> None:
    if not chat_id.startswith(HIDDEN_PREFIX):
        put_unseen(db, inbox.of_ending(chat_id, turn, time.time()))


def put_unseen(db: Connection, item: InboxItem) -> None:
    row = (item.item_id, item.chat_id, item.build_id, item.kind, rows.to_json(item))
    db.execute("INSERT OR REPLACE INTO unseen VALUES (?, ?, ?, ?, ?)", row)
    oldest = (
        "DELETE FROM unseen WHERE rowid IN"
        " (SELECT rowid FROM unseen {} ORDER BY rowid DESC LIMIT -1 OFFSET ?)"
    )
    db.execute(oldest.format("WHERE chat_id = ?"), (item.chat_id, KEPT_OF_A_CHAT))
    db.execute(oldest.format(""), (KEPT,))


def drop_last_failure(db: Connection, chat_id: str) -> None:
    """Another engine, or the same after a reset, carries on from it."""
    db.execute(
        "DELETE FROM unseen WHERE kind = 'failed'"
        f" AND id = (SELECT json_extract({damage.sound()}, '$.head') FROM chats WHERE id = ?)",
        (chat_id,),
    )


def mark_seen(db: Connection, chat_id: str | None, build_id: str | None) -> int:
    """Those of a chat or a build or, with neither, all. Gives how many there were."""
    query = (
        "DELETE FROM unseen"
        " WHERE chat_id = :chat OR build_id = :build OR coalesce(:chat, :build) IS NULL"
    )
    return db.execute(query, {"chat": chat_id, "build": build_id}).rowcount


def read_stored(db: Connection) -> list[InboxItem]:
    """What has ended, newest first, and then the waits, soonest first."""
    bodies = db.execute("""SELECT id, body FROM chats WHERE instr(body, '"wait":{')""")
    chats = [chat for row in bodies if (chat := rows.chat_from(db, *row)).wait]
    waits = sorted(map(inbox.of_wait, chats), key=lambda item: item.until or 0)
    found = db.execute(
        f"SELECT unseen.body, json_extract({damage.sound('chats.body')}, '$.title')"
        " FROM unseen LEFT JOIN chats ON chats.id = chat_id"
        " WHERE archived IS NOT 1 ORDER BY unseen.rowid DESC"
    )
    ended = ((item, title) for body, title in found if (item := damage.read(_ITEM, body, "unseen")))
    return [*(replace(item, title=title or item.title) for item, title in ended), *waits]
