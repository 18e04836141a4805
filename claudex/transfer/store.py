"""The queries that copy a chat out and in, a few turns at a time, and record its terminals."""

from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from claudex.protocol.budget import Summary
from claudex.protocol.commands import Enqueue
from claudex.protocol.context import Exchange
from claudex.protocol.draft import fold
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider, Record
from claudex.protocol.turns import Chat, Turn
from claudex.store import damage, handoffs, queue, rows

BATCH_BYTES = 200_000  # A streaming chat's write may have to wait for one batch.


class Terminal(Record, frozen=True):
    """A CLI's own session, and how much of its file the chat holds: `reached` bytes of `path`.

    `carried` maps each prompt that a hand-back put there to the turn that it came from.
    """

    provider: Provider
    session_id: str
    chat_id: str
    folder: str | None
    path: str
    reached: int = 0
    carried: dict[str, str] = {}


class Entry(Record, frozen=True):
    """A turn, and what its handoff carried."""

    turn: Turn
    carried: tuple[Exchange, ...] = ()


class Outline(Record, frozen=True):
    """A chat at one moment. `parents` has every turn, oldest first."""

    chat: Chat
    parents: dict[str, str | None]
    summaries: list[Summary]
    queue: dict[str, Enqueue]
    attachment_ids: list[str]


def read_terminals(db: Connection, chat_id: str | None = None) -> list[Terminal]:
    """Those of one chat, or of all."""
    query = "SELECT body FROM terminals WHERE chat_id = coalesce(?, chat_id) ORDER BY rowid"
    found = db.execute(query, (chat_id,))
    return damage.readable(msgspec.json.Decoder(Terminal), found, "terminals")


def put_terminal(db: Connection, terminal: Terminal) -> None:
    row = (terminal.provider, terminal.session_id, terminal.chat_id, rows.to_json(terminal))
    db.execute("INSERT OR REPLACE INTO terminals VALUES (?, ?, ?, ?)", row)


def require_not_ours(db: Connection, session_id: str) -> None:
    """Refuses a session that Claudex may resume, which a terminal must therefore never own."""
    query = "SELECT chat_id FROM sessions WHERE id = ?"
    if row := db.execute(query, (session_id,)).fetchone():
        raise Refusal(
            "conflict", "That session is Claudex's own, for chat '{chat_id}'.", chat_id=row[0]
        )


def read_outline(db: Connection, chat_id: str) -> Outline:
    key = (chat_id,)
    parents = "SELECT id, parent_id FROM turns WHERE chat_id = ? ORDER BY rowid"
    attached = "SELECT attachment_id FROM attached WHERE chat_id = ? ORDER BY attachment_id"
    return Outline(
        rows.get_chat(db, chat_id),
        dict(db.execute(parents, key)),
        handoffs.read_summaries(db, chat_id),
        queue.read_queue(db, chat_id),
        [attachment_id for (attachment_id,) in db.execute(attached, key)],
    )


def read_entries(db: Connection, chat_id: str, turn_ids: list[str]) -> list[Entry]:
    """The first of these turns, as many as make a batch. A running one has what it said so far."""
    entries, size = [], 0
    for turn_id in turn_ids:
        turn = rows.get_turn(db, chat_id, turn_id)
        if turn.status == "running":
            turn = fold(turn, rows.journal(db, turn_id))
        entries.append(Entry(turn, handoffs.read_carried(db, turn_id)))
        if (size := size + len(msgspec.json.encode(entries[-1]))) > BATCH_BYTES:
            break
    return entries


def find_chats_of_turns(db: Connection, turn_ids: list[str]) -> set[str]:
    """The chats that hold any of these turns."""
    query = "SELECT DISTINCT chat_id FROM turns WHERE id IN (SELECT value FROM json_each(?))"
    return {chat_id for (chat_id,) in db.execute(query, (rows.to_json(turn_ids),))}


def merge(db: Connection, new: Chat, entries: list[Entry], terminal: Terminal | None = None) -> int:
    """Add the turns that the chat lacks and finish those that have grown. Answers how many.

    `new` is stored only if there is none. With turns from a `terminal`, the head follows them.
    """
    chat = rows.find_chat(db, new.chat_id)
    if not chat:
        rows.put_chat(db, chat := new)
    head, taken = None, 0
    for entry in entries:
        if not (chat_ids := find_chats_of_turns(db, [entry.turn.turn_id])):
            _add(db, chat.chat_id, entry)
            head, taken = entry.turn.turn_id, taken + 1
        elif chat_ids == {chat.chat_id}:
            taken += _extend(db, chat.chat_id, entry.turn)
        else:
            raise Refusal(
                "conflict", "Chat '{chat_id}' already holds these turns.", chat_id=min(chat_ids)
            )
    if head and terminal:
        updated_at = max(chat.updated_at, new.updated_at)
        moved = replace(chat, head=head, updated_at=updated_at, archived=False, undecided=False)
        rows.put_chat(db, moved)
        put_terminal(db, terminal)
    return taken


def complete(
    db: Connection, chat: Chat, summaries: list[Summary], queued: dict[str, Enqueue]
) -> int:
    """The last step of importing an export. Answers how many prompts joined the queue."""
    chat_id, before = chat.chat_id, queue.read_queue(db, chat.chat_id)
    rows.put_chat(db, chat)
    for summary in summaries:  # One that is here may have been edited since.
        row = (summary.summary_id, chat_id, rows.to_json(summary))
        db.execute("INSERT OR IGNORE INTO summaries VALUES (?, ?, ?)", row)
    for queue_id, prompt in queued.items():
        if not db.execute("SELECT 1 FROM queue WHERE id = ?", (queue_id,)).fetchone():
            queue.push(db, queue_id, replace(prompt, now=False))
    return len(queue.read_queue(db, chat_id)) - len(before)


def _add(db: Connection, chat_id: str, entry: Entry) -> None:
    turn, query = entry.turn, "SELECT 1 FROM turns WHERE chat_id = ? AND request_id = ?"
    repeated = db.execute(query, (chat_id, turn.request_id)).fetchone()
    rows.put_turn(db, chat_id, replace(turn, request_id=None) if repeated else turn)
    if entry.carried:
        handoffs.put_carried(db, turn.turn_id, entry.carried)


def _extend(db: Connection, chat_id: str, turn: Turn) -> bool:
    if not (grown := _extended(rows.get_turn(db, chat_id, turn.turn_id), turn)):
        return False
    rows.put_turn(db, chat_id, grown)
    # The sessions that went on from here hold the shorter reply, so the next turn starts afresh.
    below = (
        "WITH RECURSIVE below (id) AS (VALUES (:turn) UNION SELECT turns.id FROM below"
        " JOIN turns ON chat_id = :chat AND parent_id = below.id) SELECT id FROM below"
    )
    for (turn_id,) in db.execute(below, {"chat": chat_id, "turn": turn.turn_id}).fetchall():
        handoffs.drop_anchor(db, chat_id, turn_id)
    return True


def _extended(existing: Turn, turn: Turn) -> Turn | None:
    """`existing` with the reply of `turn`, if that goes on from its own. Nothing is taken back."""
    if existing.origin != "import" and existing.status != "interrupted":
        return None
    if _extent(turn) < _extent(existing) or not turn.text.startswith(existing.text):
        return None
    reply = ("parts", "status", "error", "todos", "answered_by", "usage")
    grown = replace(existing, **{name: getattr(turn, name) for name in reply})
    return None if grown == existing else grown


def _extent(turn: Turn) -> tuple[int, bool]:
    return len(turn.parts), turn.status != "interrupted"
