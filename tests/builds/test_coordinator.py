"""The Coordinator on both real CLIs, and what becomes of a request."""

import json

import pytest

from tests.support import tools
from tests.support.builds import COORDINATOR, Build, commit, decision, statuses
from tests.support.model import Step


def state_shown(request):
    return json.loads(request.prompt[request.prompt.index("\n{") :])


def test_a_request_becomes_a_plan_a_template_and_a_run(world, live, model, provider):
    model.on(COORDINATOR, decision(provider, "Menu", "Hours"))
    model.on("Do these now", commit(provider, "menu.txt", "Add the menu"), Step("The menu is up."))
    build = Build(world, live, provider=provider)
    build.post("requests", message="a site for my bakery", speaker="Owner", requestId="r")
    done = build.until(lambda b: statuses(b) == ["done", "done"])
    build.post("requests", message="a site for my bakery", speaker="Owner", requestId="r")
    asked, run, _ = model.received
    assert state_shown(asked)["newRequests"] == [
        {"speaker": "Owner", "text": "a site for my bakery"}
    ]
    assert {tool["name"] for tool in asked.body.get("tools", [])} <= {
        "StructuredOutput",
        "DeferredToolPlaceholder",
    }
    assert "A bakery's site" in run.prompt
    assert "1. Menu\nAbout Menu\n\n2. Hours" in run.prompt
    assert (done["name"], done["template"]) == ("Bakery", "static")
    lines = [(line["role"], line["text"], bool(line["usage"])) for line in build.get()["messages"]]
    assert lines == [
        ("user", "a site for my bakery", False),
        ("coordinator", "On it.", True),
        ("builder", "The menu is up.", True),
    ]
    assert done["checkpoints"][-1]["request"] == ["Menu"]
    assert live.get("/api/chats") == {"chats": []}
    assert live.get("/api/search", q="menu") == {"hits": []}


def test_a_request_made_mid_run_goes_to_the_next_run_once(live, build, model, provider):
    held = model.on("FIRST", Step("a b", hold=1))
    build.post("items", title="FIRST")
    assert held.reached.wait(60)
    build.post("items", title="UNWANTED")
    model.on(COORDINATOR, decision(provider, "WARMER", drop=["i2"]))
    build.post("requests", message="make it warmer")
    build.until(lambda b: statuses(b) == ["running", "cancelled", "pending"])
    (first_process,) = [p for p in live.descendants() if p.name() == provider]
    held.release.set()
    build.until(lambda b: statuses(b) == ["done", "cancelled", "done"])
    first, _, second = model.received
    assert ("WARMER" in first.raw, second.raw.count("1. WARMER"), "UNWANTED" in second.raw) == (
        False,
        1,
        False,
    )
    assert [text for _, text in second.dialogue][-3:-1] == [first.prompt, "a b"]
    assert not first_process.is_running()


@pytest.mark.parametrize("fault", ["words", "shape", "meaning"])
def test_an_invalid_answer_is_asked_for_once_more_and_the_request_is_kept(
    build, model, provider, fault
):
    bad = {
        "words": Step("Sure, I can help!"),
        "shape": decision(provider, add="everything"),
        "meaning": decision(provider, drop=["i9"]),
    }[fault]
    model.on("", *[bad] * 20)
    build.post("requests", message="a menu")
    (asked, *_) = build.settled()["messages"]
    assert (asked["status"], "not valid, twice" in asked["error"]["detail"]) == ("failed", True)
    assert asked["error"]["template"].startswith("That request was not understood.")
    assert len({request.dialogue[0] for request in model.received}) == 2
    assert len(model.received) <= 4
    model.forget_script()
    model.on(COORDINATOR, decision(provider, "Menu"))
    build.post("continue")
    assert build.until(lambda b: statuses(b) == ["done"])["messages"][0]["status"] == "handled"


def test_the_coordinator_fails_over_too(world, live, model):
    model.on(COORDINATOR, tools.spent("claude"), decision("codex"))
    build = Build(world, live, failover=True)
    build.post("requests", message="hello")
    assert build.settled()["messages"][-1]["provider"] == "codex"


def test_a_restart_loses_no_request(world, live, build, model, provider):
    endless = model.on("1. WORK", commit(provider, "loose.txt"), Step("a b", hold=1))
    unanswered = model.on(COORDINATOR, Step("a b", hold=0))
    build.post("items", title="WORK")
    build.post("requests", message="and a menu")
    assert endless.reached.wait(60)
    assert unanswered.reached.wait(60)
    live.kill()
    assert endless.hung_up.wait(15)
    model.on(COORDINATOR, decision(provider, "Menu"))
    build.server = world.serve("--live")
    paused = build.until(lambda b: len(b["items"]) == 2 and len(b["checkpoints"]) == 2)
    assert (paused["pause"]["kind"], statuses(paused)) == ("restarted", ["pending", "pending"])
    assert paused["checkpoints"][-1]["files"] == ["loose.txt"]
    build.post("continue")
    assert statuses(build.settled()) == ["done", "done"]
    assert "1. WORK (A run that was cut short had this" in model.last.prompt


def test_stop_ends_a_coordinator_that_has_stalled_and_keeps_the_request(build, model):
    stalled = model.on(COORDINATOR, Step("a b", hold=0))
    build.post("requests", message="a menu")
    assert stalled.reached.wait(60)
    build.post("stop")
    assert build.settled()["messages"][0]["error"]["kind"] == "stopped"
    assert stalled.hung_up.wait(15)
