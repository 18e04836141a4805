"""All that a chat's branch holds against its base, committed or not.

It is read through a view, so nothing that the folder configures runs.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import trio

from claudex.actors.services import Services
from claudex.projects import working_diff
from claudex.projects.working_diff import WorkingTree
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Record
from claudex.protocol.turn_request import require_decided
from claudex.protocol.turns import Chat, FileChange
from claudex.review import branch as branches
from claudex.review.branch import Branch
from claudex.review.commands import GetChanges
from claudex.store import rows

T = TypeVar("T")

_LISTED_BRANCHES = 30


class Standing(Record, frozen=True):
    """What the first page of a change has beside its diff."""

    folder: str
    worktree: bool
    branch: str | None
    base: str | None
    base_commit: str | None
    branches: list[str]
    commits: int
    files: list[FileChange]
    uncommitted: list[FileChange]
    merging: bool
    remote: str | None
    unpushed: int
    base_unpushed: int


async def locate(services: Services, chat_id: str, base: str | None = None) -> tuple[Chat, Branch]:
    chat = require_decided(await services.history.ask(rows.get_chat, chat_id))
    return chat, await branch_of(services, chat, base)


async def branch_of(services: Services, chat: Chat, base: str | None) -> Branch:
    if chat.worktree and not await services.worktrees.is_ready(chat.worktree):
        # Half a checkout would look like a change that deletes the rest.
        raise Refusal("conflict", "This chat's worktree is not ready yet.")
    return await trio.to_thread.run_sync(branches.of_chat, chat, base)


async def read(services: Services, branch: Branch, question: Callable[[WorkingTree], T]) -> T:
    data_dir = services.snapshots.data_dir
    return await trio.to_thread.run_sync(_read, branch, data_dir, question)


async def describe(services: Services, asked: GetChanges) -> dict[str, object]:
    chat = await services.history.ask(rows.get_chat, asked.chat_id)
    branch = await branch_of(services, chat, asked.base)
    return await read(services, branch, partial(_page, branch, asked.offset))


def _read(branch: Branch, data_dir: Path, question: Callable[[WorkingTree], T]) -> T:
    with working_diff.opened(branch.repository, branch.folder, data_dir) as tree:
        return question(tree)


def _page(branch: Branch, offset: int, tree: WorkingTree) -> dict[str, object]:
    page = tree.page(offset, branch.start, renames=True)
    return page if offset else page | msgspec.to_builtins(_standing(branch, tree))


def _standing(branch: Branch, tree: WorkingTree) -> Standing:
    files, remote = tree.files(branch.start), branch.remote_of(branch.name)
    committed = branch.start not in ("", tree.head)
    return Standing(
        str(branch.folder),
        branch.in_worktree,
        branch.name,
        branch.base,
        branch.start or None,
        branches.recent_names(branch.repository, _LISTED_BRANCHES),
        branch.count(f"{branch.start}..HEAD") if committed else 0,
        files,
        tree.files() if committed else files,
        bool(branch.repository.ask("rev-parse", "--quiet", "--verify", "MERGE_HEAD")),
        remote,
        branch.unpushed(branch.name, remote),
        branch.unpushed(branch.base, branch.remote_of(branch.base)),
    )
