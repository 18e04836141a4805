"""One chat through Claude, a second Claude account, Codex, Gemini and OpenCode: the real CLIs."""

from tests.support import tools
from tests.support.accounts import WORK_KEY, key_of
from tests.support.agents import AGENTS, add_agents
from tests.support.api import answered
from tests.support.model import Step

ROUTE = ("claude", "work", "codex", "gemini", "opencode")
APIS = ("claude", "claude", "codex", "gemini", "claude")  # The vendor whose API each one calls.
WORK = f"""\
failover = ["work", "codex", "gemini"]

[engines.work]
kind = "claude"
env = {{ CLAUDE_CONFIG_DIR = "~/.claude-work", ANTHROPIC_API_KEY = "{WORK_KEY}" }}
"""


def test_each_model_gets_the_whole_dialogue_as_real_turns(world, model):
    add_agents(world, *AGENTS, text=WORK)
    live, prompts = world.serve("--live"), []
    for provider, api in zip((*ROUTE, "claude"), (*APIS, "claude"), strict=True):
        prompts.append(f"prompt {len(prompts)}")
        assert live.say(prompts[-1], provider).status == "completed"
        assert (model.last.provider, model.last.dialogue) == (api, answered(*prompts))
        if api == "claude":
            assert key_of(model.last) == (WORK_KEY if provider == "work" else "dummy-key")
    assert len(model.received) == len(prompts)


def test_work_crosses_all_five_as_calls_and_failover_reaches_an_agent(world, model, project):
    add_agents(world, *AGENTS, text=WORK)
    live, place = world.serve("--live"), {"project": str(project), "access": "full"}
    model.on("draw", tools.run("claude", "od -An -N4 -tx4 /dev/urandom"), Step("Done."))
    word = live.say("draw", **place).actions[0]["output"].strip()
    model.on("go on", tools.spent("claude"), tools.spent("codex"))
    since = len(model.received)
    live.say("go on", "work", failover=True)
    assert live.say("last", "opencode").status == "completed"
    assert [turn["provider"] for turn in live.turns()] == ["claude", "gemini", "opencode"]
    assert [request.provider for request in model.received[since:]] == list(APIS[1:])
    for request in model.received[since:]:
        (result,) = request.results
        assert (len(request.carried_calls), word in result) == (1, True)


def test_the_doctor_suggests_an_agent_without_running_it(world):
    (folder := world.root / "bin").mkdir()
    (folder / "gemini").write_text(f"#!/bin/sh\ntouch {folder}/ran\n")
    (folder / "gemini").chmod(0o755)
    world.env["PATH"] = f"{folder}:{world.env['PATH']}"
    assert "To use it, run: claudex engines add gemini" in world.run("doctor").stdout
    assert not (folder / "ran").exists()
    assert world.run("engines", "add", "gemini").returncode == 0
    assert (
        world.home / ".config/claudex/engines.toml"
    ).read_text() == '[engines.gemini]\nkind = "gemini"\n'
