"""The budget for a handoff, and the summary that stands for what does not fit."""

import pytest

from claudex.protocol import budget
from tests.support.api import answered
from tests.support.model import Step

SUMMARISE = "Write the summary"
BULK = "word " * 24_000  # 30,000 tokens.


@pytest.mark.parametrize("window", [None, -1, 1])
def test_a_window_that_is_nonsense_is_not_believed(window):
    assert budget.budget_for(window) == budget.DEFAULT_BUDGET


@pytest.fixture
def long(live, model, other):
    """Five turns on the other engine, of which only the last two fit beside the first prompt."""
    for number in range(5):
        model.on(f"prompt {number}", Step([f"REPLY-{number} {BULK}"]))
        live.say(f"prompt {number}", other)
    model.received.clear()


def outline(request):
    return [text[:8] for _, text in request.dialogue]


@pytest.mark.usefixtures("long")
def test_the_middle_is_summarised_by_the_target_and_reused(live, model, provider):
    preview = live.get("/api/chats/c/handoff", provider=provider)
    assert [exchange["fate"] for exchange in preview["exchanges"]] == ["summarised"] * 3 + [
        "whole"
    ] * 2
    assert (preview["needsSummary"], preview["budget"], model.received) == (True, 100_000, [])

    model.on(SUMMARISE, Step("PART-ONE"), Step("THE-SUMMARY"))
    stream = live.say("next", provider)
    first, second, turn = model.received
    assert {request.provider for request in model.received} == {provider}
    assert len(first.dialogue) == len(second.dialogue) == 1
    assert all(f"REPLY-{number}" in first.raw + second.raw for number in range(3))
    assert "PART-ONE" in second.raw
    assert outline(turn) == [
        "prompt 0",
        "A summar",
        "prompt 3",
        "REPLY-3 ",
        "prompt 4",
        "REPLY-4 ",
        "next",
    ]
    assert (turn.dialogue[1][0], turn.dialogue[1][1].splitlines()[1]) == ("note", "THE-SUMMARY")

    told = live.get(f"/api/chats/c/turns/{stream.turn_id}/handoff")
    said = [text for e in told["exchanges"] for text in (e["prompt"], e["steps"][0]["text"])]
    assert said == [text for _, text in turn.dialogue[:-1]]
    assert (told["handoff"]["carried"], told["handoff"]["summarised"]) == (2, 3)
    assert told["summary"]["usage"]["inputTokens"] == 300


@pytest.mark.usefixtures("long")
@pytest.mark.parametrize("provider", ["codex"])
def test_a_summary_can_be_made_ahead_and_edited(live, model, provider):
    summary = live.post("/api/chats/c/summaries", provider=provider)
    assert not live.get("/api/chats/c/handoff", provider=provider)["needsSummary"]
    calls = len(model.received)
    live.say("next", provider)
    edit = live.http.patch(f"/api/chats/c/summaries/{summary['summaryId']}", json={"text": "MINE"})
    assert edit.json()["edited"]
    live.say("after the edit", provider)
    assert len(model.received) == calls + 2
    assert model.last.dialogue[1][1].endswith("\nMINE")


@pytest.mark.usefixtures("long")
@pytest.mark.parametrize("provider", ["claude"])
def test_if_the_summary_fails_the_gap_is_named(live, model, provider):
    model.on(SUMMARISE, Step(status=401))
    stream = live.say("next", provider)
    assert (stream.status, stream.notices) == ("completed", ["summary", "summary"])
    assert "3 turns left out here" in model.last.dialogue[1][1]
    assert stream.of("handoff.done")[0]["handoff"]["leftOut"] == 3


@pytest.mark.usefixtures("long")
@pytest.mark.parametrize("provider", ["claude"])
def test_stop_ends_a_summary(live, model, provider):
    endless = model.on(SUMMARISE, Step("a b", hold=1))
    with live.sending("next", provider) as stream:
        assert endless.reached.wait(30)
        live.interrupt()
        assert stream.finish().status == "interrupted"
    assert endless.hung_up.wait(15)
    assert len(model.received) == 1


def test_the_budget_is_half_of_the_window_last_reported(live, model, provider, other):
    live.say("one", provider, "earlier")
    window = live.turns("earlier")[0]["usage"]["contextWindow"]
    live.say("one", other)
    preview = live.get("/api/chats/c/handoff", provider=provider)
    assert preview["budget"] == window // 2
    live.say("two", provider)
    (exchange,) = preview["exchanges"]
    assert model.last.dialogue == answered(exchange["prompt"], "two")


@pytest.mark.parametrize("provider", ["codex"])
def test_a_newest_turn_that_is_too_long_costs_one_summary_of_the_rest(live, model, provider, other):
    live.say("short", other)
    model.on("long", Step(["START " + "wörd " * 100 + "word " * 86_000 + "END"]))
    live.say("long", other)
    model.received.clear()
    model.on(SUMMARISE, Step("THE-REST"))
    stream = live.say("next", provider)
    aside, turn = model.received
    assert len(aside.prompt) < 60_000
    assert outline(turn)[:4] == ["short", "re: shor", "long", "START wö"]
    assert [role for role, _ in turn.dialogue[3:7]] == ["assistant", "note", "assistant", "note"]
    assert turn.dialogue[4][1].endswith("characters are left out here.")
    assert (turn.dialogue[5][1][-3:], turn.dialogue[6][1][-8:]) == ("END", "THE-REST")
    record = live.get(f"/api/chats/c/turns/{stream.turn_id}/handoff")
    assert [exchange["shortened"] for exchange in record["exchanges"]] == [False, True]


def test_a_long_log_is_cut_at_a_mark_that_names_the_history_tool(
    live, model, project, provider, other
):
    log = live.upload("big.log", b"FIRST\n" + b"a line of the log\n" * 24_000 + b"LAST").json()
    live.say("see", other, project=str(project), attachments=[log["attachmentId"]])
    turn_id, calls = live.turns()[0]["turnId"], len(model.received)
    preview = live.get("/api/chats/c/handoff", provider=provider)
    stream = live.say("next", provider)
    told = model.last.dialogue[0][1]
    assert (len(model.received), len(told) / 4 < preview["budget"]) == (calls + 1, True)
    assert all(text in told for text in ("FIRST", "LAST", f"read_history, turn {turn_id[:8]}."))
    record = live.get(f"/api/chats/c/turns/{stream.turn_id}/handoff")
    assert record["exchanges"] == preview["exchanges"]
