"""Supervises the ChatActors: one wakes when its chat is asked something, and retires when idle."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import trio

from claudex.actors.chat.actor import BeginExclusive, ChatActor, EndExclusive, Request, WaitIsOver
from claudex.actors.mailbox import Listener, gone
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.store.limits import read_waits


class Chats:
    def __init__(self, nursery: trio.Nursery, services: Services) -> None:
        self.services = services
        self._nursery = nursery
        self._actors: dict[str, ChatActor] = {}

    async def ask(self, chat_id: str, message: Request, listener: Listener | None = None) -> Any:
        self.require_running()
        if chat_id not in self._actors or self._actors[chat_id].mailbox.closed:
            actor = self._actors[chat_id] = ChatActor(chat_id, self.services)
            self._nursery.start_soon(self._supervise, chat_id, actor)
        urgent = isinstance(message, c.Interrupt | c.Answer | EndExclusive)
        return await self._actors[chat_id].mailbox.ask(message, listener, urgent)

    @asynccontextmanager
    async def exclusive(self, chat_id: str) -> AsyncIterator[None]:
        """Keep a chat, which need not exist yet, busy with the caller's task, such as an Undo.

        Raises Refusal if it is busy already, or if the user presses Stop meanwhile.
        """
        with trio.CancelScope(shield=True):
            task: trio.CancelScope = await self.ask(chat_id, BeginExclusive())
        try:
            with task:
                yield
        finally:
            with trio.CancelScope(shield=True), suppress(Refusal):
                await self.ask(chat_id, EndExclusive())
        if task.cancelled_caught:
            raise Refusal("conflict", "It was stopped.")

    async def end_waits(self, *, stored: bool) -> None:
        """Carry on each chat whose wait for a reset is over, those of earlier runs if `stored`."""
        waits = await self.services.history.browse(read_waits) if stored else {}
        await self.services.alarms.run(lambda chat_id: self.ask(chat_id, WaitIsOver()), waits)

    def require_running(self) -> None:
        if self._nursery.cancel_scope.cancel_called:
            raise gone()

    async def _supervise(self, chat_id: str, actor: ChatActor) -> None:
        await actor.run()
        if self._actors.get(chat_id) is actor:
            del self._actors[chat_id]
