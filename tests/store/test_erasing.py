"""What the user deletes is then in none of the store's files, and its space comes back."""

import random
import sqlite3
from contextlib import closing

import pytest
import trio

from claudex.protocol import commands as c
from claudex.protocol.leave import Rule
from claudex.protocol.turns import Attachment, Chat, Turn, Upload
from claudex.store import attachments, rows, rules, schema
from tests.support import builds

WORD = "zq犰狳xj"
PIECES = [WORD[start : start + 3].encode() for start in range(len(WORD) - 2)]


def holders(store):
    """The files with any trigram of the word. The index keeps those, not the word."""
    files = store.parent.glob(f"{store.name}*")
    return {file.name for file in files if any(piece in file.read_bytes() for piece in PIECES)}


async def a_chat(rig):
    await rig.send(WORD, chat="gone")
    return c.DeleteChat("gone")


async def a_queued_message(rig):
    rig.stage.hold("answer")
    await rig.send("busy")
    queued = await rig.gateway.perform(c.Enqueue(chat_id="c", message=WORD, provider="claude"))
    return c.RemoveQueued("c", queued["queueId"])


async def a_rule(rig):
    await rig.gateway.services.history.ask(rules.add_rule, Rule("rule", WORD, "/project", None))
    return c.RemoveRule("rule")


@pytest.mark.parametrize("make", [a_chat, a_queued_message, a_rule])
async def test_it_is_gone_once_the_delete_is_answered(clock, rig, make):
    await rig.send("kept")
    delete = await make(rig)
    assert holders(rig.path)
    await rig.gateway.perform(delete)
    assert not holders(rig.path)


def test_so_is_a_build(world, demo):
    build = builds.Build(world, demo, template="static", name=WORD)
    assert holders(store := world.data / "demo/history.sqlite3")
    assert demo.http.delete(build.path).status_code == 200
    assert not holders(store)


async def test_a_long_read_only_puts_it_off(clock, rig):
    delete = await a_chat(rig)
    with closing(sqlite3.connect(rig.path)) as backup:
        backup.executescript("BEGIN; SELECT count(*) FROM turns")
        await rig.gateway.perform(delete)
    assert holders(rig.path)
    await trio.sleep(5)
    assert not holders(rig.path)


def store_of_format_1(path):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            f"{schema.MIGRATIONS[0]}; PRAGMA application_id = {schema.APPLICATION_ID};"
            "PRAGMA user_version = 1"
        )
        rows.put_chat(db, Chat("kept", "Kept", None, 0, 0))
        big_chat(db)


def big_chat(db):
    data = random.Random(1).randbytes(1_500_000).hex().encode()
    file = Attachment("file", "notes.txt", "text", "text/plain", len(data))
    attachments.put_upload(db, Upload(file, data, WORD))
    rows.put_chat(db, Chat("gone", WORD, "turn", 0, 0))
    turn = Turn("turn", None, WORD, "claude", status="completed", attachments=(file,))
    rows.put_turn(db, "gone", turn)


async def test_its_space_comes_back(clock, rig):
    await rig.gateway.services.history.ask(big_chat)
    await rig.gateway.perform(c.DeleteChat("gone"))
    assert sum(file.stat().st_size for file in rig.path.parent.glob("history*")) < 500_000


async def test_after_an_upgrade_it_leaves_the_copy_too(clock, closed_rig):
    store_of_format_1(closed_rig.path)
    async with closed_rig.open() as rig:
        copy = rig.path.with_name("history.sqlite3.format-1")
        made = copy.stat().st_mtime
        assert copy.name in holders(rig.path)
        await rig.gateway.perform(c.DeleteChat("gone"))
        assert not holders(rig.path)
        assert rig.path.stat().st_size < 500_000
    assert copy.stat().st_mtime == made
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT id FROM chats").fetchall() == [("kept",)]
