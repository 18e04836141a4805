"""The handoff rule: how an engine comes to hold exactly the branch that a turn continues.

It covers switching, switching back, a change of model, stop, failure, restart, edit and retry.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from claudex.protocol.context import Exchange, exchange
from claudex.protocol.records import Provider, Record
from claudex.protocol.turns import Anchor, Handoff, Turn


class Plan(Record, frozen=True):
    """Open a session as `start` says, inject `exchanges`, then send the prompt."""

    start: Literal["resume", "fork", "fresh"]
    anchor: Anchor | None = None
    exchanges: tuple[Exchange, ...] = ()
    left_out: int = 0
    transcript: bool = False
    summarised: int = 0
    summary_id: str | None = None
    refused: bool = False  # The service would not take calls as calls.

    @property
    def abridged(self) -> bool:
        """Whether the budget took anything out."""
        cut = any(each.shortened or each.fate != "whole" for each in self.exchanges)
        return cut or self.summary_id is not None

    def extends(self, anchor: Anchor | None, injected: tuple[Exchange, ...]) -> bool:
        """Whether a session that stood at `anchor`, plus `injected`, can serve this plan."""
        exchanges = () if self.transcript else self.exchanges
        return anchor == self.anchor and injected == exchanges[: len(injected)]

    def report(self) -> Handoff:
        method: Literal["new", "reused", "caught_up", "rebuilt"]
        if self.anchor:
            method = "caught_up" if self.exchanges else "reused"
        else:
            method = "rebuilt" if self.exchanges else "new"
        carried = sum(exchange.fate == "whole" for exchange in self.exchanges)
        return Handoff(
            method, carried, self.summarised, self.left_out, self.transcript, self.summary_id
        )


def anchors(turn: Turn, provider: Provider, profile: str) -> bool:
    """Whether a session of this engine and profile once stood at the end of `turn`."""
    anchor = turn.anchor
    return anchor is not None and (anchor.provider, anchor.profile) == (provider, profile)


def plan(
    branch: Sequence[Turn], provider: Provider, profile: str, positions: Mapping[str, str]
) -> Plan:
    """Decide how to run the turn that follows `branch`.

    `branch` is oldest first, and need reach back only to the newest turn that `anchors`.
    `positions` maps each session that is known to be clean to the turn at which it stands.
    """
    for index in reversed(range(len(branch))):
        anchor = branch[index].anchor
        if anchor and anchors(branch[index], provider, profile):
            at_anchor = positions.get(anchor.session) == branch[index].turn_id
            return Plan("resume" if at_anchor else "fork", anchor, *_carry(branch[index + 1 :]))
    return rebuild(branch)


def rebuild(branch: Sequence[Turn], *, transcript: bool = False, refused: bool = False) -> Plan:
    """Start an empty session and carry the whole branch: the answer to any lost session."""
    return Plan("fresh", None, *_carry(branch), transcript, refused=refused)


def _carry(turns: Sequence[Turn]) -> tuple[tuple[Exchange, ...], int]:
    dialogue = [turn for turn in turns if turn.in_dialogue]
    carried = tuple(exchange(turn) for turn in dialogue if not turn.left_out)
    return carried, len(dialogue) - len(carried)
