"""Search over every chat, by substring. The index says where to look, and the text decides."""

import heapq
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

from claudex.protocol.records import Record
from claudex.protocol.text import headline
from claudex.store import rows, search_index

_AMONG = "IN (SELECT value FROM json_each(?))"


class Hit(Record, frozen=True):
    chat_id: str
    title: str
    archived: bool
    turn_id: str | None
    snippet: str


class _Place(NamedTuple):
    """A turn that holds `word`. `age` is its rowid."""

    age: int
    turn_id: str
    word: str


_Match = tuple[str, _Place | None]


def search_chats(db: Connection, query: str, offset: int = 0, limit: int = 50) -> list[Hit]:
    """The chats that hold every word: first in the title, then by the newest turn that is shown."""
    if not (words := rows.folded(query).split()):
        return []
    matches = _Search(db, list(dict.fromkeys(words))).matches()
    return [_hit(db, *match) for match in islice(matches, offset, offset + limit)]


def search_page(db: Connection, query: str, offset: int, limit: int) -> dict[str, object]:
    """With `next`, the offset of the next page, if there is one."""
    hits = search_chats(db, query, offset, limit + 1)
    return {"hits": hits[:limit], **({"next": offset + limit} if hits[limit:] else {})}


class _Search:
    def __init__(self, db: Connection, words: list[str]) -> None:
        self._db = db
        self._words = words
        self._titles = {word: search_index.rows_near(db, "chats", word) for word in words}
        self._turns: dict[str, dict[str, list[int]]] = {}  # Of each rare word, by chat.
        for word in words:
            if (near := search_index.rows_near(db, "turns", word)) is not None:
                self._turns[word] = defaultdict(list)
                query = f"SELECT chat_id, rowid FROM turns WHERE rowid {_AMONG}"
                for chat_id, rowid in db.execute(query, (rows.to_json(near),)):
                    self._turns[word][chat_id].append(rowid)

    def matches(self) -> Iterator[_Match]:
        titled = set()
        for chat_id in self._titled(self._words):
            titled.add(chat_id)
            yield chat_id, self._newest_with(chat_id, self._words)
        # A match waits until no chat that is still to come can have a newer one.
        waiting: list[tuple[int, _Match]] = []
        for chat_id, title, age in self._candidates():
            while waiting and -waiting[0][0] > age:
                yield heapq.heappop(waiting)[1]
            if chat_id not in titled and (place := self._place(chat_id, title)):
                heapq.heappush(waiting, (-place.age, (chat_id, place)))
        yield from (match for _, match in sorted(waiting))

    def _titled(self, words: list[str]) -> Iterator[str]:
        query, values = f"SELECT id FROM chats WHERE {_holds('title_words', words)}", [*words]
        if rare := [near for word in words if (near := self._titles[word]) is not None]:
            query += f" AND rowid {_AMONG}"
            values.append(rows.to_json(min(rare, key=len)))
        query += f" AND {rows.listed('id')} ORDER BY updated_at DESC"
        return (chat_id for (chat_id,) in self._db.execute(query, values))

    def _candidates(self) -> Iterator[tuple[str, str, int]]:
        """The chats that no rare word rules out, each with its title and its newest turn's age."""
        query = (
            "SELECT id, title_words, age FROM search_ages CROSS JOIN chats ON id = chat_id"
            f" WHERE age NOT NULL AND {rows.listed('id')} {{}} ORDER BY age DESC"
        )
        rare = [word for word in self._turns if self._titles[word] is not None]
        if not rare:
            return self._db.execute(query.format(""))
        chat_ids = set.intersection(*({*self._turns[w], *self._titled([w])} for w in rare))
        return self._db.execute(query.format(f"AND chat_id {_AMONG}"), (rows.to_json(chat_ids),))

    def _place(self, chat_id: str, title: str) -> _Place | None:
        """The newest turn with every word or, if they are apart, with the first the title lacks."""
        together = self._newest_with(chat_id, self._words)
        if together or len(self._words) == 1:
            return together
        apart = [self._newest_with(chat_id, [word]) for word in self._words if word not in title]
        return apart[0] if apart and all(apart) else None

    def _newest_with(self, chat_id: str, words: list[str]) -> _Place | None:
        scope, among = "chat_id = ?", chat_id
        if rare := [self._turns[word][chat_id] for word in words if word in self._turns]:
            scope, among = f"rowid {_AMONG}", rows.to_json(min(rare, key=len))
        query = f"SELECT rowid, id FROM turns WHERE {scope} AND {_holds('words', words)}"
        row = self._db.execute(f"{query} ORDER BY rowid DESC LIMIT 1", (among, *words)).fetchone()
        return _Place(row[0], row[1], words[0]) if row else None


def _holds(column: str, words: list[str]) -> str:
    return " AND ".join([f"instr({column}, ?)"] * len(words))


def _hit(db: Connection, chat_id: str, place: _Place | None) -> Hit:
    chat = rows.get_chat(db, chat_id)
    if not place:
        return Hit(chat_id, chat.title, chat.archived, None, "")
    text = unicodedata.normalize("NFKC", rows.searchable(rows.get_turn(db, chat_id, place.turn_id)))
    match = re.search(re.escape(place.word), text, re.IGNORECASE)
    start = max(match.start() - 30, 0) if match else 0
    snippet = ("…" if start else "") + headline(text[start:], 140)
    return Hit(chat_id, chat.title, chat.archived, place.turn_id, snippet)
