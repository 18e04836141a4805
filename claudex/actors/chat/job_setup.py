"""The slow work before and after an engine's job. It runs beside the ChatActor, so Stop is heard.

It changes none of the chat's state: each function ends by sending to the chat's mailbox.
"""

from dataclasses import dataclass
from typing import Any

import trio
from msgspec.structs import replace

from claudex.actors import handoff_packer, projects, sharing
from claudex.actors.chat.prewarm import Prewarmer
from claudex.actors.mailbox import Mailbox
from claudex.actors.services import Services
from claudex.projects.snapshots import Snapshot
from claudex.protocol import events as ev
from claudex.protocol import handoff
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import (
    Finished,
    Job,
    Place,
    Report,
    ReportItem,
    SessionLost,
    Workspace,
)
from claudex.protocol.parts import Notice
from claudex.protocol.records import Message
from claudex.protocol.turns import Turn
from claudex.store.handoffs import put_carried, read_branch


class JobReady(Message, frozen=True):
    job: Job
    snapshot: Snapshot | None  # Of the project before the turn, if one was just taken.


@dataclass(frozen=True, slots=True)
class JobSetup:
    services: Services
    mailbox: Mailbox[Any]
    prewarmer: Prewarmer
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

    async def report_changes(self, before: Snapshot, finished: Finished) -> None:
        """Report the end again, behind what the turn changed in the project."""
        news: list[ReportItem] = []
        try:
            if changes := await self.services.snapshots.since(before):
                news.append(ev.ChangesUpdated(changes))
        except Refusal as refusal:
            news.append(ev.Noticed(_undo_off(refusal)))
        await self.mailbox.send(Report(self.turn.turn_id, [*news, finished]))

    async def _prepare(self, job: Job, lost: SessionLost | None) -> JobReady:
        services, turn, snapshot = self.services, self.turn, None
        if lost:
            branch = await services.history.browse(read_branch, job.chat_id, turn.parent_id)
            job = replace(job, plan=handoff.rebuild(branch, transcript=lost.transcript))
        elif self.place:
            job = replace(
                job, workspace=await projects.workspace(services, self.place, job.provider)
            )
        if not lost:
            job = await sharing.for_turn(services, job, turn, self._notify)
        job = await handoff_packer.packed(services, job, self._notify)
        if job.plan.exchanges:
            await services.history.ask(put_carried, turn.turn_id, job.plan.exchanges)
        if job.workspace and turn.may_write and not lost:
            snapshot = await self._snapshot(job.chat_id, job.workspace)
        await self.prewarmer.make_way(job)
        return JobReady(job, snapshot)

    async def _snapshot(self, chat_id: str, workspace: Workspace) -> Snapshot | None:
        if await self.services.activity.writers(workspace.path) - {chat_id}:
            await self._notify(
                Notice.of(
                    "shared_folder",
                    "Another chat is working in this folder too. Their edits can collide, "
                    "and each one's diff and Undo may include the other's.",
                )
            )
        try:
            return await self.services.snapshots.take(workspace.path, workspace.root)
        except Refusal as refusal:
            await self._notify(_undo_off(refusal))
            return None

    async def _notify(self, notice: Notice) -> None:
        await self.mailbox.send(Report(self.turn.turn_id, [ev.Noticed(notice)]))


def _undo_off(refusal: Refusal) -> Notice:
    why = refusal.failure
    return Notice("undo_off", why.message, why.template, why.params)
