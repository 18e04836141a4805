"""Turns what an engine streams, repeats and takes back into events that say each word once."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field

from msgspec.structs import replace

from claudex.protocol import events as ev
from claudex.protocol.edits import Edit
from claudex.protocol.machine import Report, ReportItem, SteerSettled
from claudex.protocol.parts import Action, Approval, Notice
from claudex.protocol.text import both_ends, headline, well_formed
from claudex.protocol.turns import Retry, Usage

MAX_TEXT = 30_000  # Of an action's input, arguments or output.
_MAX_DIFF = 100_000


@dataclass(slots=True)
class _Block:
    id: int
    delta: type[ev.TextDelta | ev.ReasoningDelta]
    separator: str  # What separates it from the text before, so that deltas can simply be joined.
    pieces: list[str] = field(default_factory=list)
    half: str = ""  # Of a surrogate pair that the next delta completes.
    done: bool = False

    def join_surrogates(self, text: str) -> str:
        text, self.half = self.half + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self.half = text[:-1], text[-1]
        return well_formed(text)

    def close(self) -> None:
        self.half, self.done = "", True


class Reply:
    """One turn's outgoing events. A `key` is the engine's own name for a block of text."""

    def __init__(self, turn_id: str) -> None:
        self.turn_id = turn_id
        self.stopping = False
        self.was_compacted = False
        self.actions: dict[str, Action] = {}
        self._items: list[ReportItem] = []
        self._blocks: dict[Hashable, _Block] = {}
        self._last_id = 0
        self.model: str | None = None
        self._usage = Usage()
        self._approvals = 0
        self._edits: dict[str, tuple[Edit, ...]] = {}
        self._withheld = False

    def add(self, item: ReportItem) -> None:
        self._items.append(item)

    def mark_stopping(self) -> None:
        self.stopping = True

    def take(self) -> list[Report]:
        """What was added since the last call."""
        items, self._items = self._items, []
        edits, self._edits = self._edits, {}
        return [Report(self.turn_id, list(ev.merge_deltas(items)), edits)] if items else []

    def stream(self, key: Hashable, text: str, *, reasoning: bool = False) -> None:
        block = self._blocks.get(key) or self._open(key, reasoning)
        if block.half or not text.isascii():
            text = block.join_surrogates(text)
        if text:
            delta = text if block.pieces else block.separator + text
            self._items.append(block.delta(block.id, delta))
            block.pieces.append(text)

    def finish(self, key: Hashable, text: str, *, reasoning: bool = False) -> None:
        """Settle a block on the engine's final `text`, whatever was or was not streamed."""
        text = well_formed(text)
        streamed = "".join(self._blocks[key].pieces) if key in self._blocks else ""
        if not text.startswith(streamed):
            self.retract(key)
            streamed = ""
        block = self._blocks.get(key) or self._open(key, reasoning)
        block.close()
        self.stream(key, text[len(streamed) :])
        if block.pieces and block.delta is ev.TextDelta:
            self.add(ev.TextDone(block.id))

    def retract(self, key: Hashable) -> None:
        block = self._blocks.pop(key, None)
        if block and block.pieces:
            if block.delta is ev.TextDelta:
                self.add(ev.TextRetracted(block.id, block.separator + "".join(block.pieces)))
            else:
                self.add(ev.ReasoningRetracted(block.id))

    def retract_unfinished(self) -> None:
        for key in [key for key, block in self._blocks.items() if not block.done]:
            self.retract(key)

    def act(self, action: Action) -> None:
        if self.stopping and action.status == "denied":  # Stop did it, not the user.
            action = replace(action, status="unknown")
        title, whole = headline(action.title, 400), action.input or action.title
        action = replace(
            action,
            title=title,
            input="" if whole == title else both_ends(whole, MAX_TEXT),
            arguments=both_ends(action.arguments, MAX_TEXT),
            output=both_ends(action.output, MAX_TEXT),
            diff=both_ends(action.diff, _MAX_DIFF),
        )
        self.actions[action.action_id] = action
        self.add(ev.ActionUpdated(action))

    @property
    def made_progress(self) -> bool:
        """A finished action makes a stopped session worth keeping."""
        return any(action.status in ("done", "failed") for action in self.actions.values())

    @property
    def untouched(self) -> bool:
        """Whether the model has yet to say or do anything, so that the turn could begin again."""
        return not (self._blocks or self.actions or self._approvals or self._usage.output_tokens)

    def ask(self, approval: Approval, edits: tuple[Edit, ...] = ()) -> Approval:
        """Give an approval its id and put it to the user."""
        self._approvals += 1
        approval = replace(
            approval,
            approval_id=f"{self.turn_id[:12]}-{self._approvals}",
            title=headline(approval.title, 400),
            detail=well_formed(approval.detail),
            diff=well_formed(approval.diff),
            rule=approval.rule
            and hashlib.sha256(well_formed(approval.rule).encode()).hexdigest()[:32],
        )
        if edits:
            self._edits[approval.approval_id] = edits
        self.add(ev.ApprovalRequested(approval.approval_id, approval))
        return approval

    def withdraw(self, approval: Approval) -> None:
        self.add(ev.ApprovalResolved(approval.approval_id, replace(approval, status="withdrawn")))

    def steered(self, steer_id: str, *, taken: bool) -> None:
        self.add(SteerSettled(steer_id, taken))

    def add_usage(self, usage: Usage) -> None:
        self._usage = self._usage.then(usage)
        self.add(ev.UsageUpdated(self._usage))

    def answered_by(self, model: str) -> None:
        if model != self.model:
            self.model = model
            self.add(ev.ModelReported(well_formed(model)))

    def model_changed(self, old: str, new: str, reason: str) -> None:
        self.notice(
            "model_changed",
            "The engine changed from {old} to {new} ({reason}).",
            old=old,
            new=new,
            reason=reason,
        )
        self.answered_by(new)

    def compacted(self) -> None:
        self.was_compacted = True
        self.notice("compaction", "The engine replaced its earlier context with a summary.")

    def withheld(self, tool: str) -> None:
        """The model has tried a tool that is switched off. Once in a turn is enough to say so."""
        if not self._withheld:
            self._withheld = True
            self.notice(
                "tool_withheld",
                "The engine tried to use {tool}, which is off here: "
                "it works only in this folder, and only in a turn that you can see.",
                tool=tool,
            )

    def wake_declined(self) -> None:
        self.notice(
            "wake_declined",
            "Since the last turn the engine tried to start work by itself, and was stopped.",
        )

    def notice(self, kind: str, template: str, /, **params: object) -> None:
        self.add(ev.Noticed(Notice.of(kind, template, **params)))

    def retrying(self, attempt: int, reason: str) -> None:
        self.add(ev.Retrying(Retry(attempt, headline(reason, 200))))

    def _open(self, key: Hashable, reasoning: bool) -> _Block:
        self._last_id += 1
        if reasoning:
            block = _Block(self._last_id, ev.ReasoningDelta, "")
        else:
            follows = any(b.pieces and b.delta is ev.TextDelta for b in self._blocks.values())
            block = _Block(self._last_id, ev.TextDelta, "\n\n" if follows else "")
        self._blocks[key] = block
        return block
