"""Which entries of a build's lists a change touched, so that only those are stored and sent.

A list only grows, so an entry is known by its position.
"""

from collections.abc import Iterator
from itertools import compress, count, takewhile
from operator import is_not
from typing import Any

from claudex.builds.records import LISTS, Build, Checkpoint

Position = tuple[str, int]


def changed(before: Build | None, after: Build) -> Iterator[Position]:
    for name in LISTS:
        old, new = getattr(before, name, ()), getattr(after, name)
        if old is not new:
            replaced = compress(count(), map(is_not, old, new))
            yield from ((name, n) for n in replaced if old[n] != new[n])
            yield from ((name, n) for n in range(len(old), len(new)))


class Revisions:
    """The revision at which each entry last changed, since the build woke."""

    def __init__(self, build: Build) -> None:
        self._first = build.revision
        self._changed_at: dict[Position, int] = {}  # Oldest first.

    def record(self, before: Build, after: Build) -> None:
        for position in changed(before, after):
            self._changed_at.pop(position, None)
            self._changed_at[position] = after.revision

    def lists(self, build: Build, since: int | None) -> dict[str, Any]:
        """As the API gives them: whole, or only the entries that have changed since a revision."""
        if since is None or not self._first <= since <= build.revision:
            return {name: list(map(_public, getattr(build, name))) for name in LISTS}
        changes: dict[str, dict[int, object]] = {name: {} for name in LISTS}
        newest_first = reversed(self._changed_at.items())
        for (name, n), _ in takewhile(lambda entry: entry[1] > since, newest_first):
            changes[name][n] = _public(getattr(build, name)[n])
        return {"changes": changes}


def _public(entry: object) -> object:
    return entry.public() if isinstance(entry, Checkpoint) else entry
