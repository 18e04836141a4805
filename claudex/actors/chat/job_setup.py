"""The slow work before an engine's job. It runs beside the ChatActor, so Stop is heard.

It changes none of the chat's state: it ends by sending to the chat's mailbox.
"""

import os
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors import handoff_packer, projects, sharing
from claudex.actors.chat.prewarm import Prewarmer
from claudex.actors.chat.turn_changes import TurnChanges
from claudex.actors.mailbox import Mailbox
from claudex.actors.services import Services
from claudex.protocol import events as ev
from claudex.protocol import handoff
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Finished, Job, Report, SessionLost
from claudex.protocol.parts import Notice
from claudex.protocol.records import Message
from claudex.protocol.turns import Turn
from claudex.protocol.workspace import Place
from claudex.protocol.worktree import Worktree
from claudex.store.handoffs import put_carried, read_branch


class JobReady(Message, frozen=True):
    job: Job


class JobSetup(msgspec.Struct, frozen=True):
    services: Services
    mailbox: Mailbox[Any]
    prewarmer: Prewarmer
    changes: TurnChanges
    turn: Turn
    place: Place | None

    async def run(self, job: Job, lost: SessionLost | None, scope: trio.CancelScope) -> None:
        """Sends `JobReady`, or a report that the turn has finished."""
        outcome: JobReady | Report = Report(job.turn_id, [Finished("interrupted")])
        with scope:
            try:
                outcome = await self._prepare(job, lost)
            except Refusal as refusal:
                outcome = Report(job.turn_id, [Finished("failed", refusal.as_turn_failure)])
        await self.mailbox.send(outcome)

    async def _prepare(self, job: Job, lost: SessionLost | None) -> JobReady:
        services, turn, untouched = self.services, self.turn, False
        if lost and job.task != "aside":
            branch = await services.history.browse(read_branch, job.chat_id, turn.parent_id)
            refused = lost.refused or job.plan.refused
            plan = handoff.rebuild(branch, transcript=lost.transcript, refused=refused)
            job = replace(job, plan=plan)
            if lost.refused:
                await self._notify(handoff_packer.text_form_notice(job))
        elif self.place:
            if turn.worktree:
                ahead = partial(self._start_ahead, job, self.place, turn.worktree)
                untouched = await services.worktrees.open(job.chat_id, turn, self._tell, ahead)
            job = replace(
                job, workspace=await projects.workspace(services, self.place, job.provider)
            )
        if not lost:
            job = await sharing.for_turn(services, job, turn, self._notify)
        if job.workspace and not (lost or job.plan.anchor or job.unattended):  # Once a session.
            await self._mention_schedule(job.workspace.path)
        job = await handoff_packer.packed(services, job, self._notify)
        if job.plan.exchanges:
            await services.history.ask(put_carried, turn.turn_id, job.plan.exchanges)
        if job.workspace and turn.may_write and not lost:
            self.prewarmer.start_engine(job)  # It has no prompt yet, so it cannot write.
            for notice in await self.changes.begin(job.chat_id, job.workspace.path, untouched):
                await self._notify(notice)
        await self.prewarmer.make_way(job)
        return JobReady(job)

    async def _start_ahead(
        self, job: Job, place: Place, worktree: Worktree, exists: trio.Event
    ) -> None:
        """Start the engine during the checkout, guessing that the worktree will be like its origin.

        One that looks at the folder as it starts would find half of it, so it must wait. So must
        any that loads the project's configuration, for the sake of its hooks and servers.
        """
        if (
            not self.services.engines[job.provider].starts_blind
            or job.plan.exchanges
            or self.turn.share
        ):
            return
        with suppress(Refusal):  # The turn itself will say what is wrong.
            origin = replace(place, path=worktree.origin_project)
            guess = await projects.workspace(self.services, origin, job.provider)
            if not guess.trusted:
                guess = replace(guess, path=worktree.project, root=worktree.folder)
                await exists.wait()
                self.prewarmer.start_engine(replace(job, workspace=guess))

    async def _mention_schedule(self, folder: str) -> None:
        name = self.services.engines[self.turn.provider].schedule_file
        if not name:
            return
        if await trio.to_thread.run_sync(os.path.isfile, f"{folder}/{name}"):
            await self._notify(
                Notice.of(
                    "schedule_off",
                    "The tasks scheduled in {file} do not run here: "
                    "an engine works only in a turn that you can see.",
                    file=name,
                )
            )

    async def _notify(self, notice: Notice) -> None:
        await self._tell(ev.Noticed(notice))

    async def _tell(self, event: ev.Event) -> None:
        await self.mailbox.send(Report(self.turn.turn_id, [event]))
