"""What an engine's package says about itself. Nothing else in Claudex knows an engine by name."""

import zlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from claudex.engines.imported_turn import ImportedTurn, Prompt
from claudex.engines.session_file import RowFile
from claudex.protocol.engine_info import Abilities
from claudex.protocol.machine import Machine, Setup, Spawn
from claudex.protocol.records import Identity, Words
from claudex.protocol.toolkit import SkillFolder, Toolkit, Transport
from claudex.sandbox import Launcher, Process
from claudex.sandbox.host_info import SignIn


class SessionHead(NamedTuple):
    """What the start of a session's file says, still unchecked."""

    session_id: object
    folder: object
    prompt: Prompt | None
    hidden: bool  # Claudex or a sub-agent started it.
    inherits: bool = False  # Its first turns are in another file.
    title: str = ""  # By which the CLI lists it, if not by its first prompt.


class Reader(Protocol):
    """Reads the current branch of one CLI's session."""

    files: list[RowFile]  # The last is the one that the CLI appends to.
    passes: int  # How often it reads each file.
    missing: list[Words]  # Warnings about turns that cannot be reached.

    def turns(self) -> Iterator[ImportedTurn | None]:
        """Oldest first, with None after each row so that the caller can pause at any of them."""


class SessionFormat(msgspec.Struct, frozen=True):
    pattern: str  # Of its files, below the engine's home.
    resume: str  # The command that takes a session's id.
    head: Callable[[RowFile], SessionHead | None]  # None if the file is another engine's.
    has_header: bool  # If not, any file could be its own, so it is asked last.
    is_message: Callable[[dict[str, Any]], bool]  # Whether a row is a prompt or a reply.
    reader: Callable[[Identity, RowFile, Path], Reader]  # The path is the engine's home.
    # By session, those that are kept in the engine's home and not in the sessions' own files.
    titles: Callable[[Path], Mapping[str, str]] = lambda home: {}


class Site(NamedTuple):
    """Where an engine is to work, and where the user keeps its settings."""

    folder: Path
    root: Path  # The top of the folder's repository, or the folder itself.
    home: Path  # The engine's.
    environment: Mapping[str, str]

    @property
    def user_home(self) -> Path:
        return Path(self.environment.get("HOME") or Path.home())

    @property
    def levels(self) -> list[Path]:
        """From the root down to the folder."""
        return [p for p in (*self.folder.parents[::-1], self.folder) if p.is_relative_to(self.root)]


class InstructionFormat(msgspec.Struct, frozen=True):
    """How a CLI reads a project's instructions in the terminal. All of it blocks."""

    files: Callable[[Site], list[Path]]  # Those that it starts from, in its own order.
    # What the model gets of a file's text, and the paths that this imports.
    parse: Callable[[str], tuple[str, list[str]]] = lambda text: (text, [])
    max_hops: int = 0  # From one import to the next.
    # Whether it follows an import to this file by itself, in a folder that we let it load.
    follows: Callable[[Site, Path], bool] = lambda site, file: True
    note: str = ""  # Told along with its files, about what it would have loaded later.


class DenyRules(NamedTuple):
    """What the user's and the project's settings forbid an engine."""

    forbids_reading: Callable[[Path], bool] = lambda file: False
    of_project: tuple[str, ...] = ()  # They only forbid, so they hold without trust.
    damaged: tuple[Path, ...] = ()  # Settings files whose rules cannot be read.


class Scope(NamedTuple):
    """What to read of an engine's toolkit beside its personal instructions."""

    skills: bool = False
    servers: bool = False
    folders: tuple[Path, ...] = ()  # A trusted project's, from its root down.


class Sharing(msgspec.Struct, frozen=True):
    """How its MCP servers, skills and personal instructions are read, and how it takes others'."""

    read: Callable[[Site, Scope], Toolkit]
    transports: tuple[Transport, ...]
    skill_files: Callable[[SkillFolder], dict[str, str]]  # By path, in the skill's folder.
    instructed_in_plain_chats: bool = False


@dataclass(frozen=True, slots=True)
class Engine:
    identity: Identity
    position: int  # In every list of engines. The first is the default.
    colours: tuple[str, str]  # On a light page and on a dark one.
    machine: Callable[[Setup], Machine]
    abilities: Abilities
    oldest_version: str
    upgrade: str  # The command that installs a newer one.
    home_variable: str
    catches_up: bool = True  # Missed turns can be added to a session. If not, it gets a new one.
    takes_history_tool: bool = True
    asks_for_every_edit: bool = False  # Even at `edit`, where we then answer for the user.
    startup_files: tuple[str, ...] = ()  # In its home. A running process has already read them.
    dropped_variables: tuple[str, ...] = ()  # No engine inherits these.
    project_config: tuple[str, ...] = ()  # What in a project it would run or obey, so needs trust.
    # What it would run of a project whatever it is told, so that it works there only with trust.
    runs_regardless: Callable[[Site], list[Path]] = lambda site: []
    runs_git_filters: bool = False  # By itself, on looking at a repository.
    starts_blind: bool = False  # Nothing that it sees of a folder as it starts reaches the model.
    schedule_file: str | None = None  # In a project: prompts that the terminal runs on a timer.
    instructions: InstructionFormat | None = None
    deny_rules: Callable[[Site], DenyRules] = lambda site: DenyRules()  # It blocks.
    # A build's settings file, from each hook's command and whether a sandbox of ours confines it.
    run_settings: Callable[[Mapping[str, str], bool], bytes] | None = None
    sharing: Sharing | None = None  # Without it, it neither gives nor takes.
    placeholders: tuple[str, ...] = ()  # Empty folders that its sandbox makes in a project.
    sign_in: SignIn | None = None  # Without it, it cannot run in a sandbox.
    sessions: SessionFormat | None = None  # Without it, nothing is imported or handed back.
    # Wraps each launch on this machine. The path is the engine's home.
    launch: Callable[[Path, Launcher, Spawn], AbstractAsyncContextManager[Process]] | None = None
    # Completes each `Spawn` with what takes I/O, given its environment. It may raise OSError.
    before_launch: Callable[[Mapping[str, str], Launcher, Spawn], Awaitable[Spawn]] | None = None
    # Its home, from its environment, if that is not just `home_variable` or else `~/.KIND`.
    find_home: Callable[[Mapping[str, str]], Path] | None = None

    # The rest comes from an entry in engines.toml, as do the provider and name in its identity.
    command: tuple[str, ...] = ()  # Its launcher puts this in place of `Setup.program`.
    model: str | None = None  # For a turn that names none.
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # Never shown.

    @property
    def kind(self) -> str:
        return self.identity.usual_program

    @property
    def login_arguments(self) -> list[str]:
        return self.identity.login_arguments

    @property
    def name(self) -> str:
        return self.identity.name

    def public(self) -> dict[str, object]:
        """As the API lists it."""
        named = {"provider": self.identity.provider, "name": self.name, "kind": self.kind}
        colours = dict(zip(("light", "dark"), self.colours, strict=True))
        has = {"sandbox": bool(self.sign_in), "sessions": bool(self.sessions)}
        abilities = msgspec.to_builtins(self.abilities) | has
        added = {"added": bool(self.identity.kind), "login": self.identity.login}
        return {**named, **added, "colours": colours, "abilities": abilities}

    @property
    def account(self) -> int:
        """Tells whether its key still means the same account. Too short to give `env` away."""
        return zlib.crc32(repr((self.kind, self.command, sorted(self.variables.items()))).encode())

    def runs_as(self, other: "Engine | None") -> bool:
        """Whether a process of this one would do for the other."""
        own = (self.kind, self.command, self.model, self.variables)
        return other is not None and own == (
            other.kind,
            other.command,
            other.model,
            other.variables,
        )

    def discreet(self, machine: Machine) -> Machine:
        """The machine, but with none of this engine's `variables` in what it reports."""
        if not self.variables:
            return machine
        from claudex.engines.redaction import Redacted

        return Redacted(machine, self.variables)

    def home(self, environment: Mapping[str, str]) -> Path:
        """Where the user's own copy of the CLI keeps its settings and sessions."""
        own = self.environment(environment)
        if self.find_home:
            return self.find_home(own)
        usual = Path(own.get("HOME") or Path.home(), f".{self.identity.usual_program}")
        return Path(own.get(self.home_variable) or usual)

    def environment(self, inherited: Mapping[str, str]) -> Mapping[str, str]:
        """What its processes get. An entry takes a variable away by leaving it empty."""
        merged = {**inherited, **self.variables}
        return {name: text for name, text in merged.items() if self.variables.get(name) != ""}
