"""Each tool that a pinned CLI offers has a class, and no model is offered one that is withheld."""

import json
import re
import subprocess

import pytest

from claudex.engines.claude import tools as claude_tools
from claudex.engines.codex import tools as codex_tools
from tests.support import tools
from tests.support.builds import Build
from tests.support.model import Step
from tests.support.world import PROGRAMS

CLASSES = {"claude": claude_tools.CLASSES, "codex": codex_tools.CLASSES}
PLACES = [{"access": access} for access in ("read", "ask", "edit", "full")]
PLACES += [{"access": "edit", "plan": True}]
LIST_NESTED = Step(tools=[("exec", "text(`NESTED ${ALL_TOOLS.map((tool) => tool.name)}`)")])


def declared(tool):
    if "tools" in tool:
        return [name for member in tool["tools"] for name in declared(member)]
    return [tool.get("name") or tool["type"]]


def offered(model):
    """The built-in tools of all requests: declared, deferred, found by a search, or in `exec`."""
    names = set()
    for request in model.received:
        holders = [request.body, *request.body.get("input", [])]
        names.update(*(declared(holder) for holder in holders if "tools" in holder))
        for listed in re.findall(r"deferred tools are now available.*?:((?:\\n\w+)+)", request.raw):
            names.update(listed.split("\\n")[1:])
        for listed in re.findall(r"NESTED ([\w,]+)", request.raw):
            names.update(listed.split(","))
    # An MCP server's tools are the user's, the next is ours, and the last cannot be called.
    foreign = ("mcp__", "read_history", "DeferredToolPlaceholder")
    return {name.rpartition("__")[2] for name in names if not name.startswith(foreign)}


def unfit(provider, names):
    classes = CLASSES[provider]
    return {name for name in names if name not in classes or classes[name].withheld}


def subscribe(world):
    world.subscribe_to_claude()
    del world.env["ANTHROPIC_API_KEY"]
    # It hides the tools that need the vendor's cloud. All traffic still ends at the scripted model.
    del world.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
    world.env |= {"DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1"}


def bare(world, provider, *arguments):
    run = {"env": world.env, "cwd": world.root, "stdin": subprocess.DEVNULL, "timeout": 90}
    done = subprocess.run([PROGRAMS[provider], *arguments], capture_output=True, **run)
    assert done.returncode == 0, (done.stdout[-1500:], done.stderr)
    return done.stdout


@pytest.mark.parametrize(
    ("login", "mode", "name"),
    [
        ("key", "bypassPermissions", "claude-haiku-4-5"),
        ("subscription", "manual", "default"),
        ("key", "plan", "default"),
    ],
)
def test_every_tool_that_claude_has_is_classed(world, model, login, mode, name):
    """Claudex gives it a list, behind which a new tool would go unnoticed. So it runs bare."""
    if login == "subscription":
        subscribe(world)
    world.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    world.configure_claude(useAutoModeDuringPlan=False)
    model.on("go", tools.delegate("claude", "SUBTASK"))
    stream = ("--output-format=stream-json", "--verbose", "--permission-prompt-tool=stdio")
    bare(world, "claude", "-p", "go", f"--permission-mode={mode}", f"--model={name}", *stream)
    assert any("SUBTASK" in request.prompt for request in model.received)
    assert {"Bash", "CronCreate", "EnterWorktree", "ExitPlanMode"} <= offered(model)
    assert offered(model) - claude_tools.CLASSES.keys() == set()


@pytest.mark.parametrize("login", ["key", "subscription"])
def test_claude_is_offered_nothing_withheld(world, model, project, login):
    if login == "subscription":
        subscribe(world)
    live = world.serve("--live")
    for place in PLACES if login == "key" else PLACES[3:4]:
        if place["access"] == "full":
            model.on("go", tools.delegate("claude", "SUBTASK"))
        assert live.say("go", project=str(project), **place).status == "completed"
    assert any("SUBTASK" in request.prompt for request in model.received)
    assert {"Bash", "NotebookEdit", "ExitPlanMode"} <= offered(model)
    assert unfit("claude", offered(model)) == set()


def test_codex_is_offered_nothing_unclassed_or_withheld(world, live, model, project):
    traits = ("comp_hash", "tool_mode", "multi_agent_version", "experimental_supported_tools")
    catalog = json.loads(bare(world, "codex", "debug", "models"))["models"]
    families = {str([entry.get(trait) for trait in traits]): entry for entry in catalog[::-1]}
    for number, entry in enumerate(families.values()):
        model.on("list", LIST_NESTED if entry.get("tool_mode") else search("agent"))
        place = {"project": str(project), "access": "edit", "model": entry["slug"]}
        assert live.say("list", "codex", f"c{number}", **place).status == "completed"
    for place in PLACES:
        model.on("list", LIST_NESTED)
        assert live.say("list", "codex", project=str(project), **place).status == "completed"
    model.on("go", tools.delegate("codex", "SUBTASK"))
    model.on("SUBTASK", LIST_NESTED)
    live.say("go", "codex")
    assert any("SUBTASK" in request.prompt for request in model.received)
    assert {"exec", "curr_time", "tool_search", "close_agent", "followup_task"} <= offered(model)
    assert unfit("codex", offered(model)) == set()


def test_codex_with_a_subscription_is_offered_nothing_unclassed_or_withheld(world, model, project):
    world.subscribe_to_codex()
    model.on("list", LIST_NESTED)
    world.serve("--live").say("list", "codex", project=str(project), access="edit")
    assert "curr_time" in offered(model)
    assert unfit("codex", offered(model)) == set()


def search(query):
    return Step(tools=[("tool_search", {"query": query, "limit": 100})])


def test_a_builds_run_is_offered_nothing_unclassed_or_withheld(world, live, model, provider):
    if provider == "codex":
        model.on("WORK", LIST_NESTED)
    Build(world, live, template="static", provider=provider).do("WORK")
    assert {"Bash", "exec_command"} & offered(model)
    assert unfit(provider, offered(model)) == set()
