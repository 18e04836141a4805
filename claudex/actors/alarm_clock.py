"""The AlarmClock: wakes a chat at a time of day, so that no ChatActor stays up to wait for one."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import assert_never

import trio

from claudex.actors.mailbox import Lull, Mailbox
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Message

# trio's clock stands still while the machine sleeps, so the wall clock is read this often.
_LOOK_SECONDS = 5

Ring = Callable[[str], Awaitable[object]]


class SetAlarm(Message, frozen=True):
    chat_id: str
    at: float | None  # In Unix seconds. None removes the chat's alarm.


class AlarmClock:
    def __init__(self) -> None:
        self._mailbox = Mailbox[SetAlarm](1024)
        self._alarms: dict[str, float] = {}

    async def set(self, chat_id: str, at: float | None) -> None:
        await self._mailbox.send(SetAlarm(chat_id, at))

    async def run(self, ring: Ring, alarms: dict[str, float]) -> None:
        """`ring` takes a chat's id. If it raises a Refusal, it is called again a little later."""
        self._alarms |= alarms
        self._mailbox.set_alarm(trio.current_time())
        try:
            async with trio.open_nursery() as nursery:
                async for message, _, _ in self._mailbox:
                    match message:
                        case SetAlarm(chat_id, at):
                            self._alarms.pop(chat_id, None)
                            self._alarms |= {} if at is None else {chat_id: at}
                        case Lull():
                            for chat_id in self._take_due():
                                nursery.start_soon(_ring, ring, chat_id)
                        case _:
                            assert_never(message)
        finally:
            self._mailbox.abandon()

    def _take_due(self) -> list[str]:
        now = time.time()
        due = [chat_id for chat_id, at in self._alarms.items() if at <= now]
        self._alarms = {chat_id: at for chat_id, at in self._alarms.items() if at > now}
        pauses = (min(at - now, _LOOK_SECONDS) for at in self._alarms.values())
        self._mailbox.set_alarm(trio.current_time() + min(pauses, default=math.inf))
        return due


async def _ring(ring: Ring, chat_id: str) -> None:
    while True:
        try:
            await ring(chat_id)
        except Refusal:
            await trio.sleep(_LOOK_SECONDS)
        else:
            return
