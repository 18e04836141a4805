"""Approvals and questions, on both real engines."""

import os
import pty
import re
import subprocess

import pytest

from tests.support import tools
from tests.support.model import Step
from tests.support.world import CLAUDEX, eventually


@pytest.fixture
def asking(live, model, project, provider):
    def asking(*steps, prompt="do it", on=provider, **fields):
        model.on(prompt, *steps)
        return live.sending(prompt, on, project=str(project), **fields)

    return asking


def approvals(server):
    return [part for part in server.turns()[-1]["parts"] if part["type"] == "approval"]


def test_a_denied_command_does_not_run_and_both_engines_are_told(
    live, model, project, provider, other, asking
):
    with asking(tools.run(provider, "touch denied")) as stream:
        approval = stream.approval()
        assert (approval["kind"], approval["detail"]) == ("command", "touch denied")
        assert live.get("/api/chats")["chats"][0]["waiting"]
        live.answer(approval, "deny", note="Use the other folder")
        assert stream.finish().status == "completed"
    assert not (project / "denied").exists()
    assert "Use the other folder" in model.last.raw
    live.say("next", other)
    (call,), (result,) = model.last.carried_calls, model.last.results
    assert "touch denied" in str(call.input)
    assert result.endswith("This was denied, so it did not happen.]")
    assert ("note", "The user denied this, saying: Use the other folder") in model.last.dialogue


def test_a_write_that_did_not_happen_crosses_with_its_lines(
    live, model, project, provider, other, asking
):
    with asking(tools.write(provider, project / "a.txt", "hello")) as stream:
        live.answer(stream.approval(), "deny")
        stream.finish()
    live.say("next", other, project=str(project))
    (call,), (result,) = model.last.carried_calls, model.last.results
    assert "hello" in str(call.input)
    assert result.endswith("This was denied, so it did not happen.]")


def test_an_edit_that_did_not_happen_crosses_with_its_lines(live, model, project):
    asked = {"file_path": str(project / "gone.txt"), "old_string": "stale", "new_string": ""}
    model.on("mend", Step(tools=[("Edit", asked)]))
    (action,) = live.say("mend", "claude", project=str(project), access="edit").actions
    assert action["status"] == "failed"
    live.say("next", "codex", project=str(project))
    (call,) = model.last.carried_calls
    assert re.search(r"Update File: .*gone\.txt.*-stale", str(call.input))


def test_an_edit_is_shown_as_a_diff_before_it_is_allowed(live, project, provider, asking):
    with asking(tools.write(provider, project / "a.txt", "hello")) as stream:
        approval = stream.approval()
        assert (approval["title"], approval["diff"]) == (str(project / "a.txt"), "+hello\n")
        live.answer(approval, "allow")
        (action,) = stream.finish().actions
    assert (action["kind"], action["status"], action["diff"]) == ("edit", "done", "+hello\n")
    assert (project / "a.txt").read_text() == "hello\n"


def test_allow_for_this_chat_holds_on_both_engines_and_nowhere_else(
    world, live, project, provider, other, asking
):
    command = "echo x >> log"
    with asking(tools.run(provider, command)) as stream:
        live.answer(stream.approval(), "allowForChat")
        stream.finish()
    with asking(tools.run(other, command), prompt="again", on=other) as stream:
        assert not stream.finish().of("approval.requested")
    assert [path.name for path in project.iterdir()] == ["log"]
    assert (project / "log").read_text() == "x\nx\n"
    with asking(tools.run(provider, command), prompt="elsewhere", chat="d") as stream:
        assert stream.approval()["status"] == "open"


def test_a_question_and_its_answer(live, model, provider, other, asking):
    with asking(tools.question(provider, "Which colour?", "Red", "Teal")) as stream:
        approval = stream.approval()
        (question,) = approval["questions"]
        assert (question["text"], question["options"]) == ("Which colour?", ["Red", "Teal"])
        assert live.answer(approval, "allow").status_code == 400
        live.answer(approval, "allow", answers={question["id"]: ["Ochre"]})
        assert stream.finish().status == "completed"
    assert "Ochre" in model.last.raw
    live.say("next", other)
    assert ("note", "The user was asked: Which colour? Answer: Ochre") in model.last.dialogue


def test_two_open_at_once(world, model, project, provider):
    """Field case 18, with a sub-agent asking beside its parent."""
    world.env |= {"CLAUDEX_IDLE_SECONDS": "0.2", "CLAUDEX_SILENCE_SECONDS": "0.2"}
    live = world.serve("--live")
    model.on("do it", tools.delegate(provider, "SUBTASK"), tools.run(provider, "touch parent"))
    model.on("SUBTASK", tools.run(provider, "touch child"))
    with live.sending("do it", provider, project=str(project)) as stream:
        asked = {approval["title"]: approval for approval in (stream.approval(), stream.approval())}
        seen = len(stream.events)
        live.say("long enough to idle out, were that possible", chat="another")
        assert [approval["status"] for approval in approvals(live)] == ["open", "open"]
        assert live.turns()[-1]["silentSince"] is None
        assert live.answer(asked["touch parent"], "allow").status_code == 200
        assert stream.until("approval.resolved") in stream.events[seen:]
        assert live.answer(asked["touch parent"], "deny").status_code == 409
        eventually((project / "parent").exists)
        eventually(lambda: b"touch child" in (world.data / "live/history.sqlite3-wal").read_bytes())
        eventually(
            lambda: b'"allowed","note' in (world.data / "live/history.sqlite3-wal").read_bytes()
        )
        live.kill()
    again = world.serve("--live")
    states = {approval["title"]: approval["status"] for approval in approvals(again)}
    assert states == {"touch parent": "allowed", "touch child": "expired"}
    late = again.answer(asked["touch child"], "allow")
    assert (late.status_code, "no longer waits" in late.text) == (409, True)
    assert not (project / "child").exists()


def test_stop_closes_an_open_approval_without_inventing_a_refusal(live, project, provider, asking):
    """Field case 18."""
    with asking(tools.run(provider, "touch never")) as stream:
        stream.approval()
        live.interrupt()
        assert stream.finish().status == "interrupted"
    assert approvals(live)[0]["status"] in ("withdrawn", "expired")
    assert [p["status"] for p in live.turns()[0]["parts"] if p["type"] == "action"] == ["unknown"]
    assert not (project / "never").exists()


def test_claude_plans_then_works_once_the_plan_is_approved(live, model, project):
    load = Step(tools=[("ToolSearch", {"query": "select:ExitPlanMode"})], hold=0)
    model.on("plan it", load)
    with live.sending("plan it", project=str(project), access="edit", plan=True) as stream:
        assert load.reached.wait(30)
        plan_file = re.search(r"/[\w/.-]+/\.claude/plans/[\w-]+\.md", model.last.raw)[0]
        draft, propose = (
            tools.write("claude", plan_file, "1. Write"),
            Step(tools=[("ExitPlanMode", {})]),
        )
        model.on("", draft, propose, tools.write("claude", project / "a.txt", "x"))
        load.release.set()
        approval = stream.approval()
        assert (approval["kind"], approval["detail"]) == ("plan", "1. Write\n")
        live.answer(approval, "allow")
        assert len(stream.finish().of("approval.requested")) == 1
    assert (project / "a.txt").exists()


def test_codex_plans_at_read_and_works_in_the_next_turn(live, model, project):
    attempt = tools.write("codex", project / "a.txt", "x")
    model.on("plan it", attempt, Step("<proposed_plan>\n1. Write a.txt\n</proposed_plan>"))
    planned = live.say("plan it", "codex", project=str(project), access="full", plan=True)
    assert planned.text.strip() == "1. Write a.txt"
    assert not (project / "a.txt").exists()
    model.on("go", attempt)
    live.say("go", "codex")
    assert (project / "a.txt").exists()


def test_ask_takes_answers_from_the_terminal(world, model, project, provider):
    steps = [tools.run(provider, f"touch {name}") for name in ("yes", "no")]
    model.on("", *steps, tools.question(provider, "Which?", "Red", "Teal"), Step("Done."))
    keyboard, terminal = pty.openpty()
    argv = [*CLAUDEX, "ask", "--live", "--engine", provider, "--project", ".", "do it"]
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, env=world.env, cwd=project, **pipes) as ask:
        shown = b""
        for number, line in enumerate([b"a list?\n", b"y\n", b"n not that\n", b"2\n"], 1):
            while shown.count(b"note): ") + shown.count(b"words: ") < number:
                shown += (more := ask.stderr.read1())
                assert more, shown
            os.write(keyboard, line)
        assert (ask.communicate(timeout=60)[0], ask.returncode) == (b"Done.\n", 0)
    os.close(keyboard)
    os.close(terminal)
    assert [path.name for path in project.iterdir()] == ["yes"]
    assert b"touch no" in shown
    assert "not that" in model.last.raw
    assert "Teal" in str(model.last.body["messages" if provider == "claude" else "input"][-2:])


def test_ask_without_a_terminal_stops_and_takes_no_piped_text_for_consent(world, model, project):
    model.on("do it", tools.run("claude", "touch never"))
    done = world.run("ask", "--live", "--project", project, "do it", stdin=b"y\n")
    assert (done.returncode, "--access" in done.stderr) == (130, True)
    assert not (project / "never").exists()


@pytest.mark.parametrize("provider", ["claude"])
def test_what_was_allowed_for_the_chat_still_asks_in_plan_mode(live, provider, asking):
    step = tools.run(provider, "echo x >> log")
    with asking(step) as stream:
        live.answer(stream.approval(), "allowForChat")
        stream.finish()
    with asking(step, prompt="plan it", plan=True) as stream:
        assert stream.approval()["status"] == "open"
        assert live.http.patch("/api/chats/c", json={"access": "read"}).status_code == 409
