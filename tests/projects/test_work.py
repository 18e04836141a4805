"""Commands, to-do lists, sub-agents and background work, and how they cross a switch."""

import psutil
import pytest

from tests.support import tools
from tests.support.model import Step
from tests.support.notes import CUT_SHORT
from tests.support.world import alive, eventually


@pytest.fixture
def full(project):
    return {"project": str(project), "access": "full"}


def sleeper(project):
    """A command that never ends, and a way to wait for its process."""
    pid = project.parent / "pid"

    def started():
        return psutil.Process(int(eventually(lambda: pid.exists() and pid.read_text())))

    return f"echo $$ > {pid}; exec sleep 300", started


def test_work_without_words_is_told_to_the_other_engine(
    live, model, project, provider, other, full
):
    """Field case 14."""
    (project / "notes.txt").write_text("WHAT-WAS-READ")
    failing = tools.run(provider, "echo it broke; exit 3")
    steps = [
        tools.read(provider, project / "notes.txt"),
        failing,
        *tools.todos(provider, "Fix", "Test"),
    ]
    model.on("work", *steps, Step(times=2))  # Claude Code asks once more for some words.
    stream = live.say("work", provider, **full)
    assert (stream.text, stream.ended["empty"]) == ("", False)
    live.say("next", other)
    assert model.last.dialogue[1] == ("note", "The to-do list:\n- (active) Fix\n- (pending) Test")
    read, failed = model.last.results
    assert ("WHAT-WAS-READ" in read, failed) == (True, "Exit code 3\nit broke")


@pytest.mark.parametrize("restart", [False, True])
def test_stop_ends_the_command_and_the_engine_still_knows_what_it_read(
    world, live, model, project, provider, full, restart
):
    (project / "notes.txt").write_text("WHAT-WAS-READ")
    command, started = sleeper(project)
    model.on("work", tools.read(provider, project / "notes.txt"), tools.run(provider, command))
    with live.sending("work", provider, **full) as stream:
        process = started()
        eventually(lambda: len(live.turns()[0]["parts"]) == 2)
        live.interrupt()
        assert stream.finish().status == "interrupted"
    eventually(lambda: not alive([process]))
    assert [part["status"] for part in live.turns()[0]["parts"]] == ["done", "unknown"]
    assert live.get("/api/chats/c")["background"] == []
    if restart:
        live.close()
        live = world.serve("--live")
    assert live.say("do it this way", provider).handoff == ("reused", 0)
    assert "WHAT-WAS-READ" in model.last.raw


def test_a_slow_command_is_not_silence_and_sigkill_ends_it(
    world, model, project, provider, other, full
):
    """Field cases 3 and 8, with a command running."""
    world.env["CLAUDEX_SILENCE_SECONDS"] = "0.3"
    live = world.serve("--live")
    command, started = sleeper(project)
    model.on("work", tools.run(provider, command))
    quiet = model.on("quiet", Step("a b", hold=1))
    with live.sending("work", provider, **full) as stream:
        stream.until("action.updated")
        processes = [started(), *live.descendants()]
        with live.sending("quiet", other, "d") as control:
            control.until("text.delta")
            control.until("turn.silent")
            quiet.release.set()
        assert live.turns()[0]["silentSince"] is None
        live.kill()
    eventually(lambda: not alive(processes))
    world.serve("--live").say("next", other)
    assert model.last.results[0].endswith("its outcome is unknown.]")
    assert model.last.dialogue[1] == CUT_SHORT


def test_a_turn_stays_open_for_its_sub_agent_whose_work_shows_under_it(
    live, model, project, provider, other, full
):
    model.on("work", tools.delegate(provider, "SUBTASK"), Step("Delegated."))
    report = model.on("SUBTASK", tools.run(provider, "touch made"), Step("All found.", hold=1))
    with live.sending("work", provider, **full) as stream:
        stream.until("text.done")
        assert report.reached.wait(30)
        assert live.turns()[0]["status"] == "running"
        report.release.set()
        agent, command = stream.finish().actions
    assert stream.status == "completed"
    assert (agent["kind"], agent["status"]) == ("agent", "done")
    assert "All found." in agent["output"]
    assert (command["title"], command["parentId"]) == ("touch made", agent["actionId"])
    assert live.turns()[0]["changes"]["files"][0]["path"] == "made"
    live.say("next", other)
    report, step = model.last.results
    assert ("All found." in report, step.endswith("A sub-agent did this.]")) == (True, True)


def test_stop_reaches_a_sub_agent(live, model, provider, full):
    model.on("work", tools.delegate(provider, "SUBTASK"), Step("Delegated."))
    endless = model.on("SUBTASK", Step("a b", hold=1))
    with live.sending("work", provider, **full) as stream:
        stream.until("text.done")
        assert endless.reached.wait(30)
        live.interrupt()
        assert stream.finish().status == "interrupted"
    assert endless.hung_up.wait(15)


def test_a_background_command_is_listed_outlives_idling_and_can_be_stopped(
    world, model, project, provider, full
):
    world.env["CLAUDEX_IDLE_SECONDS"] = "0.2"
    live = world.serve("--live")
    command, started = sleeper(project)
    model.on("serve", tools.run(provider, command, background=True))
    assert live.say("serve", provider, **full).actions[0]["status"] == "background"
    process = started()
    live.say("long enough to idle out", chat="another")
    (listed,) = live.get("/api/chats/c")["background"]
    assert (listed["title"], alive([process])) == (command, [process])
    assert live.http.delete(f"/api/chats/c/background/{listed['commandId']}").status_code == 200
    eventually(lambda: not alive([process]) and not live.get("/api/chats/c")["background"])


def test_a_background_command_that_ends_calls_no_model(live, model, project, provider, full):
    command = "until [ -e go ]; do sleep 0.1; done"
    model.on("wait", tools.run(provider, command, background=True))
    live.say("wait", provider, **full)
    calls = len(model.received)
    (project / "go").touch()
    eventually(lambda: not live.get("/api/chats/c")["background"])
    live.say("elsewhere", provider, "d")
    assert live.say("next", provider).text == "re: next"
    assert [request.prompt for request in model.received[calls:]] == ["elsewhere", "next"]


@pytest.fixture
def skill(world):
    for cli in (".claude", ".codex"):
        (world.home / cli / "skills/greet").mkdir(parents=True)
        text = "---\nname: greet\ndescription: Greets.\n---\nSKILL-BODY"
        (world.home / cli / "skills/greet/SKILL.md").write_text(text)


@pytest.mark.usefixtures("skill")
def test_only_a_picked_skill_or_file_is_expanded(
    world, live, model, project, provider, other, full
):
    (project / "src").mkdir()
    (project / "src/main.py").write_text("FILE-BODY")
    (world.root / "secret").write_text("LEAKED")
    commands = live.get(f"/api/engines/{provider}", project=str(project))["commands"]
    assert "greet" in [command["name"] for command in commands]
    assert "clear" not in [command["name"] for command in commands]
    assert live.get("/api/project/files", path=str(project), q="smain") == {
        "files": ["src/main.py"]
    }

    live.say("/greet $greet @src/main.py", provider, **full)
    assert "SKILL-BODY" not in model.last.raw
    assert "FILE-BODY" not in model.last.raw
    message = f"/greet @src/main.py and @{world.root}/secret"
    assert live.say(message, provider, command="greet", files=["src/main.py"]).status == "completed"
    assert ["SKILL-BODY" in model.last.raw, "FILE-BODY" in model.last.raw] == [True, True]
    live.say("next", other)
    assert "FILE-BODY" in model.last.raw
    assert not any("LEAKED" in request.raw for request in model.received)
    assert (
        "no command or skill /clear"
        in live.say("/clear", provider, command="clear").ended["error"]["message"]
    )


def test_a_picked_file_must_be_in_the_project(world, demo, project):
    (world.root / "secret").write_text("LEAKED")
    (project / "link").symlink_to(world.root / "secret")
    for name in ("../secret", "link", str(world.root / "secret"), "missing"):
        body = {"chatId": "c", "message": "hi", "provider": "claude", "project": str(project)}
        assert demo.http.post("/api/chat", json=body | {"files": [name]}).status_code == 400


@pytest.mark.parametrize("in_project", [False, True])
def test_compact_shrinks_one_engines_session_and_not_the_chat(
    live, model, provider, other, full, in_project
):
    live.say("one", provider, **(full if in_project else {}))
    live.say("two", provider)
    model.on("", Step("THE-SUMMARY"))
    with live.stream("/api/chats/c/compact", {"provider": provider}) as stream:
        assert (stream.finish().status, stream.notices) == ("completed", ["compaction"])
    assert not stream.ended["empty"]
    assert live.turns()[-1]["usage"]["inputTokens"] > 0
    assert live.say("three", provider).handoff == ("reused", 0)
    assert "THE-SUMMARY" in model.last.raw
    assert "re: one" not in model.last.raw
    live.say("four", other)
    assert [text for role, text in model.last.dialogue if role == "user"] == [
        "one",
        "two",
        "three",
        "four",
    ]
