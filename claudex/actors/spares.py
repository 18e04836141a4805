"""Tracks each engine's spare: an empty session, already started, for the next plain chat."""

import uuid
from collections.abc import Mapping
from contextlib import suppress

import trio
from msgspec.structs import replace

from claudex.engines.catalog import Engines
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import SPARE, Job
from claudex.protocol.records import Provider

Pick = tuple[str | None, str | None]  # A model and an effort.

_FRESH_SECONDS = 60  # Later, the CLI may have been upgraded or removed since the spare started.


class Spares:
    def __init__(self, engines: Engines, environment: Mapping[str, str]) -> None:
        self._engines = engines
        self._environment = environment
        self._ready: dict[Provider, Pick] = {}
        self._stamps: dict[Provider, list[int]] = {}
        self._wanted: dict[Provider, Pick] = {}
        self._made_at: dict[Provider, float] = {}

    def make_job(self, provider: Provider, model: str | None, effort: str | None) -> Job:
        """The job that makes a spare, or goes on keeping the one that there is."""
        current = self._is_current(provider)
        if not current or provider not in self._ready:
            self._made_at[provider] = trio.current_time()
        self._ready[provider], self._stamps[provider] = (model, effort), self._stamp(provider)
        self._wanted.pop(provider, None)
        engine = self._engines[provider].identity
        job = Job(SPARE, uuid.uuid4().hex, engine, "", Plan("fresh"), task="prepare")
        return replace(job, model=model, effort=effort, takes_spare=current)

    def take(self, job: Job) -> bool:
        """Whether the spare is now this job's. Either way, the next such job will find one."""
        if job.workspace or job.plan.anchor or job.shared.instructions:
            return False
        provider = job.provider
        self._wanted[provider] = (job.model, job.effort)
        if self._ready.get(provider) != self._wanted[provider] or not self._is_current(provider):
            return False
        del self._ready[provider]
        return True

    def can_describe(self, provider: Provider) -> bool:
        """Whether the spare would say of its engine what a new process would."""
        if self._ready.get(provider) != (None, None) or not self._is_current(provider):
            return False
        return trio.current_time() < self._made_at[provider] + _FRESH_SECONDS

    def forget(self, provider: Provider) -> None:
        for known in (self._ready, self._stamps, self._wanted, self._made_at):
            known.pop(provider, None)

    def wanted(self) -> dict[Provider, Pick]:
        return dict(self._wanted)

    def _is_current(self, provider: Provider) -> bool:
        return self._stamps.get(provider) == self._stamp(provider)

    def _stamp(self, provider: Provider) -> list[int]:
        """A spare has read these files, so it is worthless once one of them changes."""
        engine, stamp = self._engines[provider], []
        for name in engine.startup_files:
            with suppress(OSError):
                stamp.append((engine.home(self._environment) / name).stat().st_mtime_ns)
        return stamp
