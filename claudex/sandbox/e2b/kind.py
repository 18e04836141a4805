"""What each of a build's processes is given at E2B, and when its sandbox runs, pauses and ends."""

import errno
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.protocol.records import Provider
from claudex.sandbox import (
    Process,
    SandboxedCli,
    Served,
    commands,
    environment,
    node,
    with_graceful_exit,
)
from claudex.sandbox.e2b import image
from claudex.sandbox.e2b.link import Link, paused, unresponsive
from claudex.sandbox.e2b.remote import Remote
from claudex.sandbox.environment import PROXY_PORT, RELAY_PORT
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.keyring import Keyring
from claudex.sandbox.local import relative
from claudex.sandbox.meter import Meter, Reading
from claudex.sandbox.network import egress, relay

_PUBLIC_REGISTRY = "https://registry.npmjs.org/"
_PAUSE_SECONDS = 20
# In one step, since a process may be reading the one before.
_WRITE = 'mkdir -p "${1%/*}" && cat >"$1.$$" && chmod 500 "$1.$$" && mv -f "$1.$$" "$1"'


class E2B:
    confined = True
    workspace, home = environment.WORKSPACE, environment.HOME
    python = "python3"

    def __init__(self, folder: Path, host_info: HostInfo) -> None:
        self.meter = Meter(Reading("paused"))
        self._host_info = host_info
        self._keyring = Keyring(host_info)
        self._remote = Remote(folder, host_info.e2b)
        self._link: Link | None = None
        self._proxy = ExitStack()
        self._variables = environment.variables(image.USER, image.PROGRAMS, ())
        self._ports = cycle(range(5173, 5273))  # Its processes share one network.
        self._lock = trio.Lock()

    def start(self, spawn: Spawn) -> AbstractAsyncContextManager[Process]:
        return self._current_link().mux.start(replace(spawn, env={**self._variables, **spawn.env}))

    @asynccontextmanager
    async def serve(self, spawn: Spawn) -> AsyncIterator[Served]:
        mux, port, serving = self._current_link().mux, next(self._ports), True

        async def connect() -> trio.abc.Stream:
            await trio.lowlevel.checkpoint()
            if not serving:
                raise ConnectionRefusedError("the server has ended")
            return mux.dial(port)

        async with self.start(replace(spawn, env={**spawn.env, "PORT": str(port)})) as process:
            try:
                yield Served(process, connect)
            finally:
                serving = False

    @asynccontextmanager
    async def engine(self, provider: Provider) -> AsyncIterator[SandboxedCli]:
        cli = self._host_info.cli(provider)
        account = await self._keyring.account(provider)
        program = f"{image.PROGRAMS}/{cli.identity.usual_program}"
        if (await commands.run(self, ["test", "-x", program])).status:
            raise Refusal(
                "engine_missing",
                "This sandbox's image has no {name}. Run `claudex e2b template` in a terminal, "
                "then start a new build.",
                name=cli.identity.name,
            )
        for path, content in account.files.items():
            await self._write(path, content)
        service = partial(relay.run, self._keyring.renewing(provider, account))
        home = {cli.home_variable: f"{image.ENGINES}/{provider}"}
        if cli.identity.kind:  # The image has a folder only for each that is built in.
            await commands.run(self, ["mkdir", "-p", *home.values()])

        @asynccontextmanager
        async def launch(spawn: Spawn) -> AsyncIterator[Process]:
            """To its actor, an engine whose link is lost has died. The next command says why."""
            spawn, started = replace(spawn, env={**account.variables, **home, **spawn.env}), False
            try:
                with self._current_link().serving(RELAY_PORT, service):
                    async with with_graceful_exit(self.start, spawn) as process:
                        started = True
                        yield process
            except Refusal as refusal:
                if not started:
                    raise OSError(errno.ENOTCONN, str(refusal), "E2B") from refusal

        yield SandboxedCli(program, launch)

    async def provide(self, name: str, content: bytes) -> str:
        await self._write(path := f"{image.DATA}/provided/{relative(name)}", content)
        return path

    async def credentials(self) -> frozenset[bytes]:
        return await self._keyring.secrets()

    async def pause(self) -> None:
        """Even when cancelled, and without raising: if it fails, E2B's timeout does it."""
        with trio.move_on_after(_PAUSE_SECONDS, shield=True) as deadline:
            async with self._lock:
                if not await self._disconnect():
                    return
                try:
                    if self._remote.sandbox_id:
                        await self._remote.pause()
                    self.meter.set(Reading("paused", self._remote.sandbox_id))
                except Refusal as refusal:
                    self.meter.set(Reading("lost", self._remote.sandbox_id, refusal.failure))
        if deadline.cancelled_caught:
            self.meter.set(Reading("lost", self._remote.sandbox_id, unresponsive().failure))

    async def resume(self) -> None:
        async with self._lock:
            if not self._link or self._link.mux.problem:
                self._link = Link(self._remote, self.meter)
            link = self._link
        found = await node.find(self._host_info)  # While E2B is at work.
        await link.ready()
        await self._allow_registry(
            link, found.config if found else node.NpmConfig(_PUBLIC_REGISTRY)
        )

    async def destroy(self) -> None:
        with trio.CancelScope(shield=True):
            async with self._lock:
                await self._disconnect()
                await self._remote.kill()
                self.meter.set(Reading("paused"))

    def _current_link(self) -> Link:
        if not self._link:
            raise paused()
        return self._link

    async def _disconnect(self) -> bool:
        """Returns whether there was a link."""
        link, self._link = self._link, None
        self._proxy.close()
        if link:
            await link.close()
        return link is not None

    async def _write(self, path: str, content: bytes) -> None:
        done = await commands.run(self, ["sh", "-c", _WRITE, "sh", path], stdin=content)
        if done.status:
            cause = done.stderr.strip()
            raise Refusal("conflict", "A file could not be put at E2B: {cause}", cause=cause)

    async def _allow_registry(self, link: Link, config: node.NpmConfig) -> None:
        """Open the way to the user's registry, with its CA and proxy."""
        allowed = config.registry_route(self._host_info)
        self._proxy.close()
        self._proxy.enter_context(link.serving(PROXY_PORT, partial(egress.run, allowed)))
        self._variables |= environment.variables(image.USER, image.PROGRAMS, allowed)
        self._variables |= config.variables()
        for name, path in config.ca_files(self._host_info).items():
            with suppress(OSError):
                content = await trio.Path(path).read_bytes()
                self._variables[name] = await self.provide(f"{name}.pem", content)
