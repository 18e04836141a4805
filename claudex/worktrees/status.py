"""What a worktree holds that nothing else does. It blocks."""

import hashlib
import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

from claudex.projects.git import Git
from claudex.protocol.records import Record
from claudex.protocol.worktree import Worktree
from claudex.worktrees import git as gits
from claudex.worktrees import making

LISTED = 100


class Work(Record, frozen=True):
    """`fingerprint` changes when any of it does, ignored files aside."""

    fingerprint: str
    tip: str | None = None  # Of its branch, if that is still there.
    unmerged: int = 0  # Commits of its branch that no other branch, remote or tag has.
    stranded: int = 0  # Commits that were made there on no branch at all.
    uncommitted: int = 0
    files: tuple[str, ...] = ()  # The first of those.
    ignored: tuple[str, ...] = ()
    unknown: bool = False  # It has submodules, or git can no longer read it.

    @property
    def would_be_lost(self) -> bool:
        """With the folder, even if the branch is kept."""
        return bool(self.uncommitted or self.stranded or self.unknown)


def work_in(worktree: Worktree, environment: Mapping[str, str]) -> Work:
    admin, folder = gits.admin_dir(worktree), Path(worktree.folder)
    tip, head, unmerged, stranded = None, None, 0, 0
    if Path(worktree.git_dir, "HEAD").exists():
        git = gits.in_repository(worktree, environment)
        if tip := gits.commit_of(git, f"refs/heads/{worktree.branch}"):
            unmerged = _count_alone(git, tip, f"--exclude={worktree.branch}")
        if head := gits.commit_of(git, f"worktrees/{worktree.worktree_id}/HEAD"):
            stranded = _count_alone(git, head)
    changed, ignored, unknown = list[str](), list[str](), (admin / "modules").exists()
    if not making.is_linked(worktree):
        unknown |= folder.is_dir() and any(each.name != ".git" for each in folder.iterdir())
    elif (admin / "index").exists():  # Or it was never checked out.
        changed, ignored = _listed(gits.in_worktree(worktree, environment)[0])
    seen = (tip, head, unknown, [(name, _stamp(folder / name)) for name in changed])
    fingerprint = hashlib.sha256(ascii(seen).encode()).hexdigest()[:16]
    shown = (_shown(changed), _shown(ignored))
    return Work(fingerprint, tip, unmerged, stranded, len(changed), *shown, unknown)


def uncommitted_in(project: str, subfolder: str, environment: Mapping[str, str]) -> set[str]:
    """In the user's own checkout, as paths from the project."""
    changed, _ = _listed(gits.without_filters(gits.at(project, environment))[0])
    return {posixpath.relpath(f"/{name}", f"/{subfolder}") for name in changed}


def _listed(git: Git) -> tuple[list[str], list[str]]:
    """The files that are not as committed, and those that git ignores."""
    flags = ("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty")
    rows = [*map(os.fsdecode, git.records("status", "--porcelain", "-z", "--no-renames", *flags))]
    changed = [row[3:] for row in rows if not row.startswith("!!")]
    return changed, [row[3:] for row in rows if row.startswith("!!")]


def _count_alone(git: Git, commit: str, *excluding: str) -> int:
    others = (*excluding, "--branches", "--remotes", "--tags")
    return int(git("rev-list", "--count", commit, "--not", *others, "--"))


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        seen = file.lstat()
    except OSError:
        return None
    return seen.st_size, seen.st_mtime_ns


def _shown(names: list[str]) -> tuple[str, ...]:
    return tuple(os.fsencode(name).decode(errors="replace") for name in names[:LISTED])
