"""The requests about spent allowances: who is spent, what was last chosen, and which chats wait."""

from collections.abc import Iterable
from sqlite3 import Connection

from claudex.protocol.records import Provider, Spent
from claudex.protocol.turns import Chat, Pick
from claudex.store import facts, inbox, rows

_BELIEVED_SECONDS = 15 * 60  # Of an engine that named no reset.


def record_spent(db: Connection, spent: Spent, now: float) -> None:
    until = spent.resets_at or now + _BELIEVED_SECONDS
    facts.put_fact(db, facts.spent(spent.provider), [spent.resets_at, until])


def read_spent(db: Connection, providers: Iterable[Provider], now: float) -> list[Spent]:
    known = {key: facts.read_fact(db, facts.spent(key)) for key in providers}
    return [Spent(key, fact[0]) for key, fact in known.items() if fact and fact[1] > now]


def last_pick(db: Connection, chat_id: str, provider: Provider) -> Pick:
    """The model and effort that the user last chose for an engine, on any branch of a chat."""
    row = db.execute(
        "SELECT json_extract(body, '$.model') AS model,"
        " json_extract(body, '$.effort') AS effort, json_extract(body, '$.origin') AS origin"
        " FROM turns WHERE rowid IN (SELECT rowid FROM turns WHERE chat_id = ?)"
        " AND json_valid(body) AND json_extract(body, '$.provider') = ?"
        " AND (origin = 'user' OR origin = 'failover' AND coalesce(model, effort) NOT NULL)"
        " AND json_extract(body, '$.error.kind') IS NOT 'model_not_found'"
        " ORDER BY rowid DESC LIMIT 1",
        (chat_id, provider),
    ).fetchone()
    return Pick(*row[:2]) if row else Pick()


def read_waits(db: Connection) -> dict[str, float]:
    """When each waiting chat is to carry on."""
    query = (
        "SELECT id, json_extract(body, '$.wait.until') FROM chats"
        """ WHERE instr(body, '"wait":{') AND json_valid(body)"""
    )
    return dict(db.execute(query))


def begin_wait(db: Connection, chat: Chat) -> None:
    """In the inbox, the wait takes the place of the failure that led to it."""
    rows.put_chat(db, chat)
    inbox.drop_last_failure(db, chat.chat_id)
