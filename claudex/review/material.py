"""What a model that was not there is shown of a chat: the user's words, and the diff."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from claudex.actors import projects
from claudex.actors.services import Services
from claudex.projects.working_diff import WorkingTree
from claudex.protocol import context, tokens
from claudex.protocol.failures import Refusal
from claudex.protocol.turn_request import Choice
from claudex.protocol.turns import Chat, FileChange, Turn
from claudex.review import change
from claudex.review.branch import Branch
from claudex.review.prompts import Shown
from claudex.store import handoffs

_MOST_FILES = 500


async def turns_of(services: Services, chat: Chat) -> list[Turn]:
    return await services.history.browse(handoffs.read_branch, chat.chat_id, chat.head)


def by_user(turns: Sequence[Turn]) -> list[Turn]:
    """A failover that had nothing to carry on from repeats the user's own prompt."""
    kept = (turn for turn in turns if not turn.left_out and turn.message != context.CARRY_ON)
    return [turn for turn in kept if turn.origin in ("user", "import", "failover")]


def asked(turns: Sequence[Turn]) -> list[str]:
    """With what the user said while a turn ran, even one that Claudex had begun."""
    own, said = {turn.turn_id for turn in by_user(turns)}, []
    for turn in turns:
        said += [turn.prompt] if turn.turn_id in own else []
        said += [steer.message for steer in turn.steers]
    return said


def author(services: Services, turns: Sequence[Turn]) -> Choice:
    """The engine that last worked here, as it was then used."""
    for turn in reversed(turns):
        if turn.in_dialogue and turn.origin != "undo" and turn.provider in services.engines:
            return Choice(turn.provider, turn.model, turn.effort)
    return Choice(services.engines.default)


async def room(services: Services, reader: Choice) -> int:
    """The tokens that a prompt may take, leaving the model room to read and think."""
    model = reader.model or services.model_of(reader.provider)
    return await services.history.ask(handoffs.read_budget, reader.provider, model)


async def shown(
    services: Services, chat: Chat, branch: Branch, room: int, only: Collection[str] | None = None
) -> Shown:
    """With `only`, what is not committed of those files."""
    rules = (await projects.inspect(services, chat.project or "")).rules.values()

    def forbidden(file: Path) -> bool:  # By any engine, since findings cross to the others.
        return any(each.forbids_reading(file) for each in rules)

    return await change.read(services, branch, partial(_shown, branch, room, only, forbidden))


def _shown(
    branch: Branch,
    room: int,
    only: Collection[str] | None,
    forbidden: Callable[[Path], bool],
    tree: WorkingTree,
) -> Shown:
    start = branch.start if only is None else ""
    files = [file for file in tree.files(start) if only is None or file.path in only]
    if not files:
        raise Refusal("conflict", "Nothing has changed, so there is nothing to review.")
    withheld = {file.path for file in files if forbidden(tree.folder / file.path)}
    diffs = dict(_fitting(tree, start, [f for f in files if f.path not in withheld], room))
    rest = (file.path for file in files if file.path not in diffs and file.path not in withheld)
    diff = "".join(diffs[file.path] for file in files if file.path in diffs)
    return Shown(str(tree.folder), diff, tuple(rest), tuple(sorted(withheld)))


def _fitting(
    tree: WorkingTree, start: str, files: list[FileChange], room: int
) -> Iterator[tuple[str, str]]:
    """The smallest first, so that a lock file does not crowd out the code."""
    for file in sorted(files, key=lambda file: file.added + file.removed)[:_MOST_FILES]:
        if file.added + file.removed > room:  # No line costs less than a token.
            return
        diff = tree.diff_of(os.fsencode(file.path), start, 4 * room + 4)
        if diff and (cost := tokens.estimate(diff)) <= room:
            room -= cost
            yield file.path, diff
