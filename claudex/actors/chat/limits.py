"""One chat's dealings with allowances: their news, what follows a spent one, and the wait.

A wait is part of the stored chat, and the AlarmClock ends it. It does not make the chat busy.
"""

import time

from msgspec.structs import replace

from claudex.actors import projects
from claudex.actors.activity import Activity
from claudex.actors.chat import requests
from claudex.actors.chat.feed import Feed
from claudex.actors.chat.run import Run
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol import failover
from claudex.protocol.events import Noticed, WaitUpdated
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.records import Failure, Provider, Spent
from claudex.protocol.turn_request import TurnRequest, require_decided
from claudex.protocol.turns import Allowance, Chat, Fallback, Turn, Wait
from claudex.store import facts, limits, rows

Move = tuple[Provider, Fallback]  # The engine that takes over, and what is to follow it in turn.


class Limits:
    def __init__(self, chat_id: str, services: Services, feed: Feed) -> None:
        self._chat_id = chat_id
        self._services = services
        self._engines = services.engines
        self._ask = services.history.ask
        self._feed = feed

    async def report(self, run: Run, allowances: tuple[Allowance, ...]) -> None:
        """Keep and announce them. The first turn to be paid for beyond the plan says so."""
        provider, history = run.turn.provider, self._services.history
        name, paying = facts.allowances(provider), any(each.overage for each in allowances)
        before = await history.submit(facts.read_fact, name) if paying else None
        await history.submit(facts.put_fact, name, allowances)
        await self._feed.announce("allowances.updated", provider=provider, allowances=allowances)
        if before and not _was_paying(await before.result()):
            notice = Notice.of(
                "overage",
                "{name} has gone past its plan's allowance. Further use costs extra.",
                name=self._engines.name_of(provider),
            )
            run.add(Noticed(notice))

    async def review(self, run: Run, error: Failure) -> tuple[Failure, Move | Wait | None]:
        """A failing turn's error as it is to be shown, and what is to follow the turn."""
        turn, now = run.turn, time.time()
        if not failover.applies(run.fallback, error):
            return error, None
        fallback = failover.after_refusal(run.fallback, turn, error)
        await self._ask(limits.record_spent, fallback.spent[-1], now)
        believed = await self._ask(limits.read_spent, tuple(self._engines), now)
        known = failover.merged([*believed, *fallback.spent])
        if error.kind == "usage_limit":
            error = failover.advised(error, turn.provider, known, self._engines)
        if run.stopping:
            return error, None
        other = failover.successor(turn.provider, self._engines, fallback.tried, known)
        if fallback.failover and other:
            return error, (other, fallback)
        wait = failover.wait_after(turn.turn_id, fallback, now) if fallback.wait else None
        if isinstance(wait, Notice):
            run.add(Noticed(wait))
            return error, None
        return error, wait

    async def move(self, refused: Turn, provider: Provider, fallback: Fallback) -> TurnRequest:
        notice = failover.took_over(self._engines, fallback, provider)
        return await self._carry_on(refused, provider, fallback, notice)

    async def move_on_request(self, command: c.Failover) -> TurnRequest:
        refused = await self._ask(rows.get_turn, self._chat_id, command.turn_id)
        error = failover.require_spent(refused)
        if command.provider == refused.provider:
            raise Refusal("bad_request", "That is the engine that ran out. Name another, or retry.")
        fallback = failover.after_refusal(Fallback(picks=command.picks), refused, error)
        known = await self._ask(limits.read_spent, tuple(self._engines), time.time())
        other = command.provider or failover.successor(refused.provider, self._engines, (), known)
        if not other:
            raise Refusal(
                "conflict",
                "The failover order has no engine to take over from {name}. Name one.",
                name=self._engines.name_of(refused.provider),
            )
        # One turn may be moved many times, so no request id can be derived from its own.
        fallback = replace(fallback, request_id=None)
        request = await self.move(refused, other, fallback)
        chat = await self._ask(rows.get_chat, self._chat_id)
        return replace(request, chat=projects.with_share(chat, command.share))

    async def wait_on_request(self, command: c.WaitForReset) -> Wait:
        chat = require_decided(await self._ask(rows.get_chat, self._chat_id))
        refused = await self._ask(rows.get_turn, self._chat_id, command.turn_id)
        error = failover.require_spent(refused)
        if chat.head != refused.turn_id:
            raise Refusal("conflict", "Only the last turn of the branch can wait for a reset.")
        allowed = self._engines.successors(refused.provider)
        others: list[Spent] = [each for each in error.spent if each.provider in allowed]
        asked = Fallback(command.failover, True, command.picks)
        asked = replace(asked, spent=tuple(others) if command.failover else ())
        fallback = replace(failover.after_refusal(asked, refused, error), request_id=None)
        wait = failover.wait_after(refused.turn_id, fallback, time.time())
        if isinstance(wait, Notice):
            raise Refusal("conflict", wait.template)
        await self._feed.announce_chat(Activity(), await self.begin_wait(wait))
        return wait.public()

    async def begin_wait(self, wait: Wait) -> Chat:
        chat = replace(await self._ask(rows.get_chat, self._chat_id), wait=wait)
        await self._ask(limits.begin_wait, chat)
        await self._services.alarms.set(self._chat_id, wait.until)
        self._feed.add(wait.turn_id, WaitUpdated(wait.public()))
        return chat

    async def is_waiting(self) -> bool:
        chat = await self._ask(rows.find_chat, self._chat_id)
        return bool(chat and chat.wait)

    async def request_if_due(self) -> TurnRequest | None:
        """The turn that the chat is waiting to start, if its time has come."""
        await self.cancel_if_moved()
        chat, now = await self._ask(rows.find_chat, self._chat_id), time.time()
        if not chat or not (wait := chat.wait):
            return None
        refused = await self._ask(rows.get_turn, self._chat_id, wait.turn_id)
        allowed = (refused.provider, *self._engines.successors(refused.provider))
        if wait.provider not in self._engines or wait.provider not in allowed:  # Any longer.
            await self.cancel(Activity())
            return None
        if now < wait.until:
            await self._services.alarms.set(self._chat_id, wait.until)
            return None
        fallback = failover.after_wait(wait.fallback or Fallback(), wait.provider, now)
        notice = failover.waited(self._engines, wait.provider)
        return await self._carry_on(refused, wait.provider, fallback, notice)

    async def cancel(self, activity: Activity) -> bool:
        """False if the chat was not waiting."""
        chat = await self._ask(rows.find_chat, self._chat_id)
        if not chat or not chat.wait:
            return False
        await self._ask(rows.put_chat, replace(chat, wait=None))
        await self.wait_ended(chat.wait, carried_on=False)
        await self._feed.announce_chat(activity)
        return True

    async def cancel_if_moved(self) -> None:
        """A wait is for the head. After a change of branch or an Undo it would act behind it."""
        chat = await self._ask(rows.find_chat, self._chat_id)
        if chat and chat.wait and chat.wait.turn_id != chat.head:
            await self.cancel(Activity())

    async def wait_ended(self, wait: Wait, *, carried_on: bool) -> None:
        """Unless the turn carries on, the stream of the send that was waiting ends here."""
        await self._services.alarms.set(self._chat_id, None)
        self._feed.add(wait.turn_id, WaitUpdated(None))
        await self._feed.publish(settled=not carried_on)

    async def _carry_on(
        self, refused: Turn, provider: Provider, fallback: Fallback, notice: Notice
    ) -> TurnRequest:
        chat = await self._ask(rows.get_chat, self._chat_id)
        choice = await requests.choice_for(self._services, self._chat_id, provider, fallback.picks)
        files = tuple(map(self._engines.with_limits, refused.attachments))
        refused = replace(refused, attachments=files)
        return failover.carry_on(chat, refused, choice, fallback, notice)


def _was_paying(stored: list[dict[str, float | None]] | None) -> bool:
    now = time.time()
    return any(each.get("overage") and (each["resetsAt"] or now) >= now for each in stored or ())
