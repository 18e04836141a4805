"""Removing what no turn needs from a store, and packing the rest as deltas. It blocks."""

import math
import os
import shutil
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from claudex.projects.git import Git
from claudex.projects.snapshots.progress import Latest, Progress
from claudex.projects.snapshots.record import TurnRecord
from claudex.projects.snapshots.scan import Scan
from claudex.projects.snapshots.store import Store
from claudex.projects.snapshots.undo import JOURNAL
from claudex.projects.snapshots.versions import Edit

KEPT_DAYS = 30
_LOOSE_BYTES = 1_000_000
_PACKING = ("pack-objects", "--quiet", "--threads=1", "--window-memory=128m", "--delta-base-offset")


def turn_ids(store: Store) -> set[str]:
    """The turns for whose sake something is kept."""
    latest = store.load("latest", Latest)
    return {*store.names("turns"), *([latest.turn_id] if latest else [])}


def expired(store: Store) -> set[str]:
    return {name for name in store.names("turns") if _is_old(store.path / "turns" / name)}


def prune(store: Store, dropped: Collection[str]) -> None:
    """Forget these turns. If it is cancelled, the next call does the rest."""
    latest = store.load("latest", Latest)
    if latest and (latest.turn_id in dropped or _is_old(store.path / "latest")):
        latest = None
    unwanted = [f"turns/{name}" for name in dropped] + ([] if latest else ["latest"])
    for name in unwanted:
        if (store.path / name).exists():
            store.mark_unpruned()
            store.remove(name)
    running = [
        p for name in store.names("running") if (p := store.load(f"running/{name}", Progress))
    ]
    if not (latest or running or store.names("turns")):
        shutil.rmtree(store.path)
        return
    scans = [scan for each in (latest, *running) if each for scan in each.scan.and_inner()]
    unused = set(store.names("baselines")) - {scan.baseline for scan in scans}
    for path in (*store.leftovers(), *(store.path / "baselines" / name for name in unused)):
        _remove(path)
    loose, packs = [*store.path.glob("objects/??/*")], [*store.path.glob("objects/pack/*")]
    # Packing copies all that is kept, so it waits until the new part is worth that.
    worthwhile = _size(loose) > max(_LOOSE_BYTES, _size(packs) / 4)
    if (worthwhile or (store.path / "unpruned").exists()) and not (store.path / JOURNAL).exists():
        name = _pack(store, scans, [edit for each in running for edit in each.edits])
        for path in (*store.path.glob("objects/??"), *(p for p in packs if name not in p.name)):
            _remove(path)
        store.remove("unpruned")


def _pack(store: Store, scans: list[Scan], edits: list[Edit]) -> str:
    names = {e.version.blob: path for scan in scans for path, e in scan.files.items() if e}
    names |= _blobs(edits)
    trees = set()
    for record in _records(store):
        names |= _blobs([*record.edits, *(record.taken_back or ())])
        trees |= {record.changes.before, record.changes.after}
    listing = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--stdin")
    reached = store.git(*listing, stdin="".join(f"{tree}\n" for tree in trees).encode())
    wanted = dict.fromkeys(reached.decode().split(), b"") | names
    # With its name, a file's versions are tried against each other.
    rows = b"".join(
        b"%b %b\n" % (name.encode(), path.replace(b"\n", b" ")[-200:])
        for name, path in wanted.items()
        if name[:1] not in ("", "-")
    )
    checked = store.git("cat-file", "--batch-check=%(objectname) %(rest)", stdin=rows)
    present = (row for row in checked.split(b"\n") if row and row[40:] != b" missing")
    (store.path / "objects/pack").mkdir(exist_ok=True)
    patient = Git(store.path, store.git.environment, patience=math.inf)
    made = patient(*_PACKING, "objects/pack/pack", stdin=b"".join(row + b"\n" for row in present))
    return made.decode().strip()


def _records(store: Store) -> Iterator[TurnRecord]:
    return (r for name in store.names("turns") if (r := store.load(f"turns/{name}", TurnRecord)))


def _blobs(edits: list[Edit]) -> dict[str, bytes]:
    return {version.blob: edit.path for edit in edits for version in edit.versions}


def _is_old(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > KEPT_DAYS * 86_400


def _size(files: list[Path]) -> int:
    return sum(os.lstat(file).st_blocks * 512 for file in files)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
