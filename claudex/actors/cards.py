"""Completes an engine's requests to change files, by reading those files as they stand."""

import os
import stat
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.protocol import card
from claudex.protocol.card import Standing
from claudex.protocol.edits import Edit
from claudex.protocol.events import ApprovalRequested
from claudex.protocol.machine import Report
from claudex.protocol.parts import Approval

MAX_BYTES = 2_000_000
_SECONDS = 5  # On a stalled disk the card is shown all the same, and says what it lacks.


async def completed(report: Report) -> Report:
    items = []
    for item in report.items:
        if isinstance(item, ApprovalRequested) and (asked := report.edits.get(item.approval_id)):
            item = replace(item, approval=await _complete(item.approval, asked))
        items.append(item)
    return Report(report.turn_id, items)


async def _complete(approval: Approval, asked: Sequence[Edit]) -> Approval:
    make = partial(card.complete, approval, asked)
    with trio.move_on_after(_SECONDS):
        return await trio.to_thread.run_sync(make, look, abandon_on_cancel=True)
    return make(lambda _: Standing(unseen="unreadable"))


def look(path: str) -> Standing:
    """It blocks, but never on a pipe or a device, which is not opened."""
    found = Standing()
    try:
        place = Path(os.path.realpath(Path(path).parent), Path(path).name)
        link_to = os.path.realpath(place) if place.is_symlink() else None
        found = Standing(link_to=link_to, path=str(place))
        status = place.stat()
        if not stat.S_ISREG(status.st_mode):
            return found._replace(unseen="unreadable")
        found = found._replace(size=status.st_size)
        with place.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return found._replace(exists=False)
    except (OSError, ValueError):
        return found._replace(unseen="unreadable")
    if b"\0" in data:
        return found._replace(unseen="binary")
    if len(data) > MAX_BYTES:
        return found._replace(unseen="large")
    return found._replace(text=data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
