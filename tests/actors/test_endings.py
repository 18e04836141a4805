"""However a turn is cut short, and wherever, it ends exactly once, and the chat carries on."""

import pytest
import trio

from claudex.protocol.machine import START_SECONDS, STOP_SECONDS
from tests.support.api import answered
from tests.support.notes import CUT_SHORT
from tests.support.rig import settle, steps

STAGES = [
    *(("claude", stage) for stage in ("launch", "start", "injection", "echo", "answer", "text")),
    *(("codex", stage) for stage in ("launch", "start", "open", "injection", "accept")),
    *(("codex", stage) for stage in ("answer", "text")),
]
AT_EACH_STAGE = pytest.mark.parametrize(("provider", "stage"), STAGES)
AFTER_A_STOP = [*answered("one", "two"), CUT_SHORT, ("user", "three")]


async def held_at(rig, provider, stage):
    """A turn that must be told of an earlier one, held at `stage`; and what it has said."""
    await rig.send("one", "codex" if provider == "claude" else "claude")
    rig.stage.hold(stage, "answer")
    turn = await rig.send("two", provider)
    if stage == "text":
        rig.stage.answer.say("partial")
        await settle()
    assert rig.running(turn)
    return turn, "partial" if stage == "text" else ""


async def carries_on(rig, provider):
    """Send one more prompt, and return the dialogue that the model received with it."""
    rig.stage.reset()
    await settle()
    turn = await rig.begin("three", provider)
    await trio.sleep(START_SECONDS)
    assert rig.end_of(turn) == ("completed", "re: three")
    return rig.stage.answer.dialogue


@AT_EACH_STAGE
async def test_stop_ends_the_turn_in_seconds(clock, rig, provider, stage):
    turn, text = await held_at(rig, provider, stage)
    assert await rig.interrupt()
    await trio.sleep(STOP_SECONDS + 0.1)
    assert not rig.running(turn)
    rig.stage.release()  # The engine wakes up and says what it was about to.
    assert await carries_on(rig, provider) == AFTER_A_STOP
    assert rig.end_of(turn) == ("interrupted", text)


@AT_EACH_STAGE
async def test_shutting_down_ends_the_turn(clock, closed_rig, provider, stage):
    async with closed_rig.open() as rig:
        turn, text = await held_at(rig, provider, stage)
    assert rig.end_of(turn) == ("interrupted", text)
    assert not rig.stage.running
    async with rig.open():
        assert await carries_on(rig, provider) == AFTER_A_STOP


@AT_EACH_STAGE
async def test_cancelling_the_gateway_stores_the_turn(clock, closed_rig, provider, stage):
    with trio.CancelScope() as scope:
        async with closed_rig.open() as rig:
            turn, text = await held_at(rig, provider, stage)
            scope.cancel()
    stored = rig.stored(turn)
    assert (stored["status"], [part["text"] for part in stored["parts"]]) == (
        ("interrupted", [text] if text else [])
    )


@pytest.mark.parametrize(
    ("provider", "stage"), [case for case in STAGES if case[1] not in ("launch", "echo")]
)
async def test_an_engine_that_dies_fails_the_turn(clock, rig, provider, stage):
    """Field case 2."""
    turn, text = await held_at(rig, provider, stage)
    rig.stage.cli.exit(9)
    await settle()
    assert "Exit status 9" in rig.stored(turn)["error"]["message"]
    dialogue = await carries_on(rig, provider)
    assert dialogue == (AFTER_A_STOP if text else answered("one", "three"))
    assert rig.end_of(turn) == ("engine_crashed", text)


@pytest.mark.parametrize(
    ("provider", "stage"), [case for case in STAGES if case[1] not in ("echo", "answer", "text")]
)
async def test_an_engine_that_never_responds_fails_the_turn(clock, rig, provider, stage):
    turn, _ = await held_at(rig, provider, stage)
    await trio.sleep(2 * START_SECONDS)
    assert "did not respond" in rig.stored(turn)["error"]["message"]
    assert await carries_on(rig, provider) == answered("one", "three")
    assert rig.end_of(turn)[0] in ("engine_crashed", "other")


async def test_a_claude_that_never_echoes_is_given_a_transcript(clock, rig):
    await rig.send("one", "codex")
    rig.stage.hold("echo")
    turn = await rig.send("two", "claude")
    await trio.sleep(START_SECONDS)
    ((role, text),) = rig.stage.answer.dialogue
    assert (role, '"re: one"' in text, text.endswith("\ntwo")) == ("user", True, True)
    (notice,) = rig.events("turn.notice", turn)
    assert notice["notice"]["kind"] == "transcript"
    assert rig.end_of(turn)[0] == "completed"


async def test_an_engine_that_ignores_stop_is_ended(clock, rig, provider):
    """Field case 2."""
    turn, text = await held_at(rig, provider, "text")
    stubborn = rig.stage.cli
    rig.stage.hold("stop")
    for _ in range(3):  # Pressing it again buys the engine no more time.
        assert await rig.interrupt()
        await trio.sleep(STOP_SECONDS / 3 + 0.01)
    assert rig.end_of(turn) == ("interrupted", text)
    assert not stubborn.alive
    assert await carries_on(rig, provider) == AFTER_A_STOP


async def test_an_engine_that_dies_of_stop_was_stopped(clock, rig, provider):
    turn, text = await held_at(rig, provider, "text")
    rig.stage.hold("stop")
    await rig.interrupt()
    await settle()
    rig.stage.cli.exit(1)
    await settle()
    assert rig.end_of(turn) == ("interrupted", text)


async def test_a_reply_that_beats_the_stop_is_complete(clock, rig, provider):
    turn, _ = await held_at(rig, provider, "text")
    rig.stage.hold("stop")
    await rig.interrupt()
    await settle()
    rig.stage.answer.finish(" and the rest")
    rig.stage.release()
    dialogue = await carries_on(rig, provider)
    assert dialogue[-2] == ("assistant", "partial and the rest")
    assert rig.end_of(turn) == ("completed", "partial and the rest")


async def test_a_session_that_saw_a_stopped_turn_is_not_resumed(clock, rig, provider):
    await rig.send("one", provider)
    rig.stage.hold("answer")
    await rig.send("two", provider)
    await rig.interrupt()
    assert await carries_on(rig, provider) == AFTER_A_STOP


async def test_a_stop_is_not_lost_with_the_session(clock, rig, provider):
    for count in range(80):
        chat = f"chat-{count}"
        await rig.send("one", provider, chat)
        rig.stage.cli.exit(0)
        rig.stage.sessions.clear()
        await settle()
        rig.stage.hold("answer")
        turn = await rig.begin("two", provider, chat)
        await steps(count)
        await rig.interrupt(chat)
        await trio.sleep(STOP_SECONDS + 0.1)
        assert rig.end_of(turn) == ("interrupted", "")
        rig.stage.reset()
        rig.watchers.clear()


async def test_a_stop_after_any_number_of_steps_ends_the_turn_once(clock, rig, provider, other):
    ends = []
    while ends[-5:] != ["completed"] * 5:
        chat = f"chat-{len(ends)}"
        await rig.send("one", other, chat)
        turn = await rig.begin("two", provider, chat)
        await steps(len(ends))
        await rig.interrupt(chat)
        await trio.sleep(STOP_SECONDS + 0.1)
        ends.append(rig.end_of(turn)[0])
        await rig.send("three", provider, chat)
        whole = ends[-1] == "completed"
        assert rig.stage.answer.dialogue[:3] == answered("one", "two")
        assert rig.stage.answer.dialogue[-2] == (("assistant", "re: two") if whole else CUT_SHORT)
        assert rig.stage.answer.dialogue[4:] == [("user", "three")]
        rig.watchers.clear()
    assert set(ends) == {"interrupted", "completed"}


async def test_a_shutdown_after_any_number_of_steps_ends_the_turn_once(clock, closed_rig, provider):
    ends = []
    while ends[-5:] != ["completed"] * 5:
        async with closed_rig.open() as rig:
            turn = await rig.begin("one", provider, f"chat-{len(ends)}")
            await steps(len(ends))
        ends.append(rig.end_of(turn)[0])
        assert not rig.stage.running
    assert set(ends) == {"interrupted", "completed"}
