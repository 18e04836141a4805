"""The EdgeActor: who listens to which chat. It never waits for a client."""

import secrets
from collections import defaultdict
from typing import assert_never

import msgspec
import trio

from claudex.actors.mailbox import Listener, Lull, Mailbox
from claudex.protocol.records import Message

EVERY_CHAT = ""  # The topic for changes to the list of chats.
CLIENT_QUEUE = 1024


class Publish(Message, frozen=True):
    """`settled` says that the chat has stopped being busy."""

    topic: str
    events: list[bytes]
    settled: bool = False


class Attach(Message, frozen=True):
    """Give the listener `backlog`, then all that is published; if `once`, only until it settles."""

    topic: str
    backlog: list[bytes] = []
    once: bool = False


class Detach(Message, frozen=True):
    """Stop sending the listener one topic, or all."""

    topic: str | None = None


class EventNumbers:
    """They rise through one boot of the server, however often a ChatActor retires."""

    def __init__(self) -> None:
        self.boot = secrets.token_hex(8)
        self.last = 0

    def take(self) -> int:
        self.last += 1
        return self.last


class EdgeActor:
    def __init__(self) -> None:
        self.mailbox = Mailbox[Publish | Attach | Detach](1024)
        self.numbers = EventNumbers()
        self._topics: defaultdict[str, dict[Listener, bool]] = defaultdict(dict)

    async def announce(self, kind: str, **fields: object) -> None:
        """Tell every client, whichever chat it is watching."""
        news = msgspec.json.encode({"type": kind, **fields})
        await self.mailbox.send(Publish(EVERY_CHAT, [news]))

    async def run(self) -> None:
        async for message, _, listener in self.mailbox:
            match message:
                case Publish(topic, events, settled):
                    for subscriber, once in list(self._topics.get(topic, {}).items()):
                        if not _offer(subscriber, events) or (once and settled):
                            subscriber.close()
                            self._detach(subscriber, topic)
                case Attach(topic, backlog, once):
                    assert listener
                    if _offer(listener, backlog):
                        self._topics[topic][listener] = once
                    else:
                        listener.close()
                case Detach(topic):
                    assert listener
                    for name in list(self._topics) if topic is None else [topic]:
                        self._detach(listener, name)
                case Lull():
                    pass
                case _:
                    assert_never(message)

    def _detach(self, listener: Listener, topic: str) -> None:
        self._topics[topic].pop(listener, None)
        if not self._topics[topic]:
            del self._topics[topic]


def _offer(listener: Listener, events: list[bytes]) -> bool:
    """False if the client has left or cannot keep up."""
    try:
        if events:
            listener.send_nowait(events)
    except (trio.WouldBlock, trio.BrokenResourceError, trio.ClosedResourceError):
        return False
    return True
