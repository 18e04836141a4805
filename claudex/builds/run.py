"""One run: a turn of the build's chat in its sandbox, then a last save, then the checks."""

import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors.edge import CLIENT_QUEUE
from claudex.actors.mailbox import gone
from claudex.actors.projects import upload
from claudex.builds import direct
from claudex.builds import messages as m
from claudex.builds.decisions import run_text
from claudex.builds.decisions.reconciler import RunEnded
from claudex.builds.pictures.site import is_generated
from claudex.builds.prompts import RUN_POLICY
from claudex.builds.records import Build, Template
from claudex.builds.resources import BuildResources
from claudex.protocol import commands as c
from claudex.protocol import events as ev
from claudex.protocol.draft import Draft
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import STOP_SECONDS, Spawn
from claudex.protocol.records import Words
from claudex.protocol.turn_request import Choice, TurnRequest
from claudex.protocol.workspace import Place, Unattended
from claudex.sandbox import Process, SandboxedCli

_ChatEvent = ev.Event | ev.BackgroundUpdated
_EVENT: msgspec.json.Decoder[_ChatEvent] = msgspec.json.Decoder(_ChatEvent)
_HOOK_EVENTS = ("Stop", "SessionEnd")


class BuildRun:
    def __init__(self, resources: BuildResources, build: Build, template: Template) -> None:
        self._scope = trio.CancelScope()
        self._services = resources.services
        self._resources = resources
        self._policy = ""
        self._build = build
        self._template = template
        self._outcome = RunEnded("interrupted")
        self._draft: Draft | None = None
        self._base = ""
        self._owed = {error for item in build.running_items for error in item.errors}
        self._baseline_saved = trio.Event()

    async def run(self) -> None:
        with self._scope:
            async with self._resources.checkpoints.lock:
                if error := await self._resources.attempt(self._steps):
                    self._outcome = replace(self._outcome, status="failed", error=error)
        await self._resources.send(self._outcome)

    def stop(self) -> None:
        self._scope.cancel()

    async def _steps(self) -> None:
        resources, checkpoints = self._resources, self._resources.checkpoints
        await resources.send(m.ActivityChanged(Words.of("starting", "Getting ready")))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._fetch_policy)
            await resources.prepare(self._template)
        known = list(checkpoints.known)
        try:
            if not await self._without_engine():
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._save_baseline)
                    await self._turn()
        finally:
            # The Stop hook does not fire on an interrupt, an API error or a kill.
            with trio.CancelScope(shield=True):
                await checkpoints.save_all()
                await resources.send(m.EngineStopped(checkpoints.head if self._draft else None))
        new = [commit for commit in checkpoints.known if commit not in known]
        await resources.refuse_leaks([*new, *(f"^{commit}" for commit in known)])
        if self._outcome.status == "completed":
            self._outcome = replace(self._outcome, status="interrupted")  # Until it is checked.
            await resources.send(
                m.ActivityChanged(Words.of("checking", "Checking that the page works"))
            )
            changed = bool(await resources.repository.changed_files(self._base, checkpoints.head))
            errors = await self._errors(new) if changed or self._owed else ()
            self._outcome = replace(
                self._outcome, status="completed", changed=changed, errors=errors
            )

    async def _without_engine(self) -> bool:
        resources, build = self._resources, self._build
        item = build.running_items[0]
        if not item.direct or item.errors:
            return False
        await self._save_baseline()
        if done := await direct.apply(
            resources.checkpoints, resources.repository, build, self._template, item
        ):
            self._outcome = RunEnded("completed")
        return done

    async def _fetch_policy(self) -> None:
        if not self._build.simulated:  # A script reads no prompt.
            used, self._policy = await self._resources.prompts.get(RUN_POLICY)
            await self._resources.send(m.PromptLoaded(used))

    async def _save_baseline(self) -> None:
        """Save any edit made by hand since the last run, while the engine is starting."""
        if self._baseline_saved.is_set():
            return
        await self._resources.checkpoints.save_all()
        self._base = self._build.base or self._resources.checkpoints.head
        await self._resources.send(m.BaselineSet(self._base))
        self._baseline_saved.set()

    @asynccontextmanager
    async def _launch(self, site: SandboxedCli, spawn: Spawn) -> AsyncIterator[Process]:
        """The engine gets no input, and so touches nothing, until the baseline is saved."""
        async with site.launcher(spawn) as process:
            await self._baseline_saved.wait()
            yield process

    async def _turn(self) -> None:
        resources, build, head = self._resources, self._build, self._resources.checkpoints.head
        knowledge = await resources.repository.read(head, "AGENTS.md")
        seen = build.seen or head
        changed = await resources.repository.changed_files(seen, head) if seen != head else []
        locate = partial(direct.with_sources, resources.repository, head, self._template)
        items = tuple([await locate(i) if i.targets else i for i in build.running_items])
        unseen = [path for path in changed if not is_generated(path)]
        prompt = run_text.run_prompt(replace(build, items=items), head, unseen)
        shots = await resources.screenshots(head) if self._owed and not build.simulated else {}
        shown = tuple([await upload(self._services.core, *shot) for shot in shots.items()])
        pool = self._services.core.pool
        async with (
            resources.engine(build) as (machine, site),
            pool.sandboxed(build.provider, build.chat_id, machine, partial(self._launch, site)),
            trio.open_nursery() as nursery,
        ):
            place = await self._place(site, run_text.instructions(self._policy, knowledge))
            engines = (Choice(build.provider, build.model),)
            request = TurnRequest(prompt, engines, place, "build", attachments=shown)
            await self._send_turn(request, nursery)
            nursery.cancel_scope.cancel()

    async def _place(self, site: SandboxedCli, instructions: str) -> Place:
        """The engine's instructions and hooks. Its endpoint and login are the sandbox's affair."""
        if walls := site.walls:  # A hook would run outside them.
            unattended = Unattended(instructions, site.settings, (), walls)
            return Place(walls.workspace, "edit", unattended=unattended)
        sandbox, script = self._resources.sandbox, self._resources.checkpoints.script
        hooks = {event: shlex.join([*script, "hook", event]) for event in _HOOK_EVENTS}
        path = ""
        if encode := self._services.core.engines[self._build.provider].run_settings:
            path = await sandbox.provide("run-settings.json", encode(hooks, sandbox.confined))
        unattended = Unattended(instructions, path, tuple(hooks.items()))
        return Place(
            sandbox.workspace, "full" if sandbox.confined else "edit", unattended=unattended
        )

    async def _send_turn(self, message: TurnRequest, nursery: trio.Nursery) -> None:
        chat_id = self._build.chat_id
        listener, events = trio.open_memory_channel[list[bytes]](CLIENT_QUEUE)
        with trio.CancelScope(shield=True):
            await self._services.chats.ask(chat_id, message, listener)
        try:
            await self._read_events(events, nursery)
        except trio.Cancelled:
            with trio.move_on_after(STOP_SECONDS + 1, shield=True), suppress(Refusal):
                await self._services.chats.ask(chat_id, c.Interrupt(chat_id))
                await self._read_events(events, None)
            raise
        finally:
            events.close()
            if self._draft:
                turn = self._draft.turn()
                text = turn.last_text if turn.status == "completed" else ""
                status = "interrupted" if self._scope.cancel_called else turn.status
                fields = {"status": status, "error": turn.error, "text": text, "usage": turn.usage}
                self._outcome = replace(self._outcome, **fields)
        if self._outcome.status == "running":
            raise gone()

    async def _read_events(
        self, events: trio.MemoryReceiveChannel[list[bytes]], nursery: trio.Nursery | None
    ) -> None:
        async for batch in events:
            for event in map(_EVENT.decode, batch):
                if isinstance(event, ev.BackgroundUpdated):
                    continue
                if isinstance(event, ev.TurnStarted):
                    self._draft = Draft(event.turn)
                if isinstance(event, ev.Noticed) and event.notice.kind == "overage":
                    await self._resources.send(
                        m.OverageBegan(msgspec.convert(event.notice, Words, from_attributes=True))
                    )
                if words := run_text.activity(self._build, event):
                    await self._resources.send(m.ActivityChanged(words))
                    if nursery and isinstance(event, ev.ActionUpdated):  # Only an action commits.
                        nursery.start_soon(self._resources.checkpoints.watch)
                        nursery = None
                if self._draft:
                    self._draft.apply(event)

    async def _errors(self, new: list[str]) -> tuple[str, ...]:
        """Those that the batch owes or brought in. An open page counts only with no browser."""
        resources, head = self._resources, self._resources.checkpoints.head
        errors = await resources.check(self._template, head)
        if not resources.browser and (reported := await resources.preview.home_errors()):
            await resources.send(m.PageReported(head, tuple(reported)))
            errors = (*errors, *reported)
        base = self._build.checkpoint(self._base)
        old = set(base.reported if base else ())
        if base and base.checked:
            old.update(base.errors or ())
        elif errors:  # Only now, so that it never delays the engine.
            old.update(await resources.check(self._template, self._base))
        errors = tuple(error for error in errors if error in self._owed or error not in old)
        for commit in new if errors else ():  # To tell which of them brought each one in.
            if commit not in (head, self._base):
                await resources.check(self._template, commit)
        return errors
