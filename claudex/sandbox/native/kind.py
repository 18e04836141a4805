"""The walls that an engine's own sandbox is to keep, and starting the CLI that keeps them."""

import ipaddress
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.records import Provider
from claudex.protocol.workspace import Walls
from claudex.sandbox import Sandbox, SandboxedCli, host, installed, node, with_graceful_exit
from claudex.sandbox.bubblewrap.kind import Bubblewrap
from claudex.sandbox.host_info import Cli, HostInfo
from claudex.sandbox.local import LocalSandbox
from claudex.sandbox.native import trial
from claudex.sandbox.seatbelt import Seatbelt

# Where else people keep their files.
_ELSEWHERE = [Path("/", name) for name in ("home", "Users", "media", "mnt", "Volumes")]


class _EngineOutside(LocalSandbox):
    """Added to a kind whose other processes it leaves as they are."""

    @asynccontextmanager
    async def engine(self, provider: Provider) -> AsyncIterator[SandboxedCli]:
        host_info, cli = self._host_info, self._host_info.cli(provider)
        program, own = host_info.program(provider), cli.sign_in.own_sandbox
        _require_programs(host_info, cli)
        self._link_packages()
        walls = self._walls(Path(program), await node.find(host_info))
        environment = dict(host_info.seen_by(cli).environment)
        # The CLI runs git by itself, unconfined, and the dev server can write `.git/config`.
        environment["GIT_DIR"] = os.devnull
        # It finds its own helpers as it always does, and its commands may have the same PATH.
        packages, _, runtimes = dict(walls.variables)["PATH"].partition(os.pathsep)
        usual = filter(os.path.isabs, environment.get("PATH", "").split(os.pathsep))
        environment["PATH"] = os.pathsep.join([packages, *usual, runtimes])
        await trial.require(cast(Sandbox, self), self._folder, host_info, cli, walls, environment)
        start = await own.configure(cli, walls, environment)
        await super().provide(name := f"{provider}-walls", start.settings)
        launcher = partial(with_graceful_exit, partial(host.start, start.environment))
        settings = str(self._folder / "provided" / name)
        yield SandboxedCli(program, launcher, walls, settings)

    def _walls(self, program: Path, found: node.Node | None) -> Walls:
        host_info, folder = self._host_info, self._folder.resolve()
        npm = found.config if found else node.NpmConfig()
        runtimes, programs = installed.runtimes(found, host_info.home)
        ca_files = npm.ca_files(host_info)
        readable = [*runtimes, *installed.package(program.resolve()), *ca_files.values()]
        readable += [host_info.packages.resolve(), folder / "node_modules"]
        path = [host_info.packages.resolve() / ".bin", *(p.parent for p in programs.values())]
        hidden = [*host_info.private, *filter(Path.is_dir, _ELSEWHERE), folder, folder / "engines"]
        variables = {
            **(npm.variables() if found else {}),
            **{name: str(file) for name, file in ca_files.items()},
            "GIT_CONFIG_GLOBAL": os.devnull,
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join([*map(str, path), "/usr/local/bin:/usr/bin:/bin"]),
            "npm_config_cache": str(folder / "home/.npm"),
            "npm_config_userconfig": str(folder / "home/.npmrc"),
        }
        return Walls(
            str(folder / "workspace"),
            writable=(str(folder / "home"),),
            readable=tuple(str(p) for p in installed.less_private(readable, host_info.private)),
            hidden=tuple(map(str, hidden)),
            hosts=_hosts(npm.registry),
            variables=tuple(variables.items()),
        )


class OnLinux(_EngineOutside, Bubblewrap):
    def _link_packages(self) -> None:
        """A folder of links, as a CLI's sandbox shows what a link leads to but not the link."""
        links, packages = self._folder / "node_modules", self._host_info.packages.resolve()
        with storage_errors(self._folder):
            links.mkdir(exist_ok=True)
            missing = {package.name: package for package in packages.glob("*")}
            for link in links.iterdir():
                if missing.get(link.name) == link.readlink():
                    del missing[link.name]
                else:
                    link.unlink()
            for name, package in missing.items():
                (links / name).symlink_to(package)


class OnMac(_EngineOutside, Seatbelt):
    pass


Native = OnMac if sys.platform == "darwin" else OnLinux


def _require_programs(host_info: HostInfo, cli: Cli) -> None:
    needed = cli.sign_in.own_sandbox.linux_programs if sys.platform == "linux" else ()
    for program in needed:
        if not host_info.which(program):
            raise Refusal(
                "unavailable",
                "{name}'s sandbox needs {program}. Install your system's package, as with "
                "`sudo apt install {program}`.",
                name=cli.identity.name,
                program=program,
            )


def _hosts(registry: str) -> tuple[str, ...]:
    """A CLI admits a host at every port, so one on loopback would open the gateway too."""
    name = urlsplit(registry).hostname or "localhost"
    try:
        local = ipaddress.ip_address(name).is_loopback
    except ValueError:
        local = name.rpartition(".")[2] == "localhost"
    return () if local else (name,)
