"""Streams that share a beat."""

import pytest
import trio

from claudex.actors.read_pacer import INTERVAL_SECONDS, ReadPacer
from tests.support.model import Step


async def rest(pacer, reader):
    await trio.sleep(INTERVAL_SECONDS / 10)
    before = trio.current_time()
    await pacer.pace(reader)
    return trio.current_time() - before


async def test_only_a_crowd_waits_for_the_beat(clock):
    pacer = ReadPacer()
    assert [await rest(pacer, "a") for _ in range(3)] == [0, 0, 0]
    for reader in "bab":
        assert 0 < await rest(pacer, reader) <= INTERVAL_SECONDS
        beats = trio.current_time() / INTERVAL_SECONDS
        assert beats == pytest.approx(round(beats))
    await trio.sleep(1)
    assert await rest(pacer, "a") == 0


def test_replies_that_stream_at_once_arrive_whole(live, model):
    texts = {chat: " ".join(f"{chat}{number}" for number in range(60)) for chat in "ab"}
    held = [model.on(chat, Step(text, gap=0.005, hold=1)) for chat, text in texts.items()]
    with live.sending("a", "claude", "a") as one, live.sending("b", "codex", "b") as two:
        for stream in (one, two):
            stream.until("text.delta")
        for step in held:
            step.release.set()
        assert [one.finish().text, two.finish().text] == list(texts.values())
