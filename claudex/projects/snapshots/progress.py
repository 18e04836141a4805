"""Following a turn from scan to scan. Each step is saved, so a crash loses none. It blocks."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from claudex.projects.snapshots import record
from claudex.projects.snapshots.authors import Author
from claudex.projects.snapshots.record import TurnRecord
from claudex.projects.snapshots.scan import Scan, Scanner
from claudex.projects.snapshots.store import Store
from claudex.projects.snapshots.versions import Edit, look, parents
from claudex.protocol.failures import Refusal

Judge = Callable[[str, float | None], Author]  # Given a path, and when it was last written.

_CLOCK_LAG_SECONDS = 0.02  # Files are stamped by a coarser clock than ours.


class Latest(msgspec.Struct, frozen=True):
    turn_id: str  # It goes with that turn's chat.
    scan: Scan


class Progress(msgspec.Struct, frozen=True):
    turn_id: str
    folder: bytes
    head: str
    placeholders: list[bytes]  # Empty folders that the engine may make, and were not there.
    scan: Scan
    since: float  # When that scan began.
    edits: list[Edit] = []
    alone: bool = True  # Whether, since then, only the turn is expected to write.


def begin(scanner: Scanner, turn_id: str, placeholders: Iterable[str]) -> Progress:
    latest, since = scanner.store.load("latest", Latest), time.time()
    scan = scanner.begin(latest.scan if latest else None)
    absent = [n for n in map(os.fsencode, placeholders) if not look(scanner.folder.path + b"/" + n)]
    return Progress(turn_id, scanner.folder.path, _head(scan), absent, scan, since)


def advance(scanner: Scanner, progress: Progress, appoint: Callable[[], Judge]) -> Progress:
    """`appoint` is called once the folder has been read."""
    if not look(progress.folder):
        folder = os.fsdecode(progress.folder)
        raise Refusal("bad_request", "There is no folder {path} that can be read.", path=folder)
    since, edits = time.time(), list(progress.edits)
    scan = scanner.again(progress.scan)
    differences = scanner.compare(progress.scan, scan)
    judge = appoint()
    for edit in differences:
        author = judge(edit.name, _written_at(progress, edit.path))
        if author != "other" and (edit.is_file or edit.path not in progress.placeholders):
            edits.append(replace(edit, unsure=author == "unsure"))
    return replace(progress, scan=scan, since=since, edits=edits)


def save(store: Store, progress: Progress) -> None:
    store.save(f"running/{progress.turn_id}", progress)


def finish(store: Store, progress: Progress) -> TurnRecord | None:
    heads = (progress.head, _head(progress.scan) if progress.edits else "")
    if made := record.make(store, progress.edits, progress.folder, heads):
        store.save(f"turns/{progress.turn_id}", made)
    store.save("latest", Latest(progress.turn_id, progress.scan))
    return made


def forget(store: Store, turn_id: str) -> None:
    store.remove(f"running/{turn_id}")
    store.remove(f"stopped/{turn_id}")


def watch_for_crash(store: Store, turn_id: str) -> subprocess.Popen[bytes]:
    """A shell that makes a file the moment its input closes, which it does however we end."""
    (store.path / "stopped").mkdir(exist_ok=True)
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read _; : > "$0"', store.path / "stopped" / turn_id],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    )


def remove_placeholders(progress: Progress) -> None:
    """For when the engine was killed before it could. Only empty ones go."""
    for name in progress.placeholders:
        with suppress(OSError):
            Path(os.fsdecode(progress.folder + b"/" + name)).rmdir()


def recover(scanner: Scanner, progress: Progress) -> TurnRecord | None:
    """End a turn that a crash cut short. What was written after the crash is not surely its own."""
    store = scanner.store
    remove_placeholders(progress)
    if finished := store.load(f"turns/{progress.turn_id}", TurnRecord):
        return finished
    stopped = look(bytes(store.path / "stopped" / progress.turn_id))

    def judge(_: str, written_at: float | None) -> Author:
        in_time = stopped and (written_at or 0) <= stopped.st_ctime
        return "turn" if progress.alone and in_time else "unsure"

    with suppress(Refusal):  # What earlier scans found still stands.
        progress = advance(scanner, progress, lambda: judge)
    return finish(store, progress)


def _written_at(progress: Progress, path: bytes) -> float | None:
    """For a file that was deleted, or came with its folder, a folder above has the time."""
    for each in (path, *parents(path), b"."):
        found = look(progress.folder + b"/" + each)
        if found and found.st_ctime >= progress.since - _CLOCK_LAG_SECONDS:
            return found.st_ctime
    return None


def _head(scan: Scan) -> str:
    heads = (each.repository.head() for each in scan.and_inner() if each.repository)
    return ", ".join(heads)
