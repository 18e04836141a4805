"""The files of a folder that an engine would run or obey, and their fingerprint. It blocks."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

MAX_FILES = 5_000  # Folders count too.
MAX_BYTES = 200_000_000  # They are all read before each turn.


class Configuration(NamedTuple):
    """Unless it is `whole`, some of it could not be checked, so it must not be trusted."""

    files: list[Path]
    fingerprint: str
    whole: bool


def check(
    places: Iterable[Path], outside: Collection[Path], known_as: Callable[[str], str] = str
) -> Configuration:
    """`outside` is what instructions reach beyond the project. Of those only the paths count.

    `known_as` gives the path under which a file counts, so a copy can have the same fingerprint.
    """
    files, whole = _listed(places)
    digest = hashlib.sha256()
    for file in files if whole else ():
        digest.update(os.fsencode(known_as(str(file))) + b"\0" + _digest(file))
    for file in sorted(Path(known_as(str(each))) for each in outside):
        digest.update(os.fsencode(file) + b"\0outside\0")
    if not whole:  # So that it equals no fingerprint that was ever trusted.
        digest.update(b"unchecked")
    return Configuration([*files, *sorted(outside)], digest.hexdigest(), whole)


def _listed(places: Iterable[Path]) -> tuple[list[Path], bool]:
    files, size = [], 0
    try:
        for count, path in enumerate(entry for place in places for entry in _entries(place)):
            if path.is_file():
                files.append(path)
                size += path.stat().st_size
            if count >= MAX_FILES or size > MAX_BYTES:
                return sorted(files), False
    except OSError:  # A folder that cannot be listed may still have files that open by name.
        return sorted(files), False
    return sorted(files), True


def _entries(place: Path) -> Iterator[Path]:
    """Folders too, since links can make any number of them. The system ends a loop of links."""
    if os.path.isfile(place):  # noqa: PTH113, as pathlib raises where it may not look.
        yield place
    elif os.path.isdir(place):  # noqa: PTH112
        for parent, _, names in os.walk(place, followlinks=True, onerror=_raise):
            yield Path(parent)
            yield from (file for name in names if not _is_by_product(file := Path(parent, name)))


def _raise(error: OSError) -> None:
    raise error


def _is_by_product(file: Path) -> bool:
    """What merely using or looking at a skill leaves in its folder."""
    if file.parent.name != "__pycache__" or file.suffix != ".pyc" or not file.is_file():
        return file.name == ".DS_Store"
    # Python's own is tied to its source's time and size. Any other kind can be shipped, and is
    # run in place of the source that the user saw.
    with file.open("rb") as opened:
        return opened.read(8)[4:] == bytes(4)


def _digest(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").digest()
    except OSError:
        return b""  # No engine can read it either.
