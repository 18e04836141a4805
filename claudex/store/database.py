"""Opening the store, and running requests against it."""

import logging
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from claudex.protocol.failures import Refusal
from claudex.store import schema, seal, search_index

Request = Callable[[sqlite3.Connection], Any]

log = logging.getLogger(__name__)

_SMALLEST_BYTES = 512  # One page. SQLite takes an emptied file for a new database.


def open_store(path: Path) -> sqlite3.Connection:
    """Create, check and migrate the store. One that cannot be trusted is not written to."""
    try:
        if not path.exists():
            _create(path)
        sealed = seal.is_intact(path)
        version = _inspect(path, every_page=not sealed)
        seal.note_opened(path, checked=not sealed)
        db = connect(path)
        if 0 < version < len(schema.MIGRATIONS):
            _back_up(db, path.with_name(f"{path.name}.format-{version}"))
            search_index.drop(db)
        for number, script in enumerate(schema.MIGRATIONS[version:], version + 1):
            db.executescript(
                f"BEGIN; {script}; PRAGMA application_id = {schema.APPLICATION_ID};"
                f"PRAGMA user_version = {number}; COMMIT;"
            )
        if db.execute("PRAGMA auto_vacuum").fetchone() == (0,):
            with suppress(sqlite3.OperationalError):  # With no room for it, at another start.
                vacuum(db)
        search_index.ensure(db)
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
    db.text_factory = partial(str, encoding="utf-8", errors="replace")
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA fullfsync = ON;"  # Without it, macOS leaves a commit in the drive's cache.
        "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
        "PRAGMA cache_size = -512;"  # In kB. The system caches the file too.
    )
    return db


def transact(db: sqlite3.Connection, requests: Sequence[Request]) -> list[Any]:
    """Run the requests in one transaction. One that fails does so alone, as a `Refusal`."""
    if vacuum in requests and len(requests) > 1:
        return [transact(db, [request])[0] for request in requests]
    try:
        answers: list[Any] = mending_index(db, partial(_commit, requests=requests))
    except Exception as error:
        if len(requests) > 1:
            return [transact(db, [request])[0] for request in requests]
        return [_refusal(error)]
    return answers


def mending_index(db: sqlite3.Connection, work: Request) -> Any:
    """Do the work, and again with a new search index if it found that damaged."""
    try:
        return work(db)
    except sqlite3.DatabaseError as error:
        if not search_index.is_damage(error):
            raise
    log.warning("The history's search index is damaged, and is being made again.")
    search_index.rebuild(db)
    return work(db)


def vacuum(db: sqlite3.Connection) -> None:
    """Write the file afresh, as one that can shrink. It is the one request with no transaction."""
    db.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM;")
    search_index.rebuild(db)  # Its rowids may have changed.
    db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")


def _commit(db: sqlite3.Connection, requests: Sequence[Request]) -> list[Any]:
    with db:
        if vacuum not in requests:
            db.execute("BEGIN")
        return [request(db) for request in requests]


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, sqlite3.Error | UnicodeError):
        return Refusal(
            "storage",
            "The history could not be saved or read ({cause}). Check that its disk has free "
            "space, then retry.",
            cause=error,
        )
    log.error("A request to the history failed", exc_info=error)
    return Refusal(
        "storage", "This part of the history could not be used. Claudex's log has the cause."
    )


def _create(path: Path) -> None:
    """In one step, so that a file with nothing in it is always one that has lost its content."""
    draft = Path(f"{path}-new")
    # The log of a history that was moved aside would be taken for this one's.
    for leftover in (draft, Path(f"{path}-wal"), Path(f"{path}-shm")):
        leftover.unlink(missing_ok=True)
    draft.touch(mode=0o600)  # SQLite gives its side files the same mode.
    with closing(sqlite3.connect(draft)) as db:
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    draft.replace(path)


def _inspect(path: Path, *, every_page: bool) -> int:
    """The format of an existing file, found without changing a byte of it."""
    if path.stat().st_size < _SMALLEST_BYTES:
        raise _damaged(path, "it is empty or cut short")
    # A read-only connection still creates side files, unless told that there are none to read.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as db:
            (owner,) = db.execute("PRAGMA application_id").fetchone()
            (version,) = db.execute("PRAGMA user_version").fetchone()
            (tables,) = db.execute("SELECT count(*) FROM sqlite_schema").fetchone()
            verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0] if every_page else "ok"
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
