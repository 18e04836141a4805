"""An idle process may take its time to exit. A busy one may not, and no turn waits for either."""

import dataclasses
from contextlib import asynccontextmanager

import pytest
import trio

from claudex.protocol import commands as c
from tests.support.rig import Rig, settle

LINGER = 10


@pytest.fixture
def dismissed(monkeypatch):
    """The times at which slow processes were dismissed."""
    times, launch = [], Rig._launch

    async def dismiss():
        times.append(trio.current_time())
        await trio.sleep(LINGER)

    @asynccontextmanager
    async def slowly(rig, spawn):
        async with launch(rig, spawn) as process:
            yield dataclasses.replace(process, dismiss=dismiss)

    monkeypatch.setattr(Rig, "_launch", slowly)
    return times


async def test_a_slow_exit_holds_up_the_next_turn_for_a_second(clock, dismissed, rig):
    await rig.send("one")
    turn = await rig.send("two", model="another")
    await trio.sleep(1.1)
    assert rig.end_of(turn) == ("completed", "re: two")
    assert (dismissed, len(rig.stage.running)) == ([0], 2)


async def test_a_description_does_not_wait_for_its_process(clock, dismissed, rig):
    await rig.gateway.perform(c.GetEngine("claude"))
    await settle()
    assert (dismissed, trio.current_time()) == ([0], 0)


async def test_a_process_that_ignores_stop_is_not_left_to_work(clock, dismissed, rig, provider):
    rig.stage.hold("answer", "stop")
    await rig.send("one", provider)
    await rig.interrupt()
    await trio.sleep(4)
    assert (dismissed, rig.stage.running) == ([], [])


async def test_a_shutdown_dismisses_idle_processes_together(clock, dismissed, closed_rig):
    async with closed_rig.open() as rig:
        for chat, provider in enumerate(("claude", "claude", "codex")):
            await rig.send("one", provider, str(chat))
    assert len(dismissed) == 3
    assert LINGER <= trio.current_time() < LINGER + 1
