"""Supervises the EngineActors: starts one when needed, keeps a spare, and caps the idle ones."""

import math
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import trio
from msgspec.structs import replace

from claudex.actors.engine import EngineActor, Inbox, Retire, Submit
from claudex.actors.mailbox import Mailbox, Promise, gone
from claudex.actors.program_stamp import Stamp
from claudex.actors.read_pacer import ReadPacer
from claudex.actors.spares import Pick, Spares
from claudex.actors.standbys import Standbys
from claudex.engines.catalog import Engines
from claudex.engines.description import Engine
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.draft import Draft
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.records import Provider
from claudex.protocol.turns import BackgroundCommand, Turn
from claudex.protocol.workspace import Workspace
from claudex.sandbox import Launcher

MAX_IDLE = 6
MAX_HELD = 6  # Engines that only their background commands keep.

_CROWDED_OUT = Notice.of(
    "background_stopped",
    "Claudex stopped this reply's background commands to make room for newer ones. "
    "At most {count} engines are kept running for them.",
    count=MAX_HELD,
)

_Key = tuple[Provider, object]  # With the chat that owns it, or None if it serves them all.


@dataclass(eq=False)
class EnginePool:
    _nursery: trio.Nursery
    _engines: Engines
    _equip: Callable[[Engine], tuple[m.Machine, Launcher]]
    _idle_seconds: float
    _spares: Spares | None = None
    _stamp: Callable[[Engine], Stamp] = lambda _: None

    def __post_init__(self) -> None:
        self._actors: dict[_Key, EngineActor] = {}
        self._idle: list[EngineActor] = []  # The longest idle first.
        self._held: list[EngineActor] = []  # The longest held first.
        self._stamps: dict[EngineActor, Stamp] = {}  # Of the CLI that each was started on.
        self._pacer = ReadPacer()
        self._standbys = Standbys()
        self._learned: dict[Provider, dict[str, bytes]] = defaultdict(dict)
        self._leaving: dict[EngineActor, Provider] = {}  # Dismissed, but still finishing a turn.

    def submit(self, job: m.Job, chat: Mailbox[Any]) -> None:
        """The job's reports go to `chat`, the last of them saying how it ended."""
        key = self._key(job)
        if job.unattended and (key not in self._actors or self._actors[key].mailbox.closed):
            raise gone()  # It has full access, so it runs in its sandbox or not at all.
        self._standbys.saw(job)
        job = replace(job, learned=self._learned[job.provider].get("facts", b""))
        # With a process of its own, a chat has no use for the spare. A shared one has it inside.
        if self._spares and not (key[1] and key in self._actors) and self._spares.take(job):
            job = replace(job, takes_spare=True)
            if key[1] and (spare := self._actors.pop((job.provider, m.SPARE), None)):
                self._actors[key] = spare
        self._wake(key).mailbox.post(Submit(job, chat))

    def keep_spare(self, provider: Provider, model: str | None, effort: str | None = None) -> bool:
        """Have an empty session ready for whichever plain chat next wants one like this."""
        if self._spares:
            job = self._spares.make_job(provider, model, effort)
            with suppress(Refusal):
                self._wake(self._key(job)).mailbox.post(Submit(job, None))
        return self._spares is not None

    def standby_picks(self) -> dict[Provider, Pick]:
        """The engines that are worth a standby, and what to start each with."""
        picks = self._standbys.picks() if self._spares else {}
        return {
            p: pick for p, pick in picks.items() if not self._engines[p].abilities.share_process
        }

    def move_standby(self, provider: Provider, chat_id: str) -> None:
        if before := self._standbys.move(provider, chat_id):
            self._post((provider, before), Retire())

    @asynccontextmanager
    async def sandboxed(
        self, provider: Provider, chat_id: str, machine: m.Machine, launcher: Launcher
    ) -> AsyncIterator[None]:
        """Send a chat's jobs into a sandbox. The engine's process has gone when this ends."""
        key, engine = (provider, chat_id), self._engines[provider].identity
        actor = EngineActor(engine, machine, launcher, math.inf, lambda _: None, self._pacer)
        self._start(key, actor)
        try:
            yield
        finally:
            self._post(key, Retire())
            with trio.CancelScope(shield=True):
                await actor.retired.wait()

    def tell(self, job: m.Job, message: m.ForTurn) -> None:
        if job.provider in self._engines:
            self._post(self._key(job), message)
        for actor in (actor for actor, key in self._leaving.items() if key == job.provider):
            with suppress(Refusal):
                actor.mailbox.post(message, urgent=True)

    def stop(self, job: m.Job) -> None:
        self.tell(job, m.Stop(job.turn_id))

    def finished(self, job: m.Job) -> None:
        if job.task == "aside":
            self._post(self._key(job), Retire())

    def stop_command(self, chat_id: str, command: BackgroundCommand) -> None:
        self._post((command.provider, chat_id), m.StopCommand(command.command_id))

    def release(self, chat_id: str, provider: Provider | None = None) -> None:
        """Retire the processes that were kept for one chat."""
        for key in self._actors:
            if key[1] == chat_id and provider in (None, key[0]):
                self._post(key, Retire())

    def dismiss(self, provider: Provider) -> None:
        """Its key is gone, or now means another account. Turns that are running may finish."""
        for key in [key for key in self._actors if key[0] == provider]:
            self._post(key, Retire())
            self._leaving[self._actors.pop(key)] = provider
        self._learned.pop(provider, None)
        self._standbys.forget(provider)
        if self._spares:
            self._spares.forget(provider)

    async def describe(
        self, provider: Provider, workspace: Workspace | None = None, skills: str | None = None
    ) -> EngineInfo:
        asked, promise = m.Describe(workspace, skills), Promise[EngineInfo]()
        key = (provider, workspace and asked)
        spare = self._actors.get((provider, m.SPARE))
        fits = spare and not workspace and self._spares and self._spares.can_describe(provider)
        actor = spare if fits and spare and not spare.mailbox.closed else self._wake(key)
        await actor.mailbox.send(asked, promise)
        if workspace:
            self._post(key, Retire())
        return await promise.result()

    async def read_allowances(self, provider: Provider) -> EngineInfo:
        """In a process of its own, so that a slow vendor holds up no turn."""
        key = (provider, object())
        try:
            info: EngineInfo = await self._wake(key).mailbox.ask(m.Describe(allowances=True))
            return info
        finally:
            self._post(key, Retire())

    async def run_alone(self, job: m.Job) -> Turn:
        """Run a job that is no turn of a chat, in a process that is done when this returns."""
        key, inbox = (job.provider, object()), Mailbox[m.Report](1024)
        actor = self._wake(key)
        actor.mailbox.post(Submit(job, inbox))
        try:
            return await _gather(job, inbox, actor)
        finally:
            self._post(key, m.Stop(job.turn_id))
            self._post(key, Retire())
            # A terminal is about to open a session that was handed back.
            await (actor.retired if job.task == "hand_back" else actor.released).wait()

    def _key(self, job: m.Job) -> _Key:
        if job.task == "aside":  # The chat's own process keeps its session and its commands.
            return job.provider, job.turn_id
        shared = self._engines[job.provider].abilities.share_process and not job.workspace
        return job.provider, None if shared else job.chat_id

    def _wake(self, key: _Key) -> EngineActor:
        """The actor, started if need be. It is about to be given work, so it is no longer idle."""
        engine, actor = self._engines[key[0]], self._actors.get(key)
        stamp = self._stamp(engine)
        if outdated := actor in self._idle and self._stamps.get(actor) != stamp:
            self._post(key, Retire())  # Its successor resumes the session, as after any idle spell.
        if not actor or actor.mailbox.closed or outdated:
            when_idle = (self._idle_seconds, self._became_idle)
            learn = partial(self._learned[key[0]].__setitem__, "facts")
            parts = (*self._equip(engine), *when_idle, self._pacer, learn, self._became_held)
            actor = EngineActor(engine.identity, *parts)
            self._stamps[actor] = stamp
            self._start(key, actor)
        self._idle = [other for other in self._idle if other is not self._actors[key]]
        self._held = [other for other in self._held if other is not self._actors[key]]
        return self._actors[key]

    def _start(self, key: _Key, actor: EngineActor) -> None:
        self._nursery.start_soon(self._supervise, actor, self._actors.get(key))
        self._actors[key] = actor

    async def _supervise(self, actor: EngineActor, before: EngineActor | None) -> None:
        try:
            if before:  # It may still hold the session that this one is about to resume.
                await before.released.wait()
            await actor.run()
        finally:
            actor.released.set()
            actor.retired.set()
        self._leaving.pop(actor, None)
        self._stamps.pop(actor, None)
        # Not by `key`, since a spare gets another when it is taken.
        self._actors = {k: other for k, other in self._actors.items() if other is not actor}

    def _post(self, key: _Key, message: Inbox) -> None:
        if actor := self._actors.get(key):
            with suppress(Refusal):  # If it has gone, so has whatever this was about.
                actor.mailbox.post(message, urgent=True)

    def _became_idle(self, actor: EngineActor) -> None:
        """Only now is a spare replaced, so that starting it does not slow the turn that took it."""
        self._idle = [*(other for other in self._idle if not other.mailbox.closed), actor]
        self._held = [other for other in self._held if other is not actor]
        for provider, pick in self._spares.wanted().items() if self._spares else ():
            self.keep_spare(provider, *pick)
        self._keep_newest(self._idle, MAX_IDLE, Retire())

    def _became_held(self, actor: EngineActor) -> None:
        self._held = [*(other for other in self._held if not other.mailbox.closed), actor]
        self._keep_newest(self._held, MAX_HELD, Retire(_CROWDED_OUT))

    def _keep_newest(self, actors: list[EngineActor], count: int, retire: Retire) -> None:
        keys = {actor: key for key, actor in self._actors.items() if key[1] != m.SPARE}
        for key in [keys[actor] for actor in actors if actor in keys][:-count]:
            self._post(key, retire)


async def _gather(job: m.Job, inbox: Mailbox[m.Report], actor: EngineActor) -> Turn:
    draft = Draft(Turn(job.turn_id, None, job.prompt, job.provider))
    async for message, _, _ in inbox:
        for item in message.items if isinstance(message, m.Report) else ():
            if isinstance(item, m.Finished):
                turn = draft.turn()
                return replace(turn, status=item.status, error=item.error, anchor=item.anchor)
            if isinstance(item, m.SessionLost):
                plan = replace(job.plan, transcript=item.transcript)
                actor.mailbox.post(Submit(replace(job, plan=plan), inbox))
            elif isinstance(item, ev.BaseEvent):
                draft.apply(item)
    raise AssertionError("Nobody closes the inbox.")
