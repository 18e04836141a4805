"""A chat's running turns: the one way to start them, what their engines report, and their end."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, assert_never

import trio
from msgspec.structs import replace

from claudex.actors import handoff_packer
from claudex.actors.activity import Activity
from claudex.actors.chat import approvals, requests
from claudex.actors.chat.feed import Feed
from claudex.actors.chat.job_setup import JobReady, JobSetup
from claudex.actors.chat.limits import Limits
from claudex.actors.chat.prewarm import Prewarmer
from claudex.actors.chat.run import Run
from claudex.actors.chat.series import Follow, Followed, Series, ending
from claudex.actors.chat.turn_changes import Scanned, TurnChanges
from claudex.actors.mailbox import Listener, Mailbox
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol import draft, leave, steering
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice, Steer
from claudex.protocol.turn_request import TurnRequest
from claudex.protocol.turns import Access, Turn, Wait
from claudex.store import chats, handoffs, inbox, turns


@dataclass(eq=False, slots=True)
class RunningTurns:
    _chat_id: str
    _services: Services
    _mailbox: Mailbox[Any]
    _feed: Feed
    _prewarmer: Prewarmer
    _limits: Limits
    _nursery: trio.Nursery
    _on_idle: Callable[[bool], Awaitable[None]]  # Told whether the last turn completed.
    _on_queue_changed: Callable[[], Awaitable[None]]
    _runs: dict[str, Run] = field(default_factory=dict)  # One, or the two of a compare.
    _unsaved: dict[str, Turn] = field(default_factory=dict)  # They ended while the disk was full.
    _stale_anchors: set[str] = field(default_factory=set)  # Turns whose anchors must be dropped.
    _series: Series = field(init=False)

    def __post_init__(self) -> None:
        self._series = Series(self._mailbox, self._nursery)

    def __contains__(self, turn_id: str) -> bool:
        return turn_id in self._runs

    @property
    def busy(self) -> bool:
        return bool(self._runs) or self._series.between_turns

    @property
    def activity(self) -> Activity:
        runs = self._runs.values()
        folders = (run.turn.project for run in runs if run.turn.may_write)
        return Activity(self.busy, any(r.draft.open_approvals for r in runs), next(folders, None))

    @property
    def deadlines(self) -> list[float]:
        return [run.deadline for run in self._runs.values()]

    @property
    def steering(self) -> set[str]:
        """The queue's entries that an engine has been given, and has yet to take."""
        return {queue_id for run in self._runs.values() for queue_id in run.steering}

    @property
    def owes_writes(self) -> bool:
        return bool(self._unsaved or self._stale_anchors)

    def current(self, stored: Turn) -> Turn:
        run = self._runs.get(stored.turn_id)
        return run.draft.turn() if run else self._unsaved.get(stored.turn_id, stored)

    async def start(self, request: TurnRequest, listener: Listener | None = None) -> str:
        """Store the request's turns and set them going. Gives the first one's id."""
        services, now = self._services, time.time()
        chat = request.chat or await requests.chat_or_new(services, self._chat_id)
        begun, runs, moving = request.turns(chat, now, simulated=services.simulated), [], []
        for turn in begun:
            turn = replace(turn, model=turn.model or services.model_of(turn.provider))
            place = request.place_of(turn)
            asked = (self._chat_id, turn.parent_id, turn.provider, place)
            plan, base_id = await handoff_packer.plan_turn(services, *asked)
            job = m.Job.of(self._chat_id, turn, services.engines[turn.provider].identity, plan)
            moving += [plan.anchor.session] if plan.anchor and job.plan.start == "resume" else []
            changes = TurnChanges(services, turn, self._mailbox, self._nursery)
            setup = JobSetup(services, self._mailbox, self._prewarmer, changes, turn, place)
            runs.append(Run(setup, job, base_id, request.fallback, self._nursery))
        head, undecided = begun[0].turn_id, len(begun) > 1
        wait, chat = chat.wait, replace(chat, wait=None)
        chat = replace(chat, head=head, updated_at=now, archived=False, undecided=undecided)
        begun = [run.turn for run in runs]
        with trio.CancelScope(shield=True):  # What is stored as running must be known to be.
            requeued = await services.history.ask(
                turns.begin_turns, chat, begun, moving, request.queue_id, request.takes_over
            )
            await self.flush()
            if wait:
                await self._limits.wait_ended(wait, carried_on=request.origin == "failover")
            if requeued:
                with suppress(Refusal):
                    await self._on_queue_changed()
            if listener:
                await self._feed.attach(listener, [], once=True)
            for run in runs:
                self._runs[run.turn.turn_id] = run
                self._feed.add(run.turn.turn_id, draft.started(run.turn))
                if request.notice:
                    run.add(ev.Noticed(request.notice))
                run.set_up()
            await self._feed.announce_chat(self.activity, chat)
        return head

    def follow_with(self, follow: Follow) -> None:
        """Make the turn that is running the first of a series."""
        self._series.begin(follow)

    async def followed(self, followed: Followed) -> None:
        step = self._series.take(followed)
        if isinstance(step, TurnRequest):
            try:
                await self.start(step)
                return
            except Refusal as refusal:
                self._series.stop()
                step = ending(refusal)
        if isinstance(step, Notice):
            with suppress(Refusal):
                await self._services.history.ask(
                    turns.add_notice, self._chat_id, followed.turn_id, step
                )
            self._feed.add(followed.turn_id, ev.Noticed(step))
        await self._services.activity.update(self._chat_id, self.activity)
        await self._feed.publish(settled=True)
        await self._became_idle(completed=step is not None)

    async def submit(self, ready: JobReady) -> None:
        if (run := self._runs.get(ready.job.turn_id)) and (finished := run.submit(ready)):
            await self._wind_up(run, finished)

    async def report(self, report: m.Report) -> None:
        run = self._runs[report.turn_id]
        for item in report.items:
            if run.changes.holds(item):
                continue
            match item:
                case ev.TextDelta():  # First, since nearly every item is one.
                    run.add(item)
                case m.Finished():
                    await self._wind_up(run, item)
                case m.SessionLost() if run.stopping:
                    await self._wind_up(run, m.Finished("interrupted"))
                case m.SessionLost():
                    run.set_up(item)
                case m.HistoryCall():
                    run.read_history(item)
                case m.SteerSettled():
                    try:
                        await run.settle(item, self._feed, self._services.history)
                        await self._on_queue_changed()
                    except Refusal as refusal:
                        return await self._abort(run, m.Finished("failed", refusal.failure))
                case m.AnchorStale():
                    self._stale_anchors.update(filter(None, [run.base_id]))
                case m.Allowances(allowances):
                    with suppress(Refusal):
                        await self._limits.report(run, allowances)
                case ev.ApprovalRequested():
                    await self._ask(run, item)
                case ev.ApprovalResolved():
                    await self.flush()
                    if shown := run.draft.open_approvals.get(item.approval_id):  # With its files.
                        item = replace(item, approval=replace(shown, status=item.approval.status))
                    is_open = item.approval_id in run.draft.open_approvals
                    if is_open and not run.changes.scan_before(item):
                        await self._show(run, item)
                case ev.ActionUpdated():
                    run.changes.saw(item.action)
                    run.add(item)
                case ev.BaseEvent():
                    run.add(item)
                case _:
                    assert_never(item)
        return None

    async def scanned(self, scanned: Scanned) -> None:
        if not (run := self._runs.get(scanned.turn_id)):
            return
        for item in scanned.items:
            if isinstance(item, m.Finished):
                await self._finish(run, item)
            elif isinstance(item, ev.BaseEvent):
                await self._show(run, item)
        if any(isinstance(item, ev.ApprovalRequested) for item in scanned.items):
            await self.allow_covered()  # The user may have given leave during the scan.
        if (held := run.changes.release()) and scanned.turn_id in self._runs:
            await self.report(m.Report(scanned.turn_id, held))

    async def answer(self, command: c.Answer) -> None:
        await self.flush()
        history = self._services.history
        for run in self._runs.values():
            if command.approval_id in run.draft.open_approvals:
                await approvals.answer(history, run, command)
                await self._show_approvals()
                return await self.allow_covered()
        page = await history.ask(chats.read_page, self._chat_id, None, c.PAGE)
        recent = map(self.current, [*page.turns, *page.rivals.values()])
        raise approvals.not_open(recent, command.approval_id)

    def can_hold(self, access: Access | None) -> bool:
        """Whether turns are running, and all can go on at this access."""
        return bool(self._runs) and all(leave.can_hold(access, r.turn) for r in self._runs.values())

    async def allow_covered(self) -> None:
        """Answer the open approvals that a new rule, or looser access, now covers."""
        await self.flush()
        history = self._services.history
        for run in self._runs.values():
            for approval in run.draft.open_approvals.values():
                judged = await approvals.judged(history, self._chat_id, run, approval)
                if judged.status == "allowed":
                    run.decide(judged)
                    await self._show_approvals()

    def steer(self, queue_id: str, prompt: c.Enqueue) -> None:
        """Give a queue's entry to the running turn, if that can take it."""
        for run in self._runs.values():
            abilities = self._services.engines[prompt.provider].abilities
            is_open = not run.stopping and queue_id not in run.steering
            if is_open and steering.fits(prompt, run.turn, abilities):
                run.steer(Steer(queue_id, prompt.message, prompt.request_id))

    def stop(self) -> None:
        self._series.stop()
        for run in self._runs.values():
            run.stop()

    async def abort_all(self, finished: m.Finished) -> None:
        if self._series.abandon():
            await self._services.activity.update(self._chat_id, self.activity)
            await self._feed.publish(settled=True)
        for run in list(self._runs.values()):
            if not run.stopping:  # Nobody asked for this end, so the user should hear of it.
                await self._services.history.submit(
                    inbox.put_ending, self._chat_id, run.draft.turn()
                )
            await self._abort(run, finished)

    async def flush(self) -> None:
        for run in self._runs.values():
            run.flush(self._feed)
        await self._feed.publish()

    async def journal(self) -> bool:
        """False if a turn had to end, because its events could not be saved."""
        saved = True
        for run in list(self._runs.values()):
            try:
                await run.save(self._services.history)
            except Refusal as refusal:
                await self._abort(run, m.Finished("failed", refusal.failure))
                saved = False
        return saved

    async def save_owed(self) -> None:
        for turn_id in list(self._stale_anchors):
            await self._services.history.ask(handoffs.drop_anchor, self._chat_id, turn_id)
            self._stale_anchors.discard(turn_id)
        for turn in list(self._unsaved.values()):
            await self._services.history.ask(turns.end_turn, self._chat_id, turn)
            del self._unsaved[turn.turn_id]

    def forget_owed(self) -> None:
        self._unsaved.clear()
        self._stale_anchors.clear()

    async def _ask(self, run: Run, request: ev.ApprovalRequested) -> None:
        history = self._services.history
        approval = await approvals.judged(history, self._chat_id, run, request.approval)
        turn, engine = run.turn, self._services.engines.get(run.turn.provider)
        ours_to_allow = engine and engine.asks_for_every_edit and turn.access == "edit"
        if ours_to_allow and leave.edits_inside(approval, turn):
            approval = replace(approval, status="allowed")
        request = replace(request, approval=approval)
        if approval.status == "allowed":
            run.decide(approval, was_shown=False)
        elif not run.changes.scan_before(request):
            await self._show(run, request)

    async def _show(self, run: Run, event: ev.Event) -> None:
        await self.flush()
        # The user may have answered while the folder was scanned.
        if (
            isinstance(event, ev.ApprovalResolved)
            and event.approval_id not in run.draft.open_approvals
        ):
            return
        run.add(event)
        if isinstance(event, ev.ApprovalRequested | ev.ApprovalResolved):
            await self._show_approvals()

    async def _show_approvals(self) -> None:
        await self.flush()
        await self._feed.announce_chat(self.activity)

    async def _abort(self, run: Run, finished: m.Finished) -> None:
        """End a turn without waiting for its engine, and start nothing after it."""
        run.stop()
        await self._end(run, finished)
        with suppress(Refusal):
            await self._feed.announce_chat(self.activity)

    async def _wind_up(self, run: Run, finished: m.Finished) -> None:
        if not run.changes.scan_before(finished):
            await self._finish(run, finished)

    async def _finish(self, run: Run, finished: m.Finished) -> None:
        turn = await self._end(run, finished)
        if turn.blocked and turn.rival_id:  # Or the prompt would live on with the other reply.
            if rival := self._runs.get(turn.rival_id):
                await self._abort(rival, finished)
            else:
                with suppress(Refusal):
                    await self._services.history.ask(turns.block_rival, self._chat_id, turn)
        await self._became_idle(turn.status == "completed" and not run.stopping)

    async def _became_idle(self, completed: bool) -> None:
        if not self.busy:
            await self._on_idle(completed)
        with suppress(Refusal):
            await self._feed.announce_chat(self.activity)

    async def _end(self, run: Run, finished: m.Finished) -> Turn:
        # Shielded, or a shutdown just now would end the turn twice, or not at all.
        with trio.CancelScope(shield=True):
            sequel, waiting = None, False
            if finished.error:
                with suppress(Refusal):
                    error, sequel = await self._limits.review(run, finished.error)
                    finished = replace(finished, error=error)
            await self.flush()
            run.conclude(finished)
            await self.flush()
            turn = run.end(finished)
            try:
                await self._services.history.ask(turns.end_turn, self._chat_id, turn)
            except Refusal as refusal:
                turn = replace(turn, status="failed", error=refusal.failure, anchor=None)
                self._unsaved[turn.turn_id], sequel = turn, None
            run.changes.close()
            self._services.worktrees.turn_ended(turn)
            if run.forget_steers():
                with suppress(Refusal):
                    await self._on_queue_changed()
            self._feed.add(turn.turn_id, draft.ended(turn))
            with suppress(Refusal):  # The failure stands, and says what to do.
                if isinstance(sequel, Wait):
                    waiting = bool(await self._limits.begin_wait(sequel))
                elif sequel:
                    await self.start(await self._limits.move(turn, *sequel))
            del self._runs[turn.turn_id]
            if not self._runs:
                self._series.after(turn)
            await self._services.activity.update(self._chat_id, self.activity)
            await self._feed.publish(settled=not self.busy and not waiting)
        return turn
