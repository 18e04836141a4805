"""The ActivityActor: what each busy chat is doing, for the list of chats and for other chats."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, assert_never

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors.mailbox import Lull, Mailbox, Promise
from claudex.protocol.records import Message, Record
from claudex.protocol.turns import Chat

QUIET_SECONDS = 0.5


class Activity(Record, frozen=True):
    busy: bool = False
    waiting: bool = False  # For the user to answer an approval.
    writing_in: str | None = None

    def shown(self, chat: Chat) -> dict[str, Any]:
        """The chat as the API shows it."""
        fields: dict[str, Any] = msgspec.to_builtins(
            replace(chat, wait=chat.wait and chat.wait.public())
        )
        del fields["allowed"]
        return fields | {"busy": self.busy, "waiting": self.waiting}


class Update(Message, frozen=True):
    chat_id: str
    activity: Activity


class Read(Message, frozen=True):
    pass


class ActivityActor:
    def __init__(self, when_quiet: Callable[[], None]) -> None:
        """`when_quiet` is called a moment after the last busy chat has finished."""
        self._when_quiet = when_quiet
        self._mailbox = Mailbox[Update | Read](1024)
        self._busy: dict[str, Activity] = {}

    async def update(self, chat_id: str, activity: Activity) -> None:
        await self._mailbox.send(Update(chat_id, activity))

    async def busy_chats(self) -> dict[str, Activity]:
        await self._mailbox.send(Read(), reply := Promise[dict[str, Activity]]())
        return await reply.result()

    async def writers(self, folder: str) -> set[str]:
        """The chats that may be changing files in this folder, above it or below it."""
        here, busy = Path(folder), await self.busy_chats()
        places = {key: Path(each.writing_in) for key, each in busy.items() if each.writing_in}
        return {k for k, p in places.items() if p.is_relative_to(here) or here.is_relative_to(p)}

    async def run(self) -> None:
        async for message, reply, _ in self._mailbox:
            match message:
                case Update(chat_id, activity):
                    self._busy[chat_id] = activity
                    if not activity.busy:
                        del self._busy[chat_id]
                    wait = math.inf if self._busy else QUIET_SECONDS
                    self._mailbox.set_alarm(trio.current_time() + wait)
                case Read():
                    assert reply
                    reply.give(dict(self._busy))
                case Lull():
                    if trio.current_time() >= self._mailbox.alarm:
                        self._mailbox.set_alarm(math.inf)
                        self._when_quiet()
                case _:
                    assert_never(message)
