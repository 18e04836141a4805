"""Listing a folder for a scan. Git says what has changed and what is ignored. It blocks."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from claudex.projects import repository as repositories
from claudex.projects.git import joined, records
from claudex.projects.snapshots.baseline import Baseline
from claudex.projects.snapshots.versions import look, parents
from claudex.protocol.failures import Refusal

MAX_FILES = 100_000  # That differ from the index. Those that do not are not counted.


class Folder(msgspec.Struct, frozen=True):
    path: bytes
    data_dir: bytes  # Counts as ignored, should it lie in the project.

    def whole(self, path: bytes) -> bytes:
        return self.path.rstrip(b"/") + b"/" + path if path else self.path

    def is_folder(self, path: bytes) -> bool:
        return bool((seen := look(self.whole(path))) and stat.S_ISDIR(seen.st_mode))

    def is_real_folder(self, path: bytes) -> bool:
        """Also, that no folder above it is a link."""
        return self.is_folder(path) and os.path.realpath(self.whole(path)) == self.whole(path)

    def changed_and_untracked(self, baseline: Baseline) -> tuple[dict[bytes, bytes], list[bytes]]:
        """Tracked files whose times or size changed, with git's letter; and all that is not."""
        changing = ("diff-files", "--relative", "--name-status", "-z", "--", ".")
        with (
            baseline.git.start(*changing) as changed,
            baseline.git.start("ls-files", "--others", "--directory", "-z") as others,
        ):
            rows = records(changed)
            letters = {path: letter for letter, path in zip(rows, rows, strict=True)}
            untracked = [path.removesuffix(b"/") for path in records(others)]
        return letters, self._children(b"") if untracked == [b"."] else untracked

    def walk(
        self,
        baseline: Baseline,
        level: list[bytes],
        folders: list[bytes],
        inner: set[bytes],
        *,
        beginning: bool,
    ) -> tuple[set[bytes], set[bytes]]:
        """What is untracked, and what is ignored, asking git a level at a time. Adds to `inner`.

        A repository that appears during a turn is walked as any folder, since it has no baseline.
        """
        found, ignored = set[bytes](), set[bytes]()
        while level or folders:
            ignored |= self.ignored(baseline, level)
            level = [path for path in level if path not in ignored]
            found.update(level)
            if len(found) > 2 * MAX_FILES:
                raise too_many()
            folders += [path for path in level if self.is_folder(path)]
            folders = [path for path in set(folders) if self.is_real_folder(path)]
            if beginning:
                top = Path(os.fsdecode(self.path))
                inner.update(path for path in folders if repositories.at(top, path))
            level = [
                child for path in folders if path not in inner for child in self._children(path)
            ]
            folders = []
        return found, ignored

    def ignored(self, baseline: Baseline, paths: list[bytes]) -> set[bytes]:
        if not paths:
            return set()
        asked = joined(b"./" + path for path in paths)  # Or a leading colon would be magic.
        checking = ("check-ignore", "--no-index", "--stdin", "-z")
        answers = baseline.unindexed.using(GIT_FLUSH="0").records(*checking, stdin=asked, worst=1)
        ours = (path for path in paths if self.whole(path) == self.data_dir)
        return {*(path.removeprefix(b"./") for path in answers), *ours}

    def _children(self, path: bytes) -> list[bytes]:
        with suppress(OSError):
            names = os.listdir(self.whole(path))  # noqa: PTH208, as pathlib takes no bytes.
            return [(path + b"/" + name).lstrip(b"/") for name in names if name != b".git"]
        return []

    def folders(self, candidates: list[bytes], files: Iterable[bytes]) -> dict[bytes, int]:
        """Those that are folders, and are not behind a link, with their modes."""
        paths = set(candidates)
        for path in {path.rpartition(b"/")[0] for path in (*files, *candidates)} - {b""}:
            paths.update([path] if path.rpartition(b"/")[0] in paths else [path, *parents(path)])
        folders: dict[bytes, int] = {}
        for path in sorted(paths):
            reachable = b"/" not in path or path.rpartition(b"/")[0] in folders
            if reachable and (seen := look(self.whole(path))) and stat.S_ISDIR(seen.st_mode):
                folders[path] = seen.st_mode
        return folders


def too_many() -> Refusal:
    return Refusal(
        "too_large",
        "Undo is off: the folder has over 100,000 changed or untracked files that git does not "
        "ignore.",
    )
