"""When a notification is sent, and how often, on the mock clock."""

import json
from itertools import pairwise

import pytest
import trio

from claudex.notifications import delivery
from claudex.notifications.delivery import Outcome
from claudex.notifications.settings import NotifySettings
from claudex.protocol import commands as c
from claudex.protocol.inbox import LOOK_SECONDS


class Webhook:
    def __init__(self):
        self.told = []
        self.times = []
        self.outcomes = []

    async def send(self, post, route):
        body = json.loads(post.body)
        self.told.append((body["chatId"], body["kind"]))
        self.times.append(trio.current_time())
        return self.outcomes.pop(0) if self.outcomes else Outcome("sent")

    async def after(self, seconds):
        await trio.sleep(seconds)
        return self.told


@pytest.fixture
def closed_rig(closed_rig, webhook):
    closed_rig.notify = NotifySettings("http://127.0.0.1/never-reached")
    return closed_rig


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setattr(delivery, "send", (webhook := Webhook()).send)
    return webhook


async def test_each_item_is_told_once_and_a_run_of_turns_as_one(clock, rig, webhook):
    for chat in "aaab":
        await rig.send("one", chat=chat)
    assert sorted(await webhook.after(5)) == [("a", "finished"), ("b", "finished")]
    await rig.send("two", chat="b")
    assert (await webhook.after(3600))[2:] == [("b", "finished")]


async def test_nothing_is_told_while_any_screen_shows_that_chat(clock, rig, webhook):
    for viewer, chat in (("desk", "c"), ("phone", "c"), ("tablet", "elsewhere")):
        await rig.gateway.perform(c.Look(viewer, chat))
    await rig.send("one")
    await rig.gateway.perform(c.Look("desk"))
    assert await webhook.after(LOOK_SECONDS - 10) == []
    await rig.gateway.perform(c.Look("phone", "c"))
    assert await webhook.after(3600) == []


async def test_a_screen_that_vanishes_only_puts_it_off(clock, rig, webhook):
    await rig.gateway.perform(c.Look("phone", "c"))
    await rig.send("one")
    assert await webhook.after(LOOK_SECONDS - 1) == []
    assert await webhook.after(10) == [("c", "finished")]


async def test_a_failover_or_a_wait_is_not_told_as_a_failure(clock, accounts, rig, webhook):
    accounts.spend(claude=3600)
    await rig.send("one", chat="moved", failover=True)
    await rig.send("one", wait_for_reset=True)
    assert sorted(await webhook.after(5)) == [("c", "wait"), ("moved", "finished")]
    assert (await webhook.after(3700))[2:] == [("c", "finished")]


async def test_a_restart_tells_only_of_what_it_cut_short_and_once(clock, closed_rig, webhook):
    async with closed_rig.open() as rig:
        await rig.send("one", chat="done")
        rig.stage.hold("answer")
        await rig.send("one", chat="running")
        await trio.sleep(5)
    rig.stage.reset()
    for _ in range(2):
        async with rig.open():
            assert sorted(await webhook.after(60)) == [
                ("done", "finished"),
                ("running", "interrupted"),
            ]


@pytest.mark.parametrize(
    ("outcome", "gaps"),
    [
        (Outcome("later"), [10, 60, 300]),
        (Outcome("later", retry_after=120), [120, 120, 300]),
        (Outcome("later", retry_after=10**30), [3600] * 3),
        (Outcome("refused"), []),
        (Outcome("gone"), []),
    ],
)
async def test_it_is_tried_again_only_if_that_may_help(clock, rig, webhook, outcome, gaps):
    webhook.outcomes = [outcome] * 9
    await rig.send("one")
    await trio.sleep(86_400)
    assert [round(b - a) for a, b in pairwise(webhook.times)] == gaps
    assert webhook.times


async def test_what_was_seen_meanwhile_is_not_tried_again(clock, rig, webhook):
    webhook.outcomes = [Outcome("later")]
    await rig.send("one")
    await trio.sleep(5)
    await rig.gateway.perform(c.MarkSeen("c"))
    assert await webhook.after(3600) == [("c", "finished")]
