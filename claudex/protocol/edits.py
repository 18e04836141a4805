"""The changes to files that an engine can ask leave for, as far as its request tells of them."""

from collections.abc import Sequence

from claudex.protocol.parts import Approval
from claudex.protocol.records import Message


class Put(Message, frozen=True):
    """Give a file this content, whether or not it exists."""

    path: str
    content: str


class Replace(Message, frozen=True):
    """Straight quotes in `old` match curly ones. Removed at a line's end, the break goes too."""

    path: str
    old: str
    new: str
    everywhere: bool = False


class Patch(Message, frozen=True):
    path: str
    hunks: str
    move_to: str | None = None


class Delete(Message, frozen=True):
    path: str


class Cell(Message, frozen=True):
    """Replace a notebook's cell by `source`, or insert one after it."""

    path: str
    cell_id: str
    source: str
    insert: bool = False


Edit = Put | Replace | Patch | Delete | Cell


def paths(edit: Edit) -> list[str]:
    return [edit.path, edit.move_to] if isinstance(edit, Patch) and edit.move_to else [edit.path]


def approval(edits: Sequence[Edit], parent_id: str | None) -> Approval:
    """Leave to write a file is no leave to delete it, so that has a rule of its own."""
    names = [" → ".join(paths(edit)) for edit in edits]
    listed = ", ".join(names)
    deleted = "".join(f"\0delete:{edit.path}" for edit in edits if isinstance(edit, Delete))
    return Approval("", "edit", listed, listed, rule=f"edit:{listed}{deleted}", parent_id=parent_id)
