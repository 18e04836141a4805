"""What the gateway and its agent say to each other, with no I/O. Both ends run this file.

E2B carries a command's output as text, and forgets whatever is written while nobody listens. So
frames travel as lines of base64, each with its place in the stream and a checksum, and the sender
keeps them until they are acknowledged.
"""

import binascii
import struct
from enum import IntEnum, auto
from typing import NamedTuple

WINDOW = 256 * 1024  # What a channel may have sent that its reader has not taken.
MAX_DATA = 64 * 1024  # The most data in a frame, and how much is taken before credit is given.

_FRAME = struct.Struct(">BiI")  # Kind, channel, length.
_LINE = struct.Struct(">QQ?")  # Its offset, how much its sender has received, and "say it again".
_MAX_LINE = 256 * 1024
_MAX_FRAME = 4 * 1024 * 1024
_MAX_UNACKNOWLEDGED = 64 * 1024 * 1024


class Kind(IntEnum):
    """The gateway numbers its channels upwards, and the agent downwards."""

    DATA = auto()
    EOF = auto()
    CREDIT = auto()  # So many more bytes may be sent.
    READ_CLOSED = auto()  # Nothing more will be read.
    CLOSE = auto()  # The gateway has done with the channel.
    DIAL = auto()  # Join the channel to this port inside.
    ACCEPTED = auto()  # Something inside has connected to this port of GATEWAY_HOST.
    RUN = auto()  # Start a process. The channel is its stdin and stdout, and the next its stderr.
    STARTED = auto()  # With 0, or with the errno that says why not.
    EXITED = auto()
    END = auto()  # End the process and all that it started.
    ENDED = auto()
    QUIT = auto()


class Frame(NamedTuple):
    kind: Kind
    channel: int
    payload: bytes


class ReliableStream:
    """One end. Each frame that is `put` comes out of the other's `feed` once, and in order.

    Both raise ValueError if the other end breaks the rules.
    """

    def __init__(self) -> None:
        self.lines_received = 0  # How many lines have arrived whole and in their place.
        self._unacknowledged = bytearray()  # What the other end has not acknowledged.
        self._acknowledged = self._sent = 0
        self._received = self._reported = 0
        self._asking = self._answering = False
        self._asked_at = -1
        self._text = bytearray()
        self._frames = bytearray()

    @property
    def due(self) -> bool:
        """Whether there is a line worth sending."""
        unsent = self._sent < self._acknowledged + len(self._unacknowledged)
        return (
            unsent or self._asking or self._answering or self._received - self._reported >= MAX_DATA
        )

    @property
    def overflowing(self) -> bool:
        """No honest end lets this much go unacknowledged, since each channel has a window."""
        return len(self._unacknowledged) > _MAX_UNACKNOWLEDGED

    def put(self, kind: Kind, channel: int = 0, payload: bytes | int = b"") -> None:
        data = b"%d" % payload if isinstance(payload, int) else payload
        self._unacknowledged += _FRAME.pack(kind, channel, len(data)) + data

    def restart(self) -> None:
        """Either end may have missed something: have both repeat what is unacknowledged."""
        self._sent, self._asking, self._asked_at = self._acknowledged, True, -1

    def line(self) -> bytes:
        start = self._sent - self._acknowledged
        data = self._unacknowledged[start : start + _MAX_LINE]
        body = _LINE.pack(self._sent, self._received, self._asking) + data
        self._sent += len(data)
        self._reported, self._asking, self._answering = self._received, False, False
        # The first newline parts it from whatever is left of a line that was torn.
        return b"\n" + binascii.b2a_base64(_checksum(body) + body)

    def feed(self, text: bytes) -> list[Frame]:
        self._text += text
        if b"\n" in text:
            *lines, self._text = self._text.split(b"\n")
            for line in filter(None, lines):
                self._take(line)
        if len(self._text) > 2 * _MAX_LINE:
            self._text.clear()
        return self._whole_frames()

    def _take(self, line: bytearray) -> None:
        try:
            whole = binascii.a2b_base64(line)
        except binascii.Error:
            whole = b""
        body = whole[4:]
        if len(body) < _LINE.size or whole[:4] != _checksum(body):
            return self._request_resend()
        offset, acknowledged, again = _LINE.unpack_from(body)
        if acknowledged > self._acknowledged + len(self._unacknowledged):
            raise ValueError("it acknowledged what was never sent")
        if acknowledged > self._acknowledged:
            del self._unacknowledged[: acknowledged - self._acknowledged]
            self._acknowledged, self._sent = acknowledged, max(self._sent, acknowledged)
        if again:
            self._sent, self._answering, self._asked_at = self._acknowledged, True, -1
        if offset > self._received:
            return self._request_resend()
        new = body[_LINE.size + self._received - offset :]
        self._frames += new
        self._received += len(new)
        self.lines_received += 1
        return None

    def _request_resend(self) -> None:
        """Once for each gap, however many lines are already on their way behind it."""
        if self._asked_at != self._received:
            self._asked_at, self._asking = self._received, True

    def _whole_frames(self) -> list[Frame]:
        frames = []
        while len(self._frames) >= _FRAME.size:
            kind, channel, length = _FRAME.unpack_from(self._frames)
            if length > _MAX_FRAME:
                raise ValueError("a frame is too long")
            if len(self._frames) < (end := _FRAME.size + length):
                break
            frames.append(Frame(Kind(kind), channel, bytes(self._frames[_FRAME.size : end])))
            del self._frames[:end]
        return frames


def _checksum(body: bytes) -> bytes:
    return binascii.crc32(body).to_bytes(4)
