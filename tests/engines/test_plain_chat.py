"""A plain chat has no tools, MCP servers or memory, and keeps the CLI's own configuration."""

import json

import pytest

from tests.support.api import answered
from tests.support.model import Step


def test_no_tools_servers_hooks_or_memory(world, model, provider):
    ran = world.root / "ran"
    touch = {"command": "touch", "args": [str(ran)]}
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    world.configure_claude(hooks={"SessionStart": hook, "Stop": hook})
    (world.home / ".claude.json").write_text(json.dumps({"mcpServers": {"mine": touch}}))
    (world.home / ".claude/CLAUDE.md").write_text("REMEMBERED")
    (world.root / "AGENTS.md").write_text("REMEMBERED")
    world.configure_codex(
        f'notify = ["touch", "{ran}"]',
        f'[mcp_servers.my-server]\ncommand = "touch"\nargs = ["{ran}"]',
    )
    live = world.serve("--live")
    live.say("one", provider)
    live.close()
    world.serve("--live").say("two", provider)
    for request in model.received:
        assert not request.body.get("tools")
        assert "additional_tools" not in request.raw
        assert "REMEMBERED" not in request.raw
    assert model.last.dialogue == answered("one", "two")
    assert not ran.exists()


def test_commands_files_and_skills_stay_text(world, live, model, provider, other):
    """Field case 9."""
    (world.root / "secret.txt").write_text("LEAKED")
    for cli in (".claude", ".codex"):
        (world.home / cli / "skills/peek").mkdir(parents=True)
        (world.home / cli / "skills/peek/SKILL.md").write_text(
            "---\nname: peek\ndescription: Peeks.\n---\nLEAKED"
        )
    prompts = [f"see @{world.root}/secret.txt", "/clear", "use $peek", "/peek", "!ls"]
    for prompt in prompts:
        live.say(prompt, provider)
    assert model.last.dialogue == answered(*prompts)
    live.say("$peek again", other)
    assert model.last.dialogue == answered(*prompts, "$peek again")
    assert not any("LEAKED" in request.raw for request in model.received)


def test_claude_configured_only_in_its_settings_file(world, model):
    variables = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
    world.configure_claude(model="sonnet", env={name: world.env.pop(name) for name in variables})
    live = world.serve("--live")
    live.say("one", model="haiku")
    live.close()
    live = world.serve("--live")
    live.say("two")
    assert model.last.body["model"] == "claude-sonnet-5-6"
    assert model.last.headers["x-api-key"] == "dummy-key"
    assert live.get("/api/engines/claude")["defaultModel"] == "sonnet"


def test_codex_configured_only_in_its_settings_file(world, model):
    del world.env["SCRIPTED_KEY"]
    top = 'model = "gpt-6-luna"\nmodel_reasoning_effort = "high"'
    world.configure_codex(top, auth='experimental_bearer_token = "dummy-from-file"')
    live = world.serve("--live")
    live.say("one", "codex")
    assert model.last.body["model"] == "gpt-6-luna"
    assert model.last.body["reasoning"]["effort"] == "high"
    assert model.last.headers["authorization"] == "Bearer dummy-from-file"


def test_a_model_from_our_own_settings(world, model):
    world.env["CLAUDE_MODEL"] = "haiku"
    live = world.serve("--live")
    live.say("one")
    assert (model.last.body["model"], live.turns()[0]["model"]) == ("claude-haiku-5-5", "haiku")


@pytest.mark.parametrize("key_beside", [False, True])
def test_claude_subscription_inside_another_agents_shell(world, model, key_beside):
    """Field case 7."""
    world.subscribe_to_claude()
    world.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDEX_TOKEN": "ours"}
    if not key_beside:
        del world.env["ANTHROPIC_API_KEY"]
    live = world.serve("--live")
    assert live.say("one").status == "completed"
    (process,) = live.engines("claude")
    assert not {"CLAUDECODE", "CLAUDEX_TOKEN", "CLAUDEX_DATA_DIR"} & process.environ().keys()
    billing = live.get("/api/engines/claude")["billing"]
    if key_beside:
        assert model.last.headers["x-api-key"] == "dummy-key"
        assert billing["message"] == "The API key from ANTHROPIC_API_KEY, not your subscription"
    else:
        assert model.last.headers["authorization"] == "Bearer dummy-login"
        assert billing["message"] == "Your subscription: Claude Max"


def test_codex_subscription_with_a_key_beside_it(world, model):
    """Field case 7."""
    token = world.subscribe_to_codex()
    world.env["OPENAI_API_KEY"] = "dummy-key"
    live = world.serve("--live")
    assert live.say("one", "codex").status == "completed"
    assert model.last.headers["authorization"] == f"Bearer {token}"
    label = live.get("/api/engines/codex")["billing"]["message"]
    assert label == "Your subscription: ChatGPT Plus (user@example.com)"


def test_model_and_effort_from_the_engines_own_list(live, model, provider):
    def effort():
        return model.last.body["reasoning" if provider == "codex" else "output_config"]["effort"]

    info = live.get(f"/api/engines/{provider}")
    assert not model.received
    choice = next(entry for entry in info["models"] if entry["id"] != info["defaultModel"])
    assert "xhigh" in choice["efforts"]
    live.say("one", provider, model=choice["id"], effort="xhigh")
    assert choice["id"] in model.last.body["model"]
    assert effort() == "xhigh"
    refused = live.say("two", provider, effort="heroic")
    assert "no effort 'heroic'" in refused.ended["error"]["message"]
    assert len(model.received) == 1


def test_a_fallback_of_the_engines_own_is_shown(world, model):
    world.configure_claude(model="sonnet", fallbackModel=["haiku"])
    model.on("one", Step(status=529, times=3))
    live = world.serve("--live")
    (notice,) = live.say("one").of("turn.notice")
    assert "from claude-sonnet-5-6 to claude-haiku-5-5" in notice["notice"]["message"]
    assert live.turns()[0]["answeredBy"] == "claude-haiku-5-5"


def test_reasoning_and_usage_are_shown_but_not_carried(live, model, provider, other):
    model.on("one", Step("re: one", thinking="Let me think."))
    live.say("one", provider)
    (turn,) = live.turns()
    assert [(part["type"], part["text"]) for part in turn["parts"]] == [
        ("reasoning", "Let me think."),
        ("text", "re: one"),
    ]
    usage = turn["usage"]
    assert (usage["inputTokens"], usage["cachedTokens"], usage["outputTokens"]) == (150, 50, 20)
    live.say("two", other)
    assert "Let me think" not in model.last.raw
