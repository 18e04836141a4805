"""Where Claude Code keeps its MCP servers, skills and personal instructions."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec

from claudex.engines.claude import instructions, settings_files, shared
from claudex.engines.claude.history_server import SERVER
from claudex.engines.description import Scope, Sharing, Site
from claudex.engines.toolkit_files import ToolkitReader, skill_file
from claudex.protocol.records import Record
from claudex.protocol.toolkit import McpServer, SkillFolder, Toolkit

HOME_VARIABLE = "CLAUDE_CONFIG_DIR"

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class _Entry(Record, frozen=True):
    type: Literal["stdio", "http", "streamable-http", "sse", "ws"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    headers_helper: str | None = None


class _Servers(Record, frozen=True):
    mcp_servers: dict[str, Any] = {}
    disabled_mcp_servers: list[str] = []


class _State(_Servers, frozen=True):
    projects: dict[str, _Servers] = {}


class _Permissions(Record, frozen=True):
    deny: list[str] = []


class _Settings(Record, frozen=True):
    env: dict[str, Any] = {}
    permissions: _Permissions = msgspec.field(default_factory=_Permissions)
    disabled_mcpjson_servers: list[str] = []
    skill_overrides: dict[str, Any] = {}


def read(site: Site, scope: Scope) -> Toolkit:
    reader, taken = ToolkitReader(site), {SERVER}
    texts = _instructions(reader, site)
    if not scope.skills:
        return reader.toolkit(texts, taken)
    files = [site.home / "settings.json"]
    for folder in scope.folders:
        files += [folder / ".claude/settings.json", folder / ".claude/settings.local.json"]
    settings = [reader.config(file, msgspec.json.decode, _Settings) for file in files]
    if scope.servers:
        taken |= _read_servers(reader, site, scope, settings)
    states = {name: state for each in settings for name, state in each.skill_overrides.items()}
    off = [name for name, state in states.items() if state == "off"]

    def is_manual(folder: Path, entries: Mapping[str, str]) -> bool:
        said = entries.get("disable-model-invocation", "").strip("\"'").lower()
        hidden = states.get(folder.name) == "user-invocable-only"
        return hidden or said.startswith(("true", "yes", "on", "1"))

    for root in (site.home, *(folder / ".claude" for folder in reversed(scope.folders))):
        reader.add_skills(root.glob("skills/[!.]*/SKILL.md"), is_manual, off)
    return reader.toolkit(texts, taken, off)


def _instructions(reader: ToolkitReader, site: Site) -> list[str]:
    """Each file once, and followed by what it imports."""
    texts: dict[str, str] = {}
    is_denied = settings_files.deny_rules(site).forbids_reading

    def visit(file: Path, hops: int) -> None:
        if (target := os.path.realpath(file)) not in texts and not is_denied(file):
            text, imports = instructions.FORMAT.parse(reader.text(file))
            texts[target] = text.strip()
            for name in imports if hops < instructions.FORMAT.max_hops else ():
                beside = site.user_home if name.startswith("~/") else Path(target).parent
                visit(beside / name.removeprefix("~/"), hops + 1)

    for file in [site.home / "CLAUDE.md", *instructions.rules(site.home / "rules")]:
        visit(file, 0)
    return list(texts.values())


def _read_servers(
    reader: ToolkitReader, site: Site, scope: Scope, settings: list[_Settings]
) -> set[str]:
    """A project's beat the user's, and those that the user keeps for that project beat both."""
    home = site.home if site.environment.get(HOME_VARIABLE) else site.user_home
    state = reader.config(home / ".claude.json", msgspec.json.decode, _State)
    entries = dict(state.mcp_servers)
    refused = {name for each in settings for name in each.disabled_mcpjson_servers}
    for folder in scope.folders:
        listed = reader.config(folder / ".mcp.json", msgspec.json.decode, _Servers).mcp_servers
        entries |= {name: entry for name, entry in listed.items() if name not in refused}
    for folder in scope.folders:
        entries |= state.projects.get(str(folder), _Servers()).mcp_servers
    here = (each for path, each in state.projects.items() if Path(path) in (site.folder, site.root))
    off = {name for each in here for name in each.disabled_mcp_servers}
    set_here = {name: str(text) for each in settings for name, text in each.env.items()}
    denied = [rule for each in settings for rule in each.permissions.deny]
    denied += settings_files.deny_rules(site).of_project  # They hold without trust.
    for name, entry in entries.items():
        prefix = shared.tool_prefix(name)
        if name not in off and not {"mcp__*", prefix[:-2], f"{prefix}*"} & set(denied):
            never = tuple(rule.removeprefix(prefix) for rule in denied if rule.startswith(prefix))
            reader.add_server(name, partial(_server, name, entry, site, set_here, never))
    return {*entries, *refused}


def _server(
    name: str, fields: object, site: Site, set_here: dict[str, str], never: tuple[str, ...]
) -> McpServer:
    entry, variables = msgspec.convert(fields, _Entry), {**site.environment, **set_here}
    if entry.headers_helper:
        raise ValueError("Its `headersHelper` runs only in Claude Code")

    def value(found: re.Match[str]) -> str:
        if (text := variables.get(found[1], found[2])) is None:
            raise ValueError(f"The variable {found[1]} is not set")
        return text

    fill = partial(_VARIABLE.sub, value)
    if entry.type == "stdio" or (entry.type is None and not entry.url):
        env = set_here | {key: fill(text) for key, text in entry.env.items()}
        argv = tuple(map(fill, [entry.command, *entry.args]))
        given = (tuple(env.items()), tuple(site.environment))  # It passes on all that it has.
        return McpServer(name, "stdio", argv, None, *given, never_tools=never)
    headers = tuple((key, fill(text)) for key, text in entry.headers.items())
    transport = entry.type if entry.type == "sse" or entry.type == "ws" else "http"
    return McpServer(name, transport, url=fill(entry.url), headers=headers, never_tools=never)


def _skill_files(skill: SkillFolder) -> dict[str, str]:
    """Claude Code alone would run a command that follows `!`, as it loads the skill."""
    body = skill.body.replace("!`", "! `").replace("```!", "``` !")
    manual = ["disable-model-invocation: true"] if skill.manual else []
    return {"SKILL.md": skill_file(msgspec.structs.replace(skill, body=body), *manual)}


SHARING = Sharing(read, ("stdio", "http", "sse", "ws"), _skill_files)
