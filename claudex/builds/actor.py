"""The BuildActor: it answers commands and its tasks' reports, and reconciles after each batch.

Whatever is slow runs in a task beside it, so that Stop is always handled.
"""

import logging
import math
import shutil
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, assert_never

import trio
from msgspec.structs import replace

from claudex.actors.mailbox import Lull, Mailbox, Promise, gone
from claudex.builds import commands as c
from claudex.builds import coordinator_call, creation
from claudex.builds.checker import Checker
from claudex.builds.decisions import album, coordinator, plan, reconciler, versions
from claudex.builds.decisions.coordinator import CoordinatorResult
from claudex.builds.decisions.reconciler import RunEnded
from claudex.builds.holds import Holds
from claudex.builds.messages import CheckEnded, Update
from claudex.builds.pictures import generation
from claudex.builds.pictures.filler import PictureFiller, PictureReport
from claudex.builds.preview.live import listen
from claudex.builds.publish.publisher import Publisher
from claudex.builds.records import Build
from claudex.builds.resources import BuildResources
from claudex.builds.run import BuildRun
from claudex.builds.services import BuildServices
from claudex.builds.state import BuildState
from claudex.builds.store import remove_build
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure, Message

log = logging.getLogger(__name__)


class TaskEnded(Message, frozen=True):
    command: c.SlowCommand | None  # None if it prepared the sandbox.
    problem: Failure | None


Report = Update | CheckEnded | PictureReport | RunEnded | CoordinatorResult | TaskEnded
_Job = Callable[[], Awaitable[Any]]


class BuildActor:
    def __init__(self, build: Build, services: BuildServices) -> None:
        self.mailbox = Mailbox[c.AnyBuildCommand | Report](1024)
        self.retired = trio.Event()
        self._stored = build
        self._services = services
        self._run: BuildRun | None = None
        self._coordinating: trio.CancelScope | None = None
        self._tasks = 0
        self._holds = Holds()
        self._prepared = self._restoring = False
        self._active_at = trio.current_time()
        self._unanswered: set[Promise[Any]] = set()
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
            for reply in self._unanswered:
                reply.give(gone())
            self.retired.set()

    async def _open(self, listener: trio.SocketListener) -> None:
        build, services = self._stored, self._services
        self._resources = BuildResources(build, services, listener, self._nursery, self.mailbox)
        self._state = state = BuildState(build, services.core, self._resources.preview)
        self._filler = PictureFiller(state, self._resources, self._holds)
        self._checker = Checker(state, self._resources)
        self._publisher = Publisher(state, self._resources)
        await self._publisher.load()
        build = reconciler.after_restart(versions.upgrade(build))
        build = replace(build, album=album.after_restart(build.album))
        await state.commit_or_pause(replace(build, port=listener.socket.getsockname()[1]))
        self._resources.preview_changed()

    async def _close(self) -> None:
        if not self._deleting:
            await self._resources.sandbox.pause()
            return
        build, services = self._state.build, self._services.core
        try:
            # In this order a refusal loses nothing, since the checkpoints can fill a new sandbox.
            await self._resources.sandbox.destroy()
            await services.history.erase(remove_build, build)
            await trio.to_thread.run_sync(shutil.rmtree, self._resources.folder, True)
            await services.edge.announce("build.deleted", buildId=build.build_id)
            self._deleting.give({})
        except Refusal as refusal:
            self._deleting.give(refusal)

    async def _serve(self) -> None:
        state = self._state
        async for message, reply, _ in self.mailbox:
            if isinstance(message, Update):
                await state.apply(message)
            elif isinstance(message, CheckEnded):
                self._checker.ended()
            elif isinstance(message, PictureReport):
                await self._filler.apply(message)
            elif isinstance(message, c.BuildCommand):
                assert reply
                await self._answer(message, reply)
                if self._deleting:
                    return
            elif isinstance(message, RunEnded):
                self._run = None
                state.mark_changed(doing=None)
                engines = self._services.core.engines.sandboxed()
                ended = reconciler.end_run(state.build, message, time.time(), engines)
                await state.commit_or_pause(ended)
            elif isinstance(message, CoordinatorResult):
                self._coordinating = None
                await state.commit_or_pause(coordinator.apply(state.build, message, time.time()))
            elif isinstance(message, TaskEnded):
                await self._task_ended(message, reply)
            elif isinstance(message, Lull):
                await self._reconcile()
                if state.unpublished:
                    self._active_at = trio.current_time()
                    await state.publish()
                if self._should_retire():
                    return
            else:
                assert_never(message)

    async def _answer(self, command: c.AnyBuildCommand, reply: Promise[Any]) -> None:
        self._active_at = trio.current_time()
        self._unanswered.add(reply)
        try:
            if isinstance(command, c.DeleteBuild):
                self._deleting = reply
            elif isinstance(command, c.SlowCommand):
                self._start_task(self._job_for(command, reply), command, reply)
            else:
                await self._change(command)
                await self._reconcile()
                self._reply(reply, since=command.since)
        except Refusal as refusal:
            self._reply(reply, refusal)

    def _reply(
        self, reply: Promise[Any], refusal: Refusal | None = None, since: int | None = None
    ) -> None:
        """With the build, unless it is refused or a task has answered already."""
        state, pictures = self._state, {"album": self._filler.summary()}
        reply.give(
            refusal or state.summary() | state.revisions.lists(state.build, since) | pictures
        )
        self._unanswered.discard(reply)

    async def _change(self, command: c.QuickCommand) -> None:
        state, build = self._state, self._state.build
        match command:
            case c.GetBuild():
                pass
            case c.Say():
                await state.commit(plan.add_request(build, time.time(), command))
            case c.AddItem(repair=True):
                await state.commit(plan.add_repair(build, command))
            case c.Reword():
                await state.commit(plan.reword(build, command))
            case c.UndoItem():
                await state.commit(plan.undo_item(build, command.item_id))
            case c.HoldItem(item_id=item_id, held=held):
                if held:
                    plan.require_waiting(build, item_id)
                self._holds.set(item_id, command.holder_id, held=held)
            case c.AddItem(title=title, detail=detail, request_id=request_id):
                await state.commit(plan.add_item(build, title, detail, request_id))
            case c.ChangeItem():
                await state.commit(plan.change_item(build, command))
            case c.ChangeBuild():
                generation.require(self._services.images, command.picture_source)
                await state.commit(plan.change_build(build, command))
            case c.AddPicture() | c.RemovePicture() | c.ChangeSlot() | c.RefillSlot():
                await self._filler.change(command)
            case c.SavePictures():
                self._filler.retry()
            case c.StopBuild():
                if self._coordinating:
                    self._coordinating.cancel()
                if self._run:
                    self._run.stop()
                    await state.commit_or_pause(replace(build, pause=reconciler.STOPPED))
                elif build.has_work and not build.pause:
                    await state.commit(reconciler.pause(build, reconciler.STOPPED))
            case c.ContinueBuild():
                if self._run and build.pause:
                    raise Refusal("busy", "It is still stopping. Try again in a moment.")
                await state.commit(plan.resume(build))
                self._prepared = False
                self._filler.retry()
            case _:
                assert_never(command)

    def _job_for(self, command: c.SlowCommand, reply: Promise[Any]) -> _Job:
        """Raises a Refusal if it cannot start. The job's result, if it has one, is the answer."""
        build, filler = self._state.build, self._filler
        match command:
            case c.ExportBuild():
                return partial(filler.export, plan.template_of(build), command.format)
            case c.PublishBuild():
                return partial(self._publisher.publish, command)
            case c.UploadPicture():
                return partial(filler.upload, command, reply)
            case c.GetPicture():
                return partial(filler.read, command.picture_id)
            case c.ViewCheckpoint():
                checkpoint = plan.checkpoint_of(build, command.commit)
                return partial(self._resources.replay, plan.template_of(build), checkpoint)
            case c.Restore():
                checkpoint = plan.checkpoint_of(build, command.commit)
                if self._run or self._restoring:
                    raise Refusal("busy", "The page is being worked on. Stop that first.")
                return partial(filler.restore, plan.template_of(build), checkpoint)
            case _:
                assert_never(command)

    def _start_task(
        self, job: _Job, command: c.SlowCommand | None, reply: Promise[Any] | None
    ) -> None:
        async def task() -> None:
            result = await self._resources.attempt(job)
            problem = result if isinstance(result, Failure) else None
            if result and reply and not problem:
                reply.give(result)
            await self.mailbox.send(TaskEnded(command, problem), reply)

        self._tasks += 1
        self._restoring |= isinstance(command, c.Restore)
        self._nursery.start_soon(task)

    async def _task_ended(self, ended: TaskEnded, reply: Promise[Any] | None) -> None:
        state, command, problem = self._state, ended.command, ended.problem
        self._tasks -= 1
        self._restoring &= not isinstance(command, c.Restore)
        if reply:
            refusal = Refusal.from_failure(problem) if problem else None
            self._reply(reply, refusal, command.since if command else None)
        elif problem and not self._run:
            await state.commit_or_pause(reconciler.pause(state.build, problem))

    async def _reconcile(self) -> None:
        state, services, resources = self._state, self._services, self._resources
        if state.build.pending_requests and not self._coordinating:
            self._coordinating = trio.CancelScope()
            self._nursery.start_soon(self._coordinate, state.build, self._coordinating)
        if state.build.pending_items and not (state.build.template or state.build.pending_requests):
            first, *_ = await creation.usable_templates(services, state.build.sandbox)
            await state.commit_or_pause(replace(state.build, template=first))
        if not (template := state.build.template):
            return
        left_work = state.build.working and not self._run
        if not self._prepared or (left_work and not (self._tasks or state.build.pause)):
            self._prepared = True
            job = resources.collect_work if left_work else resources.prepare
            self._start_task(partial(job, template), None, None)
        await self._filler.reconcile(template)
        held = self._holds.subjects()
        if not self._restoring and (started := reconciler.start_run(state.build, held)):
            try:
                await state.commit(started)
            except Refusal as refusal:
                await state.commit_or_pause(reconciler.pause(state.build, refusal.failure))
            else:
                self._run = BuildRun(resources, state.build, template)
                self._nursery.start_soon(self._run.run)
        self._checker.reconcile(template, idle=not (self._run or self._restoring))

    async def _coordinate(self, build: Build, scope: trio.CancelScope) -> None:
        message_ids = tuple(line.message_id for line in build.pending_requests)
        result = CoordinatorResult(message_ids, build.provider, error=reconciler.STOPPED)
        with scope:
            result = await coordinator_call.ask(self._resources, build, message_ids)
        await self.mailbox.send(result)

    def _should_retire(self) -> bool:
        """Never with a metered sandbox: a visit to the preview must be able to resume it."""
        resources = self._resources
        busy = bool(self._run or self._coordinating or self._tasks or self._filler.busy)
        resources.idle_timer.set_busy(busy := busy or self._checker.busy)
        lapse = self._holds.next_lapse
        wanted = busy or resources.sandbox.meter or resources.preview.viewers or lapse < math.inf
        idle_at = math.inf if wanted else self._active_at + self._services.core.idle_seconds
        self.mailbox.set_alarm(min(idle_at, lapse))
        return trio.current_time() >= idle_at and not self.mailbox.waiting
