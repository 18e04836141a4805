"""A project's instructions, found as a CLI finds them in the terminal. All of it blocks.

A stranger's file may import, or be a link to, the user's keys. So whatever is reached that way
outside the project counts as configuration, which is listed for the user and needs their trust.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from claudex.engines.description import InstructionFormat, Site

_MAX_CHARACTERS = 200_000
_MAX_FILES = 500
_HEADING = "Project instructions follow. Each file's text replaces any earlier version of it."


class Instruction(NamedTuple):
    path: Path  # As it was named.
    target: Path  # With its links resolved.
    text: str
    needs_trust: bool
    followed: bool  # The CLI gets here by itself, if it may load the folder.


def find(form: InstructionFormat, site: Site, denied: Callable[[Path], bool]) -> list[Instruction]:
    """Each file once, and followed by what it imports."""
    seen: set[Path] = set()
    room = 5 * _MAX_CHARACTERS  # So that no project makes every turn wait.

    def visit(
        path: Path, reach: Path, importer: Instruction | None, hops: int
    ) -> Iterator[Instruction]:
        nonlocal room
        if room <= 0 or not os.path.isfile(path):  # noqa: PTH113, as pathlib may raise.
            return
        target = path.resolve()
        if target in seen or denied(path) or (raw := _text(target)) is None:
            return
        seen.add(target)
        room -= len(raw)
        text, imports = form.parse(raw)
        # The CLI itself names the files in the folders above, so those are no stranger's choice.
        outside = not target.is_relative_to(reach) and (bool(importer) or target != path)
        found = Instruction(
            path,
            target,
            text.strip(),
            outside or bool(importer and importer.needs_trust),
            not importer or (importer.followed and form.follows(site, target)),
        )
        yield found
        for name in imports if hops < form.max_hops else ():
            yield from visit(_imported(name, target.parent, site), reach, found, hops + 1)

    starts = (visit(file, _reach(file, site), None, 0) for file in form.files(site))
    return list(islice(chain.from_iterable(starts), _MAX_FILES))


def _reach(file: Path, site: Site) -> Path:
    """The folder that a file instructs. Not the root: a home folder may be a repository too."""
    levels = (level for level in reversed(site.levels) if not site.user_home.is_relative_to(level))
    return next((level for level in levels if file.is_relative_to(level)), site.folder)


def briefing(found: Sequence[Instruction], folder: Path, note: str = "") -> str:
    """What we tell an engine in place of the files that it does not read itself."""
    texts: dict[str, Path] = {}  # By content, since one is often a copy of another.
    for each in found:
        texts.setdefault(each.text, each.path)
    sections = [f"From {shown(path, folder)}:\n\n{text}" for text, path in texts.items() if text]
    whole = "\n\n".join(sections)
    if len(whole) > _MAX_CHARACTERS:
        whole = whole[:_MAX_CHARACTERS] + "\n\n[Cut here. Read the files for the rest.]"
    return whole and f"{_HEADING} {note}".strip() + f"\n\n{whole}"


def shown(file: Path, folder: Path) -> str:
    return os.fsencode(os.path.relpath(file, folder)).decode(errors="replace")


def _imported(name: str, beside: Path, site: Site) -> Path:
    if name.startswith("~/"):
        beside, name = site.user_home, name[2:]
    return Path(os.path.normpath(beside / name))


def _text(file: Path) -> str | None:
    """None for a file that cannot be read, or is no text."""
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            text = opened.read(_MAX_CHARACTERS + 1)
    except OSError:
        return None
    return None if "\0" in text and file.suffix != ".md" else text.replace("\0", "")
