"""One run: a turn of the build's chat in its sandbox, then the fuse, then the checks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors.edge import CLIENT_QUEUE
from claudex.actors.mailbox import gone
from claudex.builds import demo, run_config
from claudex.builds.decisions import run_text
from claudex.builds.decisions.reconciler import Outcome
from claudex.builds.demo_machine import DemoBuilderMachine
from claudex.builds.pictures.site import is_ours
from claudex.builds.prompts import RUN_POLICY, Prompts
from claudex.builds.records import Build, PromptUsed, Template
from claudex.builds.resources import Checked, Doing, Workshop
from claudex.builds.services import BuildServices
from claudex.protocol import commands as c
from claudex.protocol import events as ev
from claudex.protocol.draft import Draft
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.machine import STOP_SECONDS, Machine, Setup, Spawn
from claudex.protocol.records import Message, Words
from claudex.protocol.turn_request import Choice, TurnRequest
from claudex.sandbox import Launcher, Process

_Heard = ev.Event | ev.BackgroundUpdated
_EVENT: msgspec.json.Decoder[_Heard] = msgspec.json.Decoder(_Heard)


class Began(Message, frozen=True):
    """The commit before the work in hand, against which errors are new."""

    base: str


class Prompted(Message, frozen=True):
    """Told before the engine starts, so that a run that is cut short has it on record too."""

    prompt: PromptUsed


class Left(Message, frozen=True):
    """The commit at which an engine last saw the workspace."""

    seen: str


class Work:
    def __init__(
        self,
        services: BuildServices,
        workshop: Workshop,
        prompts: Prompts,
        build: Build,
        template: Template,
    ) -> None:
        self.scope = trio.CancelScope()  # Stop cancels it.
        self._services = services
        self._workshop = workshop
        self._prompts = prompts
        self._policy = ""
        self._build = build
        self._template = template
        self._outcome = Outcome("interrupted")
        self._draft: Draft | None = None
        self._base = ""
        self._settled = trio.Event()

    async def run(self) -> None:
        with self.scope:
            try:
                with storage_errors(self._workshop.folder):
                    async with self._workshop.checkpoints.turn:
                        await self._steps()
            except* Refusal as refusals:
                error = Refusal.first_of(refusals).failure
                self._outcome = replace(self._outcome, status="failed", error=error)
        await self._workshop.tell(self._outcome)

    async def _steps(self) -> None:
        workshop, checkpoints = self._workshop, self._workshop.checkpoints
        await workshop.tell(Doing(Words.of("starting", "Getting ready")))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._fetch_policy)
            await workshop.furnish(self._template)
        known = list(checkpoints.known)
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._settle_first)
                await self._turn()
        finally:
            # The Stop hook does not fire on an interrupt, an API error or a kill.
            with trio.CancelScope(shield=True):
                await checkpoints.settle()
                if self._draft:
                    await workshop.tell(Left(checkpoints.head))
        new = [commit for commit in checkpoints.known if commit not in known]
        await workshop.refuse_leaks([*new, *(f"^{commit}" for commit in known)])
        if self._outcome.status == "completed":
            self._outcome = replace(self._outcome, status="interrupted")  # Until it is checked.
            await workshop.tell(Doing(Words.of("checking", "Checking that the page works")))
            changed = bool(await workshop.repository.differing(self._base, checkpoints.head))
            errors = await self._new_errors(self._base) if changed else ()
            self._outcome = replace(
                self._outcome, status="completed", changed=changed, errors=errors
            )

    async def _fetch_policy(self) -> None:
        if not self._build.simulated:  # A script reads no prompt.
            used, self._policy = await self._prompts.get(RUN_POLICY)
            await self._workshop.tell(Prompted(used))

    async def _settle_first(self) -> None:
        """Save any edit made by hand since the last run, while the engine is starting."""
        await self._workshop.checkpoints.settle()
        self._base = self._build.base or self._workshop.checkpoints.head
        await self._workshop.tell(Began(self._base))
        self._settled.set()

    @asynccontextmanager
    async def _once_settled(self, launcher: Launcher, spawn: Spawn) -> AsyncIterator[Process]:
        """The engine gets no input, and so touches nothing, until then."""
        async with launcher(spawn) as process:
            await self._settled.wait()
            yield process

    async def _turn(self) -> None:
        workshop, build, head = self._workshop, self._build, self._workshop.checkpoints.head
        knowledge = await workshop.repository.read(head, "AGENTS.md")
        place = await run_config.configure(
            workshop.sandbox, workshop.checkpoints, self._policy, knowledge
        )
        moved = build.seen not in (None, head)
        unseen = await workshop.repository.differing(build.seen or head, head) if moved else []
        prompt = run_text.run_prompt(build, head, [path for path in unseen if not is_ours(path)])
        request = TurnRequest(prompt, (Choice(build.provider, build.model),), place, "build")
        async with (
            self._engine() as (machine, launcher),
            self._services.pool.sandboxed(
                build.provider, build.chat_id, machine, partial(self._once_settled, launcher)
            ),
            trio.open_nursery() as nursery,
        ):
            await self._follow(request, nursery)
            nursery.cancel_scope.cancel()

    @asynccontextmanager
    async def _engine(self) -> AsyncIterator[tuple[Machine, Launcher]]:
        sandbox, provider = self._workshop.sandbox, self._build.provider
        engine = self._services.engines[provider]
        if self._build.simulated:
            argv = (sandbox.python, "-I", await sandbox.provide("demo.zip", demo.archive()))
            yield DemoBuilderMachine(engine.identity, argv), sandbox.start
            return
        async with sandbox.engine(provider) as site:
            # The machine lasts, for what it has learnt of its CLI. Each run has a new process.
            setup = Setup(
                engine.identity, site.program, sandbox.workspace, str(self._workshop.folder)
            )
            machines = self._workshop.machines
            yield machines.setdefault(provider, engine.machine(setup)), site.launcher

    async def _follow(self, message: TurnRequest, nursery: trio.Nursery) -> None:
        chat_id = self._build.chat_id
        listener, events = trio.open_memory_channel[list[bytes]](CLIENT_QUEUE)
        with trio.CancelScope(shield=True):
            await self._services.chats.ask(chat_id, message, listener)
        try:
            await self._read(events, nursery)
        except trio.Cancelled:
            with trio.move_on_after(STOP_SECONDS + 1, shield=True), suppress(Refusal):
                await self._services.chats.ask(chat_id, c.Interrupt(chat_id))
                await self._read(events, None)
            raise
        finally:
            events.close()
            if self._draft:
                turn = self._draft.turn()
                text = turn.last_text if turn.status == "completed" else ""
                status = "interrupted" if self.scope.cancel_called else turn.status
                fields = {"status": status, "error": turn.error, "text": text, "usage": turn.usage}
                self._outcome = replace(self._outcome, **fields)
        if self._outcome.status == "running":
            raise gone()

    async def _read(
        self, events: trio.MemoryReceiveChannel[list[bytes]], nursery: trio.Nursery | None
    ) -> None:
        tell = self._workshop.tell
        async for batch in events:
            for event in map(_EVENT.decode, batch):
                match event:
                    case ev.TurnStarted(turn=turn):
                        self._draft = Draft(turn)
                    case ev.HandoffDone():
                        repairing = self._build.batch and self._build.batch.errors
                        fixing = Words.of("repairing", "Fixing a problem")
                        await tell(Doing(fixing if repairing else Words.of("thinking", "Thinking")))
                    case ev.ActionUpdated(action) if action.status == "running":
                        await tell(Doing(run_text.doing(action)))
                        if nursery:  # Not before, since only an action can commit.
                            nursery.start_soon(self._workshop.checkpoints.follow)
                            nursery = None
                    case ev.Retrying():
                        await tell(Doing(Words.of("retrying", "The service is slow. Trying again")))
                    case ev.Silent():
                        await tell(Doing(Words.of("silent", "Still waiting for the engine")))
                if self._draft and not isinstance(event, ev.BackgroundUpdated):
                    self._draft.apply(event)

    async def _new_errors(self, base: str) -> tuple[str, ...]:
        """Those of the template's check and of the preview, if open, that `base` did not have."""
        workshop, head = self._workshop, self._workshop.checkpoints.head
        errors = (*await workshop.check(self._template, head), *await workshop.preview.settled())
        await workshop.tell(Checked(head, errors))
        stored = self._build.checkpoint(base)
        old = stored.errors if stored else None
        if errors and old is None:  # Only now, so that it never delays the engine.
            old = await workshop.check(self._template, base)
            await workshop.tell(Checked(base, old))
        return tuple(error for error in errors if error not in (old or ()))
