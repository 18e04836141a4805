"""A damaged row costs that row, and an unexpected error that request."""

import sqlite3
from contextlib import closing

import pytest

from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.store import damage, database
from tests.releases import sample
from tests.releases.test_stores import SAMPLES
from tests.support import builds
from tests.support.api import answered

SPOILT = {"cut": "substr(body, 1, 20)", "another shape": "'[1]'", "no text": "CAST(x'ff' AS TEXT)"}


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize("spoilt", SPOILT.values(), ids=SPOILT)
async def test_a_damaged_chat_is_named_so_and_can_be_read_and_deleted(clock, rig, spoilt):
    await rig.send("walrus one")
    await rig.send("walrus two", chat="other")
    sql(rig.path, f"UPDATE chats SET body = {spoilt} WHERE id = 'c'")
    titles = {"[damaged] walrus one", "walrus two"}
    assert {chat["title"] for chat in (await rig.gateway.perform(c.ListChats()))["chats"]} == titles
    assert {hit.title for hit in (await rig.gateway.perform(c.Search("walrus")))["hits"]} == titles
    (turn,) = (await rig.gateway.perform(c.GetChat("c")))["turns"]
    assert turn["text"] == "re: walrus one"
    await rig.gateway.perform(c.DeleteChat("c"))
    assert rig.query("SELECT id FROM chats") == [("other",)]


@pytest.mark.parametrize("spoilt", SPOILT.values(), ids=SPOILT)
async def test_a_chat_goes_on_around_a_damaged_turn(clock, rig, spoilt):
    _, second, _ = [await rig.send(message) for message in ("one", "two", "three")]
    sql(rig.path, f"UPDATE turns SET body = {spoilt} WHERE id = '{second}'")
    turns = (await rig.gateway.perform(c.GetChat("c")))["turns"]
    assert [turn["message"] for turn in turns] == ["one", "[damaged]", "three"]
    assert turns[1]["error"]["message"] == damage.FAILURE.message
    await rig.send("four", "codex")
    assert rig.stage.answer.dialogue == answered("one", "three", "four")


async def test_an_unexpected_error_fails_its_request_alone(clock, rig, caplog):
    await rig.send("one")
    sql(rig.path, """INSERT OR REPLACE INTO facts VALUES ('window codex ', '"x"')""")
    with pytest.raises(Refusal, match="log has the cause"):
        await rig.gateway.perform(c.PreviewHandoff(chat_id="c", provider="codex"))
    assert "TypeError" in caplog.text
    caplog.clear()
    assert rig.end_of(await rig.send("two")) == ("completed", "re: two")


def test_with_a_damaged_row_in_every_table_all_else_can_be_read_and_deleted(world):
    """The sample holds every kind of record, so a new table with a body is tried too."""
    sample.restore(SAMPLES[-1], world)
    path = world.data / "live/history.sqlite3"
    columns = (
        "SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
        " WHERE c.name IN ('body', 'events', 'usage')"
    )
    for table, column in sql(path, columns):  # Every other row.
        odd = "0" if table == "builds" else "rowid % 2"
        sql(path, f"UPDATE {table} SET {column} = substr({column}, 1, 3) WHERE {odd}")
    server = world.serve("--live")
    chats = server.get("/api/chats")["chats"]
    assert {chat["title"].startswith(damage.MARK) for chat in chats} == {True, False}
    for route in ("inbox", "allowances", "usage", "worktrees", "storage", "search?q=e", "backup"):
        assert server.http.get(f"/api/{route}").status_code == 200, route
    for chat in chats:
        route = f"/api/chats/{chat['chatId']}"
        for rest in ("", "/export?format=markdown", "/terminal", "/handoff?provider=codex"):
            assert (answer := server.http.get(route + rest)).status_code == 200, answer.text
        assert server.http.delete(route).status_code == 200
    (build,) = server.get("/api/builds")["builds"]
    route = f"/api/builds/{build['buildId']}"
    assert damage.FAILURE.message in [said["text"] for said in server.get(route)["messages"]]
    assert server.http.delete(route).status_code == 200


def test_a_damaged_build_is_named_so_and_can_be_deleted(world, demo):
    _, spoilt = (builds.Build(world, demo, template="static", name=name) for name in "ab")
    demo.close()
    cut = "UPDATE builds SET body = substr(body, 1, 20) WHERE rowid = 2"
    sql(world.data / "demo/history.sqlite3", cut)
    server = world.serve()
    assert {build["name"] for build in server.get("/api/builds")["builds"]} == {"a", "[damaged]"}
    assert server.get(spoilt.path)["pause"]["message"] == damage.FAILURE.message
    assert server.http.delete(spoilt.path).status_code == 200
    assert [build["name"] for build in server.get("/api/builds")["builds"]] == ["a"]


async def test_only_a_file_that_was_left_in_order_goes_unchecked(clock, closed_rig, monkeypatch):
    checks, inspect = [], database._inspect

    def spy(path, every_page):
        checks.append(every_page)
        return inspect(path, every_page=every_page)

    async def checked(*requests):
        async with closed_rig.open() as rig:
            for request in requests:
                with pytest.raises(Refusal):
                    await rig.gateway.services.history.ask(request)
        return checks[-1]

    monkeypatch.setattr(database, "_inspect", spy)
    assert [await checked(), await checked()] == [True, False]
    sql(closed_rig.path, "INSERT INTO facts VALUES ('from outside', '1')")
    assert [await checked(), await checked()] == [True, False]
    database.open_store(closed_rig.path).close()  # As a crash leaves it.
    assert [await checked(), await checked(lambda db: db.execute("fail"))] == [True, False]
    assert [await checked(), await checked()] == [True, False]
    monkeypatch.setattr("claudex.store.seal._TRUSTED_SECONDS", 0)
    assert await checked()
