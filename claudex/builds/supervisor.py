"""Creates and lists builds, and supervises their BuildActors, which wake when they are asked."""

import secrets
import time
from typing import TYPE_CHECKING, Any, get_args

import trio

from claudex import folder
from claudex.actors.mailbox import gone
from claudex.builds import commands as c
from claudex.builds.decisions import plan
from claudex.builds.pictures import generation
from claudex.builds.pictures.records import Album
from claudex.builds.publish import token
from claudex.builds.records import Build, SandboxKind
from claudex.builds.services import BuildServices
from claudex.builds.store import put_build, read_build, read_builds
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure, Words
from claudex.protocol.text import headline
from claudex.sandbox import kinds

if TYPE_CHECKING:
    from claudex.builds.actor import BuildActor


class Builds:
    def __init__(self, nursery: trio.Nursery, services: BuildServices) -> None:
        self._nursery = nursery
        self._services = services
        self._actors: dict[str, BuildActor] = {}

    async def recover(self) -> None:
        """Wake the builds that the last shutdown cut short, to save their work and pause."""
        for build in await self._services.core.history.ask(read_builds, True):
            self._wake(build)

    async def create(self, command: c.CreateBuild) -> dict[str, str]:
        services, core, now = self._services, self._services.core, time.time()
        provider = command.provider or core.engines.default
        # Without a choice it is a sandbox or nothing. Only the demo's own script may do without.
        kind: SandboxKind = command.sandbox or (
            "host" if core.simulated else await kinds.default(provider, services.host_info)
        )
        _require(await kinds.problem(kind, services.host_info))
        if command.template:
            _require((await services.template_problems(kind))[command.template])
        generation.require(services.images, command.picture_source)
        build = Build(
            secrets.token_hex(6),
            headline(command.name or "", 200),
            command.template,
            provider,
            kind,
            now,
            now,
            command.model or core.model_of(provider),
            command.failover,
            core.simulated,
            album=Album(command.picture_source),
        )
        if await services.must_go_native(build):
            build = plan.go_native(build, now, core.engines.name_of(provider))
        await core.history.ask(put_build, build)
        self._wake(build)
        return {"buildId": build.build_id}

    async def listing(self) -> dict[str, object]:
        services, host_info = self._services, self._services.host_info
        builds = await services.core.history.browse(read_builds)
        problems = {k: await kinds.problem(k, host_info) for k in get_args(SandboxKind)}
        return {
            "builds": [build.summary() for build in builds],
            "sandboxes": problems,
            "defaultSandboxes": {p: await kinds.default(p, host_info) for p in host_info.clis},
            "templates": await services.template_problems(None),
        }

    async def ask(self, command: c.AnyBuildCommand) -> Any:
        self._services.chats.require_running()
        build_id = command.build_id
        while not (actor := self._actors.get(build_id)) or actor.mailbox.closed:
            if actor:  # It holds the port and the sandbox until it has gone.
                await actor.retired.wait()
            self._wake(await self._services.core.history.ask(read_build, build_id))
        return await actor.mailbox.ask(command, urgent=isinstance(command, c.StopBuild))

    async def netlify_token(self, *, forget: bool) -> dict[str, str | None]:
        if forget:
            await token.forget(self._services)
        return await token.describe(self._services)

    async def sweep(self, free: bool) -> int:
        """The built sites of sleeping builds. Each is built again when it is next asked for."""
        root = self._services.core.home / "builds"
        asleep = [sites for sites in root.glob("*/sites") if sites.parent.name not in self._actors]
        for sites in asleep if free else ():  # Set aside at once, before its build can wake.
            sites.rename(sites.with_suffix(f".{secrets.token_hex(4)}"))
        unused = [*root.glob("*/sites.*"), *(() if free else asleep)]
        return await trio.to_thread.run_sync(folder.sweep, unused, free)

    def _wake(self, build: Build) -> None:
        from claudex.builds.actor import BuildActor  # Late, to keep a gateway without builds small.

        if self._nursery.cancel_scope.cancel_called:
            raise gone()
        if build.build_id not in self._actors:
            self._actors[build.build_id] = BuildActor(build, self._services)
            self._nursery.start_soon(self._supervise, build.build_id)

    async def _supervise(self, build_id: str) -> None:
        await self._actors[build_id].run()
        del self._actors[build_id]


def _require(problem: Words | None) -> None:
    if problem:
        failure = Failure("bad_request", problem.message, problem.template, problem.params)
        raise Refusal.from_failure(failure)
