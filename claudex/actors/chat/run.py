"""One running turn: its job on the way to an engine, and its events on the way out."""

import math
import time
from functools import partial

import trio
from msgspec.structs import replace

from claudex.actors.chat.feed import Feed
from claudex.actors.chat.job_setup import JobReady, JobSetup
from claudex.actors.history import HistoryActor
from claudex.actors.mailbox import Promise
from claudex.protocol import events as ev
from claudex.protocol import opinion
from claudex.protocol.draft import Draft
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import (
    Decision,
    Finished,
    HistoryCall,
    HistoryResult,
    Job,
    SessionLost,
    Steering,
    SteerSettled,
)
from claudex.protocol.parts import Approval, Steer
from claudex.protocol.turns import Fallback, Turn
from claudex.store.history_tool import answer_call
from claudex.store.turns import journal, take_steer

_JOURNAL_SECONDS = 0.5


class Run:
    def __init__(
        self,
        setup: JobSetup,
        job: Job,
        base_id: str | None,
        fallback: Fallback,
        nursery: trio.Nursery,
    ) -> None:
        self.turn = setup.turn  # As it began.
        self.draft = Draft(setup.turn)
        self.base_id = base_id  # The turn whose anchor the job starts from.
        self.fallback = fallback
        self.changes = setup.changes
        self.stopping = False
        self.steering: dict[str, Steer] = {}  # Those that its engine has yet to take, by id.
        self._setup = setup
        self._job = job
        self._nursery = nursery
        self._pool = setup.services.pool
        self._setting_up: trio.CancelScope | None = None
        self._silence_seconds = setup.services.silence_seconds
        self._pending: list[ev.Event] = []
        self._unsaved: list[bytes] = []
        self._receipt: Promise[None] | None = None
        self._save_at = math.inf
        self._silent_at = trio.current_time() + self._silence_seconds

    @property
    def deadline(self) -> float:
        return min(self._save_at, self._silent_at)

    def set_up(self, lost: SessionLost | None = None) -> None:
        self.base_id = None if lost else self.base_id
        self._setting_up = trio.CancelScope()
        self._nursery.start_soon(self._setup.run, self._job, lost, self._setting_up)

    def submit(self, ready: JobReady) -> Finished | None:
        """Give the job to its engine, or say how the turn ends instead."""
        self._job, self._setting_up = ready.job, None
        if self.stopping:
            return Finished("interrupted")
        try:
            self._pool.submit(self._job, self._setup.mailbox)
        except Refusal as refusal:
            return Finished("failed", refusal.as_turn_failure)
        for steer in self.steering.values():
            self._pass_on(steer)
        return None

    def steer(self, steer: Steer) -> None:
        self.steering[steer.queue_id] = steer
        if not self._setting_up:
            self._pass_on(steer)

    def forget_steers(self) -> bool:
        """Whether any were left, which are now only entries of the queue."""
        left, self.steering = self.steering, {}
        return bool(left)

    def _pass_on(self, steer: Steer) -> None:
        self._pool.tell(self._job, Steering(self.turn.turn_id, steer.queue_id, steer.message))

    async def settle(self, settled: SteerSettled, feed: Feed, history: HistoryActor) -> None:
        """Raises the Refusal of a write. At any moment, a message is in the turn or the queue."""
        if (steer := self.steering.pop(settled.steer_id, None)) and settled.taken:
            self.add(ev.Steered(steer))
            self.flush(feed)
            if receipt := self._receipt:
                self._receipt = None
                await receipt.result()
            lines, self._unsaved = b"\n".join(self._unsaved), []
            await history.ask(take_steer, self._job.chat_id, self._job.turn_id, lines, steer)

    def stop(self) -> None:
        self.stopping = True
        if self._setting_up:
            self._setting_up.cancel()
        else:
            self._pool.stop(self._job)

    def decide(self, approval: Approval, *, was_shown: bool = True) -> None:
        self.add(ev.ApprovalResolved(approval.approval_id, approval))
        pass_on = partial(self._pool.tell, self._job, Decision(self.turn.turn_id, approval))
        if was_shown:
            self.changes.after_answer(approval, pass_on)
        else:
            pass_on()

    def read_history(self, call: HistoryCall) -> None:
        self._nursery.start_soon(self._answer_call, call)

    async def _answer_call(self, call: HistoryCall) -> None:
        history = self._setup.services.history
        try:
            result = await history.browse(answer_call, self._job.chat_id, self.turn, call)
        except Refusal as refusal:
            result = HistoryResult(self.turn.turn_id, call.call_id, str(refusal), failed=True)
        self._pool.tell(self._job, result)

    def add(self, event: ev.Event) -> None:
        self._pending.append(event)

    def flush(self, feed: Feed) -> None:
        """Pass on the pending events, or that the engine has been silent for too long."""
        now = trio.current_time()
        if self._pending:
            self._silent_at = now + self._silence_seconds
        elif now >= self._silent_at:
            self._silent_at = math.inf
            if self.draft.expects_output and not self._setting_up:
                self._pending.append(ev.Silent(time.time() - self._silence_seconds))
        pending, self._pending = self._pending, []
        for event in ev.merge_deltas(pending):
            self._unsaved.append(feed.add(self._job.turn_id, event))
            self.draft.apply(event)
            self._save_at = min(self._save_at, now + _JOURNAL_SECONDS)

    async def save(self, history: HistoryActor) -> None:
        """Journal if it is time. Raises the Refusal of the write before, so none is waited for."""
        if trio.current_time() < self._save_at:
            return
        receipt, self._receipt, self._save_at = self._receipt, None, math.inf
        if receipt:
            await receipt.result()
        if self._unsaved:
            lines, self._unsaved = b"\n".join(self._unsaved), []
            self._receipt = await history.submit(journal, self._job.turn_id, lines)
            self._save_at = trio.current_time() + _JOURNAL_SECONDS

    def conclude(self, finished: Finished) -> None:
        """Add what only the whole reply tells. All before it must have been flushed."""
        if self.turn.origin == "review" and finished.status == "completed":
            self._pending += opinion.conclude(self.draft.turn())

    def end(self, finished: Finished) -> Turn:
        self._pool.finished(self._job)
        event = ev.TurnEnded(finished.status)
        self.draft.apply(replace(event, error=finished.error) if finished.error else event)
        turn = self.draft.turn()
        # What an engine keeps of an empty reply is its own affair, so no session stands there.
        return (
            turn
            if turn.empty or self._job.task == "aside"
            else replace(turn, anchor=finished.anchor)
        )
