"""The BuildActor: it answers commands, hears from its tasks, and after each batch reconciles."""

import logging
import math
import time
from contextlib import suppress
from typing import Any

import trio
from msgspec.structs import replace

from claudex.actors.mailbox import Lull, Mailbox, Promise, gone
from claudex.builds import commands as c
from claudex.builds import coordinator_call
from claudex.builds.decisions import album, coordinator, plan, reconciler
from claudex.builds.pictures import generation
from claudex.builds.pictures.filler import Filler, Saved, Surveyed
from claudex.builds.preview.live import Preview, listen
from claudex.builds.prompts import Prompts
from claudex.builds.records import Build
from claudex.builds.resources import Checked, Doing, Found, Metered, Workshop, usable_templates
from claudex.builds.run import Began, Left, Prompted, Work
from claudex.builds.services import BuildServices
from claudex.builds.slow_commands import ChoreDone, Chores, Slow
from claudex.builds.state import BuildState
from claudex.builds.store import RemoveBuild
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Message
from claudex.sandbox.network.route import Route

log = logging.getLogger(__name__)


class PreviewChanged(Message, frozen=True):
    pass


class BuildActor:
    def __init__(self, build: Build, services: BuildServices) -> None:
        self.mailbox = Mailbox[Any](1024)
        self.retired = trio.Event()
        self._stored = build
        self._services = services
        self._work: Work | None = None
        self._listening: trio.CancelScope | None = None
        self._furnished = False
        self._owed: set[Promise[Any]] = set()
        self._deleting: Promise[Any] | None = None

    async def run(self) -> None:
        """Returns with its mailbox closed and nothing left running."""
        try:
            async with await listen(self._stored.port) as listener:
                try:
                    async with trio.open_nursery() as self._nursery:
                        await self._open(listener)
                        await self._serve()
                        self.mailbox.abandon()
                        self._nursery.cancel_scope.cancel()
                finally:
                    await self._close()
        except* Exception:
            log.exception("Build %s failed", self._stored.build_id)
        finally:
            self.mailbox.abandon()
            for reply in self._owed:
                reply.give(gone())
            self.retired.set()

    async def _open(self, listener: trio.SocketListener) -> None:
        def changed() -> None:
            with suppress(Refusal):
                self.mailbox.post(PreviewChanged())

        build, live = self._stored, Preview(listener, changed)
        services, nursery, route = self._services, self._nursery, Route(self._services.environment)
        self._state = state = BuildState(build, services, live)
        self._workshop = workshop = Workshop(build, services, live, nursery, self._tell)
        self._prompts = Prompts(services.prompts, services.home, route, nursery)
        self._filler = Filler(state, workshop, services.images, route, nursery)
        self._chores = Chores(state, workshop, self._filler, self.mailbox, nursery)
        nursery.start_soon(live.run)
        if not build.simulated:
            nursery.start_soon(self._prompts.prepare)
        port = listener.socket.getsockname()[1]
        build = replace(reconciler.recovered(build), album=album.recovered(build.album))
        await state.note(replace(build, port=port))
        await self._tell(PreviewChanged())

    async def _close(self) -> None:
        if not self._deleting:
            await self._workshop.sandbox.pause()
            return
        try:
            # In this order a refusal loses nothing, since the checkpoints can fill a new sandbox.
            await self._workshop.sandbox.destroy()
            await self._services.history.ask(RemoveBuild(self._state.build))
            await self._workshop.destroy()
            await self._state.announce("build.deleted")
            self._deleting.give({})
        except Refusal as refusal:
            self._deleting.give(refusal)

    async def _serve(self) -> None:
        state = self._state
        async for message, reply, _ in self.mailbox:
            build = state.build
            match message:
                case c.BuildCommand() if reply:
                    await self._answer(message, reply)
                    if self._deleting:
                        return
                case Doing(words):
                    state.doing, state.stale = words, True
                case Metered(reading):
                    state.reading, state.stale = reading, True
                case PreviewChanged():
                    state.stale = True
                case Found(checkpoints, head):
                    await state.note(reconciler.with_checkpoints(build, checkpoints, head))
                case Checked(commit, errors):
                    await state.note(reconciler.with_check(build, commit, errors))
                case Began(base):
                    await state.note(replace(build, base=base))
                case Prompted(prompt):
                    await state.note(reconciler.prompted(build, prompt))
                case Left(seen):
                    await state.note(replace(build, seen=seen))
                case reconciler.Outcome():
                    self._work = state.doing = None
                    await state.note(
                        reconciler.concluded(build, message, time.time(), self._services.engines)
                    )
                case coordinator.Heard():
                    self._listening = None
                    await state.note(coordinator.applied(build, message, time.time()))
                case Surveyed() | album.Fetched() | Saved():
                    await self._filler.hear(message)
                case ChoreDone():
                    await self._chore_done(message, reply)
                case Lull():
                    await self._reconcile()
                    await state.publish()
                    if self._should_retire():
                        return

    async def _answer(self, command: c.BuildCommand, reply: Promise[Any]) -> None:
        self._state.active_at = trio.current_time()
        self._owed.add(reply)
        try:
            if isinstance(command, c.DeleteBuild):
                self._deleting = reply
            elif isinstance(command, Slow):
                self._chores.begin(command, reply, working=bool(self._work))
            else:
                await self._change(command)
                await self._reconcile()
                self._settle(reply, self._state.shown())
        except Refusal as refusal:
            self._settle(reply, refusal)

    async def _change(self, command: c.BuildCommand) -> None:
        state, build = self._state, self._state.build
        if isinstance(command, c.StopBuild) and self._listening:
            self._listening.cancel()
        match command:
            case c.Say():
                await state.commit(plan.requested(build, time.time(), command))
            case c.AddItem(title=title, detail=detail, request_id=request_id):
                await state.commit(plan.added(build, title, detail, request_id))
            case c.ChangeItem():
                await state.commit(plan.item_changed(build, command))
            case c.ChangeBuild():
                generation.require(self._services.images, command.picture_source)
                await state.commit(plan.changed(build, command))
            case c.PictureCommand():
                await self._filler.change(command)
            case c.StopBuild() if self._work:
                self._work.scope.cancel()
                await state.note(replace(build, pause=reconciler.stopped()))
            case c.StopBuild() if not build.pause and (
                build.batch or build.pending or build.unheard
            ):
                await state.commit(reconciler.paused(build, reconciler.stopped()))
            case c.ContinueBuild():
                if self._work and build.pause:
                    raise Refusal("busy", "It is still stopping. Try again in a moment.")
                await state.commit(plan.continued(build))
                self._furnished = False
                self._filler.try_again()

    async def _chore_done(self, done: ChoreDone, reply: Promise[Any] | None) -> None:
        state = self._state
        self._chores.ended(done)
        if isinstance(done.command, c.Restore) and not done.problem:
            await state.note(reconciler.restored(state.build, done.command.commit))
        if reply:
            self._settle(
                reply, Refusal.from_failure(done.problem) if done.problem else state.shown()
            )
        elif done.problem and not self._work:
            await state.note(reconciler.paused(state.build, done.problem))

    async def _reconcile(self) -> None:
        state = self._state
        if state.build.unheard and not self._listening:
            self._listening = trio.CancelScope()
            self._nursery.start_soon(self._coordinate, state.build, self._listening)
        if not state.build.template and state.build.pending and not state.build.unheard:
            first, *_ = await usable_templates(self._services, state.build.sandbox)
            await state.note(replace(state.build, template=first))
        if not (template := state.build.template):
            return
        if not self._furnished:
            self._furnished = True
            self._chores.furnish(template)
        await self._filler.reconcile(template)
        if not self._chores.restoring and (begun := reconciler.reconcile(state.build)):
            try:
                await state.commit(begun)
            except Refusal as refusal:
                await state.note(reconciler.paused(state.build, refusal.failure))
            else:
                self._work = Work(
                    self._services, self._workshop, self._prompts, state.build, template
                )
                self._nursery.start_soon(self._work.run)

    async def _coordinate(self, build: Build, scope: trio.CancelScope) -> None:
        message_ids = tuple(line.message_id for line in build.unheard)
        heard = coordinator.Heard(message_ids, build.provider, error=reconciler.stopped())
        with scope:
            usable = (
                [build.template]
                if build.template
                else await usable_templates(self._services, build.sandbox)
            )
            heard = await coordinator_call.coordinate(self._services, self._prompts, build, usable)
        await self._tell(heard)

    def _should_retire(self) -> bool:
        busy = bool(self._work or self._listening or self._chores.under_way or self._filler.busy)
        wanted = self._workshop.stays(busy=busy) or busy or self._workshop.preview.viewers
        idle_at = self._state.active_at + self._services.idle_seconds
        self.mailbox.set_alarm(math.inf if wanted else idle_at)
        return trio.current_time() >= self.mailbox.alarm and not self.mailbox.waiting

    def _settle(self, reply: Promise[Any], answer: object) -> None:
        reply.give(answer)
        self._owed.discard(reply)

    async def _tell(self, message: Message) -> None:
        await self.mailbox.send(message)
