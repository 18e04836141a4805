"""Chats and turns to and from their rows."""

import unicodedata
from collections.abc import Iterable, Iterator
from sqlite3 import Connection

import msgspec

from claudex.protocol.events import Event
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import HIDDEN_PREFIX, Chat, Turn
from claudex.store import damage

_CHAT = msgspec.json.Decoder(Chat)
_TURN = msgspec.json.Decoder(Turn)
_EVENTS: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def find_chat(db: Connection, chat_id: str) -> Chat | None:
    row = db.execute("SELECT body FROM chats WHERE id = ?", (chat_id,)).fetchone()
    return chat_from(db, chat_id, row[0]) if row else None


def chat_from(db: Connection, chat_id: str, body: str) -> Chat:
    """A damaged chat keeps its turns, and is a plain one at its newest."""
    if chat := damage.read(_CHAT, body, "chats"):
        return chat
    title, head, at, archived = db.execute(
        "SELECT title_words, (SELECT id FROM turns WHERE chat_id = ?1 ORDER BY rowid DESC),"
        " updated_at, archived FROM chats WHERE id = ?1",
        (chat_id,),
    ).fetchone()
    return Chat(chat_id, f"{damage.MARK} {title}", head, at, at, archived=bool(archived))


def get_chat(db: Connection, chat_id: str) -> Chat:
    if chat := find_chat(db, chat_id):
        return chat
    raise Refusal("not_found", "There is no chat '{chat_id}'.", chat_id=chat_id)


def put_chat(db: Connection, chat: Chat) -> None:
    db.execute(
        "INSERT INTO chats VALUES (:id, :archived, :at, :words, :body) ON CONFLICT (id) DO UPDATE"
        " SET archived = :archived, updated_at = :at, title_words = :words, body = :body",
        {
            "id": chat.chat_id,
            "archived": chat.archived,
            "at": chat.updated_at,
            "words": folded(chat.title),
            "body": to_json(chat),
        },
    )


def get_turn(db: Connection, chat_id: str, turn_id: str) -> Turn:
    query = "SELECT body FROM turns WHERE id = ? AND chat_id = ?"
    if row := db.execute(query, (turn_id, chat_id)).fetchone():
        return turn_from(db, turn_id, row[0])
    raise Refusal(
        "not_found", "Chat '{chat_id}' has no turn '{turn_id}'.", chat_id=chat_id, turn_id=turn_id
    )


def turn_from(db: Connection, turn_id: str, body: str) -> Turn:
    """A damaged turn keeps its place in the chat, as a failed one that no engine is told of."""
    if turn := damage.read(_TURN, body, "turns"):
        return turn
    (parent_id,) = db.execute("SELECT parent_id FROM turns WHERE id = ?", (turn_id,)).fetchone()
    return Turn(
        turn_id, parent_id, damage.MARK, damage.ENGINE, status="failed", error=damage.FAILURE
    )


def put_turn(db: Connection, chat_id: str, turn: Turn) -> None:
    db.execute(
        "INSERT INTO turns VALUES (:id, :chat, :parent, :request, :running, :words, :body)"
        " ON CONFLICT (id) DO UPDATE SET running = :running, words = :words, body = :body",
        {
            "id": turn.turn_id,
            "chat": chat_id,
            "parent": turn.parent_id,
            "request": turn.request_id,
            "running": turn.status == "running",
            "words": folded(searchable(turn)),
            "body": to_json(turn),
        },
    )
    attach(db, chat_id, (attachment.attachment_id for attachment in turn.attachments))


def journal(db: Connection, turn_id: str) -> Iterator[Event]:
    """The events of a running turn so far, up to any that are damaged."""
    query = "SELECT events FROM journal WHERE turn_id = ? ORDER BY rowid"
    for (lines,) in db.execute(query, (turn_id,)):
        try:
            yield from _EVENTS.decode_lines(lines)
        except (msgspec.DecodeError, UnicodeError) as error:
            damage.report("journal", str(error))
            return


def attach(db: Connection, chat_id: str, attachment_ids: Iterable[str]) -> None:
    """Keep these attachments for as long as the chat."""
    pairs = ((chat_id, attachment_id) for attachment_id in attachment_ids)
    db.executemany("INSERT OR IGNORE INTO attached VALUES (?, ?)", pairs)


def children(db: Connection, chat_id: str, parent_id: str | None) -> list[str]:
    """Oldest first."""
    query = "SELECT id FROM turns WHERE chat_id = ? AND parent_id IS ? ORDER BY rowid"
    return [turn_id for (turn_id,) in db.execute(query, (chat_id, parent_id))]


def ancestry(db: Connection, chat_id: str, turn_id: str | None) -> Iterator[Turn]:
    """A turn and those before it, newest first, read only as far as they are asked for."""
    while turn_id:
        turn = get_turn(db, chat_id, turn_id)
        yield turn
        turn_id = turn.parent_id


def listed(column: str) -> str:
    """SQL for a chat of the user's, and not a hidden one."""
    return f"{column} NOT GLOB '{HIDDEN_PREFIX}*'"


def searchable(turn: Turn) -> str:
    names = (attachment.name for attachment in turn.attachments)
    said = [turn.message, *(steer.message for steer in turn.steers), turn.text]
    work = [*(action.title for action in turn.actions), *(found.text for found in turn.findings)]
    return "\n".join([*said, *names, *work])


def folded(text: str) -> str:
    """For search: without the differences of case, width and composition."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\0", " ")


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
