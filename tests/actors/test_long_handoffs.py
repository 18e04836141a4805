"""What makes a long handoff quick never changes the dialogue."""

import trio

from claudex.actors.standbys import TURNS
from claudex.engines.catalog import Engines
from tests.support.api import answered
from tests.support.fake_claude import FakeClaude
from tests.support.rig import settle


async def talk(rig, turns, chat="c"):
    prompts = [f"{chat}{number}" for number in range(turns)]
    for prompt in prompts:
        await rig.send(prompt, "codex", chat)
    await settle()
    return prompts


def holding(rig, prompt):
    """The running Claude processes that have been told this prompt."""
    clis = (cli for cli in rig.stage.running if isinstance(cli, FakeClaude))
    return [cli for cli in clis if repr(prompt) in repr(cli.messages)]


async def test_a_claude_that_cannot_start_from_a_file_is_told_frame_by_frame(
    clock, rig, monkeypatch
):
    monkeypatch.setattr(rig.stage, "branch", lambda session, mark: None)
    prompts = await talk(rig, 30)
    turn = await rig.send("next")
    seeded, told = (cli for cli in rig.stage.clis if isinstance(cli, FakeClaude))
    assert ("--fork-session" in seeded.argv, "--fork-session" in told.argv) == (True, False)
    assert rig.end_of(turn) == ("completed", "re: next")
    assert rig.stage.answer.dialogue == answered(*prompts, "next")


async def test_one_standby_follows_the_latest_long_chat_once_its_engine_has_been_used(
    clock, closed_rig
):
    closed_rig.spare = True
    async with closed_rig.open() as rig:
        await talk(rig, TURNS.start, "a")
        assert holding(rig, "a0") == []
        await rig.send("hello", "claude", "used")
        await talk(rig, TURNS.start, "b")
        assert len(holding(rig, "b0")) == 1
        prompts = await talk(rig, TURNS.start + 2)
        await trio.sleep(1)
        (standby,) = holding(rig, prompts[-1])
        assert holding(rig, "b0") == []

        heard = len(standby.heard)
        await rig.send("next")
        assert (rig.stage.answer.cli, len(standby.heard)) == (standby, heard + 1)
        assert rig.stage.answer.dialogue == answered(*prompts, "next")
        await talk(rig, TURNS.start, "d")
        assert standby.alive, "it had become that chat's own"


async def test_no_standby_follows_a_chat_that_could_not_fail_over_to_it(clock, closed_rig):
    closed_rig.spare = True
    async with closed_rig.open() as rig:
        engines = rig.gateway.services.engines
        engines.become(Engines(engines.values(), ("claude",)))
        await rig.send("hello", "claude", "used")
        await talk(rig, TURNS.start, "b")
        await trio.sleep(1)
        assert holding(rig, "b0") == []
