"""Reading a history from outside its actor, which may be writing to it meanwhile. It blocks."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from claudex.data import contents
from claudex.data.manifest import Counts
from claudex.protocol.failures import Refusal
from claudex.store import rows, schema, search_index


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    with errors(path), closing(sqlite3.connect(_read_only(path), uri=True)) as db:
        yield db


@contextmanager
def errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise Refusal("storage", "Cannot use {path}: {cause}.", path=path, cause=error) from error


def exists(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def counts(db: sqlite3.Connection) -> Counts:
    tables = (f"chats WHERE {rows.listed('id')}", f"turns WHERE {rows.listed('chat_id')}")
    queries = (f"SELECT count(*) FROM {table}" for table in (*tables, "attachments", "builds"))
    return Counts(*(db.execute(query).fetchone()[0] for query in queries))


def build_ids(db: sqlite3.Connection) -> set[str]:
    return {build_id for (build_id,) in db.execute("SELECT id FROM builds")}


@contextmanager
def copy(source: Path, target: Path) -> Iterator[sqlite3.Connection]:
    """Make a new file with every table, and the rows that belong in a backup, as of one moment.

    Deleting the other rows from a copy of the file could leave their bytes behind.
    """
    address = f"{target.absolute().as_uri()}?nolock=1"  # A network drive may have no locks.
    with errors(source), closing(sqlite3.connect(address, uri=True, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON;")
        db.execute("ATTACH ? AS source", (_read_only(source),))
        db.execute("BEGIN")
        (version,) = db.execute("PRAGMA source.user_version").fetchone()
        if version > len(schema.MIGRATIONS):
            raise Refusal(
                "storage", "The history in {path} is from a newer Claudex. Use that.", path=source
            )
        query = "SELECT type, name, sql FROM source.sqlite_schema WHERE name NOT GLOB 'sqlite_*'"
        query += " AND name NOT GLOB ? ORDER BY type != 'table'"
        for kind, name, statement in db.execute(query, (search_index.NAMES,)).fetchall():
            db.execute(statement)
            if kind == "table" and name in contents.TABLES:
                db.execute(f"INSERT INTO main.{name} SELECT * FROM source.{name} {_chosen(name)}")
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {version}")
        db.execute("COMMIT")
        db.execute("DETACH source")
        db.execute("PRAGMA foreign_keys = ON")
        yield db


def _chosen(table: str) -> str:
    """Rows keep their order, which is that of a turn's siblings and of its events."""
    kept = " OR ".join(f"name GLOB '{word} *'" for word in contents.FACTS)
    return f"WHERE {kept}" if table == "facts" else "ORDER BY rowid"


def _read_only(path: Path) -> str:
    return f"{path.absolute().as_uri()}?mode=ro"
