"""Folding events into a turn, and turning a stored turn back into events."""

from collections.abc import Iterable, Iterator
from typing import assert_never

import msgspec
from msgspec.structs import replace

from claudex.protocol import events as ev
from claudex.protocol.parts import Action, Approval, Notice, Part, Reasoning, Steer, Text
from claudex.protocol.turns import Turn


class Draft:
    """A running turn. Deltas are kept in pieces, so that a long reply grows in linear time."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._parts: dict[object, Part] = {}
        self._pieces: dict[object, list[str]] = {}

    def apply(self, event: ev.Event) -> None:
        if self._turn.retry or self._turn.silent_since:
            self._turn = replace(self._turn, retry=None, silent_since=None)
        match event:
            case ev.TextDelta(block_id, text) | ev.ReasoningDelta(block_id, text):
                if block_id not in self._parts:
                    kind = Text if isinstance(event, ev.TextDelta) else Reasoning
                    self._parts[block_id], self._pieces[block_id] = kind(block_id, ""), []
                self._pieces[block_id].append(text)
            case ev.TextDone(block_id):
                self._parts[block_id] = Text(block_id, "", done=True)
            case ev.TextRetracted(block_id) | ev.ReasoningRetracted(block_id):
                del self._parts[block_id], self._pieces[block_id]
            case ev.ActionUpdated(action):
                self._parts[action.action_id] = action
            case ev.ApprovalRequested(_, approval) | ev.ApprovalResolved(_, approval):
                self._parts[Approval, approval.approval_id] = approval
            case ev.TodosUpdated(todos):
                self._turn = replace(self._turn, todos=todos)
            case ev.ChangesUpdated(changes):
                self._turn = replace(self._turn, changes=changes)
            case ev.Reviewed(summary, findings, prose):
                self._turn = replace(self._turn, summary=summary, findings=findings, prose=prose)
            case ev.Noticed(notice):
                self._parts[object()] = notice
            case ev.Steered(steer):
                self._parts[Steer, steer.queue_id] = steer
            case ev.HandoffDone(handoff):
                self._turn = replace(self._turn, handoff=handoff)
            case ev.WorktreeUpdated(setup):
                self._turn = replace(self._turn, setup=setup)
            case ev.PromptExpanded(expansion):
                self._turn = replace(self._turn, expansion=expansion)
            case ev.ModelReported(model):
                self._turn = replace(self._turn, answered_by=model)
            case ev.UsageUpdated(usage):
                self._turn = replace(self._turn, usage=usage)
            case ev.Retrying(retry):
                self._turn = replace(self._turn, retry=retry)
            case ev.Silent(since):
                self._turn = replace(self._turn, silent_since=since)
            case ev.TurnEnded(status, error):
                self._turn = replace(self._turn, status=status, error=error or None)
                for action in self._running():
                    self._parts[action.action_id] = replace(action, status="unknown")
                for approval_id, approval in self.open_approvals.items():
                    self._parts[Approval, approval_id] = replace(approval, status="expired")
            case ev.TurnStarted():
                pass
            case _:
                assert_never(event)

    @property
    def open_approvals(self) -> dict[str, Approval]:
        asked = (part for part in self._parts.values() if isinstance(part, Approval))
        return {approval.approval_id: approval for approval in asked if approval.status == "open"}

    @property
    def expects_output(self) -> bool:
        """Whether a pause counts as silence. During a tool or an open approval it does not."""
        return not (self._turn.silent_since or self._running() or self.open_approvals)

    def turn(self) -> Turn:
        parts = (
            replace(part, text="".join(self._pieces[key])) if key in self._pieces else part
            for key, part in self._parts.items()
        )
        return replace(self._turn, parts=tuple(parts))

    def _running(self) -> list[Action]:
        return [p for p in self._parts.values() if isinstance(p, Action) and p.status == "running"]


def fold(turn: Turn, events: Iterable[ev.Event]) -> Turn:
    draft = Draft(turn)
    for event in events:
        draft.apply(event)
    return draft.turn()


def started(turn: Turn) -> ev.TurnStarted:
    unanswered = replace(turn, status="running", parts=(), error=None, anchor=None)
    return ev.TurnStarted(turn.provider, unanswered)


def ended(turn: Turn) -> ev.TurnEnded:
    return ev.TurnEnded(turn.status, turn.error or msgspec.UNSET, turn.empty, turn.left_out)


def as_events(turn: Turn) -> Iterator[ev.Event]:
    """The shortest run of events that folds into `turn`."""
    yield started(turn)
    if turn.setup:
        yield ev.WorktreeUpdated(turn.setup)
    if turn.handoff:
        yield ev.HandoffDone(turn.handoff)
    if turn.answered_by:
        yield ev.ModelReported(turn.answered_by)
    for part in turn.parts:
        match part:
            case Text(block_id, text, done):
                yield ev.TextDelta(block_id, text)
                if done:
                    yield ev.TextDone(block_id)
            case Reasoning(block_id, text):
                yield ev.ReasoningDelta(block_id, text)
            case Action():
                yield ev.ActionUpdated(part)
            case Approval(approval_id, status="open"):
                yield ev.ApprovalRequested(approval_id, part)
            case Approval(approval_id):
                yield ev.ApprovalResolved(approval_id, part)
            case Notice():
                yield ev.Noticed(part)
            case Steer():
                yield ev.Steered(part)
            case _:
                assert_never(part)
    if turn.todos:
        yield ev.TodosUpdated(turn.todos)
    if turn.changes:
        yield ev.ChangesUpdated(turn.changes)
    if turn.summary is not None:
        yield ev.Reviewed(turn.summary, turn.findings, turn.prose)
    if turn.usage:
        yield ev.UsageUpdated(turn.usage)
    if turn.status != "running":
        yield ended(turn)
