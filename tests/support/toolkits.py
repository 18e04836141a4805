"""Gives an engine an MCP server, a skill or personal instructions, as its users would."""

import json
import sys
from pathlib import Path

from tests.support import mcp_server

SERVER = {"command": sys.executable, "args": [mcp_server.__file__]}
FORM = {
    "message": "Book a <b>table</b>?",
    "requestedSchema": {
        "type": "object",
        "properties": {
            "guests": {"type": "integer", "title": "Guests", "minimum": 1, "maximum": 8},
            "name": {"type": "string", "title": "Name", "description": "On the list"},
            "outside": {"type": "boolean", "title": "Outside", "default": False},
            "room": {"type": "string", "enum": ["r1", "r2"], "enumNames": ["Hall", "Cellar"]},
            "sides": {
                "type": "array",
                "items": {"anyOf": [{"const": s, "title": s.title()} for s in ("rice", "kale")]},
            },
            "tip": {"type": "number", "title": "Tip"},
        },
        "required": ["guests", "name"],
    },
}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


def servers(world, provider, entries, project=None):
    if provider == "claude":
        file = project / ".mcp.json" if project else world.home / ".claude.json"
        write(file, json.dumps({"mcpServers": entries}))
    elif project:
        write(project / ".codex/config.toml", f"mcp_servers = {_toml(entries)}")
    else:
        world.configure_codex(top=f"mcp_servers = {_toml(entries)}")


def skill(world, provider, name, text=None, project=None):
    """Its description is `ABOUT-name` and its body `BODY-name`, unless `text` is given."""
    folder = (project or world.home) / {"claude": ".claude", "codex": ".agents"}[provider]
    usual = f"---\nname: {name}\ndescription: ABOUT-{name}\n---\nBODY-{name}"
    write(folder / "skills" / name / "SKILL.md", text or usual)
    return folder / "skills" / name


def instructions(world, provider, text):
    write(world.home / {"claude": ".claude/CLAUDE.md", "codex": ".codex/AGENTS.md"}[provider], text)


def is_listed(name, request):
    """Whether the model was told of this skill. Newer Codex gives the name and no description."""
    return f"ABOUT-{name}" in request.raw or f"- {name}: (file: " in request.raw
