"""The real Gemini CLI and OpenCode, when a turn stalls, is tried again or waits for the user."""

import time

import pytest

from tests.support import agents, tools
from tests.support.model import Step
from tests.support.world import eventually


@pytest.fixture(params=agents.AGENTS)
def kind(request, world):
    agents.add_agents(world, request.param)
    world.env["CLAUDEX_SILENCE_SECONDS"] = "1"
    return request.param


def test_a_cut_stream_an_empty_reply_and_one_with_no_end(kind, live, model):
    """Field cases 5, 4 and 3."""
    broken = {"gemini": {"short": 2}, "opencode": {"cut": 2}}  # Gemini gives up on a dropped line.
    model.on("count", Step("One two three.", **broken[kind]), Step("One two three."))
    again = live.say("count", kind)
    assert (again.status, again.text) == ("completed", "One two three.")
    assert again.of("turn.retrying")
    assert live.turns()[-1]["text"] == "One two three."

    model.otherwise = lambda request: Step("")
    empty = live.say("nothing", kind)
    assert (empty.status, empty.ended["empty"]) == ("completed", True)

    endless = model.on("endless", Step("All of it.", hold=3))
    with live.sending("endless", kind) as stream:
        while stream.text != "All of it.":
            stream.until("text.delta")
        stream.until("turn.silent")
        assert live.turns()[-1]["silentSince"]
        live.interrupt()
        assert stream.finish().status == "interrupted"
    assert live.turns()[-1]["text"] == "All of it."
    eventually(endless.hung_up.is_set)


def test_an_approval_outlasts_a_reload_and_a_follow_up_a_restart(kind, world, live, model, project):
    """Field cases 18 and 12, and that neither an approval nor a slow tool is silence."""
    model.on("work", tools.run(kind, "touch began; sleep 300"))
    with live.sending("work", kind, project=str(project), access="ask") as stream:
        asked = stream.approval()

    def after_a_silence_elsewhere():
        model.on("hold", Step("a b", hold=1))
        with live.sending("hold", "codex", chat="another") as other:
            other.until("turn.silent")
            live.interrupt("another")
            other.finish()
        return live.turns()[0]

    reloaded = after_a_silence_elsewhere()
    assert (reloaded["status"], reloaded["silentSince"]) == ("running", None)
    assert [part for part in reloaded["parts"] if part["type"] == "approval"] == [asked]
    assert live.answer(asked, "allow").status_code == 200
    assert live.answer(asked, "deny").status_code == 409
    eventually((project / "began").exists, 60)
    live.post("/api/chats/c/queue", message="FOLLOW-UP", provider=kind)
    assert after_a_silence_elsewhere()["silentSince"] is None
    live.kill()

    model.received.clear()
    again = world.serve("--live")
    assert [entry["message"] for entry in again.get("/api/chats/c")["queue"]] == ["FOLLOW-UP"]
    again.post("/api/chats/c/queue/resume")
    again.post("/api/chats/c/queue/resume")
    eventually(lambda: [t["status"] for t in again.turns()] == ["interrupted", "completed"], 120)
    assert [request.raw.count("FOLLOW-UP") for request in model.received] == [1]


def test_opencode_shows_a_short_wait_and_fails_over_from_a_long_one(world, model):
    agents.add_agents(world, "opencode", text='failover = ["opencode", "codex"]')
    live = world.serve("--live")

    def limited(seconds):
        error = {"type": "rate_limit_error", "message": "Rate limit reached."}
        return Step(status=429, error=error, headers={"retry-after": seconds})

    model.on("soon", limited(100))
    with live.sending("soon", "opencode") as stream:
        retry = stream.until("turn.retrying")["retry"]
        assert retry == {"attempt": 1, "reason": "Rate limit reached."}
        live.interrupt()
        assert stream.finish().status == "interrupted"

    model.on("later", limited(3600))
    stream = live.say("later", "opencode", chat="d", failover=True)
    error = stream.of("turn.ended")[0]["error"]
    assert error["kind"] == "usage_limit"
    assert error["resetsAt"] == pytest.approx(time.time() + 3600, abs=120)
    taken = live.turns("d")[-1]
    assert (taken["provider"], taken["status"]) == ("codex", "completed")
