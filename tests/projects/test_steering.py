"""Steering a running turn, on the real CLIs."""

from tests.projects.test_prompts import guard
from tests.projects.test_queue import settled, waiting
from tests.support import tools
from tests.support.entries import Call, Result, Said
from tests.support.model import Step
from tests.support.world import eventually
from tests.transfer.terminal import restore

# Unlike Codex's default model, this one waits for a running command.
PATIENT = {"claude": None, "codex": "gpt-5.5"}


def steer(server, message, provider, **fields):
    return server.post(
        "/api/chats/c/queue", message=message, provider=provider, steer=True, **fields
    )


def until_told(provider):
    """A command that runs until the project has a file `go`."""
    command = "until [ -e go ]; do sleep 0.05; done"
    direct = ("exec_command", {"cmd": command, "yield_time_ms": 30000})
    return tools.run(provider, command) if provider == "claude" else Step(tools=[direct])


def working(server, provider, project):
    place = {"project": str(project), "access": "full"}
    return server.sending("work", provider, model=PATIENT[provider], **place)


def outline(request):
    """The user's words, with a mark for everything else but Claudex's notes."""
    marks = {Call: "call", Result: "result", Said: "reply"}
    found = (e.text.strip() if e[0] == "user" else marks[type(e)] for e in request.entries)
    return [each for each in found if not each.startswith("[Note from Claudex")]


def test_it_is_taken_at_the_next_step_and_keeps_its_place(
    world, live, model, project, provider, other
):
    model.on("", until_told(provider), Step("Turned."))
    with working(live, provider, project) as stream:
        stream.until("action.updated")
        assert steer(live, "use walruses", provider, requestId="r")["steering"]
        assert steer(live, "use walruses", provider, requestId="r")["steering"]
        (project / "go").touch()
        assert stream.until("turn.steered")["steer"]["message"] == "use walruses"
        assert stream.finish().status == "completed"
    (turn,) = live.turns()
    assert [part["type"] for part in turn["parts"]] == ["action", "steer", "text"]
    assert outline(model.last) == ["work", "call", "result", "use walruses"]
    assert steer(live, "use walruses", provider, requestId="r")["queueId"] is None
    assert (waiting(live), len(model.received)) == ([], 2)

    live.close()
    live = world.serve("--live")
    before = ["work", "call", "result", "use walruses", "reply"]
    assert live.say("resumed", provider, model=PATIENT[provider]).handoff == ("reused", 0)
    assert outline(model.last) == [*before, "resumed"]
    live.say("switched", other)
    assert outline(model.last) == [*before, "resumed", "reply", "switched"]

    (hit,) = live.get("/api/search", q="walruses")["hits"]
    assert hit["turnId"] == turn["turnId"]
    text = live.http.get("/api/chats/c/export", params={"format": "markdown"}).text
    assert text.index("until [") < text.index("> use walruses") < text.index("Turned.")
    exported = live.get("/api/chats/c/export", format="json")
    elsewhere = world.serve("--live", "--data-dir", world.root / "elsewhere")
    restore(elsewhere, exported)
    assert elsewhere.turns()[0]["parts"] == turn["parts"]


def test_claude_has_no_step_in_its_last_text_so_it_is_the_next_turn(live, model, project):
    held = model.on("work", Step("a b", hold=1))
    with working(live, "claude", project) as stream:
        stream.until("text.delta")
        live.post("/api/chats/c/queue", message="queued", provider="claude")
        assert steer(live, "late", "claude")["steering"]
        held.release.set()
    assert [message for message, _ in settled(live, 3)] == ["work", "late", "queued"]
    assert outline(model.last) == ["work", "reply", "late", "reply", "queued"]
    assert len(model.received) == 3


def test_codex_abandons_its_text_for_it(live, model):
    model.on("one", Step("half a thought", hold=1))
    with live.sending("one", "codex") as stream:
        stream.until("text.delta")
        steer(live, "no, this", "codex")
        assert stream.finish().text == "re: no, this"
    live.say("two", "claude")
    assert outline(model.last) == ["one", "no, this", "reply", "two"]


def test_codex_is_not_steered_with_what_could_load_a_skill(live, model):
    held = model.on("one", Step("a b", hold=1))
    with live.sending("one", "codex") as stream:
        stream.until("text.delta")
        steer(live, "say $skill", "codex")
        eventually(lambda: not live.get("/api/chats/c")["queue"][0]["steering"])
        held.release.set()
    assert settled(live, 2) == [("one", "completed"), ("say $skill", "completed")]


def test_stop_takes_back_one_that_was_not_yet_taken(live, model, project, provider):
    model.on(
        "",
        tools.write(provider, project / "a", "a")
        if provider == "claude"
        else Step(tools=[("exec_command", {"cmd": "true"})]),
        until_told(provider),
    )
    with working(live, provider, project) as stream:
        while "until" not in stream.until("action.updated")["action"]["title"]:
            pass
        key = steer(live, "use walruses", provider)["queueId"]
        assert live.http.delete(f"/api/chats/c/queue/{key}").status_code == 409
        live.interrupt()
        assert not stream.finish().of("turn.steered")
    assert [entry["steering"] for entry in live.get("/api/chats/c")["queue"]] == [False]
    live.post("/api/chats/c/queue/resume")
    assert settled(live, 2) == [("work", "interrupted"), ("use walruses", "completed")]
    assert sum(request.raw.count("walruses") for request in model.received) == 1


def test_one_that_a_hook_blocks_says_why_and_reaches_no_engine(
    world, model, project, provider, other
):
    guard(world, provider)
    live = world.serve("--live")
    model.on("", until_told(provider))
    with working(live, provider, project) as stream:
        stream.until("action.updated")
        steer(live, "SECRET", provider)
        (project / "go").touch()
    assert settled(live, 2) == [("work", "completed"), ("SECRET", "failed")]
    assert live.turns()[1]["error"]["detail"] == "It holds a key."
    live.say("three", other)
    assert outline(model.last)[:3] == ["work", "call", "result"]
    assert not any("SECRET" in request.raw for request in model.received)


def test_claude_takes_it_while_it_waits_for_a_sub_agent(live, model, project):
    model.on("work", tools.delegate("claude", "chore"), Step("It is under way."))
    held = model.on("chore", Step("a b", hold=1))
    with working(live, "claude", project) as stream:
        stream.until("text.done")
        steer(live, "use walruses", "claude")
        stream.until("turn.steered")
        stream.until("text.done")
        held.release.set()
        assert "re: use walruses" in stream.finish().text
    assert (settled(live, 1), waiting(live)) == ([("work", "completed")], [])
    assert outline(model.last).count("use walruses") == 1


def test_it_can_bring_looser_access_and_goes_on_through_a_failover(live, model, project):
    model.on("", tools.run("claude", "touch a"), tools.spent("claude"))
    with live.sending("work", project=str(project), failover=True) as stream:
        stream.approval()
        assert steer(live, "use walruses", "claude", access="full")["steering"]
        stream.finish()
    assert [(turn["provider"], turn["access"]) for turn in live.turns()] == [
        ("claude", "ask"),
        ("codex", "full"),
    ]
    assert outline(model.last)[:-1] == ["work", "call", "result", "use walruses"]
