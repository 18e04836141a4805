"""Reading the JSON of a row that may be damaged, which must cost that row and no other."""

import logging
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

import msgspec

from claudex.protocol.records import Failure

T = TypeVar("T")

log = logging.getLogger(__name__)

MARK = "[damaged]"  # Begins the name of what stands in for a damaged row.
ENGINE = "unknown"
FAILURE = Failure.of(
    "other", "This part of the history is damaged and cannot be read. A backup may still have it."
)


def read(decoder: msgspec.json.Decoder[T], body: str | bytes, table: str) -> T | None:
    """None if it is damaged."""
    try:
        return decoder.decode(body)
    except (msgspec.DecodeError, UnicodeError) as error:
        report(table, str(error))
        return None


def readable(decoder: msgspec.json.Decoder[T], found: Iterable[tuple[str]], table: str) -> list[T]:
    """The rows of a query for bodies, less those that are damaged."""
    values = (read(decoder, body, table) for (body,) in found)
    return [value for value in values if value is not None]


def sound(column: str = "body") -> str:
    """SQL for a body that SQLite's JSON functions can take: an empty one, if it is damaged."""
    return f"iif(json_valid({column}), {column}, '{{}}')"


@lru_cache(100)  # The same row is read again and again.
def report(table: str, cause: str) -> None:
    log.warning("A row of the history's table '%s' is damaged: %s", table, cause)
