"""What follows a delete, so that its text is in none of the store's files and its space is free."""

import logging
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from claudex.protocol.failures import Refusal
from claudex.store import database, search_index

log = logging.getLogger(__name__)

_WAIT_FOR_READERS_MS = 250  # Every write waits meanwhile.


def scrub(db: sqlite3.Connection) -> bool:
    """Clear the index, the free pages and the log. False if it must be tried again.

    A long read, such as a backup, holds on to the log.
    """
    (patience,) = db.execute("PRAGMA busy_timeout").fetchone()
    try:
        database.mending_index(db, search_index.purge)
        db.executescript(f"PRAGMA incremental_vacuum; PRAGMA busy_timeout = {_WAIT_FOR_READERS_MS}")
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.Error as error:
        log.warning("Deleted text could not be cleared from the history's files yet: %s", error)
        return False
    finally:
        db.execute(f"PRAGMA busy_timeout = {patience}")


def repeat_on_copies(store: Path, removal: database.Request) -> None:
    """Remove the same from each copy that was kept before a change of format, if it has it."""
    for copy in store.parent.glob(f"{store.name}.format-*[0-9]"):
        try:
            made = copy.stat()  # Its age says when `gc` may remove it.
            with closing(database.connect(copy)) as db, suppress(Refusal), db:
                db.execute("BEGIN")
                removal(db)
            os.utime(copy, ns=(made.st_atime_ns, made.st_mtime_ns))
        except (OSError, sqlite3.Error) as error:
            if "no such table" not in str(error):
                log.warning("Nothing was deleted from %s: %s", copy, error)
