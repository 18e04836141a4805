"""A git worktree that Claudex made for a chat, and the progress of making it."""

import posixpath
from typing import Literal

from claudex.protocol.records import Record


class Worktree(Record, frozen=True):
    """It never changes. Whether its folder is there now is for the feature `worktrees` to say."""

    worktree_id: str
    folder: str  # Its top.
    branch: str
    base: str | None  # The branch that it came from; None if the checkout was on none.
    base_commit: str
    origin: str  # The top of the user's checkout.
    git_dir: str  # The repository that the two share.
    subfolder: str = ""  # From the top to the project, in either.

    @property
    def project(self) -> str:
        """Where the chat works."""
        return posixpath.join(self.folder, self.subfolder).rstrip("/")

    @property
    def origin_project(self) -> str:
        """The folder that the user chose."""
        return self.in_origin(self.project)

    def in_origin(self, path: str) -> str:
        """The same place in the user's checkout. A path that is not in the worktree stays."""
        if not f"{path}/".startswith(f"{self.folder}/"):
            return path
        return posixpath.normpath(posixpath.join(self.origin, posixpath.relpath(path, self.folder)))


class CommandRun(Record, frozen=True):
    """A set-up or check command. `output` is the end of what it has written."""

    command: str
    status: Literal["running", "passed", "failed", "stopped"] = "running"
    output: str = ""
    exit_code: int | None = None
    seconds: float = 0


class WorktreeSetup(Record, frozen=True):
    """How far a turn has come with making its worktree."""

    branch: str
    step: Literal["checkout", "copy", "command", "ready"] = "checkout"
    copied: int = 0
    run: CommandRun | None = None
