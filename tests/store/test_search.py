"""Search finds what a scan of every chat would, without that scan."""

import random
from contextlib import closing

import pytest
from msgspec.structs import replace

from claudex.protocol import commands as c
from claudex.protocol.turns import Chat, Turn
from claudex.store import chats, database, erasing, rows, search_index
from claudex.store.search import search_chats


@pytest.fixture
def db(tmp_path):
    with closing(database.open_store(tmp_path / "history")) as db:
        db.execute("PRAGMA synchronous = OFF")
        yield db


def say(db, chat_id, turn_id, message):
    if not rows.find_chat(db, chat_id):
        rows.put_chat(db, Chat(chat_id, "", None, 0, 0))
    rows.put_turn(db, chat_id, Turn(turn_id, None, message, "claude", status="completed"))


def found(db, query, *page):
    return [hit.chat_id for hit in search_chats(db, query, *page)]


async def test_the_words_may_be_in_different_turns_and_in_the_title(clock, rig):
    walrus = await rig.send("a walrus")
    await rig.send("企鹅 penguin")
    await rig.send("a walrus", chat="other")
    await rig.gateway.perform(c.ChangeChat("c", title="Zoo"))
    for query in ("walrus penguin", "zoo walrus 企鹅"):
        (hit,) = (await rig.gateway.perform(c.Search(query)))["hits"]
        assert (hit.chat_id, hit.turn_id, "walrus" in hit.snippet) == ("c", walrus, True)
    assert await rig.gateway.perform(c.Search("walrus seal")) == {"hits": []}


async def test_a_page_says_where_the_next_begins(clock, rig):
    for number in range(55):
        await rig.gateway.services.history.ask(say, str(number), str(number), "walrus")
    first = await rig.gateway.perform(c.Search("walrus"))
    rest = await rig.gateway.perform(c.Search("walrus", first["next"]))
    assert (len(first["hits"]), list(rest)) == (50, ["hits"])
    assert [int(hit.chat_id) for hit in first["hits"] + rest["hits"]] == [*range(55)][::-1]


def scanned(db, words):
    """What search should answer, worked out the slow way."""
    ranked = []
    for chat_id, title, at in db.execute("SELECT id, title_words, updated_at FROM chats"):
        turns = dict(db.execute("SELECT rowid, words FROM turns WHERE chat_id = ?", (chat_id,)))
        together = [age for age, text in turns.items() if all(word in text for word in words)]
        apart = [[age for age in turns if w in turns[age]] for w in words if w not in title]
        if not apart:
            ranked.append((1, at, chat_id))
        elif all(apart):
            ranked.append((0, max(together or apart[0]), chat_id))
    return [chat_id for *_, chat_id in sorted(ranked, reverse=True)]


@pytest.mark.parametrize("common", [3, 20, 500])
def test_it_agrees_with_a_scan_through_any_changes(db, monkeypatch, common):
    monkeypatch.setattr(search_index, "COMMON", common)
    chance = random.Random(common)

    def text(most):
        return "".join(chance.choices('abc"*北京テ😀 ', k=chance.randint(1, most)))

    for step in range(300):
        chat_id = str(chance.randrange(15))
        say(db, chat_id, f"{chat_id} {chance.randrange(6)}", text(12))
        rows.put_chat(db, replace(rows.get_chat(db, chat_id), title=text(5), updated_at=step))
        if step % 40 == 39:
            chats.remove_chat(db, chat_id)
            assert erasing.scrub(db)
        if words := text(6).split():
            expected = scanned(db, words)
            assert found(db, " ".join(words)) == expected, words
            assert found(db, " ".join(words), 2, 3) == expected[2:5], words


def test_it_does_no_more_work_in_ten_times_the_history(db, monkeypatch):
    monkeypatch.setattr(search_index, "COMMON", 20)
    queries = ["nowhere", "无", "walrus 企鹅", "ordinary", "普通", "ordinary walrus"]
    say(db, "rare", "one", "walrus ordinary")
    say(db, "rare", "two", "企鹅")
    costs = []
    for numbers in (range(60), range(60, 600)):
        for number in numbers:
            say(db, str(number), str(number), "ordinary 普通的")
        search_index.rebuild(db)
        costs.append({query: [] for query in queries})
        for query, steps in costs[-1].items():
            db.set_progress_handler(lambda steps=steps: steps.append(1), 1)
            found(db, query)
        db.set_progress_handler(None, 1)
    for query in queries:
        assert 0 < len(costs[1][query]) <= len(costs[0][query]) * 1.5, query


def test_a_damaged_index_costs_nothing_and_is_made_again(db):
    say(db, "c", "one", "walrus")
    say(db, "gone", "two", "penguin")
    db.execute("DELETE FROM search_turns_data WHERE id > 10")
    assert found(db, "walrus") == ["c"]
    assert database.transact(db, [lambda db: chats.remove_chat(db, "gone")]) == [None]
    assert erasing.scrub(db)
    assert search_index.rows_near(db, "turns", "walrus") == [1]


def test_the_index_outlasts_thousands_of_deletes(db):
    say(db, "c", "one", "walrus")
    for _ in range(2100):
        say(db, "gone", "two", "seal")
        chats.remove_chat(db, "gone")
        search_index.purge(db)
    assert search_index.rows_near(db, "turns", "walrus") == [1]
