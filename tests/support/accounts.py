"""Gives a world an engines.toml, with second accounts on its scripted model."""

import json
import shutil

WORK_KEY = "dummy-key-for-work"


def engines_file(world):
    world.env["CLAUDEX_ENGINES"] = str(path := world.root / "engines.toml")
    return path


def work_entry(key=WORK_KEY):
    env = {"CLAUDE_CONFIG_DIR": "~/.claude-work", "ANTHROPIC_API_KEY": key}
    return {"kind": "claude", "name": "Claude (work)", "env": env}


def team_entry(world):
    shutil.copytree(world.home / ".codex", world.home / ".codex-team")
    env = {"CODEX_HOME": "~/.codex-team", "SCRIPTED_KEY": "dummy-key-for-team"}
    return {"kind": "codex", "env": env}


def add_engines(world, failover=None, **entries):
    lines = [] if failover is None else [f"failover = {json.dumps(failover)}"]
    for key, entry in entries.items():
        fields = {name: value for name, value in entry.items() if name != "env"}
        fields |= {f"env.{name}": value for name, value in entry.get("env", {}).items()}
        lines += [f"[engines.{key}]", *(f"{k} = {json.dumps(v)}" for k, v in fields.items())]
    engines_file(world).write_text("\n".join([*lines, ""]))


def key_of(request):
    """The credential with which the model was asked."""
    headers = request.headers
    return headers.get("x-api-key") or headers["authorization"].removeprefix("Bearer ")
