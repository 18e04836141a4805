"""The inbox, gathered when it is asked for, and which chats and builds someone is looking at."""

from contextlib import suppress
from typing import Any

import msgspec
import trio

from claudex.actors.chats import Chats
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.inbox import LOOK_SECONDS, InboxItem, of_approvals, path_of
from claudex.protocol.turns import HIDDEN_PREFIX, Chat, Turn
from claudex.store import inbox

_MAX_VIEWERS = 512


class Inbox:
    def __init__(self, chats: Chats) -> None:
        self._chats = chats
        self._services = chats.services
        self._looks: dict[str, tuple[str, float]] = {}  # By viewer: at which path, and until when.

    async def items(self) -> list[InboxItem]:
        """What needs an answer comes first, oldest first."""
        asking: list[InboxItem] = []
        for chat_id, activity in (await self._services.activity.busy_chats()).items():
            if activity.waiting and not chat_id.startswith(HIDDEN_PREFIX):
                with suppress(Refusal):  # It has been deleted meanwhile.
                    asking += _approvals(
                        await self._chats.ask(chat_id, c.GetChat(chat_id, limit=1))
                    )
        stored = await self._services.history.browse(inbox.read_stored)
        return [*sorted(asking, key=lambda item: item.at), *stored]

    async def mark_seen(self, chat_id: str | None, build_id: str | None) -> int:
        if seen := await self._services.history.ask(inbox.mark_seen, chat_id, build_id):
            await self._services.edge.announce("inbox.updated")
        return seen

    async def look(self, look: c.Look) -> None:
        self._looks.pop(look.viewer_id, None)
        if look.chat_id or look.build_id:
            until = trio.current_time() + LOOK_SECONDS
            self._looks[look.viewer_id] = path_of(look.chat_id, look.build_id), until
            if len(self._looks) > _MAX_VIEWERS:
                del self._looks[next(iter(self._looks))]
            await self.mark_seen(look.chat_id, look.build_id)

    def in_view(self, item: InboxItem) -> bool:
        now = trio.current_time()
        return any(path == item.path and now < until for path, until in self._looks.values())


def _approvals(page: dict[str, Any]) -> list[InboxItem]:
    """Of a chat's last turn, and of the other one if they are being compared."""
    chat = msgspec.convert(page, Chat)
    turns = (each for turn in page["turns"] for each in (turn, turn["rival"]) if each)
    return [item for turn in turns for item in of_approvals(chat, msgspec.convert(turn, Turn))]
