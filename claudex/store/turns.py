"""The queries that carry one turn from its prompt to its end."""

from sqlite3 import Connection

from msgspec.structs import replace

from claudex.protocol.commands import Prompt
from claudex.protocol.draft import fold
from claudex.protocol.events import TurnEnded
from claudex.protocol.parts import Notice, Steer
from claudex.protocol.records import Provider
from claudex.protocol.turns import Changes, Chat, Turn
from claudex.store import attachments, background, facts, inbox, ledger, queue, rows
from claudex.store.handoffs import drop_anchor, forget_position


def find_request(db: Connection, chat_id: str, request_id: str | None) -> list[Turn]:
    # Only ids derived from this one, at any remove, have a space next, which sorts before "!".
    query = (
        "SELECT id, body FROM turns WHERE chat_id = :chat"
        " AND request_id >= :id AND request_id < :id || '!' ORDER BY rowid"
    )
    steered = (
        "SELECT id, body FROM steers JOIN turns ON turns.id = turn_id"
        " WHERE steers.chat_id = :chat AND steers.request_id = :id"
    )
    asked = {"chat": chat_id, "id": request_id}
    found = db.execute(query, asked).fetchall() or db.execute(steered, asked)
    return [rows.turn_from(db, *row) for row in found]


def begin_turns(
    db: Connection,
    chat: Chat,
    turns: list[Turn],
    moving: list[str],
    queue_id: str | None,
    takes_over: Provider | None = None,
) -> bool:
    """Store a prompt and, with it, that it has left the queue and which sessions will move.

    Says whether the queue has changed. A repeated request may start what still waits there.
    """
    chat_id = chat.chat_id
    if turns[0].origin == "failover":
        inbox.drop_last_failure(db, chat_id)
    rows.put_chat(db, chat)
    for turn in turns:
        rows.put_turn(db, chat_id, turn)
    for session in moving:
        forget_position(db, chat_id, session)
    before = db.total_changes
    query = "DELETE FROM queue WHERE chat_id = ? AND (id = ? OR request_id = ?)"
    db.execute(query, (chat_id, queue_id, turns[0].request_id))
    if takes_over:
        queue.redirect(db, chat_id, takes_over, turns[0])
    return db.total_changes > before


def journal(db: Connection, turn_id: str, events: bytes) -> None:
    db.execute("INSERT INTO journal VALUES (?, ?)", (turn_id, events))


def take_steer(db: Connection, chat_id: str, turn_id: str, events: bytes, steer: Steer) -> None:
    """With the events that put a message in its turn, it leaves the queue."""
    journal(db, turn_id, events)
    _dequeue(db, chat_id, turn_id, steer)


def _dequeue(db: Connection, chat_id: str, turn_id: str, steer: Steer) -> None:
    db.execute("DELETE FROM queue WHERE chat_id = ? AND id = ?", (chat_id, steer.queue_id))
    if steer.request_id:
        row = (chat_id, steer.request_id, turn_id)
        db.execute("INSERT OR IGNORE INTO steers VALUES (?, ?, ?)", row)


def end_turn(db: Connection, chat_id: str, turn: Turn) -> None:
    for steer in turn.steers:  # The write that took it may have failed.
        _dequeue(db, chat_id, turn.turn_id, steer)
    db.execute("DELETE FROM journal WHERE turn_id = ?", (turn.turn_id,))
    rows.put_turn(db, chat_id, turn)
    background.remember(db, turn)
    ledger.record_turn(db, turn)
    if turn.status != "interrupted":
        inbox.put_ending(db, chat_id, turn)
    if turn.anchor:
        row = (chat_id, turn.anchor.session, turn.turn_id)
        db.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", row)
    if turn.usage and (window := turn.usage.context_window):
        facts.put_fact(db, facts.window(turn.provider, turn.model), window)
    if turn.status == "completed":
        db.execute("DELETE FROM facts WHERE name = ?", (facts.spent(turn.provider),))


def add_notice(db: Connection, chat_id: str, turn_id: str, notice: Notice) -> None:
    """To a turn that has ended."""
    turn = rows.get_turn(db, chat_id, turn_id)
    rows.put_turn(db, chat_id, replace(turn, parts=(*turn.parts, notice)))


def find_expansion(db: Connection, chat_id: str, parent_id: str | None, asked: Prompt) -> str:
    """What another engine made of the same command, if this prompt tries it again."""
    siblings = (rows.get_turn(db, chat_id, key) for key in rows.children(db, chat_id, parent_id))
    same = [turn for turn in siblings if turn.message == asked.message and turn.command]
    if any(turn.provider == asked.provider for turn in same):
        return ""  # It has that command itself.
    return next((turn.expansion for turn in reversed(same) if not turn.blocked), "")


def block_rival(db: Connection, chat_id: str, blocked: Turn) -> None:
    """The other turn of a compare had ended by the time that a hook blocked their prompt."""
    rival = rows.get_turn(db, chat_id, blocked.rival_id or "")
    rows.put_turn(db, chat_id, replace(rival, status="failed", error=blocked.error, anchor=None))


def record_undo(db: Connection, chat_id: str, turn_id: str, changes: Changes, note: Turn) -> None:
    """Store a turn's changes as undone or redone, and put `note` at the head for engines."""
    chat, turn = rows.get_chat(db, chat_id), rows.get_turn(db, chat_id, turn_id)
    rows.put_turn(db, chat_id, replace(turn, changes=changes))
    # A branch that leaves before the note must not fork from a session that never got it.
    later = [turn_id]
    for turn_id in later:
        later += rows.children(db, chat_id, turn_id)
        if turn_id != chat.head:
            drop_anchor(db, chat_id, turn_id)
    rows.put_turn(db, chat_id, replace(note, parent_id=chat.head))
    rows.put_chat(db, replace(chat, head=note.turn_id, updated_at=note.created_at))


def recover(db: Connection) -> None:
    """Mark the turns that a crash left open as interrupted, keeping what they had said."""
    for row in db.execute("SELECT chat_id, id FROM turns WHERE running").fetchall():
        chat_id, turn = row[0], rows.get_turn(db, *row)
        events = [*rows.journal(db, turn.turn_id), TurnEnded("interrupted")]
        end_turn(db, chat_id, turn := fold(turn, events))
        inbox.put_ending(db, chat_id, turn)
    background.stop_all(db)
    attachments.drop_unsent(db)
