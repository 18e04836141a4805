"""Removing a worktree from disk. It blocks.

One rename decides it. Until then the worktree is whole; after it, `finish` can be run any number
of times.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.worktree import Worktree
from claudex.worktrees import git as gits
from claudex.worktrees import making
from claudex.worktrees.records import Entry


def require_unlocked(worktree: Worktree) -> None:
    admin = gits.admin_dir(worktree)
    if (admin / "locked").exists() and (admin / "index").exists():  # Git locks one as it makes it.
        raise Refusal(
            "conflict",
            "This worktree is locked. Run `git worktree unlock` on {folder} first.",
            folder=worktree.folder,
        )


def set_aside(worktree: Worktree) -> None:
    with storage_errors(worktree.folder), suppress(FileNotFoundError):
        Path(worktree.folder).rename(_aside(worktree))


def is_set_aside(worktree: Worktree) -> bool:
    return _aside(worktree).exists() or not Path(worktree.folder).exists()


def finish(entry: Entry, environment: Mapping[str, str]) -> None:
    worktree = entry.worktree
    with storage_errors(worktree.folder):
        making.unregister(worktree)
        _delete(_aside(worktree))
    if entry.drops_branch and entry.tip and Path(worktree.git_dir, "HEAD").exists():
        git = gits.in_repository(worktree, environment)
        if gits.commit_of(git, f"refs/heads/{worktree.branch}") == entry.tip:
            # Git keeps a branch that is checked out elsewhere, and so do we.
            git("branch", "--quiet", "-D", worktree.branch, worst=1)


def _delete(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        return
    except PermissionError:  # Some tools leave their caches read-only.
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(folder)


def _aside(worktree: Worktree) -> Path:
    return Path(f"{worktree.folder}.removing")
