"""Watches the inbox, and tells of each new item that nobody is looking at.

It listens at the edge like any client, and each delivery is a task of its own. So no turn ever
waits for it, and one dead endpoint holds up no other.
"""

import math
from contextlib import suppress
from functools import partial

import trio

from claudex.actors.gateway import Gateway
from claudex.notifications.commands import Subscribe
from claudex.notifications.note import of_item, one_for_each_place
from claudex.notifications.outbox import Outbox
from claudex.notifications.subscriptions import Subscription
from claudex.protocol.failures import Refusal
from claudex.protocol.inbox import InboxItem
from claudex.store import facts

GRACE_SECONDS = 1  # For a failover to begin, or for a page to say that it has seen the item.

_LOOK_AGAIN_SECONDS = 3
_TOLD_CUT_SHORT = "told of cut short"


class Notifier:
    def __init__(self, gateway: Gateway, outbox: Outbox) -> None:
        self.outbox = outbox
        self._gateway = gateway
        self._told: set[str] = set()  # The ids of items, while they are in the inbox.
        self._newest: dict[str, str] = {}  # By place, the one of those that is still worth sending.

    async def subscribe(self, device_id: str | None, browser: Subscribe) -> Subscription:
        if not self.outbox.destinations():  # Nothing was watched, but what is listed is not new.
            self._told = {item.item_id for item in await self._gateway.inbox.items()}
        return await self.outbox.subscriptions.add(device_id, browser)

    async def run(self) -> None:
        listener, news = trio.open_memory_channel[list[bytes]](math.inf)
        await self._gateway.connect(listener)
        async with trio.open_nursery() as nursery:
            if pending := bool(self.outbox.destinations()):
                with suppress(Refusal):
                    await self._skip_old_news()
            while True:
                with trio.move_on_after(_LOOK_AGAIN_SECONDS if pending else math.inf):
                    await news.receive()
                if pending := bool(self.outbox.destinations()):
                    await trio.sleep(GRACE_SECONDS)
                for _ in range(news.statistics().current_buffer_used):
                    news.receive_nowait()
                if pending:
                    with suppress(Refusal):  # The store or a chat may answer next time.
                        pending = await self._tell_of_new_items(nursery)

    async def _skip_old_news(self) -> None:
        """Of what is listed at the start, only what the last stop or crash cut short is new."""
        history, items = self._gateway.services.history, await self._gateway.inbox.items()
        self._told = {item.item_id for item in items}
        if cut_short := {item.item_id for item in items if item.kind == "interrupted"}:
            told = await history.ask(facts.read_fact, _TOLD_CUT_SHORT) or ()
            await history.ask(facts.put_fact, _TOLD_CUT_SHORT, sorted(cut_short))
            self._told -= cut_short.difference(told)

    async def _tell_of_new_items(self, nursery: trio.Nursery) -> bool:
        """True if one is held back, to be told of if its viewer leaves without dealing with it."""
        inbox, engines = self._gateway.inbox, self._gateway.services.engines
        items = await inbox.items()
        new = [item for item in items if item.item_id not in self._told]
        due = [item for item in new if not inbox.in_view(item)]
        held = {item.item_id for item in new if inbox.in_view(item) and item.kind != "wait"}
        self._told = {item.item_id for item in items} - held
        self._newest = {path: key for path, key in self._newest.items() if key in self._told}
        for item in one_for_each_place(due):
            self._newest[item.path] = item.item_id
            note = of_item(item, engines.name_of(item.provider))
            for destination in self.outbox.destinations():
                wanted = partial(self._is_newest, item)
                nursery.start_soon(self.outbox.deliver, note, destination, wanted)
        return bool(held)

    def _is_newest(self, item: InboxItem) -> bool:
        return self._newest.get(item.path) == item.item_id
