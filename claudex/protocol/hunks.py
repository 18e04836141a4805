"""The hunks of a unified diff, in time that stays modest whatever the text."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

UNNUMBERED_HUNK = "@@ … @@\n"  # Heads lines whose place in the file is not known.

_CONTEXT = 3
_MAX_PAIRS = 4_000_000  # Of lines to compare. Matching is at least quadratic.


class _Change(NamedTuple):
    start: int  # The index of the first old line, and of the one after the last.
    end: int
    new: Sequence[str]


def lines_of(text: str) -> list[str]:
    """Only a line feed ends a line, as for git. A carriage return before it is not shown."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def signed(sign: str, lines: Sequence[str]) -> str:
    return "".join(f"{sign}{line}\n" for line in lines)


def between(before: str, after: str) -> str:
    old = lines_of(before)
    return _render(old, list(_changes(old, lines_of(after), 0)))


def of_replacement(text: str, old: str, new: str) -> str:
    """Each run of lines that holds `old` is compared alone, so a file of any length will do."""
    changes: list[_Change] = []
    line = counted = 0
    for start, end in _spans(text, old):
        line, counted = line + text.count("\n", counted, start), start
        piece = text[start:end]
        changes += _changes(lines_of(piece), lines_of(piece.replace(old, new)), line)
    return _render(lines_of(text), changes)


def _spans(text: str, old: str) -> Iterator[tuple[int, int]]:
    """The whole lines around each occurrence, joined where they overlap."""
    start = end = 0
    found = text.find(old)
    while found >= 0:
        after = found + len(old)
        if found >= end:
            if end:
                yield start, end
            start = text.rfind("\n", 0, found) + 1
        if after >= end:
            end = text.find("\n", after) + 1 or len(text)
        found = text.find(old, after)
    if end:
        yield start, end


def _changes(old: Sequence[str], new: Sequence[str], offset: int) -> Iterator[_Change]:
    same = _common(old, new)
    old, new, offset = old[same:], new[same:], offset + same
    same = _common(old[::-1], new[::-1])
    old, new = old[: len(old) - same], new[: len(new) - same]
    if not 1 < len(old) * len(new) <= _MAX_PAIRS:
        yield from [_Change(offset, offset + len(old), new)] if old or new else []
        return
    from difflib import SequenceMatcher

    for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield _Change(offset + start, offset + end, new[first:last])


def _common(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _render(old: Sequence[str], changes: Sequence[_Change]) -> str:
    groups: list[list[_Change]] = []
    for change in changes:
        if groups and change.start - groups[-1][-1].end <= 2 * _CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    pieces, shift = [], 0
    for group in groups:
        first, last = max(group[0].start - _CONTEXT, 0), min(group[-1].end + _CONTEXT, len(old))
        growth = sum(len(new) - (end - start) for start, end, new in group)
        ranges = _range(first, last - first), _range(first + shift, last - first + growth)
        pieces.append("@@ -{} +{} @@\n".format(*ranges))
        for start, end, new in group:
            pieces += signed(" ", old[first:start]), signed("-", old[start:end]), signed("+", new)
            first = end
        pieces.append(signed(" ", old[first:last]))
        shift += growth
    return "".join(pieces)


def _range(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"
