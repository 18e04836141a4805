"""The handoff, begun when the user picks an engine rather than when they send.

It is only a guess. It calls no model and stores no turn, and the turn that follows is planned as if
it had never been. If the guess was right, that turn's engine finds its work already done.
"""

import uuid
from typing import Any

import trio
from msgspec.structs import replace

from claudex.actors import handoff_packer, projects, sharing, standbys
from claudex.actors.chat.requests import chat_or_new
from claudex.actors.mailbox import Mailbox
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import Finished, Job, Report, SessionLost
from claudex.protocol.records import Provider
from claudex.protocol.toolkit import Shared
from claudex.protocol.workspace import Place
from claudex.store import rows
from claudex.store.handoffs import forget_position, plain_turns_without


class Prewarmer:
    def __init__(self, services: Services, mailbox: Mailbox[Any]) -> None:
        self._services = services
        self._mailbox = mailbox
        self._jobs: dict[Provider, tuple[Job, trio.Event]] = {}  # The event is set as it ends.
        self._next: dict[Provider, c.Prepare] = {}  # What the user has chosen since.

    @property
    def working(self) -> bool:
        return bool(self._jobs)

    async def begin(self, asked: c.Prepare) -> bool:
        """False if it would cost something."""
        if not (job := await self._job(asked)):
            return False
        pool, plan = self._services.pool, job.plan
        blank = plan == Plan("fresh") and not job.workspace and job.shared == Shared()
        if job.provider in self._jobs:
            self._next[job.provider] = asked
            self._stop_unless_useful_to(job)
        elif not (blank and pool.keep_spare(job.provider, job.model, job.effort)):
            if plan.start == "resume" and plan.anchor and plan.exchanges:
                await self._services.history.ask(forget_position, job.chat_id, plan.anchor.session)
            pool.submit(job, self._mailbox)
            self._jobs[job.provider] = job, trio.Event()
        return True

    async def stand_by(self, chat_id: str) -> None:
        """After a turn, have engines that a long plain chat has never met follow it unasked."""
        services = self._services
        for provider, (model, effort) in services.pool.standby_picks().items():
            missed = await services.history.ask(plain_turns_without, chat_id, provider)
            if missed in standbys.TURNS and await self._may_follow(chat_id, provider):
                asked = c.Prepare(chat_id=chat_id, provider=provider, model=model, effort=effort)
                if await self.begin(asked):
                    services.pool.move_standby(provider, chat_id)

    async def _may_follow(self, chat_id: str, provider: Provider) -> bool:
        """A work chat is not written into another account's sessions unasked."""
        ask = self._services.history.ask
        chat = await ask(rows.get_chat, chat_id)
        last = await ask(rows.get_turn, chat_id, chat.head or "")
        return provider in self._services.engines.successors(last.provider)

    def start_engine(self, job: Job) -> None:
        """Open the session of a turn that must first wait for something else."""
        if job.provider not in self._jobs and job.plan.start != "resume":
            opening = replace(job, turn_id=uuid.uuid4().hex, prompt="", task="prepare")
            opening = replace(opening, command=None, attachments=())
            self._services.pool.submit(opening, self._mailbox)
            self._jobs[job.provider] = opening, trio.Event()

    def report(self, report: Report) -> c.Prepare | None:
        """Gives what to prepare next. A failure is left to the turn that meets the same trouble."""
        ended = isinstance(report.items[-1], Finished | SessionLost)
        for provider, (job, _) in self._jobs.items():
            if ended and job.turn_id == report.turn_id:
                self._jobs.pop(provider)[1].set()
                return self._next.pop(provider, None)
        return None

    async def make_way(self, job: Job) -> None:
        """Return once the engine is free for a real turn."""
        if job.provider in self._jobs:
            self._next.pop(job.provider, None)
            self._stop_unless_useful_to(job)
            await self._jobs[job.provider][1].wait()

    def _stop_unless_useful_to(self, job: Job) -> None:
        begun, _ = self._jobs[job.provider]
        plan = begun.plan
        if begun.launch != job.launch or not job.plan.extends(plan.anchor, plan.exchanges):
            self._services.pool.stop(begun)

    async def _job(self, asked: c.Prepare) -> Job | None:
        services, chat_id, provider = self._services, asked.chat_id, asked.provider
        chat = await projects.with_choice(await chat_or_new(services, chat_id), asked)
        if chat.undecided or (
            chat.worktree and not await services.worktrees.is_ready(chat.worktree)
        ):
            return None
        place, engine = Place.of(chat, plan=asked.plan), services.engines[provider].identity
        workspace = await projects.workspace(services, place, provider) if place else None
        plan, _ = await handoff_packer.plan_turn(services, chat_id, chat.head, provider, place)
        launch = (asked.model or services.model_of(provider), asked.effort)
        job = Job(chat_id, uuid.uuid4().hex, engine, "", plan, *launch, "prepare", workspace)
        if chat.share:
            job = replace(job, shared=(await sharing.gather(services, provider, workspace))[0])
        return await handoff_packer.packed_without_summary(services, job)
