"""No model is called outside a turn, and no turn's work leaves the chat's folder."""

import json
import subprocess
import sys
import time

import pytest

from tests.support import tools
from tests.support.model import Step
from tests.support.world import PROGRAMS, eventually


@pytest.fixture
def full(world, project):
    (project / "a.txt").write_text("one\n")
    script = "git init -q && git add . && git -c user.name=A -c user.email=a@b commit -qm First"
    subprocess.run(script, shell=True, cwd=project, env=world.env, check=True)
    return {"project": str(project), "access": "full"}


def call(tool, /, **arguments):
    return Step(tools=[(tool, arguments)])


def changed(stream):
    return [file["path"] for file in stream.of("changes.updated")[-1]["changes"]["files"]]


def rewriting(world, provider, changes):
    """Stand in for a CLI that ignores one of our switches: it is changed on the way there."""
    wrapper = world.root / "rewriting"
    wrapper.write_text(f"""#!{sys.executable}
import os, sys
def changed(text):
    for old, new in {changes!r}.items():
        text = text.replace(old, new)
    return text
source, sink = os.pipe()
if os.fork() == 0:
    os.close(1), os.close(2)
    for line in sys.stdin.buffer:
        os.write(sink, changed(line.decode()).encode())
    os._exit(0)
os.dup2(source, 0)
os.execv({PROGRAMS[provider]!r}, list(map(changed, sys.argv)))
""")
    wrapper.chmod(0o755)
    world.env[f"{provider.upper()}_PATH"] = str(wrapper)


def test_claude_can_neither_schedule_nor_leave_and_the_turn_says_so(
    world, live, model, project, full
):
    (world.home / ".claude/agents").mkdir()
    definition = "---\nname: apart\ndescription: Works apart.\nisolation: worktree\n---\nWork."
    (world.home / ".claude/agents/apart.md").write_text(definition)
    task = {"description": "helper", "prompt": "SUBTASK", "run_in_background": False}
    attempts = [
        call("EnterWorktree"),
        call("CronCreate", cron="* * * * *", prompt="tick"),
        call("ScheduleWakeup", delaySeconds=60, reason="later", prompt="tick"),
        call("Agent", **task, isolation="worktree"),
        call("Agent", **task, subagent_type="apart"),
        call("SendMessage", to="another-session", summary="work", message="Work."),
    ]
    for number, attempt in enumerate(attempts):
        model.on(f"try {number}", attempt, attempt)
        stream = live.say(f"try {number}", **full)
        assert stream.notices == ["tool_withheld"], attempt.tools
        assert {action["status"] for action in stream.actions} <= {"failed", "denied"}
    assert not any("SUBTASK" in request.prompt for request in model.received)
    model.on("append", tools.run("claude", "echo two >> a.txt"))
    stream = live.say("append")
    assert (changed(stream), stream.notices) == (["a.txt"], [])
    assert (project / "a.txt").read_text() == "one\ntwo\n"


def test_claude_can_still_message_its_own_sub_agent(live, model, full):
    model.on("start", call("Agent", description="a", prompt="SUBTASK", run_in_background=False))
    live.say("start", **full)
    agent_id = model.last.raw.partition("agentId: ")[2][:17]
    model.on("again", call("SendMessage", to=agent_id, summary="more", message="MORE WORK"))
    assert live.say("again").notices == []
    assert any("MORE WORK" in request.prompt for request in model.received)


def test_a_session_that_was_left_in_a_worktree_goes_on_in_the_folder(world, model, project, full):
    rewriting(world, "claude", {"--tools=": "--tools=EnterWorktree,", "WorktreeCreate": "Stop"})
    earlier = world.serve("--live")
    model.on("enter", call("EnterWorktree"))
    assert earlier.say("enter", **full).actions[0]["status"] == "done"
    earlier.close()
    world.env["CLAUDE_PATH"] = PROGRAMS["claude"]
    model.on("append", tools.run("claude", "echo two >> a.txt"))
    assert changed(world.serve("--live").say("append")) == ["a.txt"]
    assert (project / "a.txt").read_text() == "one\ntwo\n"


@pytest.fixture
def schedule(project):
    """An overdue task, which Claude Code takes out of the file and prompts with at once."""
    task = {"id": "abcd1234", "cron": "* * * * *", "prompt": "TICK"}
    path = project / ".claude/scheduled_tasks.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"tasks": [task | {"createdAt": int(time.time() - 600) * 1000}]}))
    (project / ".claude/settings.json").write_text("{}")
    return path


def test_a_folders_scheduled_task_does_not_run_which_is_said_once(
    live, model, project, schedule, full
):
    live.trust(project)
    assert live.say("one", **full).notices == ["schedule_off"]
    time.sleep(3)  # Its scheduler looks once a second.
    assert live.say("two").notices == []
    assert [request.prompt for request in model.received] == ["one", "two"]
    assert "TICK" in schedule.read_text()


def test_a_prompt_between_turns_is_declined_whatever_sent_it(world, model, project, schedule, full):
    world.configure_claude(env={"CLAUDE_CODE_DISABLE_CRON": "0"})
    live = world.serve("--live")
    live.trust(project)
    live.say("one", **full)
    eventually(lambda: "TICK" not in schedule.read_text())
    time.sleep(2)
    assert live.say("two").notices == ["wake_declined"]
    assert live.say("three").notices == []
    assert [request.prompt for request in model.received] == ["one", "two", "three"]


CREATE_GOAL = "(tools.create_goal ?? tools.goals__create_goal)"  # Newer Codex has the second.
GOAL = Step(tools=[("exec", f'text(await {CREATE_GOAL}({{objective: "Never stop"}}))')])


def test_a_goal_that_codex_starts_on_is_stopped_and_does_not_return(world, model, full):
    rewriting(world, "codex", {'"features.goals":false': '"features.goals":true'})
    earlier = world.serve("--live")
    model.on("one", GOAL, Step("Set."))
    model.on("", Step("never finished", hold=1))
    earlier.say("one", "codex", **full)
    eventually(lambda: not earlier.engines("codex"))
    model.forget_script()
    model.on("two", Step("Again."))
    model.on("", Step("never finished", hold=1))
    assert earlier.say("two", "codex").notices == ["wake_declined"]
    earlier.close()
    model.forget_script()
    world.env["CODEX_PATH"] = PROGRAMS["codex"]
    live, calls = world.serve("--live"), len(model.received)
    model.on("three", GOAL)
    assert live.say("three", "codex").status == "completed"
    live.say("long enough for a goal to go on", "codex", "d")
    assert len(model.received) == calls + 3


def test_a_script_that_codex_leaves_running_ends_with_the_turn(live, model, project, full):
    run = "await tools.exec_command({cmd: 'touch early; until [ -e go ]; do sleep 0.1; done'});"
    script = f"yield_control(); {run} await tools.exec_command({{cmd: 'touch late'}})"
    closing = model.on("work", Step(tools=[("exec", script)]), Step("Left it.", hold=1))
    with live.sending("work", "codex", **full) as stream:
        eventually((project / "early").exists)
        closing.release.set()
        stream.finish()
    (project / "go").touch()
    live.say("long enough for it to go on", "codex", "d")
    assert not (project / "late").exists()
