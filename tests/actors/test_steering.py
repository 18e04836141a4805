"""A steering message is in its turn or in the queue, and never in both or in neither."""

import dataclasses

import pytest

from claudex.protocol import commands as c
from claudex.protocol.engine_info import Abilities
from claudex.protocol.failures import Refusal
from tests.support.rig import settle


async def steer(rig, message, provider, **fields):
    answer = await rig.gateway.perform(c.Enqueue("c", message, provider, steer=True, **fields))
    await settle()
    return answer


async def take(rig):
    rig.stage.answer.between_steps(lambda: None)
    await settle()


async def said(rig):
    """Each turn's prompt and steers, and then what is queued."""
    await settle()
    chat = await rig.gateway.perform(c.GetChat("c"))
    turns = [
        [p["message"] for p in (t, *t["parts"]) if p.get("type", "steer") == "steer"]
        for t in chat["turns"]
    ]
    return turns, [entry.message for entry in chat["queue"]]


async def test_several_are_taken_in_order_ahead_of_the_queue(clock, rig, provider):
    rig.stage.hold("answer")
    await rig.send("one", provider)
    queued = [await rig.gateway.perform(c.Enqueue("c", text, provider)) for text in ("two", "c")]
    await steer(rig, "a", provider)
    await steer(rig, "b", provider)
    assert await said(rig) == ([["one"]], ["a", "b", "two", "c"])
    assert await rig.gateway.perform(c.SteerQueued("c", queued[1]["queueId"])) == {"steering": True}
    await settle()
    await take(rig)
    assert await said(rig) == ([["one", "a", "b", "c"]], ["two"])
    rig.stage.release()
    assert await said(rig) == ([["one", "a", "b", "c"], ["two"]], [])


async def test_it_waits_for_an_engine_that_is_still_starting(clock, rig, provider):
    rig.stage.hold("launch")
    await rig.begin("one", provider)
    assert (await steer(rig, "early", provider))["steering"]
    rig.stage.model = lambda answer: None
    rig.stage.release()
    await settle()
    await take(rig)
    assert await said(rig) == ([["one", "early"]], [])


@pytest.mark.parametrize("why", ["another engine", "a compare", "no ability"])
async def test_what_cannot_steer_says_so_and_is_the_next_turn(
    clock, rig, provider, other, monkeypatch, why
):
    if why == "no ability":
        engines = rig.gateway.services.engines
        unable = dataclasses.replace(engines[provider], abilities=Abilities())
        monkeypatch.setitem(engines, provider, unable)
    rig.stage.hold("answer")
    await rig.send("one", provider)
    await rig.gateway.perform(c.Enqueue("c", "three", provider))
    to = other if why == "another engine" else provider
    assert not (await steer(rig, "two", to, compare=why == "a compare"))["steering"]
    await take(rig)
    assert await said(rig) == ([["one"]], ["two", "three"])
    rig.stage.release()
    assert (await said(rig))[0][:2] == [["one"], ["two"]]


async def test_an_idle_chat_takes_it_as_a_turn(clock, rig, provider):
    assert await steer(rig, "one", provider) == {"queueId": None, "steering": False}
    assert await said(rig) == ([["one"]], [])


async def test_a_turn_that_fails_with_nothing_but_a_steer_is_still_carried(
    clock, rig, provider, other
):
    rig.stage.hold("answer")
    await rig.send("one", provider)
    await steer(rig, "and this", provider)
    await take(rig)
    rig.stage.answer.fail()
    await settle()
    await rig.send("two", other)
    words = [entry.text for entry in rig.stage.answer.entries if "[Note" not in entry.text]
    assert words == ["one", "and this", "two"]


@pytest.mark.parametrize("taken", [False, True])
async def test_a_crash_loses_none_and_repeats_none(clock, closed_rig, provider, taken):
    rig = closed_rig
    async with rig.open():
        rig.stage.hold("answer")
        await rig.send("one", provider)
        await steer(rig, "two", provider, request_id="r")
        if taken:
            await take(rig)
        files = {
            path: path.read_bytes() for path in (rig.path, rig.path.with_suffix(".sqlite3-wal"))
        }
        rig.stage.reset()
    for path, data in files.items():
        path.write_bytes(data)
    async with rig.open():
        assert await said(rig) == (([["one", "two"]], []) if taken else ([["one"]], ["two"]))
        await steer(rig, "two", provider, request_id="r")
        await rig.gateway.perform(c.ResumeQueue("c"))
        assert await said(rig) == ([["one", "two"]] if taken else [["one"], ["two"]], [])


def test_it_cannot_both_stop_the_turn_and_join_it():
    fields = {"chatId": "c", "message": "m", "provider": "claude", "now": True, "steer": True}
    with pytest.raises(Refusal, match="choose one"):
        c.parse(fields, c.Enqueue)
