"""A finished turn's edits, and the rule by which one is taken back. It blocks."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from claudex.projects.snapshots.store import Store
from claudex.projects.snapshots.versions import Edit, Version, look
from claudex.protocol.turns import Changes, FileChange


class Overlap(Exception):
    """A later change to the file stands in the way."""


class TurnRecord(msgspec.Struct, frozen=True):
    """`taken_back` is what Undo did, which Redo reverses."""

    edits: list[Edit]
    changes: Changes
    inode: int = 0  # The project folder's, by which it is known after a move.
    heads: tuple[str, str] | None = None  # If the turn moved HEAD: before and after.
    taken_back: list[Edit] | None = None


def reverse(store: Store, edit: Edit, now: Version | None) -> Version | None:
    """`now` without the edit, and with whatever has happened since. Raises Overlap."""
    before, after = edit.before, edit.after
    if not (before and after and now and before.kind == after.kind == now.kind):
        if _same_content(now, after):
            return before
        if _same_content(now, before):
            return now
        raise Overlap
    changed = before.mode ^ after.mode
    mode = now.mode & ~changed | before.mode & changed
    if before.blob == after.blob:
        return Version(mode, now.blob)
    if now.blob in (before.blob, after.blob):
        return Version(mode, before.blob)
    mergeable = stat.S_ISREG(mode) and not any(each.is_lost for each in (before, after, now))
    if mergeable and (blob := store.merge(now.blob, after.blob, before.blob)):
        return Version(mode, blob)
    raise Overlap


def make(
    store: Store, steps: Iterable[Edit], folder: bytes, heads: tuple[str, str]
) -> TurnRecord | None:
    """From the turn's edits in each interval, oldest first. None if no file is left changed."""
    by_path: dict[bytes, list[Edit]] = defaultdict(list)
    for step in steps:
        by_path[step.path].append(step)
    edits = [_net(store, by_path[path]) for path in sorted(by_path)]
    edits = [edit for edit in edits if edit.before != edit.after]
    if not any(edit.is_file for edit in edits):
        return None
    inode = found.st_ino if (found := look(folder)) else 0
    return TurnRecord(edits, _changes(store, edits), inode, heads if heads[0] != heads[1] else None)


def from_format_1(store: Store, changes: Changes, folder: str) -> TurnRecord:
    """That format kept two trees of the whole folder, with git's modes."""
    usual = found.st_mode if (found := look(os.fsencode(folder))) else 0o755

    def version(mode: bytes, name: bytes) -> Version | None:
        if (kind := stat.S_IFMT(int(mode, 8))) == stat.S_IFDIR:
            return Version(kind | stat.S_IMODE(usual))
        return Version(int(mode, 8) & (usual | 0o170700), name.decode()) if kind else None

    edits: dict[bytes, Edit] = {}
    rows = store.git.records("diff-tree", "-r", "-t", "-z", changes.before, changes.after)
    for row, path in zip(rows, rows, strict=True):
        old_mode, new_mode, old, new, _ = row[1:].split()
        # A file that became a folder comes as two rows.
        seen = edits.get(path, Edit(path, None, None))
        before, after = version(old_mode, old), version(new_mode, new)
        edits[path] = Edit(path, before or seen.before, after or seen.after)
    differing = [edit for _, edit in sorted(edits.items()) if edit.before != edit.after]
    return TurnRecord(differing, _changes(store, differing))


def _net(store: Store, steps: list[Edit]) -> Edit:
    """One edit for them all, which leaves out what others did to the file in between."""
    *earlier, last = steps
    before, unsure = last.before, any(step.unsure for step in steps)
    for step in reversed(earlier):
        try:
            before = reverse(store, step, before)
        except Overlap:
            before, unsure = step.before, True
    return Edit(last.path, before, last.after, unsure)


def _changes(store: Store, edits: list[Edit]) -> Changes:
    files = [edit for edit in edits if edit.is_file]
    shown = [edit for edit in files if not any(version.is_lost for version in edit.versions)]
    before = store.tree((e.path, e.before) for e in shown if e.before and not e.before.is_folder)
    after = store.tree((e.path, e.after) for e in shown if e.after and not e.after.is_folder)
    counts = {}
    for row in store.git.records("diff-tree", "-r", "-z", "--numstat", before, after):
        *lines, path = row.split(b"\t", 2)
        counts[path] = [int(number) if number.isdigit() else 0 for number in lines]
    listed = (FileChange(edit.name, *counts.get(edit.path, (0, 0))) for edit in files)
    return Changes(before, after, tuple(listed))


def _same_content(one: Version | None, other: Version | None) -> bool:
    if one and other:
        return (one.kind, one.blob) == (other.kind, other.blob)
    return one is other


def is_format_1(store: Store) -> bool:
    return (store.path / "index").exists()


def end_format_1(store: Store) -> None:
    store.mark_unpruned()
    store.remove("index")
