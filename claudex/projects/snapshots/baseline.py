"""A copy of the user's index, through which their object store stands in for clean files.

Git keeps a file as its filters leave it, and of its mode only one bit. So each file is looked at
once, and what git could not give back exactly is noted here or left for a scan to copy. It blocks.
"""

import os
import re
import stat
import time
import uuid
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import msgspec

from claudex.projects import repository as repositories
from claudex.projects.git import Git, batches, joined, records
from claudex.projects.repository import Repository
from claudex.projects.snapshots.store import MAX_FILE_BYTES, Store, blobs, copy
from claudex.projects.snapshots.versions import Stamp, Version, look, stamp

SECOND = 10**9
_LISTING = ("ls-files", "--stage", "-v", "-z")
_ORDINARY = re.compile(rb"H (1[02]0\d\d\d) (\w+) 0\t(.*)", re.DOTALL)
_REWRITING = (b"filter", b"working-tree-encoding")  # These can keep a file's size.
_LFS_POINTER = re.compile(rb"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)
_MAX_CRLF_BYTES = 5_000_000


class _Exceptions(msgspec.Struct):
    """How clean files differ from what the index says of them."""

    usual: int  # The permissions of an executable. Other files have them less the x bits.
    modes: dict[bytes, int] = {}
    crlf: set[bytes] = set()  # Every line ends with CRLF, and with LF in the blob.
    lfs: set[bytes] = set()  # The blob points into Git LFS's own store.

    def mode(self, listed: bytes) -> int:
        if listed == b"120000":
            return stat.S_IFLNK
        return stat.S_IFREG | self.usual & (0o777 if listed == b"100755" else 0o666)


@dataclass(slots=True)
class Survey:
    """`pinned` must be copied. `recent` changed so lately that git could miss a further change."""

    pinned: set[bytes] = field(default_factory=set)
    recent: dict[bytes, Stamp] = field(default_factory=dict)
    folders: set[bytes] = field(default_factory=set)


class Baseline:
    def __init__(
        self, store: Store, repository: Repository | None, folder: bytes, name: str = ""
    ) -> None:
        self.name = name or uuid.uuid4().hex
        self.repository = repository
        self.folder = folder
        self._store = store
        self._directory = store.path / "baselines" / self.name
        self._exceptions = f"baselines/{self.name}/exceptions"
        self.git = repositories.view(self._directory, repository, folder)
        self.unindexed = self.git.using(GIT_INDEX_FILE=str(self._directory / "none"))

    @property
    def exists(self) -> bool:
        return self._store.load(self._exceptions, _Exceptions) is not None

    def create(self) -> Survey:
        repositories.make_view(self._directory, self.repository)
        survey, odd = Survey(), list[bytes]()
        exceptions = _Exceptions(stat.S_IMODE(os.lstat(self.folder).st_mode))
        with self.git.start(*_LISTING) as listing:
            for rows in batches(listing):
                entries = list(map(_ORDINARY.match, rows))
                odd += [_path(row) for row, entry in zip(rows, entries, strict=True) if not entry]
                self._survey([entry.groups() for entry in entries if entry], survey, exceptions)
        if odd:
            # Submodules, conflicts, and files that git was told not to look at. Out of the index,
            # they are followed as untracked ones are.
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(odd))
            survey.pinned.update(path for path in odd if look(self.folder + b"/" + path))
        self._store.save(self._exceptions, exceptions)
        return survey

    def settle(self) -> None:
        """Stop git rereading the files that are as new as the index. `recent` covers them now."""
        if (index := self._directory / "index").exists():
            os.utime(index, (0, time.time() + 60))

    def restaged(self, pinned: Collection[bytes]) -> tuple[set[bytes], bool]:
        """The paths that the user's index now has otherwise, and whether any has left it."""
        ours, theirs, unlisted = set[bytes](), set[bytes](), set(pinned)
        with (
            repositories.temporary_view(self.repository, copy=False) as directory,
            repositories.view(directory, self.repository, self.folder).start(*_LISTING) as now,
            self.git.start(*_LISTING) as then,
        ):
            for old, new in zip_longest(batches(then), batches(now), fillvalue=list[bytes]()):
                ours.update(old)
                theirs.update(new)
                ours, theirs = ours - theirs, theirs - ours
                unlisted.difference_update(map(_path, new) if unlisted else ())
        paths = set(map(_path, theirs))
        present = {path for path in paths if look(self.folder + b"/" + path)}
        return present, bool(unlisted) or not paths.issuperset(map(_path, ours))

    def adopt(self, paths: Collection[bytes]) -> dict[bytes, Version]:
        """Those of the paths that are in the index, as they were, copied into our store."""
        if not (paths and self.repository):
            return {}
        if not (exceptions := self._store.load(self._exceptions, _Exceptions)):
            raise FileNotFoundError(self._exceptions)
        entries = [entry for entry in self._entries() if entry[2] in paths]
        found = {}
        contents = blobs(self._detached(), (name.decode() for _, name, _ in entries))
        for (listed, name, path), (source, size) in zip(entries, contents, strict=True):
            blob = None
            if not 0 <= size <= MAX_FILE_BYTES:
                copy(source, None, size)
            elif path in exceptions.crlf:
                blob = self._store.put_bytes(source.read(size).replace(b"\n", b"\r\n"))
            elif path in exceptions.lfs:
                blob = self._from_lfs(source.read(size))
            else:
                blob = self._store.put(source, size)
            mode = exceptions.modes.get(path) or exceptions.mode(listed)
            found[path] = Version(mode, blob or f"-{name.decode()}")
        return found

    def tracked(self) -> list[bytes]:
        return [path for _, _, path in self._entries()]

    def _entries(self) -> Iterator[tuple[bytes, bytes, bytes]]:
        """The mode, blob and path of each file of the folder that is in the index."""
        root = self.repository.root if self.repository else self.folder
        top = (self.folder + b"/")[len(root.rstrip(b"/")) + 1 :]
        for entry in map(_ORDINARY.match, self._detached().records(*_LISTING)):
            if entry and entry[3].startswith(top):
                yield entry[1], entry[2], entry[3][len(top) :]

    def _detached(self) -> Git:
        """Git for when the folder may be gone."""
        return Git(self._directory, self.git.environment).using(GIT_WORK_TREE=str(self._directory))

    def _survey(
        self, entries: list[tuple[bytes, ...]], survey: Survey, exceptions: _Exceptions
    ) -> None:
        if not entries:
            return
        listed, names, paths = zip(*entries, strict=True)
        usual = {mode: exceptions.mode(mode) for mode in set(listed)}
        lately, top = time.time_ns() - 2 * SECOND, self.folder + b"/"
        sizing = ("cat-file", "--batch-check=%(objectsize)", "--buffer")
        asking = ("check-attr", "--stdin", "-z", "--all")
        with (
            self.git.start(*sizing, stdin=b"\n".join(names) + b"\n") as sizes,
            self.unindexed.start(*asking, stdin=b"\0".join(paths) + b"\0") as attributes,
        ):
            stats = [look(top + path) for path in paths]
            rows = records(attributes)
            rewritten = {
                path: value
                for path, attribute, value in zip(rows, rows, rows, strict=True)
                if attribute in _REWRITING and value != b"unset"
            }
            blob_sizes = sizes.read().splitlines()
        survey.folders.update(path.rpartition(b"/")[0] for path in paths)
        modes, recent = {}, {}
        for path, mode, found, size in zip(paths, listed, stats, blob_sizes, strict=True):
            if not found:
                continue
            if found.st_mode != usual[mode] and not stat.S_ISLNK(found.st_mode):
                modes[path] = found.st_mode
            if found.st_ctime_ns > lately:
                recent[path] = stamp(found)
            # The size shows any other conversion, even one that is no longer configured.
            extra = found.st_size - int(size) if size.isdigit() else -1
            if not extra and path not in rewritten:
                continue
            if extra and rewritten.get(path) == b"lfs" and self._lfs_objects().is_dir():
                exceptions.lfs.add(path)
            elif extra > 0 and path not in rewritten and _has_crlfs(top + path, found, extra):
                exceptions.crlf.add(path)
            else:
                survey.pinned.add(path)
        exceptions.modes.update(modes)
        survey.recent.update(recent)

    def _lfs_objects(self) -> Path:
        assert self.repository
        return Path(os.fsdecode(self.repository.common_dir), "lfs/objects")

    def _from_lfs(self, pointer: bytes) -> str | None:
        name = found[1].decode() if (found := _LFS_POINTER.search(pointer)) else "none"
        kept = self._store.keep(bytes(self._lfs_objects() / name[:2] / name[2:4] / name))
        return kept.blob if kept else None


def _has_crlfs(file: bytes, found: os.stat_result, count: int) -> bool:
    """Whether it has just so many lines, and each ends with CRLF."""
    if not stat.S_ISREG(found.st_mode) or found.st_size > _MAX_CRLF_BYTES:
        return False
    try:
        data = Path(os.fsdecode(file)).read_bytes()
    except OSError:
        return False
    return data.count(b"\r\n") == data.count(b"\n") == count and b"$Id:" not in data


def _path(row: bytes) -> bytes:
    return row.partition(b"\t")[2]
