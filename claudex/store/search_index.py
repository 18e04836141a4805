"""Trigram indexes of turns and titles, which triggers keep in step.

They are made from the other tables whenever they are missing or damaged, so they are no part of the
format, and a backup leaves out everything named `search_*`.
"""

import sqlite3
from contextlib import suppress
from typing import Literal

Table = Literal["turns", "chats"]

NAMES = "search_*"
COMMON = 500  # With more rows than this to a word, a page of hits is found sooner without an index.

_TEXT: dict[Table, str] = {"turns": "words", "chats": "title_words"}
_STALE = "search stale"  # The fact that an index still holds pieces of deleted text.
_LAST_CHARACTER = "\U0010ffff"
# Older versions of SQLite add a level with each merge, two bytes here, and fail at 2,000 levels.
_MAX_STRUCTURE_BYTES = 1000

# Two spaces follow the text, so that every word of one or two characters begins a trigram.
_INDEX = """
CREATE VIRTUAL TABLE search_{table} USING fts5(
    text, content = '', tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0
);
CREATE VIRTUAL TABLE search_{table}_terms USING fts5vocab(search_{table}, instance);
INSERT INTO search_{table} (rowid, text) SELECT rowid, {text} || '  ' FROM {table};
CREATE TRIGGER search_{table}_insert AFTER INSERT ON {table} BEGIN {add}; END;
CREATE TRIGGER search_{table}_update AFTER UPDATE ON {table} WHEN old.{text} != new.{text}
BEGIN {remove}; {add}; END;
CREATE TRIGGER search_{table}_delete AFTER DELETE ON {table} BEGIN
    {remove};
    INSERT INTO facts VALUES ('{stale}', 'true') ON CONFLICT DO NOTHING;
END;
"""
_ADD = "INSERT INTO search_{table} (rowid, text) VALUES (new.rowid, new.{text} || '  ')"
_REMOVE = """INSERT INTO search_{table} (search_{table}, rowid, text)
VALUES ('delete', old.rowid, old.{text} || '  ')"""
# Each chat's newest turn, so that a search can go through the chats from the newest and stop early.
_ORDER = """
CREATE INDEX search_by_chat ON turns (chat_id);
CREATE INDEX search_by_update ON chats (updated_at);
CREATE TABLE search_ages (chat_id TEXT PRIMARY KEY REFERENCES chats ON DELETE CASCADE, age INTEGER);
CREATE INDEX search_by_age ON search_ages (age);
INSERT INTO search_ages
SELECT id, (SELECT max(rowid) FROM turns WHERE chat_id = chats.id) FROM chats;
CREATE TRIGGER search_ages_insert AFTER INSERT ON turns BEGIN
    INSERT INTO search_ages VALUES (new.chat_id, new.rowid)
    ON CONFLICT (chat_id) DO UPDATE SET age = new.rowid;
END;
"""


def ensure(db: sqlite3.Connection) -> None:
    if not db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'search_ages'").fetchone():
        rebuild(db)


def rebuild(db: sqlite3.Connection) -> None:
    script = _dropping(db)
    for table, text in _TEXT.items():
        add, remove = (sql.format(table=table, text=text) for sql in (_ADD, _REMOVE))
        script += _INDEX.format(table=table, text=text, add=add, remove=remove, stale=_STALE)
    with db:
        db.executescript(f"BEGIN; {script} {_ORDER}")


def drop(db: sqlite3.Connection) -> None:
    with db:
        db.executescript(f"BEGIN; {_dropping(db)}")


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CORRUPT_VTAB


def purge(db: sqlite3.Connection) -> None:
    """An index only marks a row as deleted. Its trigrams go when the whole of it is merged."""
    if not db.execute("SELECT 1 FROM facts WHERE name = ?", (_STALE,)).fetchone():
        return
    merges = (f"INSERT INTO search_{t} (search_{t}) VALUES ('optimize');" for t in _TEXT)
    with db:
        db.executescript(f"BEGIN; {''.join(merges)} DELETE FROM facts WHERE name = '{_STALE}';")
    structures = (f"SELECT length(block) FROM search_{t}_data WHERE id = 10" for t in _TEXT)
    if any(db.execute(query).fetchone()[0] > _MAX_STRUCTURE_BYTES for query in structures):
        rebuild(db)


def rows_near(db: sqlite3.Connection, table: Table, word: str) -> list[int] | None:
    """The rowids that may hold a folded word. None if it is common, so that any row may."""
    if len(word) < 3:
        query = f"SELECT doc FROM search_{table}_terms WHERE term >= ? AND term <= ?"
        values = [word, word + _LAST_CHARACTER * 2]
    else:
        query = f"SELECT rowid FROM search_{table}(?)"
        trigrams = {word[start : start + 3].replace('"', '""') for start in range(len(word) - 2)}
        values = [" ".join(f'"{trigram}"' for trigram in trigrams)]
    with suppress(sqlite3.DatabaseError):  # A damaged index makes a search slow, and no worse.
        found = [rowid for (rowid,) in db.execute(f"{query} LIMIT {COMMON}", values)]
        return found if len(found) < COMMON else None
    return None


def _dropping(db: sqlite3.Connection) -> str:
    # A virtual table goes before the tables that it is kept in, which go with it.
    query = "SELECT type, name FROM sqlite_schema WHERE name GLOB ? ORDER BY rootpage"
    drops = (f"DROP {kind} IF EXISTS {name};" for kind, name in db.execute(query, (NAMES,)))
    return f"{''.join(drops)} DELETE FROM facts WHERE name = '{_STALE}';"
