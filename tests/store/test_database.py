"""Opening the store, and the transaction in which one bad write fails alone."""

import os
import sqlite3
import stat
from contextlib import closing

import pytest

from claudex.protocol.failures import Refusal
from claudex.store import schema
from claudex.store.database import open_store, transact

FORMAT = len(schema.MIGRATIONS)


def statement(text):
    return lambda db: db.execute(text).fetchall()


def add_row(name, size=0):
    return statement(f"INSERT INTO samples VALUES ('{name}', zeroblob({size}))")


def sql(path, script):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return [db.execute(statement).fetchall() for statement in script.split(";")][-1]


def files(path):
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}


@pytest.fixture
def path(tmp_path):
    """A closed store that holds the row "kept" in a table of the tests' own."""
    path = tmp_path / "odd name?#%/history.sqlite3"
    path.parent.mkdir()
    with closing(open_store(path)) as db:
        table = statement("CREATE TABLE samples (id PRIMARY KEY, body)")
        assert transact(db, [table, add_row("kept", 100_000)]) == [[], []]
    return path


def test_a_store_names_its_format_and_its_owner(path):
    assert sql(path, "PRAGMA user_version") == [(FORMAT,)]
    assert sql(path, "PRAGMA application_id") == [(int.from_bytes(b"CLDX"),)]


def test_a_commit_survives_a_power_cut(path):
    with closing(open_store(path)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert db.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL
        assert db.execute("PRAGMA fullfsync").fetchone() == (1,)


async def test_everything_in_the_data_folder_is_private(clock, closed_rig):
    umask = os.umask(0)
    try:
        async with closed_rig.open() as rig:
            await rig.send("one")
            modes = {file.name: file.stat().st_mode for file in rig.folder.rglob("*")}
    finally:
        os.umask(umask)
    assert {"live", "history.sqlite3", "history.sqlite3-wal"} <= modes.keys()
    assert {name for name, mode in modes.items() if mode & 0o077} == set()


def test_an_older_store_is_backed_up_and_migrated_once(path, monkeypatch):
    steps = ("CREATE TABLE notes (id)", "INSERT INTO notes SELECT id FROM samples")
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, *steps))
    for _ in range(2):
        open_store(path).close()
    assert sql(path, "SELECT id FROM notes") == [("kept",)]
    assert sql(path, "PRAGMA user_version") == [(FORMAT + 2,)]
    backup = path.with_name(f"history.sqlite3.format-{FORMAT}")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert sql(backup, "PRAGMA user_version") == [(FORMAT,)]
    assert sql(backup, "SELECT id FROM samples") == [("kept",)]


def test_a_migration_that_fails_changes_nothing(path, monkeypatch):
    broken = "DELETE FROM samples; SELECT * FROM nowhere"
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, broken))
    with pytest.raises(Refusal, match="could not be opened"):
        open_store(path)
    assert sql(path, "PRAGMA user_version") == [(FORMAT,)]
    assert sql(path, "SELECT id FROM samples") == [("kept",)]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


UNTRUSTED = {
    "newer": (lambda path: sql(path, f"PRAGMA user_version = {FORMAT + 1}"), "Upgrade Claudex"),
    "foreign": (lambda path: (path.unlink(), sql(path, "CREATE TABLE t (a)")), "another program"),
    "not a database": (lambda path: path.write_text("Dear diary\n" * 50), "damaged"),
    "truncated": (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
    "emptied": (lambda path: os.truncate(path, 0), "damaged"),
    "one byte": (lambda path: os.truncate(path, 1), "damaged"),
    "bad header": (lambda path: overwrite(path, 0, b"\0" * 100), "damaged"),
    "bad page": (lambda path: overwrite(path, 4096, b"\xff" * 4096), "damaged"),
}


@pytest.mark.parametrize(("spoil", "words"), UNTRUSTED.values(), ids=UNTRUSTED)
def test_a_store_that_cannot_be_trusted_is_refused_and_left_untouched(path, spoil, words):
    spoil(path)
    before = files(path)
    with pytest.raises(Refusal, match=words) as refused:
        open_store(path)
    assert str(path) in str(refused.value)
    assert files(path) == before


def test_the_log_of_a_store_that_was_moved_aside_stays_out_of_a_new_one(path):
    with closing(open_store(path)) as db:
        transact(db, [add_row("logged")])
        log = files(path)["history.sqlite3-wal"]
    path.unlink()
    path.with_name("history.sqlite3-wal").write_bytes(log)
    open_store(path).close()
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
    assert sql(path, "SELECT 1 FROM sqlite_schema WHERE name = 'samples'") == []


def test_a_newer_store_that_crashed_keeps_its_log(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
        crashed = files(path)
    del crashed["history.sqlite3-shm"]  # Only an index of the log, which any reader rebuilds.
    for name, data in crashed.items():
        path.with_name(name).write_bytes(data)
    with pytest.raises(Refusal, match="newer Claudex"):
        open_store(path)
    assert crashed.items() <= files(path).items()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(add_row("kept"), "UNIQUE"), (add_row("big", 1_000_000), "disk is full")],
)
def test_one_bad_write_fails_alone(path, bad, cause):
    with closing(open_store(path)) as db:
        (pages,) = db.execute("PRAGMA page_count").fetchone()
        db.execute(f"PRAGMA max_page_count = {pages + 10}")
        before, refusal, after = transact(db, [add_row("before"), bad, add_row("after")])
    assert (before, refusal.kind, after) == ([], "storage", [])
    assert cause in str(refusal)
    assert sql(path, "SELECT id FROM samples ORDER BY id") == [("after",), ("before",), ("kept",)]
