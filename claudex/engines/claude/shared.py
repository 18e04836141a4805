"""How Claude Code is given another engine's MCP servers: over its pipe, since they hold keys."""

import re

from claudex.engines.claude import frames as f
from claudex.engines.claude.history_server import SERVER
from claudex.protocol.events import Noticed
from claudex.protocol.machine import Job, Write
from claudex.protocol.reply import Reply
from claudex.protocol.toolkit import McpServer, failed_server

REQUEST = "servers"
# No rule of Claude Code's can say "only these of a server's tools", so each call is put to us.
HOOK = {"PreToolUse": [{"matcher": "mcp__.*", "hookCallbackIds": ["shared"]}]}


def tool_prefix(server: str) -> str:
    return f"mcp__{re.sub(r'[^a-zA-Z0-9_-]', '_', server)}__"


class Servers:
    """The shared servers of one process."""

    def __init__(self, servers: tuple[McpServer, ...] = ()) -> None:
        self.ready = not servers
        self._servers = servers
        self._asked = False
        self._failed: list[str] = []

    def connect(self) -> list[Write]:
        """Answered once each has started or failed. Ours must be named again, or it goes."""
        asked, self._asked = self._asked, True
        entries = {server.name: _entry(server) for server in self._servers}
        entries[SERVER] = {"type": "sdk", "name": SERVER}
        return [] if asked else [f.control(REQUEST, "mcp_set_servers", servers=entries)]

    def connected(self, reply: f.ControlReply) -> None:
        errors = (reply.response or {}).get("errors") or ()
        self._failed = [s.name for s in self._servers if reply.error or s.name in errors]
        self.ready = True

    def report(self, job: Job, reply: Reply) -> None:
        """Once, in the first turn that anybody reads."""
        while self._failed and job.task != "prepare":
            reply.add(Noticed(failed_server(job.engine.name, self._failed.pop(0))))

    def check_call(self, tool: str) -> dict[str, str]:
        """The answer to `HOOK`. An empty one leaves the call to the usual rules."""
        for server in self._servers:
            prefix = tool_prefix(server.name)
            if tool.startswith(prefix) and not server.allows(tool.removeprefix(prefix)):
                return {"decision": "block", "reason": "The user has turned this tool off."}
        return {}


def _entry(server: McpServer) -> dict[str, object]:
    if server.transport != "stdio":
        return {"type": server.transport, "url": server.url, "headers": dict(server.headers)}
    # Claude Code takes no folder for a server, and would give it every key that it has itself.
    unset = [word for name in server.withheld for word in ("-u", name)]
    enter = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', server.cwd or "."]
    arguments = [*unset, *enter, *server.argv]
    return {"type": "stdio", "command": "/usr/bin/env", "args": arguments, "env": dict(server.env)}
