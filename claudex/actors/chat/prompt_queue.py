"""Prompts typed during a turn. Each waits in the store and goes once, as a turn of its own.

One that steers is given to the running turn as well, and leaves the queue only if that takes it.

The queue moves on only when a turn completes. So after a stop, a failure or a restart it is
paused, with no flag to keep. It also waits at an entry that is being edited.
"""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from claudex.actors import projects
from claudex.actors.chat.feed import Feed
from claudex.actors.chat.running import RunningTurns
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol.events import QueueUpdated
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Queued
from claudex.store import queue, rows, turns

Send = Callable[[c.Prompt, str | None], Awaitable[object]]  # Takes the id of its entry.


class PromptQueue:
    def __init__(
        self, chat_id: str, services: Services, feed: Feed, running: RunningTurns, send: Send
    ) -> None:
        self._chat_id = chat_id
        self._services = services
        self._ask = services.history.ask
        self._feed = feed
        self._running = running
        self._send = send
        self._send_next_now = False  # The first entry goes next, however this turn ends.
        self.held: set[str] = set()  # The entries that are being edited.
        self._due = False  # The first entry would have gone, were it not held.

    async def add(self, prompt: c.Enqueue, *, busy: bool) -> str | None:
        """The entry's id; None if it did not need to wait."""
        if await self._ask(turns.find_request, self._chat_id, prompt.request_id):
            return None
        first = prompt.now or prompt.steer
        if not busy and (first or not await self._ask(queue.read_queue, self._chat_id)):
            await self._send(prompt, None)
            return None
        # Refuse now what would be refused then. Files are read when its turn comes.
        await projects.with_choice(await self._ask(rows.get_chat, self._chat_id), prompt)
        await projects.uploaded(self._services, prompt.attachments, [prompt.provider])
        queue_id = await self._ask(queue.push, uuid.uuid4().hex, prompt)
        self._send_next_now |= prompt.now
        if prompt.steer:  # As it is stored, for a repeated request may find it edited.
            await self.steer(queue_id)
        else:
            await self.publish()
        return queue_id

    async def steer(self, queue_id: str) -> None:
        self.held.discard(queue_id)
        self._running.steer(queue_id, await self._ask(queue.mark_steer, self._chat_id, queue_id))
        await self.publish()

    async def edit(self, change: c.EditQueued) -> None:
        self._require_waiting(queue_id := change.queue_id)
        if change.message is None:
            await self._ask(queue.get_entry, self._chat_id, queue_id)
        else:
            await self._ask(queue.edit, self._chat_id, queue_id, change.message)
        await self._set_held(queue_id, change.held)

    async def remove(self, queue_id: str) -> None:
        self._require_waiting(queue_id)
        await self._services.history.erase(queue.remove, self._chat_id, queue_id)
        await self._set_held(queue_id, False)

    def pause(self) -> None:
        self._send_next_now = self._due = False

    def forget(self) -> None:
        self.held.clear()
        self.pause()

    async def resume(self) -> None:
        """Even an entry that is held goes, for its editor may be in a tab that has closed."""
        self.held.clear()
        await self._send_next()

    async def chat_became_idle(self, completed: bool) -> None:
        """If the next entry is refused it stays, paused, and resuming says why."""
        moves_on = completed or self._send_next_now
        self.pause()
        if moves_on:
            with suppress(Refusal):
                await self._send_next()

    async def listed(self) -> list[Queued]:
        waiting = queue.public(await self._ask(queue.read_queue, self._chat_id))
        self.held &= {entry.queue_id for entry in waiting}
        steering = self._running.steering
        return [
            replace(entry, steering=entry.queue_id in steering, held=entry.queue_id in self.held)
            for entry in waiting
        ]

    async def publish(self) -> None:
        self._feed.add("", QueueUpdated(await self.listed()))

    async def _send_next(self) -> None:
        if waiting := await self._ask(queue.read_queue, self._chat_id):
            queue_id, prompt = next(iter(waiting.items()))
            self._due = queue_id in self.held
            if not self._due:
                await self._send(prompt, queue_id)

    async def _set_held(self, queue_id: str, held: bool) -> None:
        self.held = self.held | {queue_id} if held else self.held - {queue_id}
        await self.publish()
        if self._due:
            with suppress(Refusal):  # If the chat is busy again, the end of that turn decides.
                await self._send_next()

    def _require_waiting(self, queue_id: str) -> None:
        if queue_id in self._running.steering:
            raise Refusal("conflict", "The engine already has this message. Stop takes it back.")
