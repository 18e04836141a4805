"""The `host` kind: a build's processes run on this machine with all the rights of the user."""

import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.protocol.machine import Spawn
from claudex.protocol.records import Provider
from claudex.sandbox import Process, SandboxedCli, Served, engines, host, node
from claudex.sandbox.files import Files
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.keyring import Keyring
from claudex.sandbox.network.route import CA_VARIABLES

_PROXIES = ("http_proxy", "https_proxy", "no_proxy")
_KEPT = {"LANG", "TMPDIR", "USER", *CA_VARIABLES, *_PROXIES, *map(str.upper, _PROXIES)}


class Unconfined:
    confined = False
    meter = None
    python = sys.executable

    def __init__(self, folder: Path, host_info: HostInfo) -> None:
        self._files, self._host_info = Files(folder), host_info
        self._keyring = Keyring(host_info)
        self.workspace, self.home = str(self._files.workspace), str(self._files.home)

    @asynccontextmanager
    async def start(self, spawn: Spawn) -> AsyncIterator[Process]:
        user = self._host_info.environment
        variables = {name: user[name] for name in _KEPT & user.keys()}
        variables |= {"HOME": self.home, "PATH": self._path()}
        if found := await node.find(self._host_info):
            variables |= found.config.variables() | found.config.proxy_variables()
            variables["PATH"] = self._path(found.program.parent)
        async with host.start(variables, spawn) as process:
            yield process

    @asynccontextmanager
    async def serve(self, spawn: Spawn) -> AsyncIterator[Served]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        async with self.start(replace(spawn, env={**spawn.env, "PORT": str(port)})) as process:
            yield Served(process, partial(trio.open_tcp_stream, "127.0.0.1", port))

    @asynccontextmanager
    async def engine(self, provider: Provider) -> AsyncIterator[SandboxedCli]:
        launcher = partial(host.start, {**self._host_info.environment, "PATH": self._path()})
        program = engines.program(provider, self._host_info)
        yield SandboxedCli(program, partial(engines.patiently, launcher))

    async def provide(self, name: str, content: bytes) -> str:
        return str(await self._files.provide(name, content))

    async def credentials(self) -> frozenset[bytes]:
        return await self._keyring.secrets()

    async def pause(self) -> None:
        """Nothing is held between processes."""

    async def resume(self) -> None:
        await self._files.create(self._host_info.packages)

    async def destroy(self) -> None:
        await self._files.destroy()

    def _path(self, *first: Path) -> str:
        usual = self._host_info.environment.get("PATH", os.defpath)
        return os.pathsep.join(map(str, (self._host_info.packages / ".bin", *first, usual)))
