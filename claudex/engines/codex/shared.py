"""Another engine's MCP servers, as entries of a thread's `config`, and its skills."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from claudex.engines.codex.discovery import SkillList
from claudex.protocol.events import Noticed
from claudex.protocol.machine import Job
from claudex.protocol.reply import Reply
from claudex.protocol.toolkit import McpServer, failed_server

START_SECONDS = 30
SET_SKILLS = "skills/extraRoots/set"

_STARTED = "mcpServer/startupStatus/updated"
_TIMEOUTS = {
    "startup_timeout_sec": START_SECONDS,
    "tool_timeout_sec": 3600,
}  # Its own are much shorter.


def name_of(server: McpServer) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", server.name)


def entries(servers: Iterable[McpServer], own: Collection[str]) -> dict[str, object]:
    """An entry under a name of its own would be merged with that, and could fail the thread."""
    return {name_of(server): _entry(server) for server in servers if name_of(server) not in own}


def _entry(server: McpServer) -> dict[str, object]:
    entry: dict[str, object] = {"url": server.url, "http_headers": dict(server.headers)}
    if server.transport == "stdio":
        entry = {"command": server.argv[0], "args": server.argv[1:], "env": dict(server.env)}
        entry |= {"env_vars": server.inherited} | ({"cwd": server.cwd} if server.cwd else {})
    if server.only_tools is not None:
        entry["enabled_tools"] = server.only_tools
    return entry | {"disabled_tools": server.never_tools} | _TIMEOUTS


class _Start(Struct):
    name: str = ""
    status: str = ""


class _Notification(Struct):
    method: str
    params: _Start


class SharedState:
    """The shared skills of one app-server, and what it failed to load that nobody has heard of."""

    def __init__(self) -> None:
        self._skills: str | None = None
        self._failed_servers: set[str] = set()
        self._failed_skills: dict[str, bool] = {}  # Whether it was reported, by path.

    def change_skills(self, folder: str | None) -> dict[str, object] | None:
        """The parameters of `SET_SKILLS`, unless it has these already."""
        before, self._skills = self._skills, folder
        return None if folder == before else {"extraRoots": [f"{folder}/skills"] if folder else []}

    def hear_skills(self, listed: SkillList) -> None:
        for error in (error for entry in listed.data for error in entry.errors):
            if self._skills and error.path.startswith(self._skills):
                self._failed_skills.setdefault(error.path, False)

    def hear(self, line: bytes) -> None:
        """Its `error` is a string where every other frame has an object, so it is read apart."""
        with suppress(msgspec.DecodeError, UnicodeError):
            said = msgspec.json.decode(line, type=_Notification)
            if (said.method, said.params.status) == (_STARTED, "failed"):
                self._failed_servers.add(said.params.name)

    def report(self, job: Job, reply: Reply) -> None:
        for server in job.shared.servers:
            if name_of(server) in self._failed_servers:
                self._failed_servers.remove(name_of(server))
                reply.add(Noticed(failed_server(job.engine.name, server.name)))
        for path, reported in self._failed_skills.items():
            if not reported:
                self._failed_skills[path] = True
                reply.notice(
                    "share",
                    "{name} could not load the shared skill {skill}. Check its front matter.",
                    name=job.engine.name,
                    skill=path.split("/")[-2],
                )
