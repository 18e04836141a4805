"""What each of a build's processes is given under bubblewrap: files, variables and ways out."""

import array
import errno
import socket
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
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
    environment,
    installed,
    node,
    with_graceful_exit,
)
from claudex.sandbox.bubblewrap import process
from claudex.sandbox.bubblewrap.process import USER, Service
from claudex.sandbox.bubblewrap.view import View
from claudex.sandbox.local import LocalSandbox
from claudex.sandbox.network import egress, relay

_ENGINE_HOME = "/engine"
_BIN = "/run/claudex/bin"
_PROVIDED = "/run/claudex/provided"
_CA_FILES = "/run/claudex/authorities"
_SERVER_PORT = 5173  # Every process has a network to itself, so it is always free.
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"
_ETC = {
    "/etc/passwd": f"sandbox:x:{USER}:{USER}::{environment.HOME}:/bin/bash\n".encode(),
    "/etc/group": f"sandbox:x:{USER}:\n".encode(),
    "/etc/hosts": b"127.0.0.1 localhost sandbox\n",
}


@dataclass(frozen=True, slots=True)
class _EngineAccess:
    """What an engine is given beyond what every process is."""

    view: View = field(default_factory=View)
    services: Mapping[int, Service] = field(default_factory=dict)


class Bubblewrap(LocalSandbox):
    confined = True
    workspace, home = environment.WORKSPACE, environment.HOME
    python = str(installed.PYTHON)

    @asynccontextmanager
    async def start(
        self, spawn: Spawn, extra: _EngineAccess | None = None, inlet: socket.socket | None = None
    ) -> AsyncIterator[Process]:
        host_info, extra = self._host_info, extra or _EngineAccess()
        if not (bwrap := host_info.which("bwrap")):
            raise FileNotFoundError(errno.ENOENT, "It is not installed", "bwrap")
        found = await node.find(host_info)
        npm = found.config if found else node.NpmConfig()
        allowed = npm.registry_route(host_info)
        variables = environment.variables("sandbox", _BIN, allowed)
        variables |= npm.variables() if found else {}
        readable = {_PROVIDED: self._folder / "provided", "/node_modules": host_info.packages}
        for name, path in npm.ca_files(host_info).items():
            variables[name] = f"{_CA_FILES}/{name}.pem"
            readable[variables[name]] = path
        own = {self.workspace: self._folder / "workspace", self.home: self._folder / "home"}
        programs, links = installed.runtimes(found, host_info.home)
        view = View(
            hidden=host_info.private,
            installed=[*programs, *extra.view.installed],
            readable=readable,
            writable={**own, **extra.view.writable},
            links={f"{_BIN}/{name}": path for name, path in links.items()},
            written={**_ETC, **extra.view.written},
        )
        proxy: Service = partial(egress.run, allowed)
        services = {**extra.services, environment.PROXY_PORT: proxy}
        spawn = replace(spawn, env=variables | spawn.env)
        async with process.start(bwrap, view, spawn, services, inlet) as started:
            yield started

    @asynccontextmanager
    async def serve(self, spawn: Spawn) -> AsyncIterator[Served]:
        spawn = replace(spawn, env={**spawn.env, "PORT": str(_SERVER_PORT)})
        near, far = socket.socketpair()
        with trio.socket.from_stdlib_socket(near) as inlet, far:
            async with self.start(spawn, inlet=far) as started:
                far.close()
                yield Served(started, partial(_connect, inlet, trio.Lock()))

    @asynccontextmanager
    async def engine(self, provider: Provider) -> AsyncIterator[SandboxedCli]:
        program = Path(await trio.Path(self._host_info.program(provider)).resolve())
        cli = self._host_info.cli(provider)
        account = await self._keyring.account(provider)
        endpoints = self._keyring.renewing(provider, account)

        @asynccontextmanager
        async def launch(spawn: Spawn) -> AsyncIterator[Process]:
            home = self._folder / "engines" / provider
            await trio.Path(home).mkdir(0o700, exist_ok=True)
            writable = {_ENGINE_HOME: home}
            extra = _EngineAccess(
                View(
                    installed=installed.package(program), writable=writable, written=account.files
                ),
                {environment.RELAY_PORT: partial(relay.run, endpoints)},
            )
            variables = {**account.variables, cli.home_variable: _ENGINE_HOME, **spawn.env}
            async with self.start(replace(spawn, env=variables), extra) as started:
                yield started

        yield SandboxedCli(str(program), partial(with_graceful_exit, launch))

    async def provide(self, name: str, content: bytes) -> str:
        await super().provide(name, content)
        return f"{_PROVIDED}/{name}"

    async def resume(self) -> None:
        if sys.platform != "linux":
            raise Refusal(
                "unavailable", "bubblewrap runs only on Linux. Choose the sandbox `native`."
            )
        if not self._host_info.which("bwrap"):
            raise Refusal(
                "unavailable",
                "The sandbox needs bubblewrap. Install your system's package, "
                "as with `sudo apt install bubblewrap`.",
            )
        await super().resume()
        try:
            async with self.start(Spawn(("true",), "/")) as trial:
                await trial.wait()
        except OSError as error:
            raise _advice(error.strerror) from error


def _advice(cause: str | None) -> Refusal:
    with suppress(OSError):
        if _APPARMOR_SWITCH.read_text().strip() == "1":
            return Refusal(
                "unavailable",
                "AppArmor keeps bubblewrap from making a sandbox here, as it does from Ubuntu "
                "24.04. Put `{profile}` in the file /etc/apparmor.d/bwrap, and run "
                "`sudo systemctl reload apparmor`.",
                profile=_APPARMOR_PROFILE,
            )
    return Refusal(
        "unavailable",
        "bubblewrap cannot make a sandbox here ({cause}). It needs user namespaces: set the "
        "sysctl user.max_user_namespaces above 0.",
        cause=cause,
    )


async def _connect(inlet: trio.socket.SocketType, lock: trio.Lock) -> trio.SocketStream:
    """One end of a new pair goes in, so there is no path outside for code inside to tamper with."""
    near, far = socket.socketpair()
    with near, far:
        passed = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [far.fileno()]))
        async with lock:
            await inlet.sendmsg([b"."], [passed])
        return trio.SocketStream(trio.socket.from_stdlib_socket(near.dup()))
