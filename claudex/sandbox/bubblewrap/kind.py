"""What each of a build's processes is given under bubblewrap: files, variables and ways out."""

import array
import errno
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import trio
from msgspec.structs import replace

from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.protocol.records import Provider
from claudex.sandbox import Process, SandboxedCli, Served, engines, node
from claudex.sandbox.bubblewrap import installed, process
from claudex.sandbox.bubblewrap.process import DOOR, USER, Service
from claudex.sandbox.bubblewrap.view import View
from claudex.sandbox.files import Files
from claudex.sandbox.host_info import HostInfo, SignIn
from claudex.sandbox.keyring import Keyring
from claudex.sandbox.network import egress, relay
from claudex.sandbox.network.route import CA_VARIABLES, Route

_HOME = "/sandbox"
_ENGINE_HOME = "/engine"
_BIN = "/run/claudex/bin"
_LOGIN = "/run/claudex/login"
_PROVIDED = "/run/claudex/provided"
# Every process has a network to itself, so these are always free.
_SERVER_PORT, _PROXY_PORT, _RELAY_PORT = 5173, 61001, 61002
_PROXY = f"http://{DOOR}:{_PROXY_PORT}"
_RELAY = f"http://{DOOR}:{_RELAY_PORT}"
_LOOPBACK = (DOOR, "localhost", "127.0.0.1")
_VARIABLES = {
    "HOME": _HOME,
    "LANG": "C.UTF-8",
    "PATH": f"/node_modules/.bin:{_BIN}:/usr/local/bin:/usr/bin:/bin",
    "SHELL": "/bin/bash",
    "USER": "sandbox",
    **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), _PROXY),
}
_ETC = {
    "/etc/passwd": f"sandbox:x:{USER}:{USER}::{_HOME}:/bin/bash\n".encode(),
    "/etc/group": f"sandbox:x:{USER}:\n".encode(),
    "/etc/hosts": b"127.0.0.1 localhost sandbox\n",
}


@dataclass(slots=True)
class _Grant:
    view: View
    variables: dict[str, str]
    admitted: dict[str, Route]
    services: dict[int, Service]


class Bubblewrap:
    confined = True
    meter = None
    workspace = "/workspace"
    home = _HOME
    python = str(installed.PYTHON)

    def __init__(self, folder: Path, host_info: HostInfo) -> None:
        self._files, self._host_info = Files(folder), host_info
        self._keyring = Keyring(host_info)

    def start(self, spawn: Spawn) -> AbstractAsyncContextManager[Process]:
        return self._start(spawn)

    @asynccontextmanager
    async def serve(self, spawn: Spawn) -> AsyncIterator[Served]:
        spawn = replace(spawn, env={**spawn.env, "PORT": str(_SERVER_PORT)})
        near, far = socket.socketpair()
        with trio.socket.from_stdlib_socket(near) as inlet, far:
            async with self._start(spawn, inlet=far) as started:
                far.close()
                yield Served(started, partial(_connect, inlet, trio.Lock()))

    @asynccontextmanager
    async def engine(self, provider: Provider) -> AsyncIterator[SandboxedCli]:
        program = Path(await trio.Path(engines.program(provider, self._host_info)).resolve())
        cli = self._host_info.cli(provider)
        account = await self._keyring.account(provider, _RELAY)
        endpoints = self._keyring.renewing(provider, _RELAY, account)

        @asynccontextmanager
        async def launch(spawn: Spawn) -> AsyncIterator[Process]:
            grant, home = await self._grant(), await self._files.engine_home(provider)
            grant.view.installed += installed.package(program)
            grant.view.written |= account.files
            grant.view.writable[_ENGINE_HOME] = home
            if account.login:
                _mount_login(cli.sign_in, account.login, home, grant.view)
            grant.variables |= {**account.variables, cli.home_variable: _ENGINE_HOME}
            grant.admitted |= dict.fromkeys(account.hosts, account.endpoints["model"].route)
            grant.services[_RELAY_PORT] = partial(relay.run, endpoints)
            async with self._start(spawn, grant) as started:
                yield started

        yield SandboxedCli(str(program), partial(engines.patiently, launch))

    async def provide(self, name: str, content: bytes) -> str:
        await self._files.provide(name, content)
        return f"{_PROVIDED}/{name}"

    async def credentials(self) -> frozenset[bytes]:
        return await self._keyring.secrets()

    async def pause(self) -> None:
        """Nothing is held between processes."""

    async def resume(self) -> None:
        if not self._host_info.which("bwrap"):
            raise Refusal(
                "unavailable",
                "The sandbox needs Linux and bubblewrap. Install your system's package, "
                "as with `sudo apt install bubblewrap`.",
            )
        await self._files.create()
        try:
            async with self.start(Spawn(("true",), "/")) as trial:
                await trial.wait()
        except OSError as error:
            raise Refusal(
                "unavailable",
                "bubblewrap cannot make a sandbox here ({cause}). It needs user namespaces: set "
                "the sysctl user.max_user_namespaces above 0, or on Ubuntu allow them for bwrap "
                "in an AppArmor profile.",
                cause=error.strerror,
            ) from error

    async def destroy(self) -> None:
        await self._files.destroy()

    @asynccontextmanager
    async def _start(
        self, spawn: Spawn, grant: _Grant | None = None, inlet: socket.socket | None = None
    ) -> AsyncIterator[Process]:
        if not (bwrap := self._host_info.which("bwrap")):
            raise FileNotFoundError(errno.ENOENT, "It is not installed", "bwrap")
        grant = grant or await self._grant()
        # A registry on the user's loopback is beyond the proxy, like any other.
        beyond = {urlsplit(url).hostname for url in grant.admitted}
        direct = ",".join(host for host in _LOOPBACK if host not in beyond)
        grant.variables |= {"no_proxy": direct, "NO_PROXY": direct}
        spawn = replace(spawn, env=grant.variables | spawn.env)
        grant.services[_PROXY_PORT] = partial(egress.run, grant.admitted)
        async with process.start(bwrap, grant.view, spawn, grant.services, inlet) as started:
            yield started

    async def _grant(self) -> _Grant:
        """What every process gets."""
        host_info, files = self._host_info, self._files
        view = View(
            hidden=(host_info.home, host_info.logins.parent),
            installed=installed.python(host_info.home),
            readable={_PROVIDED: files.provided, "/node_modules": host_info.packages},
            writable={self.workspace: files.workspace, _HOME: files.home},
            links={f"{_BIN}/python3": installed.PYTHON},
            written=dict(_ETC),
        )
        grant = _Grant(view, dict(_VARIABLES), {}, {})
        authorities = {name: host_info.environment.get(name) for name in CA_VARIABLES}
        if found := await node.find(host_info):
            view.installed += [found.program, *installed.package(found.npm)]
            view.installed += installed.shared_libraries(found.program, host_info.home)
            view.links |= {
                f"{_BIN}/node": found.program,
                f"{_BIN}/npm": found.npm,
                f"{_BIN}/npx": found.npm.with_name(found.npm.name.replace("npm", "npx")),
            }
            grant.variables |= found.config.variables()
            route = Route({**host_info.environment, **found.config.proxy_variables()})
            grant.admitted |= {found.config.registry: route} if found.config.registry else {}
            authorities["npm_config_cafile"] = found.config.cafile
        for name, path in authorities.items():
            if path:
                grant.variables[name] = f"/run/claudex/authorities/{name}.pem"
                view.readable[grant.variables[name]] = Path(path)
        return grant


def _mount_login(sign_in: SignIn, login: Path, home: Path, view: View) -> None:
    """Never a copy: a refresh in one copy would sign out all the others.

    An earlier process may have left a link in `home` under the same name, which is not followed.
    """
    place = home / login.name
    if not sign_in.replaces_login:
        if place.is_symlink():
            place.unlink()
        os.close(os.open(place, os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600))
        view.writable[f"{_ENGINE_HOME}/{login.name}"] = login
    else:
        # Renaming over a mounted file fails, which would lose the new token.
        target = Path(_LOGIN, login.name)
        if not (place.is_symlink() and place.readlink() == target):
            place.unlink(missing_ok=True)
            place.symlink_to(target)
        view.writable[_LOGIN] = login.parent


async def _connect(inlet: trio.socket.SocketType, turn: trio.Lock) -> trio.SocketStream:
    """One end of a new pair goes in, so there is no path outside for code inside to tamper with."""
    near, far = socket.socketpair()
    with near, far:
        passed = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [far.fileno()]))
        async with turn:
            await inlet.sendmsg([b"."], [passed])
        return trio.SocketStream(trio.socket.from_stdlib_socket(near.dup()))
