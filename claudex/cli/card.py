"""An approval's files as `claudex ask` shows them."""

import json
from collections.abc import Iterator
from typing import Any

from claudex.protocol.text import count

_VERBS = {
    "created": "Create",
    "edited": "Edit",
    "overwritten": "Overwrite",
    "moved": "Move",
    "deleted": "Delete",
}
_UNSEEN = {
    "binary": "It is a binary file, so what it holds now is not shown.",
    "large": "It is too large to show what it holds now.",
    "unreadable": "What it holds now could not be read.",
}


def subject(approval: dict[str, Any]) -> str:
    """A long diff scrolls its heading away, so the list of files comes last, by the question."""
    if not (files := approval.get("files")):
        return f"{approval['detail']}\n{approval['diff']}"
    sections = ["\n".join([_heading(file), *_notes(file), file["diff"]]) for file in files]
    if len(files) > 1 or files[0]["diff"].count("\n") > 20:
        sections += ["In all:", *map(_heading, files), ""]
    return "\n".join(sections)


def _heading(file: dict[str, Any]) -> str:
    paths = " → ".join(map(_one_line, filter(None, [file["path"], file["movedTo"]])))
    return f"{_VERBS[file['change']]} {paths} (+{file['added']} -{file['removed']})"


def _notes(file: dict[str, Any]) -> Iterator[str]:
    if file["linkTo"]:
        stays = file["change"] in ("deleted", "moved")
        fate = "which stays" if stays else "which is what changes"
        yield f"It is a link to {_one_line(file['linkTo'])}, {fate}."
    if file["unseen"]:
        size = "" if file["size"] is None else f" ({count(file['size'], 'byte')})"
        yield _UNSEEN[file["unseen"]] + size
    if file["replaceAll"]:
        counted = f" ({file['replacements']:,} in all)" if file["replacements"] else ""
        yield f"Every occurrence is replaced{counted}."
    if file["truncated"]:
        yield "This diff is too long to show whole."


def _one_line(path: str) -> str:
    return path if path.isprintable() else json.dumps(path)
