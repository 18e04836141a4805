"""The working tree against a commit, as `git diff` has it, and with its new files. Blocks."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from claudex.projects import repository as repositories
from claudex.projects.git import Git, diff_page, joined, literal
from claudex.projects.repository import Repository
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.turns import FileChange

_HERE = ("--relative", "--no-renames", "--ignore-submodules=dirty")


def require_repository(folder: Path) -> Repository:
    if not (repository := repositories.discover(folder)):
        raise Refusal("conflict", "This folder is not in a git repository.")
    return repository


def working_diff(folder: Path, offset: int, data_dir: Path) -> dict[str, object]:
    with opened(require_repository(folder), folder, data_dir) as tree:
        return tree.page(offset)


class WorkingTree(msgspec.Struct, frozen=True):
    """`head` is the last commit, or the empty tree. Paths are relative to `folder`."""

    git: Git
    folder: Path
    head: str
    data_dir: Path
    unfiltered: list[bytes]

    def page(self, offset: int, against: str = "", *, renames: bool = False) -> dict[str, object]:
        unfiltered: list[str] = []
        with closing(self._diff(against, renames, b"", unfiltered)) as diff:
            return diff_page(diff, offset) | ({"unfiltered": unfiltered} if unfiltered else {})

    def files(self, against: str = "") -> list[FileChange]:
        """A binary file has no lines. A name that is not UTF-8 is spelt as in the diff."""
        rows = self.git.records("diff", *_HERE, "--numstat", "-z", against or self.head, "--", ".")
        return [
            FileChange(path, *(int(n) if n != "-" else 0 for n in (added, removed)))
            for added, removed, path in (r.decode(errors="replace").split("\t", 2) for r in rows)
        ]

    def diff_of(self, path: bytes, against: str, limit: int) -> str:
        """One file's, cut after `limit` bytes."""
        only = (against or self.head, "--", literal(path))
        with self.git.start("diff", *_HERE, *only) as output:
            return output.read(limit).decode(errors="replace")

    def uncommitted(self) -> list[bytes]:
        rows = self.git.records("diff", *_HERE, "--numstat", "-z", self.head, "--", ".")
        return [row.split(b"\t", 2)[2] for row in rows]

    def _diff(
        self, against: str, renames: bool, prefix: bytes, unfiltered: list[str]
    ) -> Generator[bytes, None, None]:
        unfiltered += [(prefix + path).decode(errors="replace") for path in self.unfiltered]
        form = [b"--src-prefix=a/" + prefix, b"--dst-prefix=b/" + prefix]
        form += [b"--find-renames"] if renames else []
        yield from self.git.chunks("diff", *_HERE, *form, against or self.head, "--", ".")
        for path, submodule in list(repositories.submodules(self.git, self.folder)):
            with opened(submodule, self.folder / os.fsdecode(path), self.data_dir) as inner:
                yield from inner._diff("", renames, prefix + path + b"/", unfiltered)


@contextmanager
def opened(repository: Repository, folder: Path, data_dir: Path) -> Iterator[WorkingTree]:
    with storage_errors(folder), repositories.temporary_view(repository, copy=True) as directory:
        git = repositories.view(directory, repository, bytes(folder), filters=True)
        head, index = repository.commit() or _empty(git, "tree"), directory / "index"
        unfiltered = _unfiltered(git, repository, folder, index) if repository.withheld else []
        _add_untracked(git, head, folder, data_dir)
        yield WorkingTree(git, folder, head, data_dir, unfiltered)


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
