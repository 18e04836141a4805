"""What a client can ask about Web Push."""

from typing import Annotated

from msgspec import Meta

from claudex.protocol.commands import Command, Name
from claudex.protocol.inbox import Kind
from claudex.protocol.records import Record

Key = Annotated[str, Meta(pattern=r"\A[\w-]+={0,2}\Z", max_length=100)]


class Keys(Record, frozen=True):
    p256dh: Key
    auth: Key


class Subscribe(Command, frozen=True):
    """A browser's `PushSubscription` as JSON, and what its page calls each kind of item."""

    endpoint: Annotated[str, Meta(max_length=2048)]
    keys: Keys
    expiration_time: float | None = None  # In milliseconds.
    headings: dict[Kind, Annotated[str, Meta(max_length=60)]] = {}


class Unsubscribe(Command, frozen=True):
    subscription_id: Name


class SendTest(Command, frozen=True):
    pass
