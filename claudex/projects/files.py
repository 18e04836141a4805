"""Finding a project's files by name, for `@` completion. It blocks."""

import os
import re
import time
from bisect import insort
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from claudex.projects import git
from claudex.projects import repository as repositories
from claudex.projects.repository import Repository
from claudex.protocol.failures import storage_errors

MAX_FOUND = 30
_SECONDS = 15
# Outside a repository, nothing may say that these are not the user's own work.
_GENERATED = re.compile(r"(^|/)(\.[^/]+|__pycache__|node_modules|target|venv)/")


def find_files(folder: Path, query: str) -> dict[str, object]:
    """Paths that hold the letters of `query` in order, those with it whole in their name first.

    They are what git tracks or does not ignore. An ignored file is found by its whole path.
    """
    wanted, deadline = query.casefold(), time.monotonic() + _SECONDS
    matches = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, wanted))).match
    repository = repositories.discover(folder) if git.is_installed() else None
    best: list[tuple[bool, bool, bool, int, str]] = []

    def consider(name: str) -> None:
        folded = name.casefold()
        if matches(folded):
            generated = not repository and bool(_GENERATED.search(name))
            elsewhere = wanted not in folded.rpartition("/")[2], wanted not in folded
            rank = (generated, *elsewhere, len(name), name)
            is_better = len(best) < MAX_FOUND or rank < best[-1]
            if is_better and rank not in best and name.isprintable() and _is_file(folder, name):
                insort(best, rank)
                del best[MAX_FOUND:]

    if not query.startswith(("/", "../")) and os.path.normpath(query) == query:
        consider(query)
    with storage_errors(folder), closing(_names(repository, folder)) as names:
        for batch in names:
            for name in batch:
                consider(name)
            if time.monotonic() > deadline:
                return {"files": [rank[-1] for rank in best], "partial": True}
    return {"files": [rank[-1] for rank in best]}


def _names(repository: Repository | None, folder: Path) -> Generator[list[str], None, None]:
    if not git.is_installed():
        yield from _walk(folder)
        return
    inner: list[bytes] = []
    with repositories.temporary_view(repository, copy=False) as directory:
        view = repositories.view(directory, repository, bytes(folder))
        with (
            view.start("ls-files", "--stage", "-z") as tracked,
            view.start("ls-files", "--others", "--exclude-standard", "-z") as untracked,
        ):
            for rows in git.batches(tracked):
                inner += [row.partition(b"\t")[2] for row in rows if row.startswith(b"160000")]
                yield [row.partition(b"\t")[2].decode(errors="surrogateescape") for row in rows]
            for paths in git.batches(untracked):
                inner += [path[:-1] for path in paths if path.endswith(b"/")]
                yield [path.decode(errors="surrogateescape") for path in paths]
    for path in inner:
        if found := repositories.at(folder, path):
            for batch in _names(found, folder / (prefix := os.fsdecode(path))):
                yield [f"{prefix}/{name}" for name in batch]


def _walk(folder: Path) -> Iterator[list[str]]:
    for parent, folders, files in os.walk(folder):
        git.check_cancelled()
        folders[:] = [name for name in folders if name != ".git"]
        yield [str(Path(parent, name).relative_to(folder)) for name in files]


def _is_file(folder: Path, name: str) -> bool:
    return os.path.isfile(folder / name)  # noqa: PTH113, as pathlib raises where it may not look.
