"""The user's Node and npm: where they really are, and how npm reaches its registry."""

import re
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec
import trio

from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.network.route import Route

# On PATH there may be only a version manager's shim, which cannot work without the user's home.
_DESCRIBE = "JSON.stringify([process.execPath, process.version])"


class NpmConfig(msgspec.Struct, frozen=True, rename="kebab"):
    registry: str = ""  # npm does not show a URL that holds a password.
    cafile: str | None = None
    ca: str | list[str] | None = None
    strict_ssl: bool = True
    proxy: str | bool | None = None
    https_proxy: str | bool | None = None
    noproxy: str | list[str] = ""

    def variables(self) -> dict[str, str]:
        """What another npm needs to trust the same registry, less any login for it."""
        values = {
            "registry": self.registry,
            "cafile": self.cafile,
            "ca": "\n\n".join(self.ca) if isinstance(self.ca, list) else self.ca,
            "strict_ssl": str(self.strict_ssl).lower(),
            "update_notifier": "false",
        }
        return {f"npm_config_{name}": value for name, value in values.items() if value}

    def proxy_variables(self) -> dict[str, str]:
        """npm's own proxy settings, as the variables that they override."""
        proxy = self.https_proxy or self.proxy
        bypass = self.noproxy if isinstance(self.noproxy, str) else ",".join(self.noproxy)
        values = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": bypass}
        return {name: value for name, value in values.items() if value and isinstance(value, str)}

    def registry_route(self, host_info: HostInfo) -> dict[str, Route]:
        """For the egress proxy: the registry's URL, if it is known, and the way to it."""
        route = host_info.route({**host_info.environment, **self.proxy_variables()})
        return {self.registry: route} if self.registry else {}

    def ca_files(self, host_info: HostInfo) -> dict[str, Path]:
        """The user's extra certificates, by the variable that must name each in a sandbox."""
        paths = {name: host_info.environment.get(name) for name in host_info.ca_variables}
        paths["npm_config_cafile"] = self.cafile
        return {name: Path(path) for name, path in paths.items() if path}


class Node(msgspec.Struct, frozen=True):
    program: Path
    version: tuple[int, ...]
    npm: Path
    config: NpmConfig

    @property
    def runs_vite(self) -> bool:
        return (20, 19) <= self.version < (21,) or self.version >= (22, 12)


async def find(host_info: HostInfo) -> Node | None:
    """None unless both are there and work. Asking takes 0.3 s, so an answer is kept."""
    node, npm = host_info.which("node"), host_info.which("npm")
    if not (node and npm):
        return None
    environment = frozenset(host_info.environment.items())
    try:
        installed = (await trio.Path(node).stat()).st_ctime_ns
        return await trio.to_thread.run_sync(_inspect, node, npm, environment, installed)
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError):
        return None


@cache
def _inspect(node: str, npm: str, variables: frozenset[tuple[str, str]], _installed: int) -> Node:
    environment = dict(variables)
    described = _output([node, "-p", _DESCRIBE], environment)
    path, version = msgspec.json.decode(described, type=tuple[str, str])
    listed = _output([npm, "config", "list", "--json", "--no-update-notifier"], environment)
    beside = Path(path).with_name("npm")
    return Node(
        Path(path).resolve(),
        tuple(int(number) for number in re.findall(r"\d+", version)),
        (beside if beside.exists() else Path(npm)).resolve(),
        msgspec.json.decode(listed, type=NpmConfig),
    )


def _output(argv: list[str], environment: Mapping[str, str]) -> bytes:
    # Not in the current folder, whose .npmrc may be a stranger's.
    return subprocess.run(
        argv,
        env=environment,
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=30,
    ).stdout
