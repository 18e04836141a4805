"""Follows one running turn. The folder is scanned whenever who may be writing in it changes."""

import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.projects import git
from claudex.projects.snapshots import progress as steps
from claudex.projects.snapshots.access import StoreAccess
from claudex.projects.snapshots.authors import Interval, Work
from claudex.projects.snapshots.progress import Judge, Progress
from claudex.projects.snapshots.scan import Scanner
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Action, Approval
from claudex.protocol.turns import Changes


class Tracker:
    def __init__(self, turn_id: str, folder: Path, access: StoreAccess, scanner: Scanner) -> None:
        self.folder = folder
        self.closed = False
        self._turn_id = turn_id
        self._access = access
        self._store = access.store
        self._scanner = scanner
        self._work = Work()
        self._others: list[Tracker] = []  # Turns in the same folder, or one above or below it.
        self._progress: Progress | None = None  # None if Undo is off for this turn.
        self._watcher: subprocess.Popen[bytes] | None = None
        self._missed_scan = False
        self._finished = False

    def meet(self, other: "Tracker") -> None:
        self._others.append(other)

    async def begin(self, placeholders: Iterable[str]) -> None:
        """Raises a Refusal that says why Undo is off."""
        if not git.is_installed():
            raise Refusal("conflict", "Undo is off, because git is not installed.")
        await self._tell_others()
        async with self._access.held():
            await self._access.run(self._begin, placeholders)

    def saw(self, action: Action) -> None:
        self._work.saw(action, time.time())

    async def asking(self, approval: Approval) -> None:
        """Must end before the user is shown the approval."""
        action = self._work.held_back(approval)
        await self._tell_others()
        await self.scan(waiting=True)
        self._work.asked(approval, action)

    async def answering(self, approval: Approval) -> None:
        """Must end before the engine is given the answer."""
        await self._tell_others()
        await self.scan(waiting=self._work.waits_for_more_than(approval))
        self._work.answered(approval, time.time())

    async def scan(self, *, waiting: bool | None = None) -> None:
        """If this fails, the next scan finds the same changes, but cannot say whose they are."""
        try:
            async with self._access.held():
                await self._advance(self._work.waiting if waiting is None else waiting)
        except Refusal:
            self._missed_scan = True

    async def finish(self, *, engine_died: bool = False) -> Changes | None:
        """Raises a Refusal that says why Undo is off."""
        if engine_died and self._progress and not self._is_shared:
            steps.remove_placeholders(self._progress)
        try:
            async with self._access.held():
                await self._advance(waiting=False)
                progress, made = self._progress, None
                if progress:
                    made = await self._access.run(steps.finish, self._store, progress)
                self._finished = True
        except Refusal:
            self._finished = True
            raise
        self._work.ended(time.time())
        await self._tell_others()
        return made.changes if made else None

    def close(self) -> None:
        """Once the turn's end is stored. If it was never finished, the next start does that."""
        self.closed = True
        self._work.ended(time.time())
        watcher, self._watcher, self._progress, self._others = self._watcher, None, None, []
        if watcher:
            if self._finished:
                watcher.kill()
            watcher.communicate()
        if self._finished:
            with suppress(OSError):
                steps.forget(self._store, self._turn_id)

    @property
    def _is_shared(self) -> bool:
        return any(not (other._finished or other.closed) for other in self._others)

    def _begin(self, placeholders: Iterable[str]) -> None:
        git.lay_out(self._store.path)
        progress = steps.begin(self._scanner, self._turn_id, placeholders)
        self._save(progress, waiting=False)
        self._watcher = steps.watch_for_crash(self._store, self._turn_id)

    async def _advance(self, waiting: bool) -> None:
        if not self._progress or self._finished or self.closed:
            return
        progress, others = self._progress, [other._work for other in self._others]

        def judge_now() -> Judge:
            interval = Interval.of(self._work, others, progress.since)
            return (lambda *_: "unsure") if self._missed_scan else interval.author

        def advance() -> None:
            # Asked once the folder has been read, so that no action behind a change is unheard of.
            later = steps.advance(
                self._scanner, progress, lambda: trio.from_thread.run_sync(judge_now)
            )
            self._save(later, waiting)

        await self._access.run(advance)
        self._missed_scan = False

    def _save(self, progress: Progress, waiting: bool) -> None:
        progress = replace(progress, alone=not (waiting or self._is_shared))
        steps.save(self._store, progress)
        self._progress = progress

    async def _tell_others(self) -> None:
        for other in self._others:
            await other.scan()
