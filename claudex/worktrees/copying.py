"""Copying ignored files from the user's checkout into a new worktree. It blocks."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from claudex.projects.git import check_cancelled
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.worktree import Worktree
from claudex.worktrees import git as gits

MAX_FILES = 10_000
MAX_BYTES = 1_000_000_000


def copy_ignored(
    worktree: Worktree,
    patterns: Sequence[str],
    configuration: Iterable[Path],
    environment: Mapping[str, str],
) -> int:
    """Copy what git ignores of both, where the worktree lacks it. Gives how many files it has.

    `configuration` holds the engines' own files. Without the ignored ones among them, the
    worktree would lose the user's deny rules, and the project's trust.
    """
    origin, folder = Path(worktree.origin), Path(worktree.folder)
    within = (file.relative_to(origin) for file in configuration if file.is_relative_to(origin))
    wanted = [f":(top,literal){name}" for name in within if not os.path.lexists(folder / name)]
    for pattern in patterns:  # With the second, a pattern may name folders.
        wanted += [f":(glob){pattern.rstrip('/')}", f":(glob){pattern.rstrip('/')}/**"]
    if not wanted or not os.path.isdir(worktree.origin_project):  # noqa: PTH112
        return 0
    listing = ("ls-files", "--others", "--ignored", "--exclude-standard", "--full-name", "-z")
    listed = gits.at(worktree.origin_project, environment).records(*listing, "--", *wanted)
    names = [os.fsdecode(name) for name in islice(listed, MAX_FILES + 1)]
    names = [name for name in names if not name.endswith("/")]  # Other repositories.
    with storage_errors(folder):
        if len(names) > MAX_FILES or sum((origin / n).lstat().st_size for n in names) > MAX_BYTES:
            raise Refusal(
                "too_large",
                "At most 10,000 files and 1 GB are copied into a worktree. "
                "Name fewer, and let the set-up command make the rest.",
            )
        return sum(_copy(origin / name, folder / name, folder) for name in names)


def _copy(source: Path, target: Path, top: Path) -> bool:
    check_cancelled()
    if not target.parent.resolve().is_relative_to(top):  # The commit has a link on the way.
        return False
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        # Whole or not at all, so that a second try can trust what it finds.
        partial = target.with_name(f".{target.name[:100]}.claudex-copy")
        partial.unlink(missing_ok=True)
        shutil.copy2(source, partial, follow_symlinks=False)
        partial.rename(target)
    return True
