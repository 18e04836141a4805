"""What is listed, and until when."""

import os
import pty
import subprocess

import trio

from claudex.protocol import commands as c
from claudex.protocol.inbox import LOOK_SECONDS
from claudex.store import inbox
from claudex.web.looking import looking
from tests.support import builds, tools
from tests.support.model import Step
from tests.support.rig import Client, settle
from tests.support.world import CLAUDEX, eventually


async def listed(rig):
    await settle()
    items = (await rig.gateway.perform(c.GetInbox()))["items"]
    return [(item.chat_id, item.kind) for item in items]


def items(server):
    return server.get("/api/inbox")["items"]


async def test_an_end_is_listed_until_it_is_seen_and_every_client_hears_of_that(clock, rig):
    await rig.send("one", chat="a")
    rig.stage.model = lambda answer: answer.fail()
    await rig.send("two", chat="b")
    assert await listed(rig) == await listed(rig) == [("b", "failed"), ("a", "finished")]
    await rig.gateway.connect((other := Client()).listener)
    assert await rig.gateway.perform(c.MarkSeen("b")) == {"seen": 1}
    assert await listed(rig) == [("a", "finished")]
    assert len(other.of("inbox.updated")) == 1
    await rig.gateway.perform(c.Look("phone", "a"))
    assert await listed(rig) == []


async def test_a_stop_is_no_news_but_a_shutdown_is(clock, closed_rig):
    async with closed_rig.open() as rig:
        await rig.send("one", chat="seen")
        await rig.send("one", chat="unseen")
        await rig.gateway.perform(c.MarkSeen("seen"))
        rig.stage.hold("answer")
        await rig.send("one", chat="stopped")
        await rig.interrupt("stopped")
        await rig.send("one", chat="running")
        assert await listed(rig) == [("unseen", "finished")]
    rig.stage.reset()
    async with rig.open():
        assert await listed(rig) == [("running", "interrupted"), ("unseen", "finished")]


async def test_an_archived_or_deleted_chat_leaves(clock, rig):
    for chat in "abc":
        await rig.send("one", chat=chat)
    await rig.gateway.perform(c.ChangeChat("a", archived=True))
    await rig.gateway.perform(c.DeleteChat("b"))
    assert await listed(rig) == [("c", "finished")]


async def test_one_busy_chat_cannot_push_the_others_out(clock, rig):
    await rig.send("one", chat="quiet")
    for _ in range(inbox.KEPT_OF_A_CHAT + 3):
        await rig.send("again")
    assert await listed(rig) == [("c", "finished")] * inbox.KEPT_OF_A_CHAT + [("quiet", "finished")]


async def test_a_failure_that_another_engine_took_over_is_not_listed(clock, accounts, rig):
    accounts.spend(claude=3600)
    await rig.send("one", failover=True)
    assert await listed(rig) == [("c", "finished")]


async def test_a_wait_is_listed_while_it_lasts_even_if_seen(clock, accounts, rig):
    accounts.spend(claude=3600)
    await rig.send("one", wait_for_reset=True)
    await rig.send("one", chat="cancelled", wait_for_reset=True)
    await rig.gateway.perform(c.CancelWait("cancelled"))
    assert await listed(rig) == [("c", "wait")]
    await rig.gateway.perform(c.MarkSeen())
    assert await listed(rig) == [("c", "wait")]
    await trio.sleep(3700)
    assert await listed(rig) == [("c", "finished")]


def test_an_approval_and_a_question_are_answered_from_what_is_listed(
    live, model, project, provider
):
    model.on("work", tools.run(provider, "touch made"), Step("Made."))
    model.on("ask", tools.question("claude", "Which?", "This", "That"), Step("Chosen."))
    with live.sending("work", provider, project=str(project)) as work:
        asked = work.approval()
        with live.sending("ask", chat="q", project=str(project)) as ask:
            ask.approval()
            approval, question = eventually(lambda: len(now := items(live)) == 2 and now)
            assert (approval["kind"], approval["title"]) == ("approval", "work")
            assert (approval["approvalId"], approval["approval"]) == (asked["approvalId"], asked)
            assert (question["kind"], question["chatId"]) == ("question", "q")
            assert live.post("/api/inbox/seen") == {"seen": 0}
            live.answer(approval, "allow", approval["chatId"])
            work.finish()
            assert [item["kind"] for item in items(live)] == ["question", "finished"]
    assert items(live)[1]["text"] == "Made."
    assert (project / "made").exists()


def test_a_crash_turns_an_approval_into_a_turn_cut_short(world, live, model, project):
    model.on("work", tools.run("claude", "touch made"))
    with live.sending("work", project=str(project)) as work:
        work.approval()
        live.kill()
    (item,) = items(world.serve("--live"))
    assert (item["kind"], item["approvalId"]) == ("interrupted", None)


def test_a_build_has_one_item_and_its_hidden_chat_has_none(world, demo):
    build = builds.Build(world, demo, template="static", name="Bakery")
    assert items(demo) == []
    build.do("A menu")
    build.do("Opening hours")
    (item,) = items(demo)
    assert (item["kind"], item["buildId"], item["title"]) == ("finished", build.id, "Bakery")
    assert "Opening hours" in item["text"]
    demo.http.delete(build.path)
    assert items(demo) == []


def test_an_answer_in_a_terminal_is_seen_but_a_scripts_is_not(world, demo):
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard), os.fdopen(terminal) as screen:
        for chat, stderr in (("typed", screen), ("script", subprocess.DEVNULL)):
            argv = [*CLAUDEX, "ask", "--chat", chat, "Hello"]
            subprocess.run(argv, env=world.env, stderr=stderr, timeout=60, check=True)
    assert [item["chatId"] for item in items(demo)] == ["script"]


async def test_a_long_turn_in_a_terminal_is_not_taken_as_seen(clock, rig):
    async def report(body):
        await rig.gateway.perform(c.parse(body, c.Look))

    for chat, seconds in (("short", LOOK_SECONDS - 5), ("long", LOOK_SECONDS + 5)):
        async with looking(report, chat):
            await trio.sleep(seconds)
            await rig.send("one", chat=chat)
    assert await listed(rig) == [("long", "finished")]
