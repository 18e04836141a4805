"""A project's recipe: the user's own, over that of the repository if the project is trusted."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from claudex.projects.project import WORKTREE_RECIPE, Project
from claudex.protocol import invalid
from claudex.protocol.failures import Refusal, os_errors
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
    with os_errors("conflict", "Cannot read {path}: {cause}.", path=file):
        if not file.is_file():
            return None
        if file.stat().st_size > _MAX_BYTES:
            raise Refusal("conflict", "{file} cannot be used, as it is over 100 kB.", file=file)
        content = file.read_bytes()
    text = ""
    try:
        return msgspec.toml.decode(text := content.decode("utf-8-sig"), type=Recipe)
    except Refusal as outside:
        raise Refusal(
            "conflict",
            "{file} cannot be used: '{pattern}' in `copy` is not a path within the project.",
            file=file,
            **outside.failure.params,
        ) from outside
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Refusal(
            "conflict",
            "{place} cannot be used. It must be TOML in UTF-8, with `copy`, `setup` or `check`.",
            place=invalid.place_at_fault(file, error, text) if text else file,
        ) from error
