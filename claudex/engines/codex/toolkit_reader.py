"""Where Codex keeps its MCP servers, skills and personal instructions."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from claudex.engines.description import Scope, Sharing, Site
from claudex.engines.toolkit_files import ToolkitReader, skill_file
from claudex.protocol.toolkit import McpServer, SkillFolder, Toolkit

# All that a server gets of Codex's environment, unless its `env_vars` name more.
_PASSED_ON = {
    *("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"),
    "__CF_USER_TEXT_ENCODING",
}
_POLICY = "agents/openai.yaml"
_MANUAL = re.compile(r"^[^#\n]*allow_implicit_invocation\s*:\s*false", re.I | re.M)


class _Variable(Struct):
    name: str


class _Entry(Struct):
    command: str = ""
    args: list[str] = []
    cwd: str | None = None
    env: dict[str, str] = {}
    env_vars: list[str | _Variable] = []
    url: str = ""
    bearer_token_env_var: str | None = None
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()


class _SkillState(Struct):
    path: str = ""
    name: str = ""
    enabled: bool = True


class _Skills(Struct):
    config: list[_SkillState] = []


class _Config(Struct):
    mcp_servers: dict[str, Any] = {}
    skills: _Skills = msgspec.field(default_factory=_Skills)


def read(site: Site, scope: Scope) -> Toolkit:
    reader = ToolkitReader(site)
    text = reader.text(site.home / "AGENTS.override.md") or reader.text(site.home / "AGENTS.md")
    if not scope.skills:
        return reader.toolkit([text], ())
    homes = [site.home, *(folder / ".codex" for folder in scope.folders)]
    configs = [reader.config(home / "config.toml", msgspec.toml.decode, _Config) for home in homes]
    entries: dict[str, Any] = {}
    for config in configs if scope.servers else ():
        entries = _merged(entries, config.mcp_servers)
    for name, entry in entries.items():
        if not (isinstance(entry, dict) and entry.get("enabled") is False):
            reader.add_server(name, partial(_server, name, entry, site.environment))
    off = [s.path or s.name for config in configs for s in config.skills.config if not s.enabled]

    def is_manual(folder: Path, _: Mapping[str, str]) -> bool:
        return bool(_MANUAL.search(reader.text(folder / _POLICY)))

    agents = [folder / ".agents" for folder in (site.user_home, *scope.folders)]
    for root in [*homes[:0:-1], *agents[::-1], site.home]:
        for depth in ("[!.]*", "[!.]*/[!.]*"):
            reader.add_skills(root.glob(f"skills/{depth}/SKILL.md"), is_manual, off)
    built_in = (folder.name for folder in site.home.glob("skills/.system/*"))
    return reader.toolkit([text], entries, [*built_in, *off])


def _merged(under: Any, over: Any) -> Any:
    """A project's table changes only the keys that it names."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return over


def _server(name: str, fields: object, environment: Mapping[str, str]) -> McpServer:
    entry = msgspec.convert(fields, _Entry)
    server = partial(McpServer, only_tools=entry.enabled_tools, never_tools=entry.disabled_tools)
    if not entry.url:
        named = {each if isinstance(each, str) else each.name for each in entry.env_vars}
        withheld = sorted(environment.keys() - _PASSED_ON - named - entry.env.keys())
        argv, env = (entry.command, *entry.args), tuple(entry.env.items())
        return server(name, "stdio", argv, entry.cwd, env, tuple(sorted(named)), tuple(withheld))
    named_headers = entry.env_http_headers.items()
    headers = entry.http_headers | {h: environment[v] for h, v in named_headers if v in environment}
    if variable := entry.bearer_token_env_var:
        if not environment.get(variable):  # Not named, as users put the token itself there.
            raise ValueError("The variable that its `bearer_token_env_var` names is not set")
        headers["Authorization"] = f"Bearer {environment[variable]}"
    return server(name, "http", url=entry.url, headers=tuple(headers.items()))


def _skill_files(skill: SkillFolder) -> dict[str, str]:
    manual = {_POLICY: "policy:\n  allow_implicit_invocation: false\n"} if skill.manual else {}
    return {"SKILL.md": skill_file(skill), **manual}


SHARING = Sharing(read, ("stdio", "http"), _skill_files, instructed_in_plain_chats=True)
