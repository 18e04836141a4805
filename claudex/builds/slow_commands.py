"""A build's slow work. It runs beside the BuildActor, so that Stop is always heard."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import trio

from claudex.actors.mailbox import Mailbox, Promise
from claudex.builds import commands as c
from claudex.builds.pictures.filler import Filler
from claudex.builds.records import Template
from claudex.builds.resources import Workshop
from claudex.builds.state import BuildState
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.records import Failure, Message

Slow = c.ViewCheckpoint | c.ExportBuild | c.Restore | c.UploadPicture | c.GetPicture


class ChoreDone(Message, frozen=True):
    """The end of slow work that `command` asked for or, without one, of furnishing."""

    command: Slow | None
    problem: Failure | None


class Chores:
    def __init__(
        self,
        state: BuildState,
        workshop: Workshop,
        filler: Filler,
        mailbox: Mailbox[Any],
        nursery: trio.Nursery,
    ) -> None:
        self.under_way = 0
        self.restoring = False
        self._state = state
        self._workshop = workshop
        self._filler = filler
        self._mailbox = mailbox
        self._nursery = nursery

    def furnish(self, template: Template) -> None:
        self._start(partial(self._workshop.furnish, template), None, None)

    def begin(self, command: Slow, reply: Promise[Any], *, working: bool) -> None:
        """Raises a Refusal if it cannot. An answer other than the build is given from here."""
        state, filler = self._state, self._filler
        work: Callable[[], Awaitable[Any]]
        match command:
            case c.ExportBuild():
                work = partial(filler.export, state.template(), command.format)
            case c.UploadPicture():
                work = partial(self._upload, command)
            case c.GetPicture():
                work = partial(filler.read, command.picture_id)
            case c.ViewCheckpoint():
                checkpoint = state.checkpoint(command.commit)
                work = partial(self._workshop.view, state.template(), checkpoint)
            case c.Restore():
                checkpoint = state.checkpoint(command.commit)
                if working or self.restoring:
                    raise Refusal("busy", "The page is being worked on. Stop that first.")
                work = partial(filler.restore, state.template(), checkpoint)
                self.restoring = True
        self._start(work, command, reply)

    def ended(self, done: ChoreDone) -> None:
        self.under_way -= 1
        self.restoring &= not isinstance(done.command, c.Restore)

    def _start(
        self, work: Callable[[], Awaitable[Any]], command: Slow | None, reply: Promise[Any] | None
    ) -> None:
        async def chore() -> None:
            problem = None
            try:
                with storage_errors(self._workshop.folder):
                    if (answer := await work()) and reply:
                        reply.give(answer)
            except* Refusal as refusals:
                problem = Refusal.first_of(refusals).failure
            await self._mailbox.send(ChoreDone(command, problem), reply)

        self.under_way += 1
        self._nursery.start_soon(chore)

    async def _upload(self, upload: c.UploadPicture) -> Any:
        """The file is checked here, and the actor then puts it on record."""
        added, reply = await self._filler.shelve(upload), Promise[Any]()
        await self._mailbox.send(added, reply)
        return await reply.result()
