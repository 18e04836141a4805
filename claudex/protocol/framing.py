"""Bytes into lines, and lines into typed frames."""

import json
import math
from collections.abc import Collection
from typing import Any, TypeVar

import msgspec

from claudex.protocol.records import Message
from claudex.protocol.text import well_formed

MAX_LINE = 64 * 1024 * 1024
TOO_LONG = "It wrote a line of more than 64 MB, which is the limit"
_EDGE = 4096

T = TypeVar("T")
KeyPath = tuple[str, ...]  # The keys that lead to a value.


class Oversized(Message, frozen=True):
    """Stands for a line past the limit. Its two ends are enough to tell whose it was.

    One that has not ended yet is reported as it passes the limit too, since it may never end.
    """

    ends: bytes


class LineBuffer:
    """Splits on the byte `\\n` alone, since engines write U+2028 raw."""

    def __init__(self, limit: int = MAX_LINE) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._oversized = False

    def feed(self, data: bytes) -> list[bytes | Oversized]:
        *ended, rest = data.split(b"\n")
        lines: list[bytes | Oversized] = list(ended)
        # Only the first can have begun earlier, and the rest are no longer than `data`.
        for index, piece in enumerate(ended if len(data) > self._limit else ended[:1]):
            lines[index] = self._end_line(piece)
        reported = self._oversized
        self._append(rest)
        if self._oversized and not reported:
            lines.append(Oversized(bytes(self._partial)))
        return lines

    def close(self) -> list[bytes | Oversized]:
        """The last line, if the stream ended without a newline."""
        return [self._end_line(b"")] if self._partial else []

    def _append(self, piece: bytes) -> None:
        self._partial += piece
        if self._oversized or len(self._partial) > self._limit:
            self._oversized = True
            del self._partial[_EDGE:-_EDGE]

    def _end_line(self, piece: bytes) -> bytes | Oversized:
        if not self._partial and len(piece) <= self._limit:
            return piece
        self._append(piece)
        line, oversized = bytes(self._partial), self._oversized
        self._partial, self._oversized = bytearray(), False
        return Oversized(line) if oversized else line


def decode(
    data: bytes | str, decoder: "msgspec.json.Decoder[T]", deltas: Collection[KeyPath] = ()
) -> T:
    """Decode JSON that may hold half a surrogate pair, which msgspec alone refuses.

    Raises ValueError. A half becomes U+FFFD, since nothing could encode it again. Only in `deltas`
    does it survive, so that a pair split across two of them can be joined.
    """
    try:
        return decoder.decode(data)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from error
    except (msgspec.DecodeError, UnicodeError):
        text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        value: T = msgspec.convert(sanitized(json.loads(text), (), deltas), decoder.type)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from error
    return value


def sanitized(value: Any, path: KeyPath = (), deltas: Collection[KeyPath] = ()) -> Any:
    """A JSON value with every string well formed, but for those at the paths in `deltas`."""
    match value:
        case str() if path not in deltas:
            return well_formed(value)
        case float() if not math.isfinite(value):
            raise ValueError(f"{value} is not a number in JSON")
        case list() | tuple():
            return [sanitized(item, (*path, ""), deltas) for item in value]
        case dict():
            return {
                well_formed(key): sanitized(item, (*path, key), deltas)
                for key, item in value.items()
            }
    return value


def encode_line(frame: dict[str, Any]) -> bytes:
    return msgspec.json.encode(frame) + b"\n"
