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
from claudex.sandbox import Process, SandboxedCli, Served, host, node, with_graceful_exit
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.local import LocalSandbox

_PROXIES = ("http_proxy", "https_proxy", "no_proxy")
_KEPT = {"LANG", "TMPDIR", "USER", *_PROXIES, *map(str.upper, _PROXIES)}


class Unconfined(LocalSandbox):
    confined = False
    python = sys.executable

    def __init__(self, folder: Path, host_info: HostInfo) -> None:
        super().__init__(folder, host_info)
        self.workspace, self.home = str(folder / "workspace"), str(folder / "home")

    @asynccontextmanager
    async def start(self, spawn: Spawn) -> AsyncIterator[Process]:
        async with host.start(await self._variables(), spawn) as process:
            yield process

    async def _variables(self) -> dict[str, str]:
        user = self._host_info.environment
        variables = {
            name: user[name] for name in user.keys() & {*_KEPT, *self._host_info.ca_variables}
        }
        variables |= {"HOME": self.home, "PATH": self._path()}
        if found := await node.find(self._host_info):
            variables |= found.config.variables() | found.config.proxy_variables()
            variables["PATH"] = self._path(found.program.parent)
        return variables

    @asynccontextmanager
    async def serve(self, spawn: Spawn) -> AsyncIterator[Served]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        async with self.start(replace(spawn, env={**spawn.env, "PORT": str(port)})) as process:
            yield Served(process, partial(trio.open_tcp_stream, "127.0.0.1", port))

    @asynccontextmanager
    async def engine(self, provider: Provider) -> AsyncIterator[SandboxedCli]:
        own = self._host_info.seen_by(self._host_info.cli(provider)).environment
        launcher = partial(host.start, {**own, "PATH": self._path()})
        yield SandboxedCli(self._host_info.program(provider), partial(with_graceful_exit, launcher))

    async def resume(self) -> None:
        await super().resume()
        self._link_packages()

    def _path(self, *first: Path) -> str:
        usual = self._host_info.environment.get("PATH", os.defpath)
        return os.pathsep.join(map(str, (self._host_info.packages / ".bin", *first, usual)))
