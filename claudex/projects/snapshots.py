"""Snapshots of a project around a turn. They give its diff, shell writes included, and Undo."""

import os
import shutil
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

import trio

from claudex.projects.git import Git, checked, last_commit, open_git
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Record
from claudex.protocol.turns import Changes, FileChange

MAX_FILES = 20_000
MAX_BYTES = 500_000_000
MAX_DIFF = 2_000_000
_LISTING_SECONDS = 20
_CHECK_OUT = ("checkout-index", "--force", "-z")


class Snapshot(Record, frozen=True):
    """`unseen` holds what was there but is not in `tree`, such as ignored files and folders."""

    project: str
    root: str
    tree: str
    unseen: frozenset[bytes]


class Snapshots:
    """Every method raises a Refusal that says why, if it cannot be done."""

    def __init__(self, home: Path, data_dir: Path) -> None:
        self._home = home
        self._data_dir = data_dir.resolve()

    async def take(self, project: str, root: str) -> Snapshot:
        if not shutil.which("git"):
            raise Refusal("conflict", "Undo is off, because git is not installed.")
        async with open_git(self._home, project, root) as git:
            await _forget(git, await git.paths("ls-files", "-c", "--ignored", "--exclude-standard"))
            tree, skipped = await self._record(git)
            states = await git.paths("status", "--ignored=matching", "-uall", "--no-renames")
        unseen = (state[3:] for state in states if state.startswith((b"!!", b"??")))
        return Snapshot(project, root, tree, frozenset([*unseen, *skipped]))

    async def since(self, before: Snapshot) -> Changes | None:
        async with open_git(self._home, before.project, before.root) as git:
            after, _ = await self._record(git)
            # If the turn merely stopped a file being ignored, Undo must not take it for new.
            added = await _differing(git, "A", before.tree, after)
            if old := [path for path in added if _under(path, before.unseen)]:
                await _forget(git, old)
                after = await _tree(git)
            rows = await git.paths("diff-tree", "-r", "--numstat", before.tree, after)
        files = tuple(_file_change(*row.decode(errors="replace").split("\t", 2)) for row in rows)
        return Changes(before.tree, after, files) if files else None

    async def diff(self, project: str, changes: Changes) -> dict[str, object]:
        async with open_git(self._home, project, project) as git:
            return _shown(await git("diff-tree", "-p", changes.before, changes.after))

    async def working_diff(self, project: str, root: str) -> dict[str, object]:
        async with open_git(self._home, project, root) as git:
            committed, objects = await last_commit(project)
            now, _ = await self._record(git)
            git.read_objects_from(objects)
            # A file that is committed but also ignored is in no snapshot, yet was not deleted.
            absent = await _differing(git, "D", committed, now)
            present = [p for p in map(os.fsdecode, absent) if await trio.Path(project, p).exists()]
            hidden = (f":(exclude,literal){path}" for path in present)
            return _shown(await git("diff-tree", "-p", committed, now, "--", ".", *hidden))

    async def undo(self, project: str, root: str, changes: Changes) -> Path | None:
        """Apply the reverse of a turn's diff, keeping later edits; or, on a conflict, nothing.

        A file that looks new may have been moved here, and be the only copy. So what Undo removes
        is kept in the folder that this returns.
        """
        async with open_git(self._home, project, root) as git:
            now, _ = await self._record(git)
            async with open_git(self._home, project, root) as trial:
                await trial("read-tree", now)
                reverse = await trial("diff-tree", "-p", "--binary", changes.after, changes.before)
                applied = await trial.attempt("apply", "--cached", "--3way", stdin=reverse)
                if applied.returncode:
                    raise await _conflict(trial, changes, now)
                target = await _tree(trial)
            # Git would write over a file that is ignored by now, and so in no snapshot.
            returning = map(os.fsdecode, await _differing(git, "A", now, target))
            if taken := [name for name in returning if await trio.Path(project, name).is_file()]:
                raise _overlap(taken)
            removed = await _differing(git, "D", now, target)
            kept = self._home / "undone" / f"{time.strftime('%Y%m%d-%H%M%S')}-{now[:8]}"
            await git(*_CHECK_OUT, f"--prefix={kept}/", "--stdin", stdin=_joined(removed))
            with trio.CancelScope(shield=True):
                await _move(git, now, target, kept.with_suffix(".before"))
        return kept if removed else None

    async def _record(self, git: Git) -> tuple[str, list[bytes]]:
        """The folder as a tree; and the repositories within it, which are left out."""
        too_large = Refusal(
            "too_large",
            "Undo is off: the folder has over 20,000 files or 500 MB that git does not ignore.",
        )
        ours = []
        if self._data_dir.is_relative_to(git.project):
            ours.append(b"%b/" % os.fsencode(self._data_dir.relative_to(git.project)))
        listed = None
        with trio.move_on_after(_LISTING_SECONDS):
            listed = await git.paths("ls-files", "--cached", "--others", "--exclude-standard")
        if listed is None:
            raise too_large
        skipped = {*ours, *(path for path in listed if path.endswith(b"/"))}
        files = [path for path in listed if not _under(path, skipped)]
        if len(files) > MAX_FILES or await trio.to_thread.run_sync(_size, git, files) > MAX_BYTES:
            raise too_large
        excluded = [b":(exclude,literal)%b" % path for path in skipped]
        adding = (
            "add",
            "--all",
            "--ignore-errors",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        )
        checked(await git.attempt(*adding, stdin=_joined([b".", *excluded])), worst=1)
        return await _tree(git), list(skipped)


async def _move(git: Git, now: str, target: str, aside: Path) -> None:
    """Give the project the files of `target`. If git stops half way, put back those of `now`."""
    old, new = await _differing(git, "a", now, target), await _differing(git, "A", now, target)
    with ExitStack() as tidying:
        tidying.callback(shutil.rmtree, aside, ignore_errors=True)
        await git(*_CHECK_OUT, f"--prefix={aside}/", "--stdin", stdin=_joined(old))
        await git("read-tree", "--dry-run", "-m", "-u", now, target)  # Refuses a fresh edit.
        moved = await git.attempt("read-tree", "-m", "-u", now, target)
        if not moved.returncode:
            return
        cause = moved.stderr.decode(errors="replace")
        await trio.to_thread.run_sync(_clear, git.project, [*old, *new])
        if not (await git.attempt(*_CHECK_OUT, "--stdin", stdin=_joined(old))).returncode:
            raise Refusal(
                "storage",
                "Nothing was undone ({cause}). Check that the project's disk has free space.",
                cause=cause,
            )
        tidying.pop_all()
    raise Refusal(
        "storage",
        "Undo stopped half way ({cause}). Copies of the files as they were are in {folder}.",
        cause=cause,
        folder=aside,
    )


def _clear(project: str, files: list[bytes]) -> None:
    """Make room. A folder that has become a link is not followed."""
    for path in (Path(project, os.fsdecode(name)) for name in files):
        with suppress(OSError):
            if path.parent.resolve() == path.parent:
                path.unlink()


async def _tree(git: Git) -> str:
    return (await git("write-tree")).decode().strip()


async def _conflict(git: Git, changes: Changes, now: str) -> Refusal:
    unmerged = await git.paths("diff-files", "--name-only", "--diff-filter=U")
    later = await git.paths("diff-tree", "-r", "--name-only", changes.after, now)
    names = {path.decode(errors="replace") for path in unmerged or later}
    return _overlap([file.path for file in changes.files if file.path in names])


def _overlap(paths: list[str]) -> Refusal:
    return Refusal(
        "conflict",
        "Nothing was undone, because later edits overlap this turn's in: {files}",
        files=", ".join(paths),
    )


async def _differing(git: Git, how: str, one: str, another: str) -> list[bytes]:
    return await git.paths("diff-tree", "-r", "--name-only", f"--diff-filter={how}", one, another)


async def _forget(git: Git, paths: list[bytes]) -> None:
    if paths:
        await git("update-index", "--force-remove", "-z", "--stdin", stdin=_joined(paths))


def _under(path: bytes, places: Collection[bytes]) -> bool:
    """Whether `path` is one of `places` or inside one. A folder ends with a slash."""
    folders = (path[: end + 1] for end, byte in enumerate(path) if byte == ord("/"))
    return bool(places) and (path in places or any(folder in places for folder in folders))


def _size(git: Git, files: list[bytes]) -> int:
    total = 0
    for path in files:
        with suppress(OSError):
            total += Path(git.project, os.fsdecode(path)).lstat().st_size
    return total


def _joined(paths: list[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in paths)


def _file_change(added: str, removed: str, path: str) -> FileChange:
    return FileChange(path, *(int(lines) if lines != "-" else 0 for lines in (added, removed)))


def _shown(diff: bytes) -> dict[str, object]:
    return {"diff": diff[:MAX_DIFF].decode(errors="replace"), "truncated": len(diff) > MAX_DIFF}
