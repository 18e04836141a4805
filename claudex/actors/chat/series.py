"""Turns that follow one another unasked. The chat stays busy between them, so its queue waits.

A series is not stored: Stop, a turn that does not complete and a restart each end it.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import trio

from claudex.actors.mailbox import Mailbox
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.records import Message
from claudex.protocol.turn_request import TurnRequest
from claudex.protocol.turns import Turn

# Given the turn that has completed: the next, or the words with which the series ends.
Follow = Callable[[Turn], Awaitable[TurnRequest | Notice]]


class BeginSeries(NamedTuple):
    first: c.Send | TurnRequest
    follow: Follow


class Followed(Message, frozen=True):
    """`step` is None if the user pressed Stop meanwhile."""

    turn_id: str
    step: TurnRequest | Notice | None


class Series:
    def __init__(self, mailbox: Mailbox[Any], nursery: trio.Nursery) -> None:
        self._mailbox = mailbox
        self._nursery = nursery
        self._follow: Follow | None = None
        self._stop = trio.CancelScope()
        self.between_turns = False

    def begin(self, follow: Follow) -> None:
        self._follow = follow

    def stop(self) -> None:
        self._follow = None
        self._stop.cancel()

    def abandon(self) -> bool:
        """The chat is going, and will hear no `Followed`. Says whether one was due."""
        self.stop()
        was_due, self.between_turns = self.between_turns, False
        return was_due

    def after(self, turn: Turn) -> None:
        """The chat's last running turn has ended. If the series goes on, `Followed` comes."""
        if self._follow and turn.status == "completed":
            self.between_turns, self._stop = True, trio.CancelScope()
            self._nursery.start_soon(self._decide, self._follow, turn, self._stop)
        else:
            self.stop()

    def take(self, followed: Followed) -> TurnRequest | Notice | None:
        self.between_turns = False
        step = followed.step if self._follow else None
        if not isinstance(step, TurnRequest):
            self.stop()
        return step

    async def _decide(self, follow: Follow, turn: Turn, stop: trio.CancelScope) -> None:
        step: TurnRequest | Notice | None = None
        with stop:
            try:
                step = await follow(turn)
            except Refusal as refusal:
                step = ending(refusal)
        await self._mailbox.send(Followed(turn.turn_id, step))


def ending(refusal: Refusal) -> Notice:
    why = refusal.failure
    return Notice("series_ended", why.message, why.template, why.params)
