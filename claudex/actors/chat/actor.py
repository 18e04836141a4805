"""The ChatActor: one chat's commands and what is running. Being busy is its state, not a lock."""

import logging
import math
from contextlib import suppress
from typing import Any, assert_never

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors import projects
from claudex.actors.activity import Activity
from claudex.actors.chat import requests
from claudex.actors.chat.background import BackgroundCommands
from claudex.actors.chat.feed import Feed
from claudex.actors.chat.job_setup import JobReady
from claudex.actors.chat.limits import Limits
from claudex.actors.chat.picked_files import FilesRead, PickedFiles, StillReading
from claudex.actors.chat.prewarm import Prewarmer
from claudex.actors.chat.prompt_queue import PromptQueue
from claudex.actors.chat.running import RunningTurns
from claudex.actors.chat.series import BeginSeries, Followed
from claudex.actors.chat.turn_changes import Scanned
from claudex.actors.mailbox import Envelope, Listener, Lull, Mailbox, Promise, gone
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol import leave
from claudex.protocol import machine as m
from claudex.protocol.events import WaitUpdated
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Message
from claudex.protocol.text import headline
from claudex.protocol.turn_request import TurnRequest
from claudex.store import chats, rows, turns

log = logging.getLogger(__name__)

_LINGER_SECONDS = 60  # How long recent events are kept for a client that reconnects.
_RESAVE_SECONDS = 5


class BeginExclusive(Message, frozen=True):
    """Keep the chat busy for other work than a turn. Stop cancels the scope that is the reply."""


class EndExclusive(Message, frozen=True):
    pass


class WaitIsOver(Message, frozen=True):
    """From the AlarmClock."""


Request = c.AnyChatCommand | TurnRequest | BeginSeries | BeginExclusive | EndExclusive | WaitIsOver


class ChatActor:
    def __init__(self, chat_id: str, services: Services) -> None:
        self.mailbox = Mailbox[
            Request | m.Report | m.Background | JobReady | Scanned | Followed | FilesRead
        ](1024)
        self._id = chat_id
        self._services = services
        self._ask = services.history.ask
        self._feed = Feed(chat_id, services)
        self._prewarmer = Prewarmer(services, self.mailbox)
        self._picked = PickedFiles(services, self.mailbox)
        self._limits = Limits(chat_id, services, self._feed)
        self._exclusive_task: trio.CancelScope | None = None
        self._background = BackgroundCommands(chat_id, services, self._feed)
        self._retire_at = math.inf

    async def run(self) -> None:
        """Returns with its mailbox closed and no turn left running."""
        ending = m.Finished("interrupted")
        try:
            async with trio.open_nursery() as nursery:
                self._nursery = nursery
                parts = (self._id, self._services, self.mailbox, self._feed, self._prewarmer)
                self._turns = RunningTurns(
                    *parts, self._limits, nursery, self._became_idle, lambda: self._queue.publish()
                )
                self._queue = PromptQueue(
                    self._id, self._services, self._feed, self._turns, self._send
                )
                await self._serve()
                self.mailbox.close()  # With no await since it was seen to be empty.
                nursery.cancel_scope.cancel()
        except* Exception:
            log.exception("Chat %s failed", self._id)
            ending = m.Finished("failed", gone().as_turn_failure)
        finally:
            self.mailbox.abandon()
            self._picked.abandon()
            with trio.CancelScope(shield=True):
                if self._exclusive_task or self._picked.reading:
                    await self._services.activity.update(self._id, Activity())
                await self._turns.abort_all(ending)
                with suppress(Refusal):
                    await self._turns.save_owed()

    async def _serve(self) -> None:
        async for message, reply, listener in self.mailbox:
            match message:
                case m.Report() if message.turn_id in self._turns:
                    await self._turns.report(message)
                case Lull():
                    if await self._flush_or_retire():
                        return
                case m.Report():
                    if following := self._prewarmer.report(message):
                        with suppress(Refusal):
                            await self._prewarm(following)
                case JobReady():
                    await self._turns.submit(message)
                case Scanned():
                    await self._turns.scanned(message)
                case Followed():
                    await self._turns.followed(message)
                case FilesRead():
                    await self._files_read(message)
                case m.Background():
                    await self._background.update(message)
                case (
                    c.ChatCommand()
                    | TurnRequest()
                    | BeginSeries()
                    | BeginExclusive()
                    | EndExclusive()
                    | WaitIsOver()
                ):
                    assert reply
                    await self._answer(message, reply, listener)
                case _:
                    assert_never(message)

    async def _answer(self, asked: Request, reply: Promise[Any], listener: Listener | None) -> None:
        if self._picked.must_wait(asked):
            return self._picked.put_off(Envelope(asked, reply, listener))
        answer: object = gone()
        try:
            answer = await self._perform(asked, listener)
        except Refusal as refusal:
            answer = refusal
        finally:
            if isinstance(answer, StillReading):
                self._picked.put_off(Envelope(asked, reply, listener))
            else:
                reply.give({} if answer is None else answer)

    async def _files_read(self, read: FilesRead) -> None:
        put_off = self._picked.finish(read)
        # A queue that moved on by itself has no command to perform again.
        if read.queue_id and not (put_off and isinstance(put_off[0].message, c.ResumeQueue)):
            with suppress(Refusal):
                await self._send(read.prompt, read.queue_id)
        for asked, reply, listener in put_off:
            assert reply
            await self._answer(asked, reply, listener)
            self._picked.forget()
        await self._feed.announce_chat(self._activity)

    async def _perform(self, command: Request, listener: Listener | None) -> object:
        match command:
            case c.Send():
                first = await self._replay(command.request_id, listener)
                return {"turnId": first or await self._send(command, None, listener)}
            case TurnRequest():
                await self._require_idle()
                return {"turnId": await self._turns.start(command, listener)}
            case BeginSeries(c.Send(request_id=request_id)) if await self._replay(
                request_id, listener
            ):
                pass
            case BeginSeries():
                await self._perform(command.first, listener)
                self._turns.follow_with(command.follow)
            case c.Compact():
                await self._require_idle()
                request = await requests.for_compaction(self._services, command)
                return await self._perform(request, listener)
            case c.Failover():
                await self._require_idle()
                return await self._perform(await self._limits.move_on_request(command), listener)
            case c.WaitForReset():
                await self._require_idle()
                return await self._limits.wait_on_request(command)
            case c.CancelWait():
                await self._ask(rows.get_chat, self._id)
                return {"cancelled": await self._limits.cancel(self._activity)}
            case WaitIsOver():
                await self._require_idle()
                if due := await self._limits.request_if_due():
                    await self._turns.start(due)
            case c.Prepare():
                return {"preparing": await self._prewarm(command)}
            case c.Interrupt():
                if not self._busy:
                    await self._ask(rows.get_chat, self._id)
                self._queue.pause()
                self._stop()
                waited = not self._turns.busy and await self._limits.cancel(self._activity)
                return {"interrupted": self._busy or waited}
            case c.Answer():
                await self._turns.answer(command)
            case c.StopBackground():
                self._background.stop(command.command_id)
            case c.Enqueue():
                busy = self._busy or (not command.now and await self._limits.is_waiting())
                queue_id = await self._queue.add(command, busy=busy)
                if queue_id and command.now:
                    self._stop()
                if command.access and queue_id in self._turns.steering:
                    await self._change(c.ChangeChat(self._id, access=command.access))
                steering = {"steering": queue_id in self._turns.steering} if command.steer else {}
                return {"queueId": queue_id, **steering}
            case c.SteerQueued():
                await self._queue.steer(command.queue_id)
                return {"steering": command.queue_id in self._turns.steering}
            case c.EditQueued():
                await self._queue.edit(command)
            case c.RemoveQueued():
                await self._queue.remove(command.queue_id)
            case c.ResumeQueue():
                if not self._busy:
                    await self._require_idle()  # A write that is owed may change the queue.
                    await self._queue.resume()
            case c.GetChat():
                return await self._page(command.before, command.limit)
            case c.Watch():
                # Caught up and subscribed in one step, the client gets each event once.
                await self._turns.flush()
                missed = self._feed.since(command.cursor)
                backlog = [await self._snapshot()] if missed is None else missed
                if listener:
                    await self._feed.attach(listener, backlog, once=False)
            case c.MoveHead():
                await self._require_idle()
                await self._ask(chats.move_head, self._id, command.turn_id)
                await self._redraw()
            case c.ChangeChat():
                return await self._change(command)
            case c.DeleteChat():
                await self._delete()
            case BeginExclusive():
                await self._require_idle()
                self._exclusive_task = trio.CancelScope()
                await self._feed.announce_chat(self._activity)
                return self._exclusive_task
            case EndExclusive():
                self._exclusive_task = None
                await self._redraw()
                await self._queue.chat_became_idle(completed=False)
            case _:
                assert_never(command)
        return None

    @property
    def _busy(self) -> bool:
        return self._turns.busy or bool(self._exclusive_task or self._picked.reading)

    @property
    def _activity(self) -> Activity:
        occupied = self._exclusive_task or self._picked.reading
        return Activity(busy=True) if occupied else self._turns.activity

    async def _require_idle(self) -> None:
        if self._busy:
            raise Refusal("busy", "This chat is still answering. Wait for it, or stop it first.")
        await self._turns.save_owed()
        await self._background.turns_stored()

    async def _send(
        self, prompt: c.Prompt, queue_id: str | None, listener: Listener | None = None
    ) -> str:
        await self._require_idle()
        if prompt.files:
            await self._feed.announce_chat(Activity(busy=True))
            request = self._picked.request(prompt, queue_id, self._nursery)
        else:
            request = await requests.for_prompt(self._services, prompt)
        return await self._turns.start(replace(request, queue_id=queue_id), listener)

    async def _prewarm(self, asked: c.Prepare) -> bool:
        # A new process would end the commands that the old one keeps running.
        unfit = self._background.any_of(asked.provider) or self._services.simulated
        if unfit or self._busy or self._turns.owes_writes:
            return False
        return await self._prewarmer.begin(asked)

    async def _became_idle(self, completed: bool) -> None:
        await self._queue.chat_became_idle(completed)
        if completed and not (self._busy or self._turns.owes_writes):
            with suppress(Refusal):
                await self._prewarmer.stand_by(self._id)

    def _stop(self) -> None:
        self._turns.stop()
        self._picked.stop()
        if self._exclusive_task:
            self._exclusive_task.cancel()

    async def _flush_or_retire(self) -> bool:
        """Flush, set the alarm, and say whether it is time to retire."""
        if not (self._busy or self._turns.owes_writes):
            await self._background.turns_stored()
        await self._turns.flush()
        if not await self._turns.journal():
            self._queue.pause()
        if self._turns.owes_writes:
            with suppress(Refusal):
                await self._turns.save_owed()
        deadlines = self._turns.deadlines
        deadlines += [trio.current_time() + _RESAVE_SECONDS] if self._turns.owes_writes else []
        wanted = self._busy or self._prewarmer.working or self._background.listed
        if deadlines or wanted or self._queue.held:
            self._retire_at = math.inf
        elif self._retire_at == math.inf:
            linger = _LINGER_SECONDS if self._feed.has_recent else 0
            self._retire_at = trio.current_time() + linger
        self.mailbox.set_alarm(min([self._retire_at, *deadlines]))
        return trio.current_time() >= self._retire_at and not self.mailbox.waiting

    async def _replay(self, request_id: str | None, listener: Listener | None) -> str | None:
        """If this request was made before, send its turns again and return the first one's id."""
        found = await self._ask(turns.find_request, self._id, request_id) if request_id else []
        if not found:
            return None
        await self._turns.flush()
        events = [each for turn in found for each in self._feed.replayed(self._turns.current(turn))]
        wait = (await self._ask(rows.get_chat, self._id)).wait
        if waiting := wait and wait.turn_id == found[-1].turn_id:
            events.append(self._feed.unnumbered(wait.turn_id, WaitUpdated(wait.public())))
        if listener and (waiting or any(turn.turn_id in self._turns for turn in found)):
            await self._feed.attach(listener, events, once=True)
        elif listener:
            with suppress(trio.BrokenResourceError), listener:
                listener.send_nowait(events)
        return found[0].turn_id

    async def _change(self, change: c.ChangeChat) -> object:
        if self._exclusive_task:
            await self._require_idle()
        before = await self._ask(rows.get_chat, self._id)
        chat = await projects.with_choice(before, change)
        # A running turn keeps its folder and all that it may do. It can only be asked less.
        live = chat.project == before.project and self._turns.can_hold(chat.access)
        if (chat.project, chat.access) != (before.project, before.access) and not live:
            await self._require_idle()
        if live and not leave.is_looser(before.access, chat.access):
            chat = replace(chat, allowed=before.allowed)
        archived = chat.archived if change.archived is None else change.archived
        chat = replace(chat, title=headline(change.title or chat.title, 200), archived=archived)
        if change.archived or chat.project != before.project:
            await self._limits.cancel(self._activity)
            chat = replace(chat, wait=None)
        await self._ask(rows.put_chat, chat)
        await self._feed.announce_chat(self._activity, chat)
        await self._turns.allow_covered()
        return self._activity.shown(chat)

    async def _delete(self) -> None:
        if self._busy:
            await self._require_idle()
        wait = (await self._ask(rows.get_chat, self._id)).wait
        await self._services.history.erase(chats.remove_chat, self._id)
        if wait:
            await self._limits.wait_ended(wait, carried_on=False)
        self._turns.forget_owed()
        self._queue.forget()
        self._feed.forget()
        self._services.pool.release(self._id)
        self._services.snapshots.mark_untidy()
        await self._feed.announce("chat.deleted")

    async def _page(self, before: str | None = None, limit: int = c.PAGE) -> dict[str, Any]:
        page = await self._ask(chats.read_page, self._id, before, limit)
        queued = await self._queue.listed()
        await self._turns.flush()
        live = {"queue": queued, "background": self._background.listed}
        return self._activity.shown(page.chat) | page.public(self._turns.current) | live

    async def _snapshot(self) -> bytes:
        # A client may watch a chat before it sends the first message.
        chat = await self._ask(rows.find_chat, self._id) and await self._page()
        fields = {"chatId": self._id, "chat": chat, "cursor": self._feed.cursor}
        return msgspec.json.encode({"type": "chat.snapshot", **fields})

    async def _redraw(self) -> None:
        """After a change that no event describes, give every watcher the chat anew."""
        await self._turns.flush()
        await self._limits.cancel_if_moved()
        self._feed.forget()
        await self._feed.announce_chat(self._activity)
        await self._feed.replace_all(await self._snapshot())
