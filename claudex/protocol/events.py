"""What happens in a turn, in the same form for every engine.

Machines leave `chat_id`, `turn_id` and `seq` blank; the ChatActor fills them in.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypeVar

import msgspec

from claudex.protocol.parts import Action, Approval, Notice, Steer, Todo
from claudex.protocol.records import Failure, Message, Provider
from claudex.protocol.turns import (
    BackgroundCommand,
    Changes,
    Finding,
    Handoff,
    LateAction,
    Queued,
    Retry,
    Status,
    Turn,
    Usage,
    Wait,
)
from claudex.protocol.worktree import WorktreeSetup

T = TypeVar("T")


class BaseEvent(Message, frozen=True, kw_only=True):
    chat_id: str = ""
    turn_id: str = ""
    seq: int = 0


class TurnStarted(BaseEvent, frozen=True, tag="turn.started"):
    provider: Provider
    turn: Turn


class HandoffDone(BaseEvent, frozen=True, tag="handoff.done"):
    handoff: Handoff


class WorktreeUpdated(BaseEvent, frozen=True, tag="worktree.updated"):
    setup: WorktreeSetup


class PromptExpanded(BaseEvent, frozen=True, tag="prompt.expanded"):
    expansion: str


class ModelReported(BaseEvent, frozen=True, tag="model.reported"):
    model: str


class TextDelta(BaseEvent, frozen=True, tag="text.delta"):
    block_id: int
    text: str


class TextDone(BaseEvent, frozen=True, tag="text.done"):
    block_id: int


class TextRetracted(BaseEvent, frozen=True, tag="text.retracted"):
    block_id: int
    text: str


class ReasoningDelta(BaseEvent, frozen=True, tag="reasoning.delta"):
    block_id: int
    text: str


class ReasoningRetracted(BaseEvent, frozen=True, tag="reasoning.retracted"):
    block_id: int


class ActionUpdated(BaseEvent, frozen=True, tag="action.updated"):
    action: Action


class ApprovalRequested(BaseEvent, frozen=True, tag="approval.requested"):
    approval_id: str
    approval: Approval


class ApprovalResolved(BaseEvent, frozen=True, tag="approval.resolved"):
    approval_id: str
    approval: Approval


class TodosUpdated(BaseEvent, frozen=True, tag="todos.updated"):
    todos: tuple[Todo, ...]


class ChangesUpdated(BaseEvent, frozen=True, tag="changes.updated"):
    changes: Changes


class Reviewed(BaseEvent, frozen=True, tag="review.done"):
    summary: str
    findings: tuple[Finding, ...]
    prose: bool = False


class UsageUpdated(BaseEvent, frozen=True, tag="usage.updated"):
    usage: Usage


class Retrying(BaseEvent, frozen=True, tag="turn.retrying"):
    retry: Retry


class Noticed(BaseEvent, frozen=True, tag="turn.notice"):
    notice: Notice


class Steered(BaseEvent, frozen=True, tag="turn.steered"):
    steer: Steer


class Silent(BaseEvent, frozen=True, tag="turn.silent"):
    since: float


class TurnEnded(BaseEvent, frozen=True, tag="turn.ended"):
    status: Status
    error: Failure | msgspec.UnsetType = msgspec.UNSET
    empty: bool = False
    left_out: bool = False


class QueueUpdated(BaseEvent, frozen=True, tag="queue.updated"):
    queue: list[Queued]


class WaitUpdated(BaseEvent, frozen=True, tag="wait.updated"):
    wait: Wait | None


class BackgroundUpdated(BaseEvent, frozen=True, tag="background.updated"):
    background: list[BackgroundCommand]
    ended: list[LateAction] = []


TextEvent = TextDelta | TextDone | TextRetracted | ReasoningDelta | ReasoningRetracted
WorkEvent = ActionUpdated | ApprovalRequested | ApprovalResolved | TodosUpdated | ChangesUpdated
StatusEvent = (
    HandoffDone | PromptExpanded | ModelReported | UsageUpdated | Retrying | Noticed | Silent
)
ReplyEvent = TextEvent | WorkEvent | Steered | Reviewed
Event = TurnStarted | WorktreeUpdated | ReplyEvent | StatusEvent | TurnEnded
DELTAS = (TextDelta, ReasoningDelta)


def merge_deltas(items: Iterable[T]) -> Iterator[T | TextDelta | ReasoningDelta]:
    """Join neighbouring deltas of one block, so that a burst costs one event downstream."""
    for block, run in groupby(items, _block_of):
        if block is None:
            yield from run
        else:
            kind, block_id = block
            yield kind(block_id, "".join(delta.text for delta in run))


def _block_of(item: object) -> tuple[type[TextDelta | ReasoningDelta], int] | None:
    return (type(item), item.block_id) if isinstance(item, DELTAS) else None
