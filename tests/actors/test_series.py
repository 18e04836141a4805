"""Between the turns of a series the chat is busy, and whatever ends it leaves the chat free."""

import pytest
import trio

from claudex.actors.chat.series import BeginSeries
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.turn_request import Choice, TurnRequest
from tests.support.rig import Client, settle


async def begin(rig, follow):
    """Gives the client whose stream lasts as long as the series."""
    await rig.watch()
    first, sender = c.Send(chat_id="c", message="one", provider="claude"), Client()
    await rig.gateway.chats.ask("c", BeginSeries(first, follow), sender.listener)
    await settle()
    return sender


async def standing(rig):
    await settle()
    chat = await rig.gateway.perform(c.GetChat(chat_id="c"))
    return chat["busy"], [turn["message"] for turn in chat["turns"]], len(chat["queue"])


async def test_stop_between_turns_ends_it_and_pauses_the_queue(clock, rig):
    sender = await begin(rig, lambda _: trio.sleep_forever())
    await rig.gateway.perform(c.Enqueue(chat_id="c", message="later", provider="claude"))
    await trio.sleep(600)
    assert await standing(rig) == (True, ["one"], 1)
    assert await rig.interrupt()
    assert await standing(rig) == (False, ["one"], 1)
    assert sender.of("turn.ended")
    assert sender.dropped


@pytest.mark.parametrize("fault", ["deciding", "starting"])
async def test_a_refusal_is_told_on_the_last_turn(clock, rig, fault):
    async def follow(_):
        if fault == "deciding":
            raise Refusal("conflict", "No.")
        return TurnRequest("two", (Choice("gone"),))

    sender = await begin(rig, follow)
    assert await standing(rig) == (False, ["one"], 0)
    (told,) = sender.of("turn.notice")
    assert rig.stored(told["turnId"])["parts"][-1] == told["notice"]
    assert sender.dropped
    await rig.send("again")
    assert len(rig.events("turn.notice", None)) == 1


async def test_a_restart_between_turns_starts_nothing(clock, closed_rig):
    async with closed_rig.open() as rig:
        await begin(rig, lambda _: trio.sleep_forever())
    async with closed_rig.open() as rig:
        assert await standing(rig) == (False, ["one"], 0)
