"""One chat's outgoing events: numbered, encoded once, and kept a while for clients that return."""

from collections import deque

import msgspec
from msgspec.structs import replace

from claudex.actors.activity import Activity
from claudex.actors.edge import Attach, Publish
from claudex.actors.mailbox import Listener
from claudex.actors.services import Services
from claudex.protocol.commands import Cursor
from claudex.protocol.draft import as_events
from claudex.protocol.events import BaseEvent
from claudex.protocol.turns import HIDDEN_PREFIX, Chat, Turn
from claudex.store import rows

_KEPT_BYTES = 256 * 1024


class Feed:
    def __init__(self, chat_id: str, services: Services) -> None:
        self._chat_id = chat_id
        self._services = services
        self._edge = services.edge.mailbox
        self._numbers = numbers = services.edge.numbers
        self._unsent: list[bytes] = []
        self._kept: deque[tuple[int, bytes]] = deque()
        self._kept_bytes = 0
        self._floor = numbers.last  # Every event after this number is in `_kept`.
        self._settled_at = numbers.last

    @property
    def cursor(self) -> Cursor:
        return Cursor(self._numbers.boot, self._numbers.last)

    @property
    def has_recent(self) -> bool:
        return bool(self._kept)

    def add(self, turn_id: str, event: BaseEvent) -> bytes:
        encoded = self._encode(turn_id, event, self._numbers.take())
        self._unsent.append(encoded)
        self._kept.append((self._numbers.last, encoded))
        self._kept_bytes += len(encoded)
        while self._kept_bytes > _KEPT_BYTES:
            self._drop_oldest()
        return encoded

    def since(self, cursor: Cursor | None) -> list[bytes] | None:
        """What a client at `cursor` has missed, or None if it needs a snapshot."""
        numbers = self._numbers
        if cursor and cursor.boot == numbers.boot and self._floor <= cursor.seq <= numbers.last:
            return [encoded for seq, encoded in self._kept if seq > cursor.seq]
        return None

    def forget(self) -> None:
        """Make every cursor so far worth only a snapshot."""
        self._kept.clear()
        self._kept_bytes, self._floor = 0, self._numbers.take()

    def replayed(self, turn: Turn) -> list[bytes]:
        return [self.unnumbered(turn.turn_id, event) for event in as_events(turn)]

    def unnumbered(self, turn_id: str, event: BaseEvent) -> bytes:
        return self._encode(turn_id, event, 0)

    async def publish(self, *, settled: bool = False) -> None:
        if settled:
            # Whoever is more than a whole turn behind is as well served by a snapshot.
            while self._kept and self._kept[0][0] <= self._settled_at:
                self._drop_oldest()
            self._settled_at = self._numbers.last
        if self._unsent or settled:
            events, self._unsent = self._unsent, []
            await self._edge.send(Publish(self._chat_id, events, settled))

    async def replace_all(self, snapshot: bytes) -> None:
        await self._edge.send(Publish(self._chat_id, [snapshot]))

    async def attach(self, listener: Listener, backlog: list[bytes], *, once: bool) -> None:
        await self._edge.send(Attach(self._chat_id, backlog, once), None, listener)

    async def announce(self, kind: str, **fields: object) -> None:
        await self._services.edge.announce(kind, chatId=self._chat_id, **fields)

    async def announce_chat(self, activity: Activity, chat: Chat | None = None) -> None:
        """Tell other chats, and every client's list, how this chat now stands."""
        await self._services.activity.update(self._chat_id, activity)
        if self._chat_id.startswith(HIDDEN_PREFIX):
            return
        if chat := chat or await self._services.history.ask(rows.find_chat, self._chat_id):
            await self.announce("chat.updated", chat=activity.shown(chat))

    def _drop_oldest(self) -> None:
        self._floor, dropped = self._kept.popleft()
        self._kept_bytes -= len(dropped)

    def _encode(self, turn_id: str, event: BaseEvent, seq: int) -> bytes:
        return msgspec.json.encode(replace(event, chat_id=self._chat_id, turn_id=turn_id, seq=seq))
