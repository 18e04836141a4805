"""What an approval's card says of each file, from the edit asked for and the file as it stands."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, assert_never

import msgspec
from msgspec.structs import replace

from claudex.protocol import edits, hunks
from claudex.protocol.hunks import UNNUMBERED_HUNK, lines_of, signed
from claudex.protocol.parts import Approval, FileEdit
from claudex.protocol.text import well_formed

MAX_DIFF = 200_000  # In characters, over all of a card's files.
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Standing(NamedTuple):
    """A file as it is now. Its `text` has plain line feeds, and is empty if it is `unseen`."""

    exists: bool = True
    text: str = ""
    unseen: Literal["binary", "large", "unreadable"] | None = None
    size: int | None = None
    link_to: str | None = None
    path: str | None = None  # Where it really is, since a folder on the way can be a link too.


class _NotebookCell(msgspec.Struct):
    id: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_NotebookCell]


def complete(
    approval: Approval, asked: Iterable[edits.Edit], look: Callable[[str], Standing]
) -> Approval:
    files = _fitted([_counted(file) for edit in asked for file in _files(edit, look)])
    diff = files[0].diff if len(files) == 1 else "".join(map(_headed, files))
    return replace(approval, files=files, diff=diff)


def _files(edit: edits.Edit, look: Callable[[str], Standing]) -> Iterator[FileEdit]:
    now = look(edit.path)
    file = _entry(edit.path, now)
    match edit:
        case edits.Put(content=content) if now.exists and not now.unseen:
            yield replace(file, change="overwritten", diff=hunks.between(now.text, content))
        case edits.Put(content=content):
            added = signed("+", lines_of(content))
            yield replace(file, change="overwritten" if now.exists else "created", diff=added)
        case edits.Replace():
            yield _replaced(file, edit, now)
        case edits.Patch(hunks=diff, move_to=str(target)):
            lost = look(target)
            there = _entry(target, lost)
            yield replace(file, change="moved", diff=diff, moved_to=there.path, unseen=None)
            if lost.exists and there.path != file.path:
                yield replace(there, change="overwritten", diff=signed("-", lines_of(lost.text)))
        case edits.Patch(hunks=diff):
            yield replace(file, diff=diff, unseen=None)
        case edits.Delete() if now.link_to:  # Only the link goes.
            yield replace(file, change="deleted", unseen=None, size=None)
        case edits.Delete():
            yield replace(file, change="deleted", diff=signed("-", lines_of(now.text)))
        case edits.Cell():
            old = "" if edit.insert else _cell_source(now.text, edit.cell_id)
            diff = signed("-", lines_of(old or "")) + signed("+", lines_of(edit.source))
            yield replace(
                file, diff=diff, unseen=(now.unseen or "unreadable") if old is None else None
            )
        case _:
            assert_never(edit)


def _entry(path: str, now: Standing) -> FileEdit:
    link_to = now.link_to and well_formed(now.link_to)
    return FileEdit(
        well_formed(now.path or path), "edited", link_to=link_to, unseen=now.unseen, size=now.size
    )


def _replaced(file: FileEdit, edit: edits.Replace, now: Standing) -> FileEdit:
    old, new = (text.replace("\r\n", "\n") for text in (edit.old, edit.new))
    file = replace(file, replace_all=edit.everywhere, change="edited" if now.exists else "created")
    if old not in now.text:
        found = now.text.translate(_STRAIGHT_QUOTES).find(old.translate(_STRAIGHT_QUOTES))
        old = now.text[found : found + len(old)] if found >= 0 else old
    if not old or old not in now.text:
        return replace(file, diff=signed("-", lines_of(old)) + signed("+", lines_of(new)))
    if not new and not old.endswith("\n") and f"{old}\n" in now.text:
        old += "\n"
    count = now.text.count(old)
    file = replace(file, replacements=count if edit.everywhere else None)
    if count * len(new) > 10 * MAX_DIFF:  # The result is not worth making, only to be cut.
        once = signed("-", lines_of(old)) + signed("+", lines_of(new))
        return replace(file, diff=once, truncated=True)
    return replace(file, diff=hunks.of_replacement(now.text, old, new))


def _cell_source(notebook: str, cell_id: str) -> str | None:
    """A cell goes by its id or, in a notebook that has none, by its place."""
    try:
        cells = msgspec.json.decode(notebook, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError):
        return None
    named = {f"cell-{place}": cell for place, cell in enumerate(cells)}
    cell = (named | {cell.id: cell for cell in cells}).get(cell_id)
    return "".join(cell.source) if cell else None


def _counted(file: FileEdit) -> FileEdit:
    diff = well_formed(file.diff)
    added, removed = (f"\n{diff}".count(f"\n{sign}") for sign in "+-")
    return _cut(replace(file, diff=diff, added=added, removed=removed), MAX_DIFF)


def _fitted(files: Sequence[FileEdit]) -> tuple[FileEdit, ...]:
    """Short diffs stay whole, and the long ones share what is left."""
    room, sizes = MAX_DIFF, sorted((len(file.diff) for file in files), reverse=True)
    while sizes and sizes[-1] <= room // len(sizes):
        room -= sizes.pop()
    return tuple(_cut(file, room // len(sizes)) if sizes else file for file in files)


def _cut(file: FileEdit, limit: int) -> FileEdit:
    """Both ends stay, since what is removed comes first and what replaces it last."""
    if len(file.diff) <= limit:
        return file
    half = (limit - len(UNNUMBERED_HUNK) - 1) // 2
    if half <= 0:
        return replace(file, diff="", truncated=True)
    start = file.diff[:half].rpartition("\n")[0] or file.diff[:half]
    end = file.diff[-half:].partition("\n")[2]
    return replace(file, diff=f"{start}\n{UNNUMBERED_HUNK}{end}", truncated=True)


def _headed(file: FileEdit) -> str:
    """For a client that reads only the approval's `diff`."""
    old = "/dev/null" if file.change == "created" else file.path
    new = "/dev/null" if file.change == "deleted" else file.moved_to or file.path
    ranges = f"@@ -{min(file.removed, 1)},{file.removed} +{min(file.added, 1)},{file.added} @@\n"
    return f"--- {old}\n+++ {new}\n{'' if file.diff.startswith('@@') else ranges}{file.diff}"
