"""The SpeechActor's clocks, against a worker that is played by the test."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import msgspec
import pytest
import trio
import trio.testing

from claudex.protocol.failures import Refusal
from claudex.sandbox import Process
from claudex.speech import messages as m
from claudex.speech.actor import CLIP_SECONDS, Describe, Load, SpeechActor

IDLE = 600


@pytest.fixture
async def speech(nursery, tmp_path):
    stdout, reading = trio.testing.memory_stream_one_way_pair()

    @asynccontextmanager
    async def launcher(_):
        quiet = trio.testing.MemoryReceiveStream()
        yield Process(trio.testing.MemorySendStream(), reading, quiet, trio.sleep_forever)

    async def report(what):
        await stdout.send_all(msgspec.json.encode(what) + b"\n")
        await trio.testing.wait_all_tasks_blocked()

    async def state_after(seconds):
        await trio.sleep(seconds)
        return (await actor.ask(Describe())).state

    actor = SpeechActor("model", launcher, tmp_path, IDLE)
    nursery.start_soon(actor.run)
    await actor.ask(Load())
    return SimpleNamespace(ask=actor.ask, report=report, state_after=state_after)


async def test_a_download_is_not_idleness_and_a_look_is_not_use(speech, autojump_clock):
    await speech.report(m.Downloading(1, 2))
    await speech.report("a library's own chatter")
    assert await speech.state_after(3 * IDLE) == "downloading"
    await speech.report(m.Ready())
    assert await speech.state_after(IDLE - 1) == "ready"
    assert await speech.state_after(2) == "off"


async def test_a_stuck_worker_is_ended_however_often_it_is_asked(speech, nursery, autojump_clock):
    async def pester():
        await trio.sleep(CLIP_SECONDS - 1)
        await speech.ask(Load())

    await speech.report(m.Ready())
    nursery.start_soon(pester)
    start = trio.current_time()
    with pytest.raises(Refusal, match="took too long"):
        await speech.ask(m.Clip(b""))
    assert trio.current_time() - start == pytest.approx(CLIP_SECONDS)
    assert await speech.state_after(0) == "off"
