"""Work crosses a switch as work, between the real CLIs and in both directions."""

import json
import re

import pytest

from tests.support import tools
from tests.support.engines import NAMES
from tests.support.entries import Call, Result, Said
from tests.support.model import Step

COMMAND = "echo ran >> ../runs\necho '1 failed'  | tail"


@pytest.fixture
def full(project):
    return {"project": str(project), "access": "full"}


def note(text):
    return Said("user", f"[Note from Claudex: {text}]")


def heard(request):
    """Without call ids, once each result is seen to follow its call. A CLI may add a newline."""
    found, entries = [], request.entries
    for before, entry in zip([None, *entries], entries, strict=False):
        if isinstance(entry, Result):
            assert entry.call_id == before.call_id
            found.append((entry.text.rstrip("\n"),))
        elif isinstance(entry, Call):
            found.append((entry.name, entry.input))
        else:
            found.append((entry.role, entry.text.rstrip("\n")))
    return found


def script(tool, given):
    return "exec", f"text(await tools.{tool}({json.dumps(given)}))"


def shell(provider, command):
    if provider == "claude":
        return "Bash", {"command": command}
    return script("exec_command", {"cmd": command})


def edit(provider, path):
    if provider == "claude":
        return "Edit", {"file_path": str(path), "old_string": "old", "new_string": "new"}
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-old\n+new\n*** End Patch"
    return script("apply_patch", patch)


def test_calls_and_results_cross_in_order_and_none_runs_again(
    world, live, model, project, provider, other, full
):
    (path := project / "a.txt").write_text("old\n")
    steps = [tools.run(provider, COMMAND, text="First."), Step(tools=[edit(provider, path)])]
    model.on("work", *steps, Step("Done."))
    live.say("work", provider, **full)
    preview = live.get("/api/chats/c/handoff", provider=other)
    stream = live.say("next", other)
    expected = [
        ("user", "work"),
        note(f"The next reply is by {NAMES[provider]}."),
        ("assistant", "First."),
        shell(other, COMMAND),
        ("Exit code 0\n1 failed",),
        edit(other, path),
        ("Done.",),
        ("assistant", "Done."),
        note("Files that differ after this reply: a.txt."),
        ("user", "next"),
    ]
    assert heard(model.last) == expected
    record = live.get(f"/api/chats/c/turns/{stream.turn_id}/handoff")
    assert (record["handoff"], record["exchanges"]) == (preview["handoff"], preview["exchanges"])
    assert record["handoff"]["form"] == "native"
    assert record["exchanges"][0]["steps"][1]["result"].strip() == "Exit code 0\n1 failed"

    live.close()
    assert world.serve("--live").say("again", other).handoff == ("reused", 0)
    assert heard(model.last)[:-2] == expected
    assert (world.root / "runs").read_text() == "ran\n"


@pytest.mark.parametrize("provider", ["claude"])
def test_a_model_without_scripts_gets_the_tools_themselves(live, model, project, provider, full):
    (path := project / "a.txt").write_text("WHAT-WAS-READ")
    model.on("work", tools.read(provider, path), tools.write(provider, project / "b", "B"))
    live.say("work", provider, **full)
    live.say("next", "codex", model="gpt-5.5")
    read, (result,), write = heard(model.last)[2:5]
    assert (read, "WHAT-WAS-READ" in result) == (("exec_command", {"cmd": f"cat {path}"}), True)
    assert write == (
        "apply_patch",
        f"*** Begin Patch\n*** Add File: {project}/b\n+B\n*** End Patch",
    )


def test_a_service_that_refuses_calls_gets_text_in_the_same_turn(
    world, live, model, provider, other, full
):
    model.on("work", tools.run(provider, COMMAND), Step("Done."))
    live.say("work", provider, **full)
    model.refuses_carried_calls.add(other)
    stream = live.say("next", other)
    assert (stream.status, stream.text, stream.notices) == ("completed", "re: next", ["text_form"])
    assert [turn["handoff"]["form"] for turn in live.turns()] == [None, "text"]
    (role, text), *rest = model.last.dialogue[1:]
    assert (role, rest) == ("note", [("assistant", "Done."), ("user", "next")])
    record = json.loads(re.search(r"\{.*", text)[0])
    assert (record["input"], record["result"].strip()) == (COMMAND, "Exit code 0\n1 failed")
    assert (world.root / "runs").read_text() == "ran\n"


def test_a_400_after_the_model_has_acted_is_a_failure_and_nothing_is_tried_again(
    world, live, model, provider, other, full
):
    model.on("work", tools.run(provider, "true"), Step("Done."))
    live.say("work", provider, **full)
    model.on("next", tools.run(other, COMMAND), Step(status=400, times=5))
    stream = live.say("next", other)
    assert (stream.status, stream.notices) == ("failed", [])
    assert (world.root / "runs").read_text() == "ran\n"


def test_a_long_run_that_was_cut_short_reaches_claude_whole_through_a_file(
    world, live, model, full
):
    commands = [f"echo {number}" for number in range(30)]
    model.on("work", *(tools.run("codex", command) for command in commands), tools.spent("codex"))
    spent = live.say("work", "codex", **full)
    live.say("next", "claude")
    (process,) = live.engines("claude")
    assert any(word.startswith(f"--resume={world.data}") for word in process.cmdline())
    pairs = [[shell("claude", text), (f"Exit code 0\n{text[5:]}",)] for text in commands]
    expected = [
        *(entry for pair in pairs for entry in pair),
        note("This reply was cut short. Do not resume it unless the user asks."),
        ("user", "next"),
    ]
    assert (spent.status, heard(model.last)[2:]) == ("failed", expected)
    live.close()
    assert not list(world.data.rglob("*.jsonl"))
    assert world.serve("--live").say("again", "claude").handoff == ("reused", 0)
    assert heard(model.last)[2:-2] == expected
