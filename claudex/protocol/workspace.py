"""Where a turn works: the place that is asked for, and the folder as an engine may use it."""

from claudex.protocol.records import Record
from claudex.protocol.turns import Access, Chat


class Walls(Record, frozen=True):
    """What an engine's own sandbox may leave open to its commands, besides the system's files."""

    workspace: str
    writable: tuple[str, ...]  # The first can serve as a home folder.
    readable: tuple[str, ...]  # Even within what is `hidden`.
    hidden: tuple[str, ...]
    hosts: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]  # They get no other of the user's.


class Unattended(Record, frozen=True):
    """For a turn that never asks: its instructions, its settings file and each hook's command."""

    instructions: str
    settings: str
    hooks: tuple[tuple[str, str], ...]
    walls: Walls | None = None  # If the engine is to keep them itself.


class Place(Record, frozen=True):
    """Where a turn works, and what it may do there. A plain chat's turn has none."""

    path: str
    access: Access
    plan: bool = False
    unattended: Unattended | None = None

    @classmethod
    def of(cls, chat: Chat, *, plan: bool = False) -> "Place | None":
        return cls(chat.project, chat.access, plan) if chat.project and chat.access else None


class GitGuard(Record, frozen=True):
    """Environment variables that turn the folder's own git filters off, and on again."""

    on: tuple[tuple[str, str], ...]
    lifted: tuple[tuple[str, str], ...]


class Workspace(Record, frozen=True):
    """A place once its folder has been inspected.

    If it is not `trusted`, the engine loads nothing of the folder. `instructions` are those that
    it would not read by itself. `root` is the top of its git repository, or the folder itself.
    """

    path: str
    root: str
    access: Access
    trusted: bool = False
    instructions: str = ""
    plan: bool = False
    unattended: Unattended | None = None
    reads_instructions: bool = False  # The engine finds some by itself.
    deny_rules: tuple[str, ...] = ()  # The project's, in the engine's own terms.
    git_guard: GitGuard | None = None
