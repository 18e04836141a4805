"""The requests that carry one turn from its prompt to its end."""

from sqlite3 import Connection

from msgspec.structs import replace

from claudex.protocol.draft import fold
from claudex.protocol.events import TurnEnded
from claudex.protocol.turn_request import derived_request_id
from claudex.protocol.turns import Chat, Turn
from claudex.store import attachments, facts, rows
from claudex.store.database import Request
from claudex.store.handoffs import DropAnchor, ForgetPosition


class FindRequest(Request[list[Turn]], frozen=True):
    chat_id: str
    request_id: str | None

    def run(self, db: Connection) -> list[Turn]:
        query = "SELECT body FROM turns WHERE chat_id = ? AND request_id IN (?, ?) ORDER BY rowid"
        ids = (self.request_id, derived_request_id(self.request_id))
        found = db.execute(query, (self.chat_id, *ids))
        return [rows.TURN.decode(body) for (body,) in found]


class ReadTurn(Request[Turn], frozen=True):
    chat_id: str
    turn_id: str

    def run(self, db: Connection) -> Turn:
        return rows.get_turn(db, self.chat_id, self.turn_id)


class BeginTurns(Request[None], frozen=True):
    """Store a prompt and, with it, that it has left the queue and which sessions will move."""

    chat: Chat
    turns: list[Turn]
    moving: list[str] = []
    queue_id: str | None = None

    def run(self, db: Connection) -> None:
        chat_id = self.chat.chat_id
        rows.put_chat(db, self.chat)
        for turn in self.turns:
            rows.put_turn(db, chat_id, turn)
        for session in self.moving:
            ForgetPosition(chat_id, session).run(db)
        db.execute("DELETE FROM queue WHERE id = ?", (self.queue_id,))


class Journal(Request[None], frozen=True):
    turn_id: str
    events: bytes

    def run(self, db: Connection) -> None:
        db.execute("INSERT INTO journal VALUES (?, ?)", (self.turn_id, self.events))


class EndTurn(Request[None], frozen=True):
    chat_id: str
    turn: Turn

    def run(self, db: Connection) -> None:
        turn = self.turn
        db.execute("DELETE FROM journal WHERE turn_id = ?", (turn.turn_id,))
        rows.put_turn(db, self.chat_id, turn)
        if turn.anchor:
            row = (self.chat_id, turn.anchor.session, turn.turn_id)
            db.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", row)
        if turn.usage and (window := turn.usage.context_window):
            facts.PutFact(facts.window(turn.provider, turn.model), window).run(db)


class RecordUndo(Request[None], frozen=True):
    """Mark a turn's changes as undone, and put `note` at the head so that engines are sent it."""

    chat_id: str
    turn_id: str
    note: Turn

    def run(self, db: Connection) -> None:
        chat, turn = rows.get_chat(db, self.chat_id), rows.get_turn(db, self.chat_id, self.turn_id)
        changes = turn.changes and replace(turn.changes, undone=True)
        rows.put_turn(db, self.chat_id, replace(turn, changes=changes))
        # A branch that leaves before the note must not fork from a session that never got it.
        later = [self.turn_id]
        for turn_id in later:
            later += rows.children(db, self.chat_id, turn_id)
            if turn_id != chat.head:
                DropAnchor(self.chat_id, turn_id).run(db)
        rows.put_turn(db, self.chat_id, replace(self.note, parent_id=chat.head))
        rows.put_chat(db, replace(chat, head=self.note.turn_id, updated_at=self.note.created_at))


class Recover(Request[None], frozen=True):
    """Mark the turns that a crash left open as interrupted, keeping what they had said."""

    def run(self, db: Connection) -> None:
        for chat_id, body in db.execute("SELECT chat_id, body FROM turns WHERE running").fetchall():
            turn = rows.TURN.decode(body)
            events = [*rows.journal(db, turn.turn_id), TurnEnded("interrupted")]
            EndTurn(chat_id, fold(turn, events)).run(db)
        attachments.drop_unsent(db)
