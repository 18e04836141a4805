"""A bounded mailbox that is drained in batches, and the reply that travels beside a message."""

import math
from collections import deque
from contextlib import nullcontext, suppress
from typing import Any, Generic, NamedTuple, Self, TypeVar

import trio

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Message

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

Listener = trio.MemorySendChannel[list[bytes]]  # A client's queue of encoded events.

_RESERVE = 64


class Promise(Generic[T]):
    """A one-slot channel for an answer or a refusal. Answering never waits; the first counts."""

    def __init__(self) -> None:
        self._send, self._receive = trio.open_memory_channel[T | Refusal](1)

    def give(self, answer: T | Refusal) -> None:
        with suppress(trio.ClosedResourceError), self._send:
            self._send.send_nowait(answer)

    async def result(self) -> T:
        answer = await self._receive.receive()
        if isinstance(answer, Refusal):
            raise answer
        return answer


class Lull(Message, frozen=True):
    """Follows each batch, and comes alone when the alarm rings: the time to flush."""


class Envelope(NamedTuple, Generic[T_co]):
    message: T_co
    reply: Promise[Any] | None = None
    listener: Listener | None = None


class Mailbox(Generic[T]):
    """Task switches cost more than messages do, so one wake-up takes everything that waits."""

    def __init__(self, size: int) -> None:
        self.alarm = math.inf
        self.closed = False
        self.waiting = 0  # Counted here, since the channel's own statistics are slow.
        self._size = size
        self._send, self._receive = trio.open_memory_channel[Envelope[T | Lull]](size + _RESERVE)
        self._batch: deque[Envelope[T | Lull]] = deque()

    def set_alarm(self, deadline: float) -> None:
        """Have a `Lull` come at that time, even if no message does."""
        self.alarm = deadline

    async def ask(self, message: T, listener: Listener | None = None, urgent: bool = False) -> Any:
        """Post, and wait for the reply. Raises Refusal."""
        reply = Promise[Any]()
        self._post(Envelope(message, reply, listener), urgent)
        return await reply.result()

    def post(self, message: T, *, urgent: bool = False) -> None:
        self._post(Envelope(message), urgent)

    def _post(self, envelope: Envelope[T], urgent: bool) -> None:
        """Never waits. A full mailbox still has room for what is urgent, such as an interrupt."""
        try:
            if not urgent and self.waiting >= self._size:
                raise trio.WouldBlock
            self._send.send_nowait(envelope)
            self.waiting += 1
        except trio.WouldBlock:
            raise Refusal("unavailable", "Claudex is too busy. Retry in a moment.") from None
        except trio.ClosedResourceError:
            raise gone() from None

    async def send(
        self, message: T, reply: Promise[Any] | None = None, listener: Listener | None = None
    ) -> None:
        """Waits for room. If the actor has gone, whoever awaits the reply is told."""
        envelope = Envelope(message, reply, listener)
        try:
            try:
                self._send.send_nowait(envelope)
            except trio.WouldBlock:
                await self._send.send(envelope)
            self.waiting += 1
        except trio.ClosedResourceError:
            _refuse(envelope)

    def close(self) -> None:
        """Take no more. The actor still gets what is already here, and then its loop ends."""
        self.closed = True
        self._send.close()

    def abandon(self) -> list[T | Lull]:
        """Close, refuse whatever is still owed a reply, and return what was never handled."""
        self.close()
        with suppress(trio.EndOfChannel):
            while True:
                self._batch.append(self._receive.receive_nowait())
        unhandled, self._batch = self._batch, deque()
        for envelope in unhandled:
            _refuse(envelope)
        return [envelope.message for envelope in unhandled]

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Envelope[T | Lull]:
        if not self._batch:
            with _NO_ALARM if self.alarm == math.inf else trio.CancelScope(deadline=self.alarm):
                try:
                    self._batch.append(await self._receive.receive())
                except trio.EndOfChannel:
                    raise StopAsyncIteration from None
            for _ in range(self.waiting - len(self._batch)):
                self._batch.append(self._receive.receive_nowait())
            self.waiting -= len(self._batch)
            self._batch.append(_LULL)
        return self._batch.popleft()


_LULL = Envelope(Lull())
_NO_ALARM = nullcontext()


def gone() -> Refusal:
    return Refusal("unavailable", "Claudex is stopping, or hit an error that is in its log. Retry.")


def _refuse(envelope: Envelope[Any]) -> None:
    if envelope.reply:
        envelope.reply.give(gone())
