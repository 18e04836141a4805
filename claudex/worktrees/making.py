"""Making a worktree on disk. A step that was cut short can be taken again. All of it blocks."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from claudex.protocol.failures import storage_errors
from claudex.protocol.worktree import Worktree
from claudex.worktrees import git as gits


def is_linked(worktree: Worktree) -> bool:
    """Whether the folder is there, and git knows it for this worktree."""
    return Path(worktree.folder, ".git").is_file() and _has(worktree, "commondir")


def register(worktree: Worktree, start: str, again: bool, environment: Mapping[str, str]) -> None:
    """Make the branch and an empty worktree on it. `again` if an earlier try may have begun."""
    if again and is_linked(worktree) and (_has(worktree, "index") or not _has(worktree, "locked")):
        return
    git, folder = gits.in_repository(worktree, environment), Path(worktree.folder)
    with storage_errors(folder):
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if again:
            unregister(worktree)
            if folder.is_dir() and [each.name for each in folder.iterdir()] == [".git"]:
                (folder / ".git").unlink()
    if again and gits.commit_of(git, f"refs/heads/{worktree.branch}"):
        target = [worktree.folder, worktree.branch]
    else:
        target = ["--no-track", "-b", worktree.branch, worktree.folder, start]
    git("worktree", "add", "--quiet", "--no-checkout", *target)
    with storage_errors(folder):
        Path(worktree.project).mkdir(parents=True, exist_ok=True)


def check_out(worktree: Worktree, environment: Mapping[str, str]) -> list[str]:
    """Gives the filters that were left off. The index comes last, so one means it is done."""
    if _has(worktree, "index"):
        return []
    # Under another name, since an engine that starts meanwhile may lock the usual one.
    index = gits.admin_dir(worktree) / "checkout"
    git, withheld = gits.in_worktree(worktree, environment)
    with storage_errors(worktree.git_dir):
        for left in (index, index.with_suffix(".lock")):
            left.unlink(missing_ok=True)
        git.using(GIT_INDEX_FILE=str(index))(
            "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"
        )
        index.rename(index.with_name("index"))
    return withheld


def unregister(worktree: Worktree) -> None:
    """Have git forget it, unless it was moved. `git worktree prune` would forget others too."""
    admin = gits.admin_dir(worktree)
    with suppress(FileNotFoundError):
        if (admin / "gitdir").read_bytes().strip() not in _own_links(worktree):
            return
    with suppress(FileNotFoundError):
        shutil.rmtree(admin)


def _own_links(worktree: Worktree) -> tuple[bytes, ...]:
    link = Path(worktree.folder, ".git")
    return b"", bytes(link), os.fsencode(os.path.relpath(link, gits.admin_dir(worktree)))


def _has(worktree: Worktree, name: str) -> bool:
    return (gits.admin_dir(worktree) / name).exists()
