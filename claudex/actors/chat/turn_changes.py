"""Keeps a running turn in step with the scans of its project.

An approval is shown, an answer is passed on and the turn ends only after a scan of the folder.
The scans run beside the ChatActor, in order, and what the engine reports meanwhile is held back.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import trio

from claudex.actors.mailbox import Mailbox
from claudex.actors.services import Services
from claudex.projects.snapshots.tracker import Tracker
from claudex.protocol import events as ev
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Finished, ReportItem
from claudex.protocol.parts import Action, Approval, Notice
from claudex.protocol.records import Message
from claudex.protocol.turns import Turn


class Scanned(Message, frozen=True):
    """The scan that `items` waited for is done."""

    turn_id: str
    items: list[ReportItem]


class TurnChanges:
    """It does nothing for a turn that cannot write, or before `begin`."""

    def __init__(
        self, services: Services, turn: Turn, mailbox: Mailbox[Any], nursery: trio.Nursery
    ) -> None:
        self._services = services
        self._turn = turn
        self._mailbox = mailbox
        self._nursery = nursery
        self._tracker: Tracker | None = None
        self._held: list[ReportItem] | None = None  # None while no scan is waited for.
        self._last_step = trio.Event()
        self._last_step.set()
        self._closed = False

    async def begin(self, chat_id: str, folder: str, untouched: bool) -> list[Notice]:
        """Take the first snapshot. Gives what the user should know."""
        services, notices = self._services, []
        if await services.activity.writers(folder) - {chat_id}:
            notices.append(
                Notice.of(
                    "shared_folder",
                    "Another chat is working in this folder too. Their edits can collide, "
                    "and Undo will ask about any file that either could have changed.",
                )
            )
        tracker = self._tracker = await services.snapshots.track(
            self._turn.turn_id, folder, untouched
        )
        try:
            await tracker.begin(services.engines[self._turn.provider].placeholders)
        except Refusal as refusal:
            notices.append(_undo_off(refusal))
        finally:
            if self._closed:
                tracker.close()
        return notices

    def holds(self, item: ReportItem) -> bool:
        """Whether the item must wait its turn. If so, `release` gives it back."""
        if self._held is not None:
            self._held.append(item)
        return self._held is not None

    def release(self) -> list[ReportItem]:
        held, self._held = self._held or [], None
        return held

    def saw(self, action: Action) -> None:
        if self._tracker:
            self._tracker.saw(action)

    def scan_before(self, item: ev.ApprovalRequested | ev.ApprovalResolved | Finished) -> bool:
        """Whether a scan was begun. If so, the item comes again in `Scanned`."""
        if self._tracker:
            self._held = []
            self._in_order(partial(self._scan_for, self._tracker, item))
        return self._tracker is not None

    def after_answer(self, approval: Approval, pass_on: Callable[[], None]) -> None:
        async def scan_first(tracker: Tracker) -> None:
            await tracker.answering(approval)
            pass_on()

        if self._tracker:
            self._in_order(partial(scan_first, self._tracker))
        else:
            pass_on()

    def close(self) -> None:
        """The turn's end has been stored."""
        self._closed = True
        if self._tracker:
            self._tracker.close()
            self._services.snapshots.mark_untidy()

    async def _scan_for(
        self, tracker: Tracker, item: ev.ApprovalRequested | ev.ApprovalResolved | Finished
    ) -> None:
        found: list[ReportItem] = []
        if isinstance(item, ev.ApprovalRequested):
            await tracker.asking(item.approval)
        elif isinstance(item, ev.ApprovalResolved):
            await tracker.answering(item.approval)
        else:
            died = item.error is not None and item.error.kind == "engine_crashed"
            try:
                if changes := await tracker.finish(engine_died=died):
                    found.append(ev.ChangesUpdated(changes))
            except Refusal as refusal:
                found.append(ev.Noticed(_undo_off(refusal)))
        await self._mailbox.send(Scanned(self._turn.turn_id, [*found, item]))

    def _in_order(self, step: Callable[[], Awaitable[None]]) -> None:
        before, done = self._last_step, trio.Event()
        self._last_step = done

        async def run() -> None:
            await before.wait()
            await step()
            done.set()

        self._nursery.start_soon(run)


def _undo_off(refusal: Refusal) -> Notice:
    why = refusal.failure
    return Notice("undo_off", why.message, why.template, why.params)
