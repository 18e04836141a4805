"""Creates and lists builds, and supervises their BuildActors, which wake when they are asked.

It imports the rest of build mode late, to keep a gateway without builds small.
"""

import secrets
from typing import TYPE_CHECKING, Any

import trio

from claudex import folder
from claudex.actors.mailbox import gone
from claudex.builds import commands as c
from claudex.builds.publish import token
from claudex.builds.records import Build
from claudex.builds.services import BuildServices
from claudex.builds.store import put_build, read_build, read_builds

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
        from claudex.builds import creation

        build = await creation.new_build(self._services, command)
        await self._services.core.history.ask(put_build, build)
        self._wake(build)
        return {"buildId": build.build_id}

    async def listing(self) -> dict[str, object]:
        from claudex.builds import creation

        builds = await self._services.core.history.browse(read_builds)
        return {"builds": [build.summary() for build in builds]} | await creation.choices(
            self._services
        )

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
        from claudex.builds.actor import BuildActor

        if self._nursery.cancel_scope.cancel_called:
            raise gone()
        if build.build_id not in self._actors:
            self._actors[build.build_id] = BuildActor(build, self._services)
            self._nursery.start_soon(self._supervise, build.build_id)

    async def _supervise(self, build_id: str) -> None:
        await self._actors[build_id].run()
        del self._actors[build_id]
