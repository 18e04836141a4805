"""The requests that keep the prompts which wait for a chat to be free."""

from sqlite3 import Connection

import msgspec

from claudex.protocol.commands import Enqueue, parse
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Queued
from claudex.store import rows
from claudex.store.database import Request

MAX_QUEUED = 50
_PROMPT = msgspec.json.Decoder(Enqueue)


class ReadQueue(Request[dict[str, Enqueue]], frozen=True):
    """By id, the next to go first."""

    chat_id: str

    def run(self, db: Connection) -> dict[str, Enqueue]:
        query = "SELECT id, body FROM queue WHERE chat_id = ? ORDER BY position"
        return {key: _PROMPT.decode(body) for key, body in db.execute(query, (self.chat_id,))}


def public(queue: dict[str, Enqueue]) -> list[Queued]:
    return [Queued(key, p.message, p.provider, p.attachments) for key, p in queue.items()]


class Push(Request[str], frozen=True):
    """Answers with the entry's id, which for a repeated request is the first one's."""

    queue_id: str
    prompt: Enqueue

    def run(self, db: Connection) -> str:
        chat_id, request_id = self.prompt.chat_id, self.prompt.request_id
        rows.get_chat(db, chat_id)
        query = "SELECT id FROM queue WHERE chat_id = ? AND request_id = ?"
        if first := db.execute(query, (chat_id, request_id)).fetchone():
            return str(first[0])
        query = "SELECT count(*), min(position), max(position) FROM queue WHERE chat_id = ?"
        waiting, front, back = db.execute(query, (chat_id,)).fetchone()
        if waiting >= MAX_QUEUED:
            raise Refusal("too_large", "A queue holds at most 50 messages.")
        position = (front or 0) - 1 if self.prompt.now else (back or 0) + 1
        row = (self.queue_id, chat_id, position, request_id, rows.to_json(self.prompt))
        db.execute("INSERT INTO queue VALUES (?, ?, ?, ?, ?)", row)
        rows.attach(db, chat_id, self.prompt.attachments)
        return self.queue_id


class Edit(Request[None], frozen=True):
    chat_id: str
    queue_id: str
    message: str

    def run(self, db: Connection) -> None:
        if not (prompt := ReadQueue(self.chat_id).run(db).get(self.queue_id)):
            raise _gone()
        fields = msgspec.to_builtins(prompt) | {"message": self.message}
        if self.message.split(maxsplit=1)[:1] != [f"/{prompt.command}"]:
            fields["command"] = None
        body = rows.to_json(parse(fields, Enqueue))
        db.execute("UPDATE queue SET body = ? WHERE id = ?", (body, self.queue_id))


class Remove(Request[None], frozen=True):
    chat_id: str
    queue_id: str

    def run(self, db: Connection) -> None:
        query = "DELETE FROM queue WHERE chat_id = ? AND id = ?"
        if not db.execute(query, (self.chat_id, self.queue_id)).rowcount:
            raise _gone()


def _gone() -> Refusal:
    return Refusal("not_found", "That message is no longer in the queue.")
