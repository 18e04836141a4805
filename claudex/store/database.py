"""Opening the store, and running requests against it."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from claudex.protocol.failures import Refusal
from claudex.store import schema

Request = Callable[[sqlite3.Connection], Any]


def open_store(path: Path) -> sqlite3.Connection:
    """Create, check and migrate the store. One that cannot be trusted is not written to."""
    try:
        version = _inspect(path) if path.exists() and path.stat().st_size else 0
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        db = connect(path)
        if 0 < version < len(schema.MIGRATIONS):
            _back_up(db, path.with_name(f"{path.name}.format-{version}"))
        for number, script in enumerate(schema.MIGRATIONS[version:], version + 1):
            db.executescript(
                f"BEGIN; {script}; PRAGMA application_id = {schema.APPLICATION_ID};"
                f"PRAGMA user_version = {number}; COMMIT;"
            )
    except (OSError, sqlite3.Error) as error:
        raise Refusal(
            "storage",
            "The history in {path} could not be opened: {cause}. Check that its disk has free "
            "space.",
            path=path,
            cause=error,
        ) from error
    return db


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
        "PRAGMA cache_size = -512;"  # In kB. The system caches the file too.
    )
    return db


def transact(db: sqlite3.Connection, requests: Sequence[Request]) -> list[Any]:
    """Run the requests in one transaction. One that fails does so alone, as a `Refusal`."""
    if vacuum in requests and len(requests) > 1:
        return [transact(db, [request])[0] for request in requests]
    try:
        with db:
            if vacuum not in requests:
                db.execute("BEGIN")
            return [request(db) for request in requests]
    except (sqlite3.Error, msgspec.MsgspecError, UnicodeError, Refusal) as error:
        if len(requests) > 1:
            return [transact(db, [request])[0] for request in requests]
        if isinstance(error, Refusal):
            return [error]
        return [
            Refusal(
                "storage",
                "The history could not be saved or read ({cause}). Check that its disk has free "
                "space, then retry.",
                cause=error,
            )
        ]


def vacuum(db: sqlite3.Connection) -> None:
    """Give the file's unused pages back to the disk. It is the one request with no transaction."""
    db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


def _inspect(path: Path) -> int:
    """The format of an existing file, found without changing a byte of it."""
    # A read-only connection still creates side files, unless told that there are none to read.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as db:
            (owner,) = db.execute("PRAGMA application_id").fetchone()
            (version,) = db.execute("PRAGMA user_version").fetchone()
            (tables,) = db.execute("SELECT count(*) FROM sqlite_schema").fetchone()
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        raise _damaged(path, str(error)) from error
    if tables and owner != schema.APPLICATION_ID:
        raise _damaged(path, "it is another program's database")
    if version > len(schema.MIGRATIONS):
        raise Refusal(
            "storage",
            "The history in {path} has format {version}, from a newer Claudex; this one reads"
            " up to format {newest}. It was left untouched. Upgrade Claudex.",
            path=path,
            version=version,
            newest=len(schema.MIGRATIONS),
        )
    if verdict != "ok":
        raise _damaged(path, " ".join(verdict.split()))
    return int(version)


def _damaged(path: Path, reason: str) -> Refusal:
    return Refusal(
        "storage",
        "The history in {path} is damaged ({reason}). It was left untouched. Restore it "
        "from a backup, or move it aside to start afresh.",
        path=path,
        reason=reason,
    )


def _back_up(db: sqlite3.Connection, target: Path) -> None:
    target.touch(mode=0o600)
    with closing(sqlite3.connect(target)) as copy:
        db.backup(copy)
