"""A prompt whose picked files are read beside the chat's loop, which can take many seconds.

Meanwhile the chat can be looked at and stopped. Any other command is put off and then taken in
order, so the request that comes back still fits the chat.
"""

from typing import Any, NamedTuple

import trio

from claudex.actors.chat import requests
from claudex.actors.mailbox import Envelope, Mailbox, gone
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.turn_request import TurnRequest

_AT_ONCE = c.Interrupt | c.GetChat | c.Watch | c.StopBackground


class FilesRead(NamedTuple):
    prompt: c.Prompt
    queue_id: str | None
    outcome: TurnRequest | Refusal


class StillReading(Refusal):
    """The command that met this is put off, and performed again once the files are read."""

    def __init__(self) -> None:
        super().__init__("busy", "This chat is still answering. Wait for it, or stop it first.")


class PickedFiles:
    def __init__(self, services: Services, mailbox: Mailbox[Any]) -> None:
        self._services = services
        self._mailbox = mailbox
        self._reading: trio.CancelScope | None = None
        self._read: FilesRead | None = None
        self._put_off: list[Envelope[Any]] = []

    @property
    def reading(self) -> bool:
        return self._reading is not None

    def must_wait(self, command: object) -> bool:
        return self.reading and not isinstance(command, _AT_ONCE)

    def put_off(self, envelope: Envelope[Any]) -> None:
        self._put_off.append(envelope)

    def request(self, prompt: c.Prompt, queue_id: str | None, nursery: trio.Nursery) -> TurnRequest:
        """Raises StillReading the first time, and begins."""
        read, self._read = self._read, None
        if not (read and read.prompt == prompt):
            self._reading = trio.CancelScope()
            nursery.start_soon(self._prepare, prompt, queue_id, self._reading)
            raise StillReading
        if isinstance(read.outcome, Refusal):
            raise read.outcome
        return read.outcome

    def stop(self) -> None:
        if self._reading:
            self._reading.cancel()

    def finish(self, read: FilesRead) -> list[Envelope[Any]]:
        """Returns what was put off. A stop counts even if it came just after the reading."""
        stopped = self._reading and self._reading.cancel_called
        self._read = read._replace(outcome=_stopped()) if stopped else read
        put_off, self._put_off, self._reading = self._put_off, [], None
        return put_off

    def forget(self) -> None:
        self._read = None

    def abandon(self) -> None:
        for _, reply, _ in self._put_off:
            if reply:
                reply.give(gone())

    async def _prepare(
        self, prompt: c.Prompt, queue_id: str | None, scope: trio.CancelScope
    ) -> None:
        outcome: TurnRequest | Refusal = _stopped()
        with scope:
            try:
                outcome = await requests.for_prompt(self._services, prompt)
            except Refusal as refusal:
                outcome = refusal
        await self._mailbox.send(FilesRead(prompt, queue_id, outcome))


def _stopped() -> Refusal:
    return Refusal("conflict", "It was stopped.")
