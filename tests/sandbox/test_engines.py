"""The real CLIs inside bubblewrap, with each way in which a user can be signed in."""

import json
import shutil
from pathlib import Path

import pytest

from claudex.protocol.failures import Refusal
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


@pytest.mark.parametrize("variable", ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"])
async def test_claude_with_a_bearer_token(world, walled, model, variable):
    world.env[variable] = world.env.pop("ANTHROPIC_API_KEY")
    await ask(walled, "claude", "one")
    assert model.last.headers["authorization"] == "Bearer dummy-key"
    assert "x-api-key" not in model.last.headers
    assert ("oauth" in model.last.headers["anthropic-beta"]) == ("OAUTH" in variable)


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


async def test_a_subscription_is_one_file_that_every_build_shares(rig, walled, model, provider):
    rig.drop_keys()
    login = rig.subscribe(provider)
    await ask(walled, provider, "one")
    assert model.last.headers["authorization"] == "Bearer made-up-login"

    refresh = 'old=$(cat "$1"); echo "$old" | sed s/made-up/renewed/g >"$1"'
    await as_engine(walled, provider, script(walled, refresh, f"/engine/{login.name}"))
    await ask(await rig.sandbox("bubblewrap", "two"), provider, "two")
    assert model.last.headers["authorization"] == "Bearer renewed-login"
    files = [path for path in rig.world.data.rglob("*") if path.is_file()]
    assert [path for path in files if b"-login-refresh" in path.read_bytes()] == [login]
    assert {b"made-up-login", b"renewed-login-refresh"} <= await walled.credentials()


async def test_a_link_left_for_the_login_is_not_followed(rig, world, walled, provider):
    target, name = world.home / "planted", rig.subscribe(provider).name
    await as_engine(walled, provider, script(walled, f'ln -s "$1" /engine/{name}', target))
    rig.drop_keys()
    assert "made-up" in await as_engine(walled, provider, script(walled, f"cat /engine/{name}"))
    assert not target.exists()


@pytest.mark.parametrize("plant", ['ln -s "$2" "$1"', 'mkfifo "$1"', 'echo [ >"$1"'])
async def test_a_login_spoilt_from_inside_counts_as_none(rig, world, walled, plant):
    rig.drop_keys()
    rig.subscribe("codex")
    private = put(world.home / "private.json", json.dumps({"OPENAI_API_KEY": "private-key"}))
    spoil = script(walled, f'rm "$1" && {plant}', "/run/claudex/login/auth.json", private)
    await as_engine(walled, "codex", spoil)
    with pytest.raises(Refusal, match="claudex login codex"):
        await ask(walled, "codex", "one")


async def test_the_users_own_login_is_not_used(rig, world, walled, provider):
    rig.drop_keys()
    rig.subscribe(provider, folder=world.home / f".{provider}")
    with pytest.raises(Refusal, match=f"claudex login {provider}") as refused:
        await ask(walled, provider, "one")
    assert refused.value.kind == "auth"


@pytest.mark.parametrize(
    ("provider", "path", "text", "words"),
    [
        ("claude", ".claude/settings.json", "{", "settings.json"),
        ("claude", ".claude/settings.json", '{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}', "Bedrock"),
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
