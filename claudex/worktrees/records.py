"""What is stored of a worktree and of a project's wishes, and what a client can ask."""

from typing import Annotated, Literal

from msgspec import Meta

from claudex.protocol.commands import ChatId, Command, FilePath, Name
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Record
from claudex.protocol.worktree import CommandRun, Worktree

Stage = Literal["making", "ready", "removing", "removed"]
ShellCommand = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z", max_length=10_000)]
Patterns = Annotated[tuple[FilePath, ...], Meta(max_length=100)]


class Entry(Record, frozen=True):
    """It outlives its chat. A stage is stored before the disk is touched for it.

    `tip` is where the branch stood at removal, and `drops_branch` that it goes too. `seconds` is
    how long its side of a race took.
    """

    worktree: Worktree
    chat_id: str
    created_at: float
    stage: Stage = "making"
    tip: str | None = None
    drops_branch: bool = False
    seconds: float | None = None
    check: CommandRun | None = None


class Recipe(Record, frozen=True, forbid_unknown_fields=True):
    """Ignored files to copy into a new worktree, a command to set it up, and one to check it."""

    copy: Patterns = ()
    setup: ShellCommand = ""
    check: ShellCommand = ""

    def __post_init__(self) -> None:
        for pattern in self.copy:
            if pattern.startswith("/") or ".." in pattern.split("/"):
                raise Refusal(
                    "bad_request",
                    "'{pattern}' in `copy` is not a path within the project.",
                    pattern=pattern,
                )

    def over(self, other: "Recipe") -> "Recipe":
        copy = tuple(dict.fromkeys(self.copy + other.copy))
        return Recipe(copy, self.setup.strip() or other.setup, self.check.strip() or other.check)


class ListWorktrees(Command, frozen=True, tag="listWorktrees"):
    chat_id: ChatId | None = None


class WorktreeCommand(Command, frozen=True):
    worktree_id: Name


class GetWorktree(WorktreeCommand, frozen=True, tag="getWorktree"):
    pass


class RemoveWorktree(WorktreeCommand, frozen=True, tag="removeWorktree"):
    discard: Name | None = None  # The `fingerprint` of the work that the user agreed to lose.


class RestoreWorktree(WorktreeCommand, frozen=True, tag="restoreWorktree"):
    pass


class StartCheck(WorktreeCommand, frozen=True, tag="startCheck"):
    command: ShellCommand = ""


class StopCheck(WorktreeCommand, frozen=True, tag="stopCheck"):
    pass


class GetRecipe(Command, frozen=True, tag="getRecipe"):
    path: FilePath


class PutRecipe(Command, frozen=True, tag="putRecipe"):
    path: FilePath
    recipe: Recipe
