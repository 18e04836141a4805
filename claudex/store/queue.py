"""The queries that keep the prompts which wait for a chat to be free."""

from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from claudex.protocol.commands import Enqueue, parse
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.text import mentions
from claudex.protocol.turns import Pick, Queued, Turn
from claudex.store import damage, rows

MAX_QUEUED = 50
_PROMPT = msgspec.json.Decoder(Enqueue)


def read_queue(db: Connection, chat_id: str) -> dict[str, Enqueue]:
    """By id, the next to go first."""
    query = "SELECT id, body FROM queue WHERE chat_id = ? ORDER BY position"
    found = db.execute(query, (chat_id,))
    entries = [
        (key, entry) for key, body in found if (entry := damage.read(_PROMPT, body, "queue"))
    ]
    return dict(sorted(entries, key=lambda entry: (not entry[1].now, not entry[1].steer)))


def public(queue: dict[str, Enqueue]) -> list[Queued]:
    return [
        Queued(key, p.message, p.provider, p.attachments, files=p.files) for key, p in queue.items()
    ]


def get_entry(db: Connection, chat_id: str, queue_id: str) -> Enqueue:
    if not (prompt := read_queue(db, chat_id).get(queue_id)):
        raise _gone()
    return prompt


def push(db: Connection, queue_id: str, prompt: Enqueue) -> str:
    """Answers with the entry's id, which for a repeated request is the first one's."""
    chat_id, request_id = prompt.chat_id, prompt.request_id
    rows.get_chat(db, chat_id)
    query = "SELECT id FROM queue WHERE chat_id = ? AND request_id = ?"
    if first := db.execute(query, (chat_id, request_id)).fetchone():
        return str(first[0])
    query = "SELECT count(*), min(position), max(position) FROM queue WHERE chat_id = ?"
    waiting, front, back = db.execute(query, (chat_id,)).fetchone()
    if waiting >= MAX_QUEUED:
        raise Refusal("too_large", "A queue holds at most 50 messages.")
    position = (front or 0) - 1 if prompt.now else (back or 0) + 1
    row = (queue_id, chat_id, position, request_id, rows.to_json(prompt))
    db.execute("INSERT INTO queue VALUES (?, ?, ?, ?, ?)", row)
    rows.attach(db, chat_id, prompt.attachments)
    return queue_id


def edit(db: Connection, chat_id: str, queue_id: str, message: str) -> None:
    """A command or a file goes with its name. A file that the message never named stays."""
    prompt = get_entry(db, chat_id, queue_id)
    files = [f for f in prompt.files if mentions(message, f) or not mentions(prompt.message, f)]
    fields = msgspec.to_builtins(prompt) | {"message": message, "files": files}
    if message.split(maxsplit=1)[:1] != [f"/{prompt.command}"]:
        fields["command"] = None
    body = rows.to_json(parse(fields, Enqueue))
    db.execute("UPDATE queue SET body = ? WHERE id = ?", (body, queue_id))


def mark_steer(db: Connection, chat_id: str, queue_id: str) -> Enqueue:
    prompt = get_entry(db, chat_id, queue_id)
    prompt = replace(prompt, steer=not prompt.now)
    db.execute("UPDATE queue SET body = ? WHERE id = ?", (rows.to_json(prompt), queue_id))
    return prompt


def remove(db: Connection, chat_id: str, queue_id: str) -> None:
    query = "DELETE FROM queue WHERE chat_id = ? AND id = ?"
    if not db.execute(query, (chat_id, queue_id)).rowcount:
        raise _gone()


def redirect(db: Connection, chat_id: str, spent: Provider, successor: Turn) -> None:
    """Give a spent engine's entries to the one that took over.

    A compare needs both as it is, and only its own engine can expand a command.
    """
    for key, prompt in read_queue(db, chat_id).items():
        if prompt.provider == spent != successor.provider and not (
            prompt.compare or prompt.command
        ):
            moved = replace(
                prompt,
                provider=successor.provider,
                model=successor.model,
                effort=successor.effort,
                picks=prompt.picks | {spent: Pick(prompt.model, prompt.effort)},
            )
            if own := prompt.picks.get(successor.provider):
                moved = replace(moved, model=own.model, effort=own.effort)
            db.execute("UPDATE queue SET body = ? WHERE id = ?", (rows.to_json(moved), key))


def _gone() -> Refusal:
    return Refusal("not_found", "That message is no longer in the queue.")
