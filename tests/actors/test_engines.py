"""The EngineActors: chats that share a process, and processes that nobody needs."""

from functools import partial

import trio

from claudex.actors.engine_pool import MAX_IDLE
from claudex.protocol import commands as c
from claudex.protocol.framing import MAX_LINE
from claudex.settings import Settings
from tests.support.api import answered
from tests.support.rig import settle, steps

IDLE = Settings(data_dir=None).idle_seconds


async def two_chats(rig, provider):
    rig.stage.hold("answer")
    turns = [await rig.send("one", provider, chat) for chat in "ab"]
    return *turns, *rig.stage.answers


async def test_codex_events_wait_in_order_until_their_turn_is_accepted(clock, rig):
    rig.stage.hold("accept", "answer")
    turn = await rig.send("one", "codex")
    rig.stage.answer.finish("all", " of", " it")
    await settle()
    assert rig.running(turn)
    assert not rig.events("text.delta", turn)
    rig.stage.release()
    await settle()
    assert rig.end_of(turn) == ("completed", "all of it")


async def test_a_stalled_chat_neither_stalls_nor_ends_another_on_the_shared_server(clock, rig):
    stalled, healthy, _, answer = await two_chats(rig, "codex")
    (server,) = rig.stage.running
    rig.stage.hold("stop")
    await rig.interrupt("a")
    await trio.sleep(120)
    assert rig.end_of(stalled) == ("interrupted", "")
    assert server.alive
    answer.finish("unharmed")
    await settle()
    assert rig.end_of(healthy) == ("completed", "unharmed")
    assert not server.alive  # It may still be working on the stalled turn.


async def test_a_flood_of_early_events_fails_only_its_turn(clock, rig):
    rig.stage.hold("answer")
    healthy = await rig.send("one", "codex", "a")
    rig.stage.hold("accept")
    flooded = await rig.send("one", "codex", "b")
    rig.stage.answer.say(*"x" * 10_001)
    rig.stage.answers[0].finish("unharmed")
    await settle()
    assert rig.end_of(flooded) == ("other", "")
    assert rig.end_of(healthy) == ("completed", "unharmed")


async def test_a_line_past_the_limit_fails_only_its_turn(clock, rig, provider):
    huge, healthy, first, second = await two_chats(rig, provider)
    first.say("so far", "x" * MAX_LINE)
    second.finish("unharmed")
    await trio.sleep(1)
    assert rig.end_of(huge) == ("other", "so far")
    assert "64 MB" in rig.stored(huge)["error"]["message"]
    assert rig.end_of(healthy) == ("completed", "unharmed")


async def test_one_claude_dying_leaves_the_other_chats_alone(clock, rig):
    dead, healthy, first, second = await two_chats(rig, "claude")
    first.cli.exit(1)
    second.finish("unharmed")
    await settle()
    assert rig.end_of(dead) == ("engine_crashed", "")
    assert rig.end_of(healthy) == ("completed", "unharmed")


async def test_an_idle_engine_retires_and_the_next_one_knows_the_chat(clock, rig, provider):
    """Field case 10."""
    await rig.send("one", provider)
    await trio.sleep(IDLE - 1)
    await rig.send("two", provider)
    await trio.sleep(IDLE - 1)
    assert rig.stage.running == [rig.stage.answers[0].cli]
    await trio.sleep(2)
    assert not rig.stage.running
    turn = await rig.send("three", provider)
    assert rig.stage.answer.dialogue == answered("one", "two", "three")
    assert rig.stored(turn)["handoff"]["method"] == "reused"


async def test_a_send_just_as_the_engine_retires_is_answered(clock, rig, provider):
    await rig.send("one", provider)
    for _ in range(10):
        await trio.sleep(IDLE)
        assert rig.end_of(await rig.send("again", provider)) == ("completed", "re: again")


async def test_idle_engines_are_capped_and_a_busy_one_is_spared(clock, rig):
    rig.stage.hold("answer")
    await rig.send("slow", chat="busy")
    rig.stage.reset()
    for number in range(MAX_IDLE + 3):
        await rig.send("one", chat=f"chat-{number}")
        await trio.sleep(1)
    busy, *idle = rig.stage.clis
    await trio.sleep(IDLE / 2)
    assert rig.stage.running == [busy, *idle[-MAX_IDLE:]]
    await trio.sleep(IDLE)
    assert rig.stage.running == [busy]


async def test_an_engine_that_died_while_idle_is_replaced_unnoticed(clock, rig, provider):
    await rig.send("one", provider)
    rig.stage.cli.exit(1)
    await settle()
    assert rig.end_of(await rig.send("two", provider)) == ("completed", "re: two")
    assert rig.stage.answer.dialogue == answered("one", "two")


async def test_a_lost_session_is_rebuilt_within_the_turn(clock, rig, provider):
    await rig.send("one", provider)
    await trio.sleep(IDLE + 1)
    rig.stage.sessions.clear()
    turn = await rig.send("two", provider)
    assert rig.stage.answer.dialogue == answered("one", "two")
    assert rig.end_of(turn) == ("completed", "re: two")
    assert rig.stored(turn)["handoff"]["method"] == "rebuilt"


async def test_claude_is_never_forked_from_just_before_a_compaction(clock, rig):
    first = await rig.send("one")
    rig.stage.hold("answer")
    await rig.send("two")
    rig.stage.cli.emit({"type": "system", "subtype": "compact_boundary"})
    rig.stage.release()
    await settle()
    edited = await rig.send("three", parent_id=first)
    assert rig.stored(edited)["handoff"]["method"] == "rebuilt"
    assert rig.stage.answer.dialogue == answered("one", "three")


async def test_the_last_words_of_a_replaced_process_harm_no_turn(clock, rig):
    for count in range(40):
        await rig.send("one", chat=(chat := f"chat-{count}"))
        old = rig.stage.cli
        async with trio.open_nursery() as nursery:
            nursery.start_soon(partial(rig.send, "two", chat=chat, model="another"))
            await steps(count)
            old.emit({"type": "result", "is_error": True})
        turn = rig.watchers[chat].events[-1]["turnId"]
        assert rig.end_of(turn) == ("completed", "re: two")
        assert rig.stored(turn)["handoff"]["method"] == "reused"
        rig.watchers.clear()


async def test_deleting_a_chat_ends_its_process(clock, rig):
    await rig.send("one")
    await rig.gateway.perform(c.DeleteChat(chat_id="c"))
    await settle()
    assert not rig.stage.running
