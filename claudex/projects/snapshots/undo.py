"""Undo and Redo of one turn: what they would do, what the user must choose first, and doing it."""

import os
import shutil
import time
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec.structs import replace

from claudex.projects.snapshots import restore
from claudex.projects.snapshots.record import TurnRecord
from claudex.projects.snapshots.store import Store
from claudex.projects.snapshots.versions import Edit, parents
from claudex.protocol.failures import Refusal

JOURNAL = "undoing"


class Journal(msgspec.Struct, frozen=True):
    """Written before a file is touched, and removed once the history has the outcome."""

    turn_id: str
    undone: bool  # What the history will then say of the turn.
    folder: bytes
    steps: list[Edit]
    staging: bytes


class Undo(msgspec.Struct, frozen=True):
    """Every method blocks."""

    store: Store
    turn_id: str
    record: TurnRecord
    folder: Path
    began: float  # When the turn did.

    def preview(self) -> dict[str, object]:
        """As the API gives it."""
        plan = restore.plan(self.store, self.folder, self.record.edits)
        problems = {edit.path: "overlap" for edit in plan.overlapping}
        problems |= {edit.path: "no_copy" for edit in plan.lost}
        files = [
            {"path": edit.name, "unsure": edit.unsure, "problem": problems.get(edit.path)}
            for edit in self.record.edits
            if edit.is_file
        ]
        heads = self.record.heads and dict(zip(("before", "after"), self.record.heads, strict=True))
        return {"folder": str(self.folder), "files": files, "head": heads}

    def take_back(self, names: Collection[str] | None, keep_head: bool) -> Path | None:
        """Undo the edits to these files, or with None, to all. Gives where it set any aside."""
        edits = self._chosen(names)
        if self.record.heads and not keep_head:
            raise Refusal(
                "conflict",
                "Nothing was undone yet. The turn moved HEAD from {before} to {after}, and Undo "
                "puts back only the files. Confirm that you want that.",
                before=self.record.heads[0],
                after=self.record.heads[1],
            )
        plan = self._plan(edits)
        self.store.save(f"turns/{self.turn_id}", replace(self.record, taken_back=plan))
        aside = self._set_aside(plan)
        self._apply(plan, undone=True)
        return aside

    def put_back(self) -> None:
        """Redo. A turn that format 1 undid has no account of what that did."""
        steps = self.record.taken_back
        edits = [edit.inverted() for edit in self.record.edits] if steps is None else steps
        self._apply(self._plan(edits), undone=False)

    def _chosen(self, names: Collection[str] | None) -> list[Edit]:
        files = [edit for edit in self.record.edits if edit.is_file]
        if names is None and (unsure := [edit for edit in files if edit.unsure]):
            raise Refusal(
                "conflict",
                "Nothing was undone, because you or another chat may have made the changes to: "
                "{files}. Choose which files to take back.",
                files=restore.names(unsure),
            )
        wanted = {edit.name for edit in files} if names is None else set(names)
        if unknown := wanted - {edit.name for edit in files}:
            raise Refusal(
                "bad_request", "This turn did not change: {files}", files=", ".join(sorted(unknown))
            )
        chosen = [edit for edit in files if edit.name in wanted]
        above = {parent for edit in chosen for parent in parents(edit.path)}
        whole = len(chosen) == len(files)
        folders = (edit for edit in self.record.edits if not edit.is_file)
        return chosen + [e for e in folders if e.path in above or (whole and not e.unsure)]

    def _plan(self, edits: list[Edit]) -> list[Edit]:
        plan = restore.plan(self.store, self.folder, edits)
        plan.require_possible()
        return plan.steps

    def _set_aside(self, steps: list[Edit]) -> Path | None:
        """A new file that is older than the turn was moved here, and may be the only copy."""
        returning = {step.after.blob for step in steps if step.after}
        aside = (
            self.store.path.parent / f"undone/{time.strftime('%Y%m%d-%H%M%S')}-{self.turn_id[:8]}"
        )
        for step in steps:
            if step.before and not step.before.is_folder and step.before.blob not in returning:
                file = self.folder / (name := os.fsdecode(step.path))
                if file.lstat().st_mtime < self.began:
                    (aside / name).parent.mkdir(parents=True, exist_ok=True)
                    (aside / name).unlink(missing_ok=True)
                    shutil.copy2(file, aside / name, follow_symlinks=False)
        return aside if aside.exists() else None

    def _apply(self, steps: list[Edit], *, undone: bool) -> None:
        staging = bytes(restore.staging_of(self.folder, steps)) if steps else b""
        self.store.save(JOURNAL, Journal(self.turn_id, undone, bytes(self.folder), steps, staging))
        try:
            restore.apply(self.store, self.folder, steps)
        except Refusal:
            self.store.remove(JOURNAL)
            raise


def roll_back(store: Store, journal: Journal) -> None:
    """Put back what an Undo moved, if the history never got it. A file edited since is left."""
    folder = Path(os.fsdecode(journal.folder))
    if journal.staging:
        shutil.rmtree(journal.staging, ignore_errors=True)
    steps = []
    for step in journal.steps if folder.is_dir() else ():
        now = restore.current(store, folder, step.path)
        if now != step.before and (now in (step.after, None) or not step.is_file):
            steps.append(Edit(step.path, now, step.before))
    restore.apply(store, folder, steps)
    store.remove(JOURNAL)
