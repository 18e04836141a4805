"""A session file as rows of JSON, one at a time. Its CLI may still be writing it."""

import codecs
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from claudex.protocol import framing
from claudex.protocol.records import Words

T = TypeVar("T")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
Row = dict[str, Any]

# A thread that keeps letting go of the GIL for a read, and taking it straight back, starves the
# event loop. A real pause now and then hands it over; bench/transfer.py shows the effect.
_PAUSE_BYTES = 16_000
_PAUSE_SECONDS = 0.0001
_JSON = msgspec.json.Decoder()


class RowFile:
    """Every pass sees the file as long as it was at first, so that two passes agree."""

    def __init__(self, path: Path, start: int = 0, limit: int | None = None) -> None:
        self.path = path
        self.size = path.stat().st_size
        self.bytes_read = 0  # Over all passes.
        self.offset = start  # The end of the last whole row.
        self._start = start
        self._end = min(self.size, limit or self.size)
        self._line = 0
        self._damaged: set[int] = set()

    def __iter__(self) -> Iterator[Row]:
        self._line, at, oversized = 1, self._start, False
        with self.path.open("rb") as file:
            file.seek(at)
            while line := file.readline(min(self._end - at, framing.MAX_LINE)):
                if at // _PAUSE_BYTES < (at := at + len(line)) // _PAUSE_BYTES:
                    time.sleep(_PAUSE_SECONDS)
                self.bytes_read += len(line)
                whole = line.endswith(b"\n")
                if oversized or (len(line) == framing.MAX_LINE and not whole):
                    self._damaged.add(self._line)  # No piece of it may pass for a row.
                    oversized = not whole
                elif (row := _decoded(line)) is not None:
                    self.offset = at
                    if row:
                        yield row
                elif whole:  # Otherwise it is still being written.
                    self._damaged.add(self._line)
                self._line += whole

    def convert(self, value: object, kind: type[T]) -> T | None:
        """Part of the current row as a `kind`. If it is none, the row counts as damaged."""
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError:
            self._damaged.add(self._line)
            return None

    def warnings(self) -> Iterator[Words]:
        if self._damaged:
            yield Words.of(
                "damaged",
                "Lines of {name} that are damaged or over 64 MB were left out: {lines}.",
                name=self.path.name,
                lines=", ".join(map(str, sorted(self._damaged))),
            )


def _decoded(line: bytes) -> Row | None:
    """None if it is damaged, and empty if it is blank or no object."""
    try:
        row = framing.decode(line.removeprefix(codecs.BOM_UTF8).strip() or b"0", _JSON)
    except ValueError:
        return None
    return row if isinstance(row, dict) else {}
