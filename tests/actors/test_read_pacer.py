"""Streams that share a beat."""

import os

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from claudex.actors.read_pacer import SECONDS_PER_STREAM, SLOWEST_SECONDS, ReadPacer
from tests.support.model import Step


@pytest.fixture
def new_pipe():
    ends = []

    def new_pipe(content=b"more"):
        ends.extend(os.pipe())
        os.write(ends[-1], content)
        return ends[-2]

    yield new_pipe
    for end in ends:
        os.close(end)


async def wait_of(pacer, pipe):
    before = trio.current_time()
    await pacer.pace(pipe)
    return trio.current_time() - before


async def test_only_a_crowd_waits_for_the_beat(clock, nursery, new_pipe):
    pacer, one, two = ReadPacer(nursery), new_pipe(), new_pipe()
    assert [await wait_of(pacer, one) for _ in range(3)] == [0, 0, 0]
    for pipe in (two, one, two):
        assert await wait_of(pacer, pipe) == pytest.approx(2 * SECONDS_PER_STREAM)
    await trio.sleep(1)
    assert await wait_of(pacer, one) == 0


@pytest.mark.parametrize(("count", "beat"), [(10, 10 * SECONDS_PER_STREAM), (100, SLOWEST_SECONDS)])
async def test_the_beat_slows_with_the_crowd_up_to_a_limit(clock, nursery, new_pipe, count, beat):
    pacer, pipes = ReadPacer(nursery), [new_pipe() for _ in range(count)]
    async with trio.open_nursery() as readers:
        for pipe in pipes:
            readers.start_soon(pacer.pace, pipe)
    assert await wait_of(pacer, pipes[0]) == pytest.approx(beat)


async def test_a_silent_pipe_waits_until_it_is_released_or_the_crowd_has_gone(
    clock, nursery, new_pipe
):
    pacer, silent = ReadPacer(nursery), new_pipe(b"")
    await pacer.pace(new_pipe())
    async with trio.open_nursery() as readers:
        readers.start_soon(pacer.pace, silent)
        await wait_all_tasks_blocked()
        before = trio.current_time()
        pacer.release(silent)
    assert trio.current_time() == before
    assert SLOWEST_SECONDS < await wait_of(pacer, silent) < 1
    assert not nursery.child_tasks


def test_replies_that_stream_at_once_arrive_whole(live, model):
    texts = {chat: " ".join(f"{chat}{number}" for number in range(60)) for chat in "ab"}
    held = [model.on(chat, Step(text, gap=0.005, hold=1)) for chat, text in texts.items()]
    with live.sending("a", "claude", "a") as one, live.sending("b", "codex", "b") as two:
        for stream in (one, two):
            stream.until("text.delta")
        for step in held:
            step.release.set()
        assert [one.finish().text, two.finish().text] == list(texts.values())
