"""Snapshots of a project around a turn. They give its diff, shell writes included, and Undo.

scan, baseline      what is in a folder, at the cost of one `git status`
tracker, progress   the scans of a running turn; `authors` says whose each change is
record              what is left when it has ended
undo, restore       taking that back
store, pruning      where it is all kept, and for how long
"""

import hashlib
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from pathlib import Path

import trio

from claudex.projects.git import diff_page
from claudex.projects.snapshots import progress, record
from claudex.projects.snapshots.access import StoreAccess
from claudex.projects.snapshots.folder import Folder
from claudex.projects.snapshots.record import TurnRecord
from claudex.projects.snapshots.scan import Scanner
from claudex.projects.snapshots.store import Store
from claudex.projects.snapshots.tracker import Tracker
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Changes, Turn


class Snapshots:
    """Every method raises a Refusal that says why, if it cannot be done."""

    def __init__(self, home: Path, data_dir: Path) -> None:
        self.data_dir = data_dir.resolve()
        self._home = home.resolve()
        self._stores: dict[Path, StoreAccess] = {}
        self._trackers: list[Tracker] = []
        self._undoing = trio.Lock()
        self._untidy = trio.Event()

    async def track(self, turn_id: str, project: str, untouched: bool = False) -> Tracker:
        """The caller begins it, and must close it."""
        folder, access = Path(project), self.store_of(project)
        scanner = self._scanner(access.store, bytes(folder), untouched)
        tracker = Tracker(turn_id, folder, access, scanner)
        async with self._undoing:
            for other in self._working_in(folder):
                other.meet(tracker)
                tracker.meet(other)
            self._trackers.append(tracker)
        return tracker

    @asynccontextmanager
    async def undisturbed(self, folder: Path) -> AsyncIterator[None]:
        """For an Undo. No turn is working in the folder, and none begins meanwhile."""
        async with self._undoing:
            if self._working_in(folder):
                raise Refusal(
                    "busy", "Another chat is working in this folder. Wait for it, or stop it."
                )
            yield

    def store_of(self, project: str) -> StoreAccess:
        """By the folder as the turn knew it, so a turn's store is found after a move too."""
        return self._access(self._home / hashlib.sha256(os.fsencode(project)).hexdigest()[:24])

    def stores(self) -> Iterable[StoreAccess]:
        return [self._access(path.parent) for path in self._home.glob("*/objects")]

    async def record(self, turn: Turn) -> TurnRecord:
        access = self.store_of(turn.project or "")
        if found := await access.run(access.store.load, f"turns/{turn.turn_id}", TurnRecord):
            return found
        async with access.held():
            return await access.run(_upgrade, access.store, turn)

    async def diff(self, turn: Turn, offset: int) -> dict[str, object]:
        access, changes = self.store_of(turn.project or ""), (await self.record(turn)).changes
        trees = (changes.before, changes.after)

        def read() -> dict[str, object]:
            diffing = ("-c", "core.quotePath=false", "diff-tree", "-p")
            with closing(access.store.git.chunks(*diffing, *trees)) as chunks:
                return diff_page(chunks, offset)

        return await access.run(read)

    async def recover(self, access: StoreAccess, turn_id: str) -> Changes | None:
        """The changes of a turn that a crash cut short."""
        store = access.store
        if not (found := await access.run(store.load, f"running/{turn_id}", progress.Progress)):
            return None
        made = await access.run(progress.recover, self._scanner(store, found.folder), found)
        return made.changes if made else None

    def mark_untidy(self) -> None:
        """There may be something to prune or to pack."""
        self._untidy.set()

    async def until_untidy(self) -> None:
        await self._untidy.wait()
        self._untidy = trio.Event()

    def _working_in(self, folder: Path) -> list[Tracker]:
        self._trackers = [tracker for tracker in self._trackers if not tracker.closed]
        return [
            tracker
            for tracker in self._trackers
            if tracker.folder.is_relative_to(folder) or folder.is_relative_to(tracker.folder)
        ]

    def _access(self, path: Path) -> StoreAccess:
        return self._stores.setdefault(path, StoreAccess(Store(path)))

    def _scanner(self, store: Store, folder: bytes, untouched: bool = False) -> Scanner:
        return Scanner(store, Folder(folder, bytes(self.data_dir)), untouched)


def _upgrade(store: Store, turn: Turn) -> TurnRecord:
    if found := store.load(f"turns/{turn.turn_id}", TurnRecord):
        return found
    if not (turn.project and turn.changes and turn.changes.before and record.is_format_1(store)):
        raise Refusal(
            "conflict",
            "This turn's diff and Undo are not here: it was imported, or is over 30 days old.",
        )
    made = record.from_format_1(store, turn.changes, turn.project)
    store.save(f"turns/{turn.turn_id}", made)
    return made
