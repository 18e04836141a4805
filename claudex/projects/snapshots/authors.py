"""Who changed a file between two scans: the turn, someone else, or it cannot be told.

The evidence is when each turn's commands ran, which files its edits named, and whether it was
waiting for the user.
"""

import math
import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from claudex.protocol.parts import Action, Approval

Author = Literal["turn", "other", "unsure"]

_WRITING = ("command", "edit", "tool")  # A sub-agent's own actions are reported one by one.
_EARLY_SECONDS = 1  # An action may be under way before Claudex hears of it.
_LATE_SECONDS = 0.05


class _Span(msgspec.Struct, frozen=True):
    action: Action
    start: float
    end: float = math.inf

    def covers(self, name: str) -> bool:
        title = self.action.title
        if self.action.kind != "edit" or title.endswith("…"):
            return True
        name = " ".join(name.split())  # As a title has it.
        return name in title and bool(re.search(f"(^|[/ ]){re.escape(name)}($|[,/ ])", title))


class Work:
    """What one turn's engine has been doing. Times are those of the wall clock, as files' are."""

    def __init__(self) -> None:
        self._spans: dict[str, _Span] = {}
        self._asked: dict[str, Action | None] = {}  # By approval: the action that waits for it.

    @property
    def waiting(self) -> bool:
        return bool(self._asked)

    def waits_for_more_than(self, approval: Approval) -> bool:
        return bool(self._asked.keys() - {approval.approval_id})

    def saw(self, action: Action, now: float) -> None:
        held = (asked.action_id for asked in self._asked.values() if asked)
        span, goes_on = (
            self._spans.get(action.action_id),
            action.status in ("running", "background"),
        )
        if action.status == "denied":
            self._spans.pop(action.action_id, None)
        elif action.kind in _WRITING and action.action_id not in held:
            start = span.start if span else now if goes_on else -math.inf
            self._spans[action.action_id] = _Span(action, start, math.inf if goes_on else now)

    def held_back(self, approval: Approval) -> Action | None:
        """The action that an approval is for has not run, though it was reported as running."""
        for key, span in reversed(self._spans.items()):
            alike = (span.action.kind, span.action.title) == (approval.kind, approval.title)
            if alike and span.end == math.inf:
                return self._spans.pop(key).action
        return None

    def asked(self, approval: Approval, action: Action | None) -> None:
        self._asked[approval.approval_id] = action

    def answered(self, approval: Approval, now: float) -> None:
        action = self._asked.pop(approval.approval_id, None)
        if action and approval.status == "allowed":
            self._spans[action.action_id] = _Span(action, now)

    def ended(self, now: float) -> None:
        self._spans = {k: _Span(s.action, s.start, min(s.end, now)) for k, s in self._spans.items()}

    def since(self, moment: float) -> list[_Span]:
        return [span for span in self._spans.values() if span.end >= moment]


class Interval(msgspec.Struct, frozen=True):
    """What went on in a folder between two scans."""

    own: Sequence[_Span]
    others: Sequence[_Span]
    waiting: bool

    @classmethod
    def of(cls, work: Work, others: Sequence[Work], start: float) -> "Interval":
        spans = [span for other in others for span in other.since(start)]
        return cls(work.since(start), spans, work.waiting)

    def author(self, name: str, written_at: float | None) -> Author:
        could = [span for span in self.own if span.covers(name)]
        if self.waiting or any(span.covers(name) for span in self.others):
            return "unsure" if could else "other"
        in_time = any(
            written_at is None or s.start - _EARLY_SECONDS <= written_at <= s.end + _LATE_SECONDS
            for s in could
        )
        # If not, it was the user's editor, or a hook or a stray process of the engine's.
        return "turn" if in_time else "unsure"
