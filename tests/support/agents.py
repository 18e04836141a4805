"""Adds the real Gemini CLI and OpenCode to a world. OpenCode talks to the scripted Messages API."""

import json
import platform
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from functools import cache

import psutil

from tests.agents.install import installed
from tests.support.world import write_files

AGENTS = ("gemini", "opencode")
MODELS = {"gemini": "gemini-2.5-pro", "opencode": "anthropic/claude-sonnet-4-5"}
OTHER_MODELS = {"gemini": "gemini-3.5-flash-lite", "opencode": "anthropic/claude-haiku-4-5"}


@cache
def command(kind):
    """OpenCode's own wrapper needs an install script, so its binary is named."""
    modules = installed()
    if kind == "gemini":
        return [shutil.which("node"), str(modules / "@google/gemini-cli/bundle/gemini.js")]
    cpu = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
    return [str(modules / f"opencode-{sys.platform}-{cpu}/bin/opencode")]


def entry(kind):
    """Its table in engines.toml, under the key `kind`."""
    return f'[engines.{kind}]\nkind = "{kind}"\ncommand = {json.dumps(command(kind))}\n'


def add_agents(world, *kinds, text=""):
    """Set both up, and write an engines.toml of `text` and then an entry for each of `kinds`."""
    file = world.root / "engines.toml"
    file.write_text("\n".join([text, *map(entry, kinds)]))
    (catalog := world.root / "opencode-models.json").write_text(json.dumps(_catalog()))
    world.env |= {
        "CLAUDEX_ENGINES": str(file),
        "GEMINI_API_KEY": "dummy-key",
        "GOOGLE_GEMINI_BASE_URL": world.model.url,
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        # Its own catalog and its optimising compiler are two thirds of OpenCode's start.
        "OPENCODE_MODELS_PATH": str(catalog),
        "BUN_JSC_useDFGJIT": "0",
    }
    configure_gemini(world)
    configure_opencode(world)


def _catalog():
    """In the format of models.dev."""
    traits = {
        **dict.fromkeys(("attachment", "reasoning", "temperature", "tool_call"), True),
        "release_date": "2025-09-29",
        "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]},
        "limit": {"context": 200_000, "output": 64_000},
        "cost": {"input": 3, "output": 15},
    }
    names = [models["opencode"].partition("/")[2] for models in (MODELS, OTHER_MODELS)]
    service = {"id": "anthropic", "name": "Anthropic", "npm": "@ai-sdk/anthropic", "env": []}
    return {"anthropic": service | {"models": {n: {"id": n, "name": n, **traits} for n in names}}}


def configure_gemini(world, **settings):
    usual = {
        # Or it asks a model which model to ask, and after 30 steps whether it is in a loop.
        "model": {"name": MODELS["gemini"], "disableLoopDetection": True},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    write_files(world.home, {".gemini/settings.json": json.dumps(usual | settings)})


def configure_opencode(world, **settings):
    service = {"options": {"baseURL": f"{world.model.url}/v1", "apiKey": "dummy-key"}}
    usual = {"model": MODELS["opencode"], "provider": {"anthropic": service}}
    plugin = {"dependencies": {"@opencode-ai/plugin": "*"}}  # Or it tries to install this.
    files = {"opencode.json": usual | settings, "package.json": plugin, "node_modules/kept": ""}
    files["package-lock.json"] = {"packages": {"": plugin}}
    write_files(world.home / ".config/opencode", {k: json.dumps(v) for k, v in files.items()})


def processes(server, kind):
    """Those that speak the protocol, and not their helpers."""
    found = []
    for process in server.descendants():
        with suppress(psutil.Error):
            argv = process.cmdline()
            if command(kind)[-1] in argv and {"acp", "--acp"} & set(argv):
                found.append(process)
    return found


def forget_opencode_sessions(world, server):
    """Not under a running OpenCode, which holds no other copy of its session."""
    files = world.home.glob(".local/share/opencode/*.db")
    for file in () if processes(server, "opencode") else files:
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("DELETE FROM message")
