"""What each of a build's processes is given at E2B, and when its sandbox runs, pauses and ends."""

import errno
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import trio
from msgspec.structs import replace

from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.protocol.records import Provider
from claudex.sandbox import Process, SandboxedCli, Served, accounts, commands, engines, node
from claudex.sandbox.accounts import Account
from claudex.sandbox.e2b import image
from claudex.sandbox.e2b.link import Link, paused, silent
from claudex.sandbox.e2b.remote import Remote
from claudex.sandbox.e2b.wire import DOOR, PROXY_PORT, RELAY_PORT
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.keyring import Keyring
from claudex.sandbox.meter import Meter, Reading
from claudex.sandbox.network import egress, relay
from claudex.sandbox.network.route import CA_VARIABLES, Route

_RELAY = f"http://{DOOR}:{RELAY_PORT}"
_PUBLIC_REGISTRY = "https://registry.npmjs.org/"
_PAUSE_SECONDS = 20
_VARIABLES = {
    "HOME": image.HOME,
    "LANG": "C.UTF-8",
    "PATH": image.PATH,
    "SHELL": "/bin/bash",
    "USER": image.USER,
    **dict.fromkeys(
        ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), f"http://{DOOR}:{PROXY_PORT}"
    ),
}
# In one step, since a process may be reading the one before.
_WRITE = 'mkdir -p "${1%/*}" && cat >"$1.$$" && chmod 500 "$1.$$" && mv -f "$1.$$" "$1"'


class E2B:
    confined = True
    workspace = image.WORKSPACE
    home = image.HOME
    python = "python3"

    def __init__(self, folder: Path, host_info: HostInfo) -> None:
        self.meter = Meter(Reading("paused"))
        self._host_info = host_info
        self._keyring = Keyring(host_info)
        self._remote = Remote(folder, host_info.e2b)
        self._link: Link | None = None
        self._proxy = ExitStack()
        self._variables = dict(_VARIABLES)
        self._ports = cycle(range(5173, 5273))  # Its processes share one network.
        self._turn = trio.Lock()

    def start(self, spawn: Spawn) -> AbstractAsyncContextManager[Process]:
        return self._linked().board.start(replace(spawn, env={**self._variables, **spawn.env}))

    @asynccontextmanager
    async def serve(self, spawn: Spawn) -> AsyncIterator[Served]:
        board, port, serving = self._linked().board, next(self._ports), True

        async def connect() -> trio.abc.Stream:
            await trio.lowlevel.checkpoint()
            if not serving:
                raise ConnectionRefusedError("the server has ended")
            return board.dial(port)

        async with self.start(replace(spawn, env={**spawn.env, "PORT": str(port)})) as process:
            try:
                yield Served(process, connect)
            finally:
                serving = False

    @asynccontextmanager
    async def engine(self, provider: Provider) -> AsyncIterator[SandboxedCli]:
        cli = self._host_info.cli(provider)
        account, program = await self.account(provider), f"{image.PROGRAMS}/{provider}"
        if (await commands.run(self, ["test", "-x", program])).status:
            raise Refusal(
                "engine_missing",
                "This sandbox's image has no {name}. Run `claudex e2b template` in a terminal, "
                "then start a new build.",
                name=cli.identity.name,
            )
        for path, content in account.files.items():
            await self._write(path, content)
        service = partial(relay.run, self._keyring.renewing(provider, _RELAY, account))
        home = {cli.home_variable: f"{image.ENGINES}/{provider}"}

        @asynccontextmanager
        async def launch(spawn: Spawn) -> AsyncIterator[Process]:
            """To its actor, an engine whose link is lost has died. The fuse then finds out why."""
            spawn, started = replace(spawn, env={**account.variables, **home, **spawn.env}), False
            try:
                with self._linked().serving(RELAY_PORT, service):
                    async with engines.patiently(self.start, spawn) as process:
                        started = True
                        yield process
            except Refusal as refusal:
                if not started:
                    raise OSError(errno.ENOTCONN, str(refusal), "E2B") from refusal

        yield SandboxedCli(program, launch)

    async def account(self, provider: Provider) -> Account:
        """Never a subscription's: a refresh in a copy of its login would sign the user out."""
        cli = self._host_info.cli(provider)
        try:
            account = await self._keyring.account(provider, _RELAY)
            if not account.login:
                return account
        except Refusal as refusal:
            if refusal.failure != accounts.signed_out(cli.identity).failure:
                raise
        raise Refusal(
            "auth",
            "On E2B, {name} needs an API key, because a subscription's login is never copied "
            "there. Set one and restart Claudex, or build on this machine.",
            name=cli.identity.name,
        )

    async def provide(self, name: str, content: bytes) -> str:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{name} is not a name within a folder")
        await self._write(path := f"{image.OURS}/provided/{name}", content)
        return path

    async def credentials(self) -> frozenset[bytes]:
        return await self._keyring.secrets()

    async def pause(self) -> None:
        """Even when cancelled, and without raising: if it fails, E2B's timeout does it."""
        with trio.move_on_after(_PAUSE_SECONDS, shield=True) as patience:
            async with self._turn:
                if not await self._unlink():
                    return
                try:
                    if self._remote.sandbox_id:
                        await self._remote.pause()
                    self.meter.set(Reading("paused", self._remote.sandbox_id))
                except Refusal as refusal:
                    self.meter.set(Reading("lost", self._remote.sandbox_id, refusal.failure))
        if patience.cancelled_caught:
            self.meter.set(Reading("lost", self._remote.sandbox_id, silent().failure))

    async def resume(self) -> None:
        async with self._turn:
            if not self._link or self._link.board.problem:
                self._link = Link(self._remote, self.meter)
            link = self._link
        found = await node.find(self._host_info)  # While E2B is at work.
        await link.ready()
        await self._admit(link, found.config if found else node.NpmConfig(_PUBLIC_REGISTRY))

    async def destroy(self) -> None:
        with trio.CancelScope(shield=True):
            async with self._turn:
                await self._unlink()
                await self._remote.kill()
                self.meter.set(Reading("paused"))

    def _linked(self) -> Link:
        if not self._link:
            raise paused()
        return self._link

    async def _unlink(self) -> bool:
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

    async def _admit(self, link: Link, config: node.NpmConfig) -> None:
        """Open the way to the user's registry, with its CA and proxy."""
        environment = self._host_info.environment
        route = Route({**environment, **config.proxy_variables()})
        admitted = {config.registry: route} if config.registry else {}
        self._proxy.close()
        self._proxy.enter_context(link.serving(PROXY_PORT, partial(egress.run, admitted)))
        # A registry on the user's loopback is beyond the proxy, like any other.
        beyond = urlsplit(config.registry).hostname
        direct = ",".join(host for host in (DOOR, "localhost", "127.0.0.1") if host != beyond)
        self._variables |= {**config.variables(), "no_proxy": direct, "NO_PROXY": direct}
        authorities = {name: environment.get(name) for name in CA_VARIABLES}
        for name, path in (authorities | {"npm_config_cafile": config.cafile}).items():
            with suppress(OSError):
                if path:
                    content = await trio.Path(path).read_bytes()
                    self._variables[name] = await self.provide(f"{name}.pem", content)
