"""Keeps what the editor shows of a chat in step with it, and puts its approvals to the user."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
import trio

from claudex.editor import permissions, updates
from claudex.editor.link import Link
from claudex.editor.rpc import Json, Peer
from claudex.editor.updates import TurnView
from claudex.protocol import events as ev
from claudex.protocol.draft import as_events
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Approval
from claudex.protocol.turns import Turn


class Transcript:
    def __init__(self, chat_id: str, peer: Peer, link: Link, nursery: trio.Nursery) -> None:
        self._chat_id = chat_id
        self._peer = peer
        self._link = link
        self._nursery = nursery
        self._view: TurnView | None = None  # Of the last turn that was shown.
        self._asking: dict[str, trio.CancelScope] = {}

    async def send(self, *each: Json) -> None:
        for update in each:
            await self._peer.notify(
                "session/update", {"sessionId": self._chat_id, "update": update}
            )

    async def catch_up(self, chat: Json, *, replay: bool) -> None:
        """Show the turns of a snapshot that the editor lacks. Without `replay`, it lacks none."""
        turns = msgspec.convert(chat["turns"], list[Turn])
        last = self._view and self._view.turn.turn_id
        while replay and turns and turns[0].parent_id and last not in _ids(turns):
            path = f"/api/chats/{self._chat_id}?limit=500&before={turns[0].turn_id}"
            turns[:0] = msgspec.convert((await self._link.call("GET", path))["turns"], list[Turn])
        if not replay:
            turns = turns[-1:]
            if turns and turns[0].status != "running":
                await self.begin(turns.pop(), asked_here=False)
        elif last in (ids := _ids(turns)):
            turns = turns[ids.index(last) + 1 :]
        elif last:
            turns = turns[-1:]
        for turn in turns:
            await self.begin(turn, asked_here=False)
            for event in as_events(turn):
                await self.show(turn.turn_id, event)

    async def begin(self, turn: Turn, *, asked_here: bool) -> None:
        """The editor cannot take back what it shows, so it is told when that no longer counts."""
        before, self._view = self._view, TurnView(turn, asked_here=asked_here)
        if before and turn.parent_id != before.turn.turn_id and turn.origin != "failover":
            await self.send(updates.remark("The chat goes on from another branch."))

    def is_rival(self, turn: Turn) -> bool:
        """Of a compare only the first reply is shown, unless the user goes on from the second."""
        return self._view is not None and turn.rival_id == self._view.turn.turn_id

    async def show(self, turn_id: str, event: ev.Event) -> None:
        if not (view := self._view) or view.turn.turn_id != turn_id:
            return
        if isinstance(event, ev.TurnEnded):
            self.withdraw()
        elif isinstance(event, ev.ApprovalResolved) and event.approval_id in self._asking:
            self._asking.pop(event.approval_id).cancel()
        await self.send(*view.updates(event))
        if isinstance(event, ev.ApprovalRequested):
            if permissions.needs_the_page(event.approval):
                await self.send(updates.remark("To answer this, open the page with `claudex .`"))
            self._asking[event.approval_id] = scope = trio.CancelScope()
            self._nursery.start_soon(self._ask, event.approval, view.call_of(event.approval), scope)

    def withdraw(self) -> None:
        while self._asking:
            self._asking.popitem()[1].cancel()

    async def _ask(self, approval: Approval, call: Json, scope: trio.CancelScope) -> None:
        """The page may answer first."""

        async def ask(changes: Json, options: list[Json]) -> object:
            params = {"sessionId": self._chat_id, "toolCall": call | changes, "options": options}
            return await self._peer.ask("session/request_permission", params)

        with scope, suppress(Refusal):
            if fields := await permissions.answer(approval, ask):
                path = f"/api/chats/{self._chat_id}/approvals/{approval.approval_id}"
                await self._link.call("POST", path, fields)


def _ids(turns: Iterable[Turn]) -> list[str]:
    return [turn.turn_id for turn in turns]
