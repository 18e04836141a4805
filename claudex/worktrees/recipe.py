"""A project's recipe: the user's own, over that of the repository if the project is trusted."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from claudex.projects.project import WORKTREE_RECIPE, Project
from claudex.protocol.failures import Refusal
from claudex.worktrees.records import Recipe

_MAX_BYTES = 100_000


class Recipes(NamedTuple):
    own: Recipe
    repository: Recipe | None
    trusted: bool

    @property
    def in_force(self) -> Recipe:
        return self.own.over(self.repository if self.repository and self.trusted else Recipe())

    @property
    def withheld(self) -> bool:
        """Whether trust would change how a worktree is made."""
        whole, given = self.own.over(self.repository or Recipe()), self.in_force
        return (whole.copy, whole.setup) != (given.copy, given.setup)


def of_repository(project: Project) -> Recipe | None:
    """It blocks."""
    file = Path(project.path, WORKTREE_RECIPE)
    try:
        if not file.is_file():
            return None
        if file.stat().st_size > _MAX_BYTES:
            raise ValueError("it is over 100 kB")
        return msgspec.toml.decode(file.read_text("utf-8-sig"), type=Recipe)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError, Refusal) as error:
        raise Refusal(
            "conflict",
            "{file} cannot be used: {cause}. "
            "It must be TOML in UTF-8, with `copy`, `setup` or `check`.",
            file=file,
            cause=str(error).removesuffix("."),
        ) from error
