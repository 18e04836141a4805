"""Writes a backup, whether or not a server is using the data folder. It blocks."""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
import trio

from claudex import __version__
from claudex.data import contents, history, manifest
from claudex.data.manifest import Counts, Manifest
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.turns import HIDDEN_PREFIX

_CHUNK_BYTES = 1 << 20


def save(data_dir: Path, modes: Sequence[str], target: Path) -> Manifest:
    """The file appears only once it is whole, and only its owner can read it."""
    with (
        storage_errors(target),
        tempfile.TemporaryDirectory(prefix=contents.SCRATCH, dir=target.parent) as scratch,
    ):
        partial = Path(scratch, "backup.zip")
        partial.touch(0o600)
        with partial.open("wb") as file:
            made = _write(data_dir, modes, file, Path(scratch))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    return made


def _write(data_dir: Path, modes: Sequence[str], file: IO[bytes], scratch: Path) -> Manifest:
    """`scratch` needs room for one history."""
    modes = [mode for mode in modes if history.exists(data_dir / mode / contents.HISTORY)]
    if not modes:
        raise Refusal("not_found", "There is no history in {path} to back up.", path=data_dir)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        writer = _Writer(archive, data_dir)
        counts = {mode: writer.add_mode(mode, scratch / contents.HISTORY) for mode in modes}
        made = Manifest(manifest.VERSION, __version__, time.time(), counts, writer.digests)
        archive.writestr(manifest.NAME, msgspec.json.encode(made))
    return made


def copy_and_digest(source: IO[bytes], target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(_CHUNK_BYTES):
        trio.from_thread.check_cancelled()
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()


class _Writer:
    def __init__(self, archive: ZipFile, data_dir: Path) -> None:
        self.digests: dict[str, str] = {}
        self._archive = archive
        self._data_dir = data_dir

    def add_mode(self, mode: str, copy: Path) -> Counts:
        """The history is read first. Checkpoints only grow, so they then hold all that it names."""
        home = self._data_dir / mode
        with history.copy(home / contents.HISTORY, copy) as db:
            builds = history.build_ids(db)
            for build_id in sorted(builds):
                self._add_build(home / "builds" / build_id)
            with history.reading(home / contents.HISTORY) as now:
                deleted = builds - history.build_ids(now)
            for build_id in deleted:  # Meanwhile, so its files may be incomplete.
                db.execute("DELETE FROM builds WHERE id = ?", (build_id,))
                db.execute("DELETE FROM chats WHERE id = ?", (HIDDEN_PREFIX + build_id,))
            counts = history.counts(db)
        self._add(f"{mode}/{contents.HISTORY}", copy)
        copy.unlink()
        return counts

    def _add_build(self, folder: Path) -> None:
        with suppress(FileNotFoundError):  # The build is being deleted.
            for path in _files_of(folder):
                if contents.belongs(name := path.relative_to(self._data_dir).as_posix()):
                    with suppress(FileNotFoundError):  # Or one of its pictures.
                        self._add(name, path)

    def _add(self, name: str, path: Path) -> None:
        with path.open("rb") as source, self._archive.open(name, "w", force_zip64=True) as member:
            self.digests[name] = copy_and_digest(source, member)


def _files_of(folder: Path) -> Iterator[Path]:
    for pattern in contents.BUILD_FILES:
        yield from (path for path in sorted(folder.glob(pattern)) if not path.is_symlink())
