"""What the gateway and the speech worker say to each other, one JSON line at a time.

The worker reports on its model until Ready or LoadFailed, and then answers each Clip in order.
"""

from typing import Literal

from claudex.protocol.records import Failure, Message

MAX_SECONDS = 120

Language = Literal["en", "zh", "ja"]


class Clip(Message, frozen=True):
    """Without a `language`, the model tells which is spoken."""

    wav: bytes
    language: Language | None = None


class Downloading(Message, frozen=True):
    """In bytes."""

    done: int
    total: int


class Loading(Message, frozen=True):
    pass


class Ready(Message, frozen=True):
    pass


class LoadFailed(Message, frozen=True):
    """The worker exits after sending it."""

    error: Failure


class Transcript(Message, frozen=True):
    """`seconds` is the length of the clip. `text` is empty if nobody spoke."""

    text: str
    seconds: float


class Refused(Message, frozen=True):
    error: Failure


Report = Downloading | Loading | Ready | LoadFailed | Transcript | Refused
