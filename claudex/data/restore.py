"""Checks a backup, and then puts it into a data folder that has no history. It blocks."""

import errno
import os
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path

import msgspec

from claudex import folder
from claudex.data import contents, history, manifest
from claudex.data.backup import copy_and_digest
from claudex.data.manifest import Counts, Manifest, Versioned
from claudex.protocol.failures import Refusal, storage_errors
from claudex.store import database, schema

_MAX_MANIFEST_BYTES = 200_000_000
# The last two are what zipfile makes of a damaged or encrypted member's header.
_DAMAGE = (zipfile.BadZipFile, EOFError, zlib.error, ValueError, RuntimeError)
_CANCEL_WAITS = """
UPDATE chats SET body = json_set(body, '$.wait', NULL)
WHERE instr(body, '"wait":{') AND json_valid(body)
"""


def check(file: Path, modes: Sequence[str]) -> Manifest:
    """Everything that `restore` does to be sure of a backup, in a temporary folder."""
    with storage_errors(tempfile.gettempdir()), tempfile.TemporaryDirectory() as scratch:
        return _unpack(file, _chosen(file, modes), Path(scratch))


def restore(file: Path, modes: Sequence[str], data_dir: Path) -> Manifest:
    """The caller holds the folder's lock. A history moves in last, so a cut one can be repeated."""
    found = _chosen(file, modes)
    with storage_errors(data_dir):
        for mode in found.modes:
            _require_no_history(data_dir / mode / contents.HISTORY, mode, found)
        with tempfile.TemporaryDirectory(prefix=contents.SCRATCH, dir=data_dir) as name:
            scratch = Path(name)
            _unpack(file, found, scratch)
            for member in found.files:
                if Path(member).name != contents.HISTORY and not (data_dir / member).exists():
                    _move(scratch, member, data_dir)
            for mode in found.modes:
                for head in (data_dir / mode).glob("builds/*/checkpoints.git/HEAD"):
                    for needed in ("objects", "refs"):  # Empty before a build's first commit.
                        folder.subfolder(head.parent, needed)
                _set_aside(data_dir / mode)
                _move(scratch, f"{mode}/{contents.HISTORY}", data_dir)
    return found


def _chosen(file: Path, modes: Sequence[str]) -> Manifest:
    """The manifest, with only these modes."""
    with _opened(file) as top, (top / manifest.NAME).open("rb") as member:
        text = member.read(_MAX_MANIFEST_BYTES)
    try:
        if msgspec.json.decode(text, type=Versioned).version > manifest.VERSION:
            raise _too_new(file)
        found = msgspec.json.decode(text, type=Manifest)
    except (ValueError, RecursionError) as why:
        raise _unusable(file, f"{manifest.NAME}: {why}") from why
    if strays := [name for name in found.files if not contents.belongs(name)]:
        raise _unusable(file, f"{strays[0]} does not belong in one")
    if not (counts := {mode: each for mode, each in found.modes.items() if mode in modes}):
        raise Refusal(
            "not_found", "{file} holds no {mode} history.", file=file, mode=" or ".join(modes)
        )
    files = {name: sha for name, sha in found.files.items() if name.partition("/")[0] in counts}
    return msgspec.structs.replace(found, modes=counts, files=files)


def _unpack(file: Path, found: Manifest, scratch: Path) -> Manifest:
    with _opened(file) as top:
        wanted = {*found.files, *(f"{mode}/{contents.HISTORY}" for mode in found.modes)}
        if missing := wanted - {name for name in found.files if (top / name).is_file()}:
            raise _unusable(file, f"{min(missing)} is missing")
        for name, digest in found.files.items():
            path = folder.subfolder(scratch, *Path(name).parent.parts) / Path(name).name
            path.touch(0o600)
            with (top / name).open("rb") as source, path.open("wb") as target:
                if copy_and_digest(source, target) != digest:
                    raise _unusable(file, f"{name} has changed")
                target.flush()
                os.fsync(target.fileno())
    for mode in found.modes:
        _prepare(file, scratch / mode / contents.HISTORY)
    return found


def _prepare(file: Path, path: Path) -> None:
    """Open it as a server would. A turn that was waiting must not start by itself, days later."""
    try:
        with history.reading(path) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    except Refusal as refusal:
        raise _unusable(file, refusal.failure.params["cause"]) from refusal
    if version > len(schema.MIGRATIONS):
        raise _too_new(file)
    if verdict != "ok" or not version:
        raise _unusable(file, "its history is damaged")
    with history.errors(path), closing(database.open_store(path)) as db:
        db.execute(_CANCEL_WAITS)


def _require_no_history(path: Path, mode: str, found: Manifest) -> None:
    """One that was only ever opened counts as none. One that cannot be read may hold anything."""
    if not history.exists(path):
        return
    try:
        with history.reading(path) as db:
            if history.counts(db) == Counts(0, 0, 0, 0):
                return
    except Refusal:
        pass
    others = "".join(
        f" To restore only the {other} history, add --{other}."
        for other in found.modes.keys() - {mode}
    )
    raise Refusal(
        "conflict",
        "There is already a history in {path}, and nothing was changed. Restore into another "
        "folder with --data-dir, or move that file aside first." + others,
        path=path,
    )


def _set_aside(home: Path) -> None:
    """An unused history, and any log that one left behind, which would corrupt the new one."""
    aside = f"before-restore-{time.strftime('%Y%m%d-%H%M%S')}.sqlite3"
    for suffix in ("", "-wal", "-shm"):
        if (path := home / f"{contents.HISTORY}{suffix}").exists():
            path.rename(home / f"{aside}{suffix}")


def _move(scratch: Path, name: str, data_dir: Path) -> None:
    folder.subfolder(data_dir, *Path(name).parent.parts)
    (scratch / name).rename(data_dir / name)


@contextmanager
def _opened(file: Path) -> Iterator[Traversable]:
    """The folder with the manifest. Safari unzips a download, and zipping it again adds a level."""
    with ExitStack() as stack:
        with storage_errors(file):
            source = None if file.is_dir() else stack.enter_context(file.open("rb"))
        try:
            root: Traversable = zipfile.Path(zipfile.ZipFile(source)) if source else file
            tops = [top for top in root.iterdir() if (top / manifest.NAME).is_file()]
            if (root / manifest.NAME).is_file():
                tops = [root]
            if len(tops) != 1:
                raise _unusable(file, "it holds several" if tops else "it has no manifest")
            yield tops[0]
        except _DAMAGE as why:
            raise _unusable(file, str(why) or "it ends early") from why
        except OSError as why:
            if why.errno not in (None, errno.EINVAL):  # It is the disk's, and not a bad offset.
                raise
            raise _unusable(file, "it is damaged") from why


def _unusable(file: Path, reason: str) -> Refusal:
    return Refusal(
        "bad_request",
        "{file} is not a whole Claudex backup ({reason}). Nothing was changed.",
        file=file,
        reason=reason,
    )


def _too_new(file: Path) -> Refusal:
    return Refusal("bad_request", "{file} is from a newer Claudex. Upgrade Claudex.", file=file)
