"""A disk that takes no more, at each moment of a turn."""

import resource
from contextlib import contextmanager

import pytest
import trio

from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from tests.support.api import answered
from tests.support.notes import CUT_SHORT
from tests.support.rig import settle


@contextmanager
def full_disk():
    """The system refuses every write to a file."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def answering(rig, provider):
    await rig.send("one", provider)
    rig.stage.hold("answer")
    turn = await rig.send("two", provider)
    rig.stage.reset()
    return turn


async def test_at_the_prompt_it_is_refused_and_no_model_is_called(clock, rig, provider):
    await rig.send("one", provider)
    with full_disk(), pytest.raises(Refusal, match="free space"):
        await rig.send("two", provider)
    assert len(rig.stage.answers) == 1
    await rig.send("three", provider)
    assert rig.stage.answer.dialogue == answered("one", "three")


async def test_mid_reply_the_turn_fails_and_the_engine_is_stopped(clock, rig, provider):
    turn = await answering(rig, provider)
    with full_disk():
        rig.stage.answer.say("partial")
        await trio.sleep(2)
    (ended,) = rig.events("turn.ended", turn)
    assert "free space" in ended["error"]["message"]
    assert not rig.stage.answer.open
    assert rig.end_of(await rig.send("three", provider)) == ("completed", "re: three")
    assert rig.stage.answer.dialogue[2:4] == [("user", "two"), CUT_SHORT]
    assert rig.end_of(turn) == ("storage", "partial")


async def ended_on_a_full_disk(rig, provider):
    turn = await answering(rig, provider)
    with full_disk():
        rig.stage.answer.finish("the whole reply")
        await settle()
    return turn


async def test_at_the_end_the_turn_fails_and_is_saved_with_the_next(clock, rig, provider):
    turn = await ended_on_a_full_disk(rig, provider)
    shown = (await rig.gateway.perform(c.GetChat(chat_id="c")))["turns"][-1]
    assert (shown["status"], shown["text"]) == ("failed", "the whole reply")
    assert rig.end_of(await rig.send("three", provider)) == ("completed", "re: three")
    assert rig.stage.answer.dialogue[3:5] == [("assistant", "the whole reply"), CUT_SHORT]
    assert rig.end_of(turn) == ("storage", "the whole reply")


async def test_once_there_is_room_the_chat_is_not_listed_as_busy(clock, rig):
    await ended_on_a_full_disk(rig, "claude")
    await trio.sleep(60)
    (chat,) = (await rig.gateway.perform(c.ListChats()))["chats"]
    assert not chat["busy"]


async def test_once_there_is_room_a_shutdown_does_not_lose_the_reply(clock, closed_rig):
    async with closed_rig.open() as rig:
        turn = await ended_on_a_full_disk(rig, "claude")
    assert rig.end_of(turn) == ("storage", "the whole reply")


async def test_a_delete_that_is_refused_does_not_lose_the_reply(clock, rig):
    turn = await ended_on_a_full_disk(rig, "claude")
    with full_disk(), pytest.raises(Refusal, match="free space"):
        await rig.gateway.perform(c.DeleteChat(chat_id="c"))
    await trio.sleep(60)
    assert rig.end_of(turn) == ("storage", "the whole reply")
