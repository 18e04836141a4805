"""Merging a chat's branch into its base.

The result is worked out first, with no file touched, so a conflict changes nothing. Only then does
`git merge` run, with the user's hooks, and never over a file that holds work of theirs. If a hook
refuses, exactly that result is taken back; after a crash the next merge does so.
"""

import hashlib
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

import trio

from claudex.actors.services import Services
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure
from claudex.review import change, process
from claudex.review.branch import HEADS
from claudex.review.commands import Merge
from claudex.review.process import Shell

# Whatever is configured: a squash would leave the branch looking unmerged, and a stash can be lost.
_FLAGS = ("--no-edit", "--commit", "--no-squash", "--no-autostash")
_USAGE = 129
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")

_locks = WeakValueDictionary[str, trio.Lock]()  # One for each repository that is being merged in.


async def merge(services: Services, asked: Merge) -> dict[str, object]:
    _, branch = await change.locate(services, asked.chat_id, asked.base)
    name, base = branch.require_name(), branch.require_base()
    shell = Shell(branch.root, services.environment)
    if branch.in_worktree and not asked.leave_uncommitted and await _unsaved(shell):
        raise Refusal("conflict", "Some of the change is not committed. Commit it, then merge.")
    if not await shell.has(HEADS + base):
        raise Refusal("conflict", "This repository has no branch {branch}.", branch=base)
    shared = (await shell.ask("rev-parse", "--path-format=absolute", "--git-common-dir")).text
    async with _locks.setdefault(shared, trio.Lock()):
        result = await _work_out(shell, name, base)
        folder = await _checkout_of(shell, base)
        if folder and await services.activity.writers(str(folder)):
            raise Refusal(
                "busy", "A chat is working in {folder}. Wait for it, then merge.", folder=folder
            )
        scratch = services.home / "merges" / hashlib.sha256(shared.encode()).hexdigest()[:16]
        await _remove(shell, scratch)  # This and the next are for what a crash left.
        if folder:
            await _take_back(shell.within(folder), name, result)
        if not (await shell.git("merge-base", "--is-ancestor", HEADS + name, HEADS + base)).status:
            raise Refusal("conflict", "The branch {branch} already has all of this.", branch=base)
        if folder:
            output = await _merge_in(shell.within(folder), name, result)
        else:
            async with _borrowed(shell, scratch, base) as spare:
                output = await _merge_in(spare, name, result, f"--into-name={base}")
                # Unlike setting the ref, this refuses if the branch has moved or is in use.
                quietly = ("--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
                await spare.ask("fetch", *quietly, ".", f"HEAD:{HEADS}{base}")
        merged = (await shell.ask("rev-parse", HEADS + base)).text
    return {"commit": merged, "branch": name, "base": base, "output": output}


async def _work_out(shell: Shell, name: str, base: str) -> str:
    """The tree that the merge will give."""
    done = await shell.git("merge-tree", "--write-tree", "--name-only", HEADS + base, HEADS + name)
    if done.status == _USAGE or b"--write-tree" in done.errors:
        raise Refusal("conflict", "Merging from here needs git 2.38 or later.")
    if done.status == 1:
        advice = Failure.of(
            "conflict",
            "{branch} conflicts with {base}. Nothing was changed.",
            branch=name,
            base=base,
        )
        raise process.refusal(advice, done.words.partition("\n\n")[2] or done.words)
    if done.status:
        raise done.refusal(Failure.of("git", "Git could not do that."))
    return done.text


async def _merge_in(shell: Shell, name: str, result: str, *flags: str) -> str:
    await _require_clear(shell, name, result)
    # The short name is for the commit's message, and will do unless a tag has it too.
    spelt = (await shell.ask("rev-parse", "--abbrev-ref=strict", HEADS + name)).text
    try:
        done = await shell.git("merge", *_FLAGS, *flags, spelt)
    finally:
        with trio.CancelScope(shield=True):
            await _take_back(shell, name, result, ours=True)
    if done.status and await shell.has("MERGE_HEAD"):
        raise done.refusal(
            Failure.of(
                "git",
                "The merge failed, and files changed meanwhile, so it is left open in {folder}. "
                "Finish it there, or run `git merge --abort`.",
                folder=shell.folder,
            )
        )
    if done.status:
        raise done.refusal(Failure.of("git", "Git or one of its hooks refused the merge."))
    return done.words


async def _take_back(shell: Shell, name: str, result: str, *, ours: bool = False) -> None:
    """Undo a merge that got no commit, if the index holds its result and nothing else."""
    tips = await shell.git("rev-parse", "MERGE_HEAD", HEADS + name)
    is_open = not tips.status
    if is_open and len(set(tips.text.split())) > 1:  # It is someone else's.
        return
    if not (await shell.git("diff-index", "--cached", "--quiet", result)).status:
        await shell.git("update-index", "-q", "--refresh")
        back = ("-m", "-u", result, "HEAD")
        if not (await shell.git("read-tree", "--dry-run", *back)).status:
            if is_open:  # First, since it is by the index that a next try knows the merge.
                await shell.git("merge", "--quit")
            await shell.git("read-tree", *back)
    elif is_open and ours:  # The user's merge options gave another result.
        await shell.git("merge", "--abort")


async def _require_clear(shell: Shell, name: str, result: str) -> None:
    """Git would refuse too, but by way of a stash and a reset, and not for an ignored file."""
    if any([await shell.has(mark) for mark in _UNDER_WAY]):
        raise Refusal(
            "conflict", "Git is in the middle of something in {folder}.", folder=shell.folder
        )
    differing = ("diff-tree", "-r", "--name-only", "--no-renames", "-z", "HEAD", result)
    touched = set((await shell.ask(*differing)).names)
    in_the_way = touched & set(await _unsaved(shell))
    added = (await shell.ask(*differing[:2], "--diff-filter=A", *differing[2:])).names
    in_the_way |= await trio.to_thread.run_sync(_occupied, shell.folder, added, touched)
    if (await shell.git("merge-base", "--is-ancestor", "HEAD", HEADS + name)).status:
        staged = await shell.ask("diff-index", "--cached", "--name-only", "-z", "HEAD")
        in_the_way |= set(staged.names)
    if in_the_way:
        raise Refusal(
            "conflict",
            "Uncommitted work in {folder} is in the way. Commit or move it first: {files}",
            folder=shell.folder,
            files=b", ".join(sorted(in_the_way)).decode(errors="replace"),
        )


def _occupied(folder: Path, added: list[bytes], touched: set[bytes]) -> set[bytes]:
    """What is on disk where the merge puts a new file, or a folder for one."""
    found, top = set(), os.fsencode(folder) + b"/"
    for path in added:
        while path and not os.path.lexists(top + path):
            path = path.rpartition(b"/")[0]
        is_folder = os.path.isdir(top + path)  # noqa: PTH112, as these paths are bytes.
        if not is_folder and (path in added or path not in touched):
            found.add(path)
    return found


async def _unsaved(shell: Shell) -> list[bytes]:
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    status = await shell.ask("--no-optional-locks", "status", *flags, "--ignore-submodules=dirty")
    return [row[3:] for row in status.names]


async def _checkout_of(shell: Shell, base: str) -> Path | None:
    listed = await shell.ask("worktree", "list", "--porcelain", "-z")
    for entry in listed.output.split(b"\0\0"):
        first, *rest = map(os.fsdecode, entry.split(b"\0"))
        if f"branch {HEADS}{base}" in rest:
            return Path(first.removeprefix("worktree "))
    return None


@asynccontextmanager
async def _borrowed(shell: Shell, folder: Path, base: str) -> AsyncIterator[Shell]:
    """A checkout of a branch that has none. Being detached, it does no harm if it is left."""
    try:
        no_hooks = ("-c", f"core.hooksPath={os.devnull}")
        await shell.ask(*no_hooks, "worktree", "add", "--detach", str(folder), HEADS + base)
        yield shell.within(folder)
    finally:
        with trio.CancelScope(shield=True):
            await _remove(shell, folder)


async def _remove(shell: Shell, borrowed: Path) -> None:
    await trio.to_thread.run_sync(lambda: shutil.rmtree(borrowed, ignore_errors=True))
    await shell.git("worktree", "remove", "--force", "--force", str(borrowed))
