"""The requests that copy a chat out and in, a few turns at a time, and record its terminals."""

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
from claudex.store import handoffs, queue, rows
from claudex.store.database import Request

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


class ReadTerminals(Request[list[Terminal]], frozen=True):
    """Those of one chat, or of all."""

    chat_id: str | None = None

    def run(self, db: Connection) -> list[Terminal]:
        query = "SELECT body FROM terminals WHERE chat_id = coalesce(?, chat_id) ORDER BY rowid"
        found = db.execute(query, (self.chat_id,))
        return [msgspec.json.decode(body, type=Terminal) for (body,) in found]


class PutTerminal(Request[None], frozen=True):
    terminal: Terminal

    def run(self, db: Connection) -> None:
        it = self.terminal
        row = (it.provider, it.session_id, it.chat_id, rows.to_json(it))
        db.execute("INSERT OR REPLACE INTO terminals VALUES (?, ?, ?, ?)", row)


class RequireNotOurs(Request[None], frozen=True):
    """Refuses a session that Claudex may resume, which a terminal must therefore never own."""

    session_id: str

    def run(self, db: Connection) -> None:
        query = "SELECT chat_id FROM sessions WHERE id = ?"
        if row := db.execute(query, (self.session_id,)).fetchone():
            raise Refusal(
                "conflict", "That session is Claudex's own, for chat '{chat_id}'.", chat_id=row[0]
            )


class ReadOutline(Request[Outline], frozen=True):
    chat_id: str

    def run(self, db: Connection) -> Outline:
        key = (self.chat_id,)
        parents = "SELECT id, parent_id FROM turns WHERE chat_id = ? ORDER BY rowid"
        attached = "SELECT attachment_id FROM attached WHERE chat_id = ? ORDER BY attachment_id"
        return Outline(
            rows.get_chat(db, self.chat_id),
            dict(db.execute(parents, key)),
            handoffs.ReadSummaries(self.chat_id).run(db),
            queue.ReadQueue(self.chat_id).run(db),
            [attachment_id for (attachment_id,) in db.execute(attached, key)],
        )


class ReadEntries(Request[list[Entry]], frozen=True):
    """The first of these turns, as many as make a batch. A running one has what it said so far."""

    chat_id: str
    turn_ids: list[str]

    def run(self, db: Connection) -> list[Entry]:
        entries, size = [], 0
        for turn_id in self.turn_ids:
            turn = rows.get_turn(db, self.chat_id, turn_id)
            if turn.status == "running":
                turn = fold(turn, rows.journal(db, turn_id))
            entries.append(Entry(turn, handoffs.ReadCarried(turn_id).run(db)))
            if (size := size + len(msgspec.json.encode(entries[-1]))) > BATCH_BYTES:
                break
        return entries


class FindChatsOfTurns(Request[set[str]], frozen=True):
    """The chats that hold any of these turns."""

    turn_ids: list[str]

    def run(self, db: Connection) -> set[str]:
        query = "SELECT DISTINCT chat_id FROM turns WHERE id IN (SELECT value FROM json_each(?))"
        return {chat_id for (chat_id,) in db.execute(query, (rows.to_json(self.turn_ids),))}


class Merge(Request[int], frozen=True):
    """Add the turns that the chat lacks and finish those that have grown. Answers how many.

    `chat` is stored only if it is new. With turns from a `terminal`, the head follows them.
    """

    chat: Chat
    entries: list[Entry]
    terminal: Terminal | None = None

    def run(self, db: Connection) -> int:
        chat = rows.find_chat(db, self.chat.chat_id)
        if not chat:
            rows.put_chat(db, chat := self.chat)
        head, taken = None, 0
        for entry in self.entries:
            if not (chat_ids := FindChatsOfTurns([entry.turn.turn_id]).run(db)):
                _add(db, chat.chat_id, entry)
                head, taken = entry.turn.turn_id, taken + 1
            elif chat_ids == {chat.chat_id}:
                taken += _extend(db, chat.chat_id, entry.turn)
            else:
                raise Refusal(
                    "conflict", "Chat '{chat_id}' already holds these turns.", chat_id=min(chat_ids)
                )
        if head and self.terminal:
            updated_at = max(chat.updated_at, self.chat.updated_at)
            moved = replace(chat, head=head, updated_at=updated_at, archived=False, undecided=False)
            rows.put_chat(db, moved)
            PutTerminal(self.terminal).run(db)
        return taken


class Complete(Request[int], frozen=True):
    """The last step of importing an export. Answers how many prompts joined the queue."""

    chat: Chat
    summaries: list[Summary]
    queue: dict[str, Enqueue]

    def run(self, db: Connection) -> int:
        chat_id, before = self.chat.chat_id, queue.ReadQueue(self.chat.chat_id).run(db)
        rows.put_chat(db, self.chat)
        for summary in self.summaries:  # One that is here may have been edited since.
            row = (summary.summary_id, chat_id, rows.to_json(summary))
            db.execute("INSERT OR IGNORE INTO summaries VALUES (?, ?, ?)", row)
        for queue_id, prompt in self.queue.items():
            if not db.execute("SELECT 1 FROM queue WHERE id = ?", (queue_id,)).fetchone():
                queue.Push(queue_id, replace(prompt, now=False)).run(db)
        return len(queue.ReadQueue(chat_id).run(db)) - len(before)


def _add(db: Connection, chat_id: str, entry: Entry) -> None:
    turn, query = entry.turn, "SELECT 1 FROM turns WHERE chat_id = ? AND request_id = ?"
    repeated = db.execute(query, (chat_id, turn.request_id)).fetchone()
    rows.put_turn(db, chat_id, replace(turn, request_id=None) if repeated else turn)
    if entry.carried:
        handoffs.PutCarried(turn.turn_id, entry.carried).run(db)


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
        handoffs.DropAnchor(chat_id, turn_id).run(db)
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
