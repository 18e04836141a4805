"""What the kernel asks of the feature that keeps worktrees."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

import trio

from claudex.protocol.events import Event
from claudex.protocol.turns import Chat, Turn
from claudex.protocol.worktree import Worktree

Tell = Callable[[Event], Awaitable[None]]
Meanwhile = Callable[[trio.Event], Awaitable[None]]


class Worktrees(Protocol):
    async def plan(self, chat: Chat, sides: Sequence[str]) -> tuple[Worktree, ...]:
        """One for each side, of the chat's project. Nothing is made yet."""

    async def is_ready(self, worktree: Worktree) -> bool:
        """False if it is still to be made. Raises a Refusal if it has gone."""

    async def open(self, chat_id: str, turn: Turn, tell: Tell, meanwhile: Meanwhile) -> bool:
        """Return once the turn's worktree is checked out and set up: True if it is untouched, as
        git has only just written its files and no command has run in it.

        If it has to be made, `meanwhile` runs too. Its event is set once the folder exists.
        """

    def turn_ended(self, turn: Turn) -> None: ...

    async def around(self, path: str) -> Worktree | None:
        """The worktree that a folder is in, if Claudex made it."""
