"""What an import reports, on the way and at the end."""

from collections.abc import Awaitable, Callable

import trio

from claudex.projects import project
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Message, Words


class Progress(Message, frozen=True, tag="import.progress"):
    done: int
    total: int


class Ended(Message, frozen=True, tag="import.ended"):
    """`added` counts the turns that are new or have grown."""

    chat_id: str
    added: int
    warnings: list[Words]


OnProgress = Callable[[Progress], Awaitable[None]]


async def local_project(folder: str | None, warnings: list[Words]) -> str | None:
    """A chat whose folder is missing could take no turn, so it comes in as a plain chat."""
    try:
        return await trio.to_thread.run_sync(project.locate, folder) if folder else None
    except Refusal:
        warnings.append(
            Words.of(
                "project",
                "The folder {path} is not on this machine, so the chat has no project.",
                path=folder,
            )
        )
        return None
