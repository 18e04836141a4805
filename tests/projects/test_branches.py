"""Edit, retry, compare and failover: all of them add a turn under some parent."""

import time

import pytest

from claudex.protocol.context import CARRY_ON
from tests.support import tools
from tests.support.api import answered
from tests.support.model import Step
from tests.support.notes import CUT_SHORT


def test_an_edited_prompt_reaches_neither_model(live, model, provider, other):
    """Field case 11."""
    apple, banana = live.say("APPLE", provider), live.say("BANANA", provider)
    live.say("LATER", other)
    cherry = live.say("CHERRY", provider, parentId=apple.turn_id)
    assert model.last.dialogue == answered("APPLE", "CHERRY")
    live.say("which?", other)
    assert model.last.dialogue == answered("APPLE", "CHERRY", "which?")
    assert live.turns()[1]["siblings"] == [banana.turn_id, cherry.turn_id]

    live.post("/api/chats/c/head", turnId=banana.turn_id)
    assert [turn["message"] for turn in live.turns()] == ["APPLE", "BANANA", "LATER"]
    live.say("back", provider)
    assert model.last.dialogue == answered("APPLE", "BANANA", "LATER", "back")


def test_compare_runs_both_at_read_and_only_the_chosen_reply_goes_on(live, model, project):
    live.say("one", project=str(project), access="full")
    held = [model.on("two", Step(text, hold=1)) for text in ("FIRST reply", "SECOND reply")]
    with live.sending("two", compare=True, requestId="r") as stream:
        assert all(step.reached.wait(30) for step in held)
        busy = {"chatId": "c", "message": "three", "provider": "claude"}
        assert live.http.post("/api/chat", json=busy).json()["error"]["kind"] == "busy"
        for step in held:
            step.release.set()
        assert [event["status"] for event in stream.finish().of("turn.ended")] == ["completed"] * 2
    assert len(live.say("two", requestId="r").of("turn.ended")) == 2
    mine = live.turns()[-1]
    theirs = mine["rival"]
    assert [(t["provider"], t["access"]) for t in (mine, theirs)] == [
        ("claude", "read"),
        ("codex", "read"),
    ]
    assert live.http.post("/api/chat", json=busy).json()["error"]["kind"] == "conflict"
    live.post("/api/chats/c/head", turnId=theirs["turnId"])
    live.say("three")
    assert theirs["text"] in model.last.raw
    assert mine["text"] not in model.last.raw
    assert live.turns()[-1]["access"] == "full"


def test_a_limit_after_an_edit_moves_on_with_the_prompt_once_and_the_edit(
    live, model, project, provider, other
):
    model.on("PROMPT", tools.write(provider, project / "a.txt", "THE-EDIT"), tools.spent(provider))
    fields = {"project": str(project), "access": "edit", "failover": True, "requestId": "r"}
    stream = live.say("PROMPT", provider, **fields)
    assert [event["status"] for event in stream.of("turn.ended")] == ["failed", "completed"]
    assert stream.notices == ["failover"]
    asked, _, ending, ours = model.last.dialogue
    assert (model.last.provider, asked, ours) == (other, ("user", "PROMPT"), ("user", CARRY_ON))
    (call,) = model.last.carried_calls
    assert (f"{project}/a.txt" in str(call), "THE-EDIT" in str(call)) == (True, True)
    assert ending == CUT_SHORT
    assert model.last.raw.count("PROMPT") == 1
    assert [turn["origin"] for turn in live.turns()] == ["user", "failover"]
    assert live.say("PROMPT", provider, **fields).text == stream.text


def test_a_limit_before_any_work_moves_the_same_prompt_once(live, model, provider, other):
    model.on("one", tools.spent(provider), tools.spent(other))
    stream = live.say("one", provider, failover=True)
    assert [event["provider"] for event in stream.of("turn.started")] == [provider, other]
    assert [request.dialogue for request in model.received] == [answered("one")] * 2
    (turn,) = live.turns()
    assert (turn["status"], len(turn["siblings"])) == ("failed", 2)


def test_without_the_flag_a_limit_moves_on_request(live, model, provider, other):
    model.on("one", tools.spent(provider))
    spent = live.say("one", provider)
    assert len(model.received) == 1
    with live.stream("/api/chats/c/failover", {"turnId": spent.turn_id}) as stream:
        assert (stream.finish().text, model.last.provider) == ("re: one", other)
    assert (
        live.http.post("/api/chats/c/failover", json={"turnId": stream.turn_id}).status_code == 409
    )


@pytest.mark.parametrize("status", [401, 404])
def test_no_other_failure_moves_a_turn(live, model, status):
    model.on("one", Step(status=status, times=30))
    assert live.say("one", failover=True).status == "failed"
    assert {request.provider for request in model.received} == {"claude"}


def test_each_allowance_is_kept_with_its_reset(world, model, provider):
    world.subscribe_to_claude()
    del world.env["ANTHROPIC_API_KEY"]
    reset = int(time.time()) + 7200
    headers = {
        "anthropic-ratelimit-unified-status": "allowed",
        "anthropic-ratelimit-unified-5h-utilization": 0.4,
        "anthropic-ratelimit-unified-5h-reset": reset,
        "x-codex-primary-used-percent": 40,
        "x-codex-primary-window-minutes": 300,
        "x-codex-primary-reset-at": reset,
    }
    model.on("one", Step("ok", headers=headers))
    live = world.serve("--live")
    live.say("one", provider)
    usage = live.turns()[0]["usage"]
    assert usage["contextTokens"] == 150 < usage["contextWindow"]
    assert (usage["costUsd"] is not None) == (provider == "claude")
    live.close()
    kept = world.serve("--live").get("/api/allowances")[provider]
    assert kept == [{"minutes": 300, "usedPercent": 40, "resetsAt": reset}]


def test_coming_back_to_a_branch_shows_what_was_last_shown_in_it(demo):
    def visit(turn):
        demo.post("/api/chats/c/head", turnId=turn.turn_id)
        return [shown["message"] for shown in demo.turns()]

    one, two = demo.say("one"), demo.say("two")
    demo.say("two, edited", parentId=one.turn_id)
    edited = demo.say("one, edited", parentId=None)
    assert visit(one) == ["one", "two, edited"]
    assert visit(two) == ["one", "two"]
    assert (visit(edited), visit(one)) == (["one, edited"], ["one", "two"])
    demo.say("two, again", parentId=one.turn_id)
    assert (visit(edited), visit(one)) == (["one, edited"], ["one", "two, again"])
