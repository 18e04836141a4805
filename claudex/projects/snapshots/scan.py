"""One look at a folder: a baseline, and our own copy of whatever differs from it. It blocks.

A scan costs about one `git status`, and reads only the files that changed since the last.
"""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from claudex.projects import repository as repositories
from claudex.projects.repository import Repository
from claudex.projects.snapshots.baseline import SECOND, Baseline
from claudex.projects.snapshots.folder import MAX_FILES, Folder, too_many
from claudex.projects.snapshots.store import Store
from claudex.projects.snapshots.versions import Edit, Stamp, Version, look, parents, stamp
from claudex.protocol.failures import Refusal

MAX_BYTES = 500_000_000  # Copied by one scan, smallest file first.
_MANY = 1_000  # With more files out of date, a new baseline is cheaper than copying them.


class Entry(msgspec.Struct, frozen=True, array_like=True):
    version: Version
    stamp: Stamp | None  # None if the file was so new that a change might not show in it.


class Scan(msgspec.Struct, frozen=True):
    """`files` holds what differs from the baseline; None is a tracked file that is gone."""

    baseline: str
    repository: Repository | None
    index: Stamp | None  # The user's, when it was last compared with the baseline's.
    pinned: frozenset[bytes]  # Tracked, but the baseline does not speak for them.
    recent: dict[bytes, Stamp]
    folders: dict[bytes, int]  # With their modes.
    files: dict[bytes, Entry | None] = {}
    ignored: frozenset[bytes] = frozenset()
    inner: dict[bytes, "Scan"] = {}  # Submodules and other repositories inside.
    outdated: bool = False  # The next turn should make a new baseline.

    def and_inner(self) -> Iterator["Scan"]:
        yield self
        for inner in self.inner.values():
            yield from inner.and_inner()


class Scanner(msgspec.Struct, frozen=True):
    store: Store
    folder: Folder
    untouched: bool = False  # Git has just checked it out, so no file needs reading to be sure.

    def begin(self, latest: Scan | None) -> Scan:
        """The scan that a turn starts from. `latest` only saves work."""
        repository = repositories.discover(Path(os.fsdecode(self.folder.path)))
        if latest and latest.repository == repository and not latest.outdated:
            with suppress(Refusal):  # A power cut may have damaged it.
                if scan := self._resume(latest):
                    return scan
        return self._begin_anew(repository, latest)

    def again(self, earlier: Scan) -> Scan:
        """A later scan in the same turn. It has the same baselines, so the two can be compared."""
        baseline = self._baseline(earlier)
        if self.folder.is_real_folder(b""):
            known = self._with_restaged(baseline, earlier)
            return self._read(
                baseline, known, *self.folder.changed_and_untracked(baseline), beginning=False
            )
        gone = dict.fromkeys([*earlier.files, *baseline.tracked()])
        inner = {path: self._inner(path).again(scan) for path, scan in earlier.inner.items()}
        return msgspec.structs.replace(earlier, files=gone, folders={}, inner=inner, outdated=True)

    def compare(self, earlier: Scan, later: Scan) -> list[Edit]:
        """What differs, with both sides in our store."""
        paths = earlier.files.keys() | later.files.keys()
        paths = {p for p in paths if earlier.files.get(p, ()) != later.files.get(p, ())}
        if len(paths) > 2 * MAX_FILES:
            raise too_many()
        before = self._baseline(earlier).adopt(paths - earlier.files.keys())
        before |= {path: entry.version for path in paths if (entry := earlier.files.get(path))}
        after = {path: entry.version for path in paths if (entry := later.files.get(path))}
        for path, _ in earlier.folders.items() ^ later.folders.items():
            for versions, scan in ((before, earlier), (after, later)):
                versions |= {path: Version(scan.folders[path])} if path in scan.folders else {}
        edits = [
            Edit(path, before.get(path), after.get(path))
            for path in before.keys() | after.keys()
            if before.get(path) != after.get(path)
            # What merely stopped being ignored is not new.
            and (path in before or earlier.ignored.isdisjoint([path, *parents(path)]))
        ]
        for path, inner in earlier.inner.items():
            within = self._inner(path).compare(inner, later.inner[path])
            edits += [Edit(path + b"/" + edit.path, edit.before, edit.after) for edit in within]
        return edits

    def _resume(self, latest: Scan) -> Scan | None:
        """None if a new baseline is due."""
        baseline = self._baseline(latest)
        if not baseline.exists or (known := self._with_restaged(baseline, latest)).outdated:
            return None
        changed, untracked = self.folder.changed_and_untracked(baseline)
        if len(changed.keys() - known.files.keys()) >= _MANY:
            return None
        return self._read(baseline, known, changed, untracked, beginning=True)

    def _begin_anew(self, repository: Repository | None, latest: Scan | None) -> Scan:
        baseline = Baseline(self.store, repository, self.folder.path)
        index = _index_stamp(repository)
        survey = baseline.create()
        if repository and not survey.folders and self.folder.ignored(baseline, [b"."]):
            return self._begin_anew(None, latest)  # The repository above wants nothing of it.
        if self.untouched:
            baseline.settle()
        changed, untracked = self.folder.changed_and_untracked(baseline)
        if len(changed) >= _MANY:  # As in a copy of a repository, where only their times differ.
            baseline.git("update-index", "-q", "--ignore-submodules", "--refresh", worst=1)
            changed, untracked = self.folder.changed_and_untracked(baseline)
        baseline.settle()
        known = Scan(
            baseline.name,
            repository,
            index,
            frozenset(survey.pinned | changed.keys()),
            survey.recent,
            dict.fromkeys(survey.folders - {b""}, 0),
            latest.files if latest else {},
            inner=latest.inner if latest else {},
        )
        return self._read(baseline, known, changed, untracked, beginning=True)

    def _with_restaged(self, baseline: Baseline, scan: Scan) -> Scan:
        """Once a blob has left the user's index, their `git gc` may take it."""
        if (index := _index_stamp(scan.repository)) == scan.index:
            return scan
        paths, any_left = baseline.restaged(scan.pinned)
        pinned = scan.pinned | paths
        outdated = scan.outdated or any_left or len(paths) >= _MANY
        return msgspec.structs.replace(scan, index=index, pinned=pinned, outdated=outdated)

    def _read(
        self,
        baseline: Baseline,
        known: Scan,
        changed: dict[bytes, bytes],
        untracked: list[bytes],
        *,
        beginning: bool,
    ) -> Scan:
        now = time.time_ns()
        recent, moved = self._recheck(known.recent, now)
        pinned = known.pinned | moved
        # Within a turn, a file that becomes ignored is still followed.
        paths = {*changed, *pinned, *(() if beginning else known.files)}
        # Git does not list what is in a folder that stands where it tracks a file.
        unlisted = [path for path in paths if self.folder.is_folder(path)]
        inner = set() if beginning else set(known.inner)
        found, ignored = self.folder.walk(baseline, untracked, unlisted, inner, beginning=beginning)
        paths |= found
        folders = self.folder.folders([*known.folders, *found, *unlisted], paths)
        present = {
            path: seen
            for path in paths
            if (b"/" not in path or path.rpartition(b"/")[0] in folders)  # Not behind a link.
            and (seen := look(self.folder.whole(path)))
            and (stat.S_ISREG(seen.st_mode) or stat.S_ISLNK(seen.st_mode))
        }
        if len(present) > MAX_FILES:
            raise too_many()
        files: dict[bytes, Entry | None] = dict.fromkeys(changed)
        files |= self._keep(present, known.files, now)
        scans = {}
        for path in inner:
            scanner, last = self._inner(path), known.inner.get(path)
            scans[path] = scanner.again(last) if last and not beginning else scanner.begin(last)
        return msgspec.structs.replace(
            known,
            pinned=pinned,
            recent=recent,
            folders=folders,
            files=files,
            ignored=frozenset(ignored),
            inner=scans,
        )

    def _recheck(
        self, recent: dict[bytes, Stamp], now: int
    ) -> tuple[dict[bytes, Stamp], set[bytes]]:
        """Git compares whole seconds. Gives those still to watch, and those that have changed."""
        watched, moved = {}, set()
        for path, then in recent.items():
            seen = look(self.folder.whole(path))
            if not seen or _trusted_stamp(seen, now) != then:
                moved.add(path)
            elif seen.st_ctime_ns > now - 2 * SECOND:
                watched[path] = then
        return watched, moved

    def _keep(
        self, present: dict[bytes, os.stat_result], known: dict[bytes, Entry | None], now: int
    ) -> dict[bytes, Entry]:
        entries, room = {}, MAX_BYTES
        for path, seen in sorted(present.items(), key=lambda item: item[1].st_size):
            if (entry := known.get(path)) and entry.stamp == stamp(seen):
                entries[path] = entry
            elif version := self.store.keep(self.folder.whole(path), room):
                entries[path] = Entry(version, _trusted_stamp(seen, now))
                room -= seen.st_size
        return entries

    def _baseline(self, scan: Scan) -> Baseline:
        return Baseline(self.store, scan.repository, self.folder.path, scan.baseline)

    def _inner(self, path: bytes) -> "Scanner":
        return Scanner(self.store, Folder(self.folder.whole(path), self.folder.data_dir))


def _trusted_stamp(seen: os.stat_result, now: int) -> Stamp | None:
    """A file system's clock ticks every few milliseconds, and on some every two seconds."""
    tick = SECOND // 50 if seen.st_ctime_ns % SECOND else 2 * SECOND
    return stamp(seen) if seen.st_ctime_ns < now - tick else None


def _index_stamp(repository: Repository | None) -> Stamp | None:
    return stamp(seen) if repository and (seen := look(repository.index)) else None
