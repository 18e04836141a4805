"""The working tree against its last commit, as `git diff HEAD` has it, and new files. Blocks."""

import os
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from claudex.projects import repository as repositories
from claudex.projects.git import Git, diff_page, joined
from claudex.projects.repository import Repository
from claudex.protocol.failures import Refusal, storage_errors

_HERE = ("--relative", "--no-renames", "--ignore-submodules=dirty")


def working_diff(folder: Path, offset: int, data_dir: Path) -> dict[str, object]:
    if not (repository := repositories.discover(folder)):
        raise Refusal("conflict", "This folder is not in a git repository.")
    unfiltered: list[str] = []
    with (
        storage_errors(folder),
        closing(_diff(repository, folder, b"", data_dir, unfiltered)) as diff,
    ):
        return diff_page(diff, offset) | ({"unfiltered": unfiltered} if unfiltered else {})


def _diff(
    repository: Repository, folder: Path, prefix: bytes, data_dir: Path, unfiltered: list[str]
) -> Generator[bytes, None, None]:
    with repositories.temporary_view(repository, copy=True) as directory:
        git = repositories.view(directory, repository, bytes(folder), filters=True)
        commit = repository.commit() or _empty(git, "tree")
        if repository.withheld:
            paths = _unfiltered(git, repository, folder, directory / "index")
            unfiltered += [(prefix + path).decode(errors="replace") for path in paths]
        _add_untracked(git, commit, folder, data_dir)
        sides = (b"--src-prefix=a/" + prefix, b"--dst-prefix=b/" + prefix)
        yield from git.chunks("diff", *_HERE, *sides, commit, "--", ".")
        inner = list(repositories.submodules(git, folder))
    for path, submodule in inner:
        yield from _diff(
            submodule, folder / os.fsdecode(path), prefix + path + b"/", data_dir, unfiltered
        )


def _add_untracked(git: Git, commit: str, folder: Path, data_dir: Path) -> None:
    """Enter them in the view's index as empty and out of date, so that git reads each anew."""
    top = git("rev-parse", "--show-prefix")[:-1]
    ours = (bytes(data_dir.relative_to(folder)) + b"/",) if data_dir.is_relative_to(folder) else ()
    staged = ("diff-index", "--cached", *_HERE, "--name-only", "-z", "--diff-filter=D", commit)
    removed = set(git.records(*staged))  # By `git rm --cached`, which git shows as a deletion.
    entry = f"100644 {_empty(git, 'blob')}\t".encode() + top
    rows = joined(
        entry + path
        for path in git.records("ls-files", "--others", "--exclude-standard", "-z")
        if not (path.endswith(b"/") or path.startswith(ours) or path in removed)
    )
    if rows:
        git("update-index", "-z", "--index-info", stdin=rows)


def _unfiltered(git: Git, repository: Repository, folder: Path, index: Path) -> list[bytes]:
    """The files that may differ only because their filter is not run.

    Git also rereads a file that is about as new as the index. Those it is told to take on trust.
    """
    if not index.exists():
        return []
    written = index.stat().st_mtime_ns
    modified = (*_HERE, "--name-only", "-z", "--diff-filter=M")
    differing = set(git.records("diff-files", *modified))
    os.utime(index, ns=(written, written + 2 * 10**9))
    only_new = differing - set(git.records("diff-files", *modified))
    os.utime(index, ns=(written, written))
    answers = git.records("check-attr", "--stdin", "-z", "filter", stdin=joined(differing))
    rows = zip(answers, answers, answers, strict=True)
    paths = {path for path, _, driver in rows if driver in repository.withheld}
    unchanged = {
        p for p in paths & only_new if (folder / os.fsdecode(p)).lstat().st_ctime_ns <= written
    }
    git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=joined(unchanged))
    return sorted(paths - unchanged)


def _empty(git: Git, kind: str) -> str:
    return git("hash-object", "-t", kind, "--stdin").decode().strip()
