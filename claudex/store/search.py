"""Search over every chat, by substring: an index of trigrams would miss two-character words."""

import re
import unicodedata
from sqlite3 import Connection

from claudex.protocol.records import Record
from claudex.protocol.text import headline
from claudex.store import rows

_MAX_HITS = 50


class Hit(Record, frozen=True):
    chat_id: str
    title: str
    archived: bool
    turn_id: str | None
    snippet: str


def search_chats(db: Connection, query: str) -> list[Hit]:
    """Titles first, then each chat's newest turn that holds every word."""
    if not (words := rows.folded(query).split()):
        return []

    def holds(column: str) -> str:
        return " AND ".join([f"instr({column}, ?)"] * len(words))

    titles = f"SELECT id, NULL FROM chats WHERE {holds('title_words')} ORDER BY updated_at DESC"
    turns = (
        f"SELECT chat_id, id, max(rowid) AS age FROM turns WHERE {holds('words')}"
        f" AND {rows.listed('chat_id')} GROUP BY chat_id ORDER BY age DESC"
    )
    found = {
        chat_id: turn_id
        for query in (titles, turns)
        for chat_id, turn_id, *_ in db.execute(f"{query} LIMIT {_MAX_HITS}", words)
    }
    return [_hit(db, *pair, words[0]) for pair in list(found.items())[:_MAX_HITS]]


def _hit(db: Connection, chat_id: str, turn_id: str | None, word: str) -> Hit:
    chat = rows.get_chat(db, chat_id)
    text = rows.searchable(rows.get_turn(db, chat_id, turn_id)) if turn_id else ""
    text = unicodedata.normalize("NFKC", text)
    match = re.search(re.escape(word), text, re.IGNORECASE)
    start = max(match.start() - 30, 0) if match else 0
    snippet = ("…" if start else "") + headline(text[start:], 140)
    return Hit(chat_id, chat.title, chat.archived, turn_id, snippet)
