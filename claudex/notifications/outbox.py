"""Takes a note to every browser and to the webhook, each on its own, and again if it may help."""

import logging
from collections.abc import Callable
from weakref import WeakValueDictionary

import trio

from claudex.notifications import delivery, webhook
from claudex.notifications.note import Note
from claudex.notifications.settings import NotifySettings
from claudex.notifications.subscriptions import Subscription, Subscriptions
from claudex.protocol.records import Record, Words
from claudex.sandbox.network.route import Route

log = logging.getLogger(__name__)

RETRY_SECONDS = (10, 60, 300)

_LONGEST_RETRY_AFTER = 3600

Destination = Subscription | None  # None is the webhook.


class Trial(Record, frozen=True):
    """How a test fared at one destination."""

    host: str
    subscription_id: str | None
    problem: Words | None


class Outbox:
    def __init__(
        self,
        subscriptions: Subscriptions,
        settings: NotifySettings,
        public_url: str | None,
        route: Route,
    ) -> None:
        self.subscriptions = subscriptions
        self.settings = settings
        self._public_url = public_url
        self._route = route
        self._lines = WeakValueDictionary[str | None, trio.Lock]()  # One POST at a time to each.

    def destinations(self) -> list[Destination]:
        return self._with_webhook(self.subscriptions.current())

    async def deliver(self, note: Note, to: Destination, wanted: Callable[[], bool]) -> None:
        """Gives up once it is no longer `wanted`, or its subscription has ended."""
        line = self._lines.setdefault(_id_of(to), trio.Lock())
        for pause in (*RETRY_SECONDS, None):
            async with line:
                if not wanted() or _id_of(to) not in map(_id_of, self.destinations()):
                    return
                try:
                    outcome = await self._send(await self._post_for(note, to), to)
                except Exception:  # Such as a damaged key, which must not end the server.
                    log.exception("A notification could not be made.")
                    return
            if outcome.problem:
                log.warning("A notification was not delivered. %s", outcome.problem.message)
            if outcome.verdict != "later" or pause is None:
                return
            await trio.sleep(max(pause, min(outcome.retry_after, _LONGEST_RETRY_AFTER)))

    async def test(self, device_id: str | None) -> list[Trial]:
        """Try this device's browsers and the webhook, once."""
        trials: list[Trial] = []

        async def attempt(to: Destination) -> None:
            post = await self._post_for(Note("This is a test."), to)
            problem = (await self._send(post, to)).problem
            trials.append(Trial(post.host, _id_of(to), problem))

        async with trio.open_nursery() as nursery:
            for destination in self._with_webhook(self.subscriptions.of(device_id)):
                nursery.start_soon(attempt, destination)
        return trials

    def _with_webhook(self, browsers: list[Subscription]) -> list[Destination]:
        return [*browsers, None] if self.settings.url else [*browsers]

    async def _post_for(self, note: Note, to: Destination) -> delivery.Post:
        if to is None:
            return webhook.post_for(note, self.settings, self._public_url)
        from claudex.notifications import web_push

        return web_push.post_for(note, to.browser, await self.subscriptions.private_key())

    async def _send(self, post: delivery.Post, to: Destination) -> delivery.Outcome:
        outcome = await delivery.send(post, self._route)
        if to and outcome.verdict == "gone":
            await self.subscriptions.drop(to.subscription_id)
        return outcome


def _id_of(destination: Destination) -> str | None:
    return destination.subscription_id if destination else None
