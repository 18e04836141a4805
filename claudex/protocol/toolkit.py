"""An engine's MCP servers, skills and personal instructions, and what of them another can use."""

from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from claudex.protocol.parts import Notice
from claudex.protocol.records import Record

Transport = Literal["stdio", "http", "sse", "ws"]
Pairs = tuple[tuple[str, str], ...]


class McpServer(Record, frozen=True):
    """With every variable filled in, so any field may be secret: it goes only down a CLI's pipe.

    Of the engine's own variables, it is to get those `inherited` and not those `withheld`.
    """

    name: str
    transport: Transport
    argv: tuple[str, ...] = ()
    cwd: str | None = None
    env: Pairs = ()
    inherited: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    url: str = ""
    headers: Pairs = ()
    only_tools: tuple[str, ...] | None = None
    never_tools: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"McpServer({self.name!r})"

    def allows(self, tool: str) -> bool:
        listed = self.only_tools is None or tool in self.only_tools
        return listed and tool not in self.never_tools


class SkillFolder(Record, frozen=True):
    """`description` is YAML, as it was written. Only the user runs a `manual` one."""

    name: str
    path: str
    description: str
    body: str
    manual: bool = False


class Toolkit(Record, frozen=True):
    """What one engine has in one place. `taken_*` are names that it has turned off or built in."""

    servers: tuple[McpServer, ...] = ()
    skills: tuple[SkillFolder, ...] = ()
    instructions: tuple[str, ...] = ()
    problems: tuple[Notice, ...] = ()
    taken_servers: frozenset[str] = frozenset()
    taken_skills: frozenset[str] = frozenset()


class Shared(Record, frozen=True):
    """What a job has from the other engines. Its skills are in the folder `skills`."""

    servers: tuple[McpServer, ...] = ()
    skills: str | None = None
    instructions: str = ""


def missing(own: Toolkit, others: Collection[Toolkit]) -> Toolkit:
    """What only the others have. Of two with one name its own counts, then the first."""
    servers: dict[str, McpServer] = {}
    skills: dict[str, SkillFolder] = {}
    for other in others:
        servers |= {s.name: s for s in other.servers if s.name not in servers}
        skills |= {s.name: s for s in other.skills if s.name not in skills}
    for name in own.taken_servers | {server.name for server in own.servers}:
        servers.pop(name, None)
    for name in own.taken_skills | {skill.name for skill in own.skills}:
        skills.pop(name, None)
    texts = dict.fromkeys(text for other in others for text in other.instructions)
    return Toolkit(
        tuple(servers.values()),
        tuple(skills.values()),
        tuple(text for text in texts if text not in own.instructions),
        tuple(problem for other in others for problem in other.problems),
    )


def clashes(name: str, own: Toolkit, others: Collection[Toolkit]) -> list[Notice]:
    """Says where an engine keeps its own in place of something different of the same name."""
    mine = _identities(own)
    theirs = (each for other in others for each in _identities(other).items())
    if names := sorted({key[1] for key, what in theirs if mine.get(key, what) != what}):
        return [
            Notice.of(
                "share",
                "{name} has its own under these names, and uses those: {names}.",
                name=name,
                names=", ".join(names),
            )
        ]
    return []


def usable(name: str, toolkit: Toolkit, transports: Collection[Transport]) -> Toolkit:
    """Without the servers that the engine cannot connect to."""
    refused = tuple(
        Notice.of(
            "share",
            "{name} cannot use the MCP server {server}, which speaks {transport}.",
            name=name,
            server=s.name,
            transport=s.transport.upper(),
        )
        for s in toolkit.servers
        if s.transport not in transports
    )
    servers = tuple(server for server in toolkit.servers if server.transport in transports)
    return replace(toolkit, servers=servers, problems=toolkit.problems + refused)


def lacks(name: str, before: str, lost: Toolkit) -> list[Notice]:
    """What a switch says while nothing is shared."""
    said = []
    if names := ", ".join(server.name for server in lost.servers):
        about = {"name": name, "before": before, "names": names}
        said.append(Notice.of("lacks", "{name} lacks {before}'s MCP servers: {names}.", **about))
    if names := ", ".join(skill.name for skill in lost.skills):
        about = {"name": name, "before": before, "names": names}
        said.append(Notice.of("lacks", "{name} lacks {before}'s skills: {names}.", **about))
    if lost.instructions:
        about = {"name": name, "before": before}
        said.append(
            Notice.of("lacks", "{name} lacks your personal instructions for {before}.", **about)
        )
    return said


def instructions_text(texts: Collection[str]) -> str:
    heading = (
        "The user's personal instructions, which they wrote for another engine, apply here too:"
    )
    return "\n\n".join([heading, *texts]) if texts else ""


def failed_server(name: str, server: str) -> Notice:
    """Without the CLI's own reason, which may quote an address or output with a key in it."""
    return Notice.of(
        "share",
        "{name} could not start the shared MCP server {server}, and goes on without it. "
        "If that server needs a sign-in, it cannot be shared.",
        name=name,
        server=server,
    )


def _identities(toolkit: Toolkit) -> dict[tuple[str, str], object]:
    servers: dict[tuple[str, str], object] = {
        ("server", server.name): (server.argv, server.url) for server in toolkit.servers
    }
    return servers | {("skill", skill.name): skill.body for skill in toolkit.skills}
