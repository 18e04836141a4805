"""What is kept for one project folder: a bare git repository, with our own files beside. It blocks.

objects/      exact bytes, and for each turn two trees of just the files that it changed
turns/ID      a finished turn's record, which needs nothing of the user's repository
running/ID    how far a running turn has been followed, for after a crash
stopped/ID    made at the moment of that crash
baselines/    copies of the user's index
latest        the newest scan, so that the next reads only what has changed since
undoing       an Undo that has begun and is not yet in the history
"""

import hashlib
import io
import os
import stat
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from claudex.projects import git
from claudex.projects.git import CHUNK_BYTES, Git
from claudex.projects.snapshots.versions import Version, look
from claudex.protocol.failures import Refusal

T = TypeVar("T")

MAX_FILE_BYTES = 200_000_000
_TEMPORARY = "tmp_"


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.git = Git(b"/", git.bare_environment() | {"GIT_DIR": str(path)})

    def save(self, name: str, value: object) -> None:
        with self._new_file() as (file, temporary):
            file.write(msgspec.msgpack.encode(value))
            file.flush()
            (self.path / name).parent.mkdir(exist_ok=True)
            temporary.replace(self.path / name)

    def load(self, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.msgpack.decode((self.path / name).read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):  # A power cut can leave it empty.
            return None

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def names(self, folder: str) -> list[str]:
        return [file.name for file in (self.path / folder).glob("*")]

    def put(self, source: IO[bytes], size: int) -> str | None:
        """Keep the next `size` bytes as a blob. None if there are not so many.

        It is written here, since a process for each file of a large rename would take minutes.
        """
        first = source.read(min(size, CHUNK_BYTES))
        chunk, left = b"blob %d\0%b" % (size, first), size - len(first)
        digest, packer = hashlib.sha1(chunk, usedforsecurity=False), zlib.compressobj(1)
        # A power cut can leave an object empty.
        if not left and (found := look(bytes(self._loose(digest.hexdigest())))) and found.st_size:
            return digest.hexdigest()
        with self._new_file() as (file, temporary):
            while chunk:
                file.write(packer.compress(chunk))
                digest.update(chunk := source.read(min(left, CHUNK_BYTES)))
                left -= len(chunk)
            if left:
                return None
            file.write(packer.flush())
            file.flush()
            (target := self._loose(digest.hexdigest())).parent.mkdir(exist_ok=True)
            temporary.replace(target)
        return digest.hexdigest()

    def put_bytes(self, data: bytes) -> str:
        blob = self.put(io.BytesIO(data), len(data))
        assert blob
        return blob

    def keep(self, path: bytes, room: int = MAX_FILE_BYTES) -> Version | None:
        """What is at `path` now. A file's bytes are lost if unreadable, or over `room`."""
        git.check_cancelled()
        if not (found := look(path)):
            return None
        if stat.S_ISDIR(found.st_mode):
            return Version(found.st_mode)
        blob = None
        with suppress(FileNotFoundError, PermissionError):
            if stat.S_ISLNK(found.st_mode):
                target = os.readlink(path)  # noqa: PTH115, as pathlib would tidy the target.
                return Version(stat.S_IFLNK, self.put_bytes(target))
            if stat.S_ISREG(found.st_mode) and found.st_size <= min(room, MAX_FILE_BYTES):
                with os.fdopen(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                    blob = self.put(file, found.st_size)
        return Version(found.st_mode, blob or f"-{found.st_size}-{found.st_mtime_ns}")

    def tree(self, files: Iterable[tuple[bytes, Version]]) -> str:
        rows = (
            b"%o %b\t%b" % (_git_mode(version), version.blob.encode(), path)
            for path, version in files
        )
        with tempfile.TemporaryDirectory(dir=self.path, prefix=_TEMPORARY) as scratch:
            indexed = self.git.using(GIT_INDEX_FILE=f"{scratch}/index")
            any_name = ("-c", "core.protectNTFS=false")
            indexed(*any_name, "update-index", "-z", "--index-info", stdin=git.joined(rows))
            return indexed(*any_name, "write-tree").decode().strip()

    def merge(self, ours: str, base: str, theirs: str) -> str | None:
        """`ours` with the change from `base` to `theirs`. None if they overlap or are not text."""
        with tempfile.TemporaryDirectory(dir=self.path, prefix=_TEMPORARY) as scratch:
            files = [Path(scratch, name) for name in ("ours", "base", "theirs")]
            for file, (source, size) in zip(
                files, blobs(self.git, [ours, base, theirs]), strict=True
            ):
                with file.open("wb") as target:
                    copy(source, target, size)
            # Its status says whether they overlap.
            with suppress(Refusal):
                return self.put_bytes(self.git("merge-file", "--stdout", *map(bytes, files)))
        return None

    def mark_unpruned(self) -> None:
        """It holds objects that must go, however few."""
        (self.path / "unpruned").touch()

    def leftovers(self) -> list[Path]:
        """What a crash left of files that were being written."""
        return [*self.path.glob("tmp*"), *self.path.glob("objects/pack/tmp_*")]

    def _loose(self, blob: str) -> Path:
        return self.path / f"objects/{blob[:2]}/{blob[2:]}"

    @contextmanager
    def _new_file(self) -> Iterator[tuple[IO[bytes], Path]]:
        descriptor, name = tempfile.mkstemp(dir=self.path, prefix=_TEMPORARY)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file, Path(name)
        finally:
            Path(name).unlink(missing_ok=True)


def blobs(source: Git, names: Iterable[str]) -> Iterator[tuple[IO[bytes], int]]:
    """For each, where to read it and its size, which is -1 if it is missing. Read each whole."""
    asked = "".join(f"{name}\n" for name in names).encode()
    with source.start("cat-file", "--batch=%(objectsize)", "--buffer", stdin=asked) as output:
        while header := output.readline().strip():
            yield output, int(header) if header.isdigit() else -1
            output.read(1 if header.isdigit() else 0)


def copy(source: IO[bytes], target: IO[bytes] | None, size: int) -> None:
    """With no target, skip."""
    while size > 0 and (chunk := source.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        if target:
            target.write(chunk)


def _git_mode(version: Version) -> int:
    if stat.S_ISLNK(version.mode):
        return stat.S_IFLNK
    return 0o100755 if version.mode & stat.S_IXUSR else 0o100644
