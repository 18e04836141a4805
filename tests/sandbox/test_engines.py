"""The real CLIs inside bubblewrap, with each way in which a user can be signed in."""

import json
import shutil
from pathlib import Path

import pytest

from claudex.protocol.failures import Refusal
from claudex.sandbox.accounts import NoKey
from tests.sandbox.rig import as_engine, ask, put, script, sh
from tests.support import tools
from tests.support.model import Step
from tests.support.world import PROGRAMS

KEY_HEADERS = {"claude": ("x-api-key", "dummy-key"), "codex": ("authorization", "Bearer dummy-key")}


async def test_it_answers_through_the_relay_and_its_tools_see_no_key(walled, model, provider):
    look = "env >seen; cat /proc/*/environ /proc/*/cmdline /etc/codex/* >>seen; echo done"
    model.on("look", tools.run(provider, look), Step("I looked."))
    assert (await ask(walled, provider, "look"))[0] == "I looked."
    name, value = KEY_HEADERS[provider]
    assert [request.headers[name] for request in model.received] == [value, value]
    seen = await sh(walled, "cat seen")
    assert "HOME=" in seen
    assert "dummy-key" not in seen


async def test_a_session_belongs_to_its_build(rig, walled, provider):
    _, session = await ask(walled, provider, "one")
    find = script(walled, 'find /engine -name "*$1*.jsonl"', session)
    assert session in await as_engine(walled, provider, find)
    assert not await as_engine(await rig.sandbox("bubblewrap", "two"), provider, find)


async def test_claude_follows_its_settings_file(world, walled, model):
    url = world.env.pop("ANTHROPIC_BASE_URL")
    del world.env["ANTHROPIC_API_KEY"]
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_CUSTOM_HEADERS": "X-Team-Key: team-secret"}
    world.configure_claude(env=variables, model="claude-haiku-4-5", apiKeyHelper="echo helper-key")
    await ask(walled, "claude", "one")
    assert model.last.body["model"].startswith("claude-haiku-4-5")
    assert model.last.headers["x-api-key"] == "helper-key"
    assert model.last.headers["x-team-key"] == "team-secret"
    assert {b"helper-key", b"team-secret"} <= await walled.credentials()


async def test_claude_with_a_bearer_token(world, walled, model):
    world.env["ANTHROPIC_AUTH_TOKEN"] = world.env.pop("ANTHROPIC_API_KEY")
    await ask(walled, "claude", "one")
    assert model.last.headers["authorization"] == "Bearer dummy-key"
    assert "x-api-key" not in model.last.headers


async def test_codex_follows_its_config_file(world, walled, model):
    auth = 'auth = {command = "echo", args = ["printed-key"]}\nhttp_headers = {X-Team = "bakers"}'
    world.configure_codex('model = "gpt-5.5"\nmodel_reasoning_effort = "low"', auth=auth)
    await ask(walled, "codex", "one")
    assert (model.last.body["model"], model.last.body["reasoning"]["effort"]) == ("gpt-5.5", "low")
    assert model.last.headers["authorization"] == "Bearer printed-key"
    assert model.last.headers["x-team"] == "bakers"


async def test_a_key_that_the_cli_has_stored_is_relayed(rig, world, walled, model, provider):
    rig.drop_keys()
    put(world.home / ".claude.json", json.dumps({"primaryApiKey": "dummy-key"}))
    put(world.home / ".codex/config.toml", f'openai_base_url = "{model.url}/v1"')
    put(world.home / ".codex/auth.json", json.dumps({"OPENAI_API_KEY": "dummy-key"}))
    await ask(walled, provider, "one")
    name, value = KEY_HEADERS[provider]
    assert model.last.headers[name] == value


async def test_a_subscription_is_never_relayed(rig, world, walled, model, provider):
    rig.drop_keys()
    rig.subscribe(provider)
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-token"
    with pytest.raises(NoKey, match="needs an API key"):
        await ask(walled, provider, "one")
    assert not model.received


@pytest.mark.parametrize(
    ("provider", "path", "text", "words"),
    [
        ("claude", ".claude/settings.json", "{", "settings.json"),
        ("claude", ".claude/settings.json", '{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}', "API key"),
        ("claude", ".claude/settings.json", '{"apiKeyHelper": "false"}', "print your API key"),
        ("codex", ".codex/config.toml", "model = ", "config.toml"),
        ("codex", ".codex/config.toml", 'model_provider = "odd"', "provider odd"),
        ("codex", ".codex/config.toml", 'model_provider="a"\nmodel_providers.a.env_key="K"', "K,"),
    ],
)
async def test_unusable_settings_are_explained(rig, world, walled, provider, path, text, words):
    rig.drop_keys()
    put(world.home / path, text)
    with pytest.raises(Refusal, match=words) as refused:
        await ask(walled, provider, "one")
    assert refused.value.kind == "auth"


async def test_a_launcher_from_npm_finds_its_binary_and_little_else(rig, world, model):
    """Laid out as `npm install --prefix ~/.local` would, around the real package."""
    modules = world.home / ".local/lib/node_modules"
    package = Path(PROGRAMS["codex"]).parents[1]
    shutil.copytree(package, modules / "@openai/codex-linux-x64", copy_function=_link_or_copy)
    launcher = """#!/usr/bin/env node
        const binary = require.resolve("@openai/codex-linux-x64/bin/codex");
        require("child_process").spawnSync(binary, process.argv.slice(2), {stdio: "inherit"});"""
    rig.programs["codex"] = str(put(world.home / ".local/bin/other", "").with_name("codex"))
    Path(rig.programs["codex"]).symlink_to(put(modules / "@openai/codex/bin/x.js", launcher, 0o700))
    put(modules / "@openai/other/index.js", "")
    walled = await rig.sandbox("bubblewrap")
    look = f"find {world.home} -maxdepth 5 >seen"
    model.on("look", tools.run("codex", look), Step("I looked."))
    assert (await ask(walled, "codex", "look"))[0] == "I looked."
    seen = await sh(walled, "cat seen")
    assert "codex-linux-x64" in seen
    assert "other" not in seen


def _link_or_copy(source, target):
    try:
        Path(target).hardlink_to(source)
    except OSError:  # They are on different file systems.
        shutil.copy(source, target)
