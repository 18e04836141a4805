"""Claudex's own processes on macOS, each under a Seatbelt profile.

There is no network namespace, so the profile names ports: a process may reach its own egress proxy,
and a server may listen at the preview's.
"""

import errno
import os
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import Process, host, installed, node
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.network import egress
from claudex.sandbox.unconfined import Unconfined

PROGRAM = Path("/usr/bin/sandbox-exec")

_SYSTEM = (
    *("/bin", "/sbin", "/usr", "/dev", "/System", "/opt/homebrew", "/Applications/Xcode.app"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks"),
    *("/private/etc", "/private/var/db/timezone", "/private/var/select"),
)
# npm's global configuration can hold a token, and the data volume is every user's files again.
_PRIVATE = ("/usr/local/etc/npmrc", "/opt/homebrew/etc/npmrc", "/System/Volumes/Data")
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.FSEvents"))
(allow file-read-metadata)
(allow file-read* (literal "/"))
(allow file-write-data (literal "/dev/null"))"""


class Seatbelt(Unconfined):
    confined = True
    python = str(installed.PYTHON)

    def __init__(self, folder: Path, host_info: HostInfo) -> None:
        super().__init__(folder.resolve(), host_info)  # A profile matches only real paths.

    @asynccontextmanager
    async def start(self, spawn: Spawn) -> AsyncIterator[Process]:
        host_info, folder = self._host_info, self._folder
        found = await node.find(host_info)
        npm = found.config if found else node.NpmConfig()
        readable = [
            *installed.runtimes(found, host_info.home)[0],
            *npm.ca_files(host_info).values(),
        ]
        readable += [folder / "provided", host_info.packages]
        (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
        port = listener.socket.getsockname()[1]
        options = profile(
            [*map(Path, _PRIVATE), *host_info.private],
            installed.less_private((path.resolve() for path in readable), host_info.private),
            [folder / name for name in ("workspace", "home", "tmp")],
            port,
            int(spawn.env["PORT"]) if "PORT" in spawn.env else None,
        )
        variables = await self._variables() | _through(port) | {"TMPDIR": str(folder / "tmp")}
        failure = None
        async with listener, trio.open_nursery() as nursery:
            nursery.start_soon(egress.run, npm.registry_route(host_info), listener.accept)
            try:
                _require(spawn, variables)
                argv = (str(PROGRAM), *options, *spawn.argv)
                async with host.start(variables, replace(spawn, argv=argv)) as process:
                    yield process
            except Exception as error:  # The caller expects it back as it was, not in a group.
                failure = error
            nursery.cancel_scope.cancel()
        if failure:
            raise failure

    async def resume(self) -> None:
        if not await trio.Path(PROGRAM).exists():
            raise Refusal("unavailable", "This system has no {path}.", path=PROGRAM)
        await super().resume()


def profile(
    hidden: Sequence[Path],
    readable: Sequence[Path],
    writable: Sequence[Path],
    proxy_port: int,
    server_port: int | None,
) -> list[str]:
    """As sandbox-exec's options. The last rule that matches counts. Paths go as parameters."""
    paths: dict[str, Path] = {}

    def rules(action: str, given: Sequence[Path]) -> Iterator[str]:
        for path in given:
            paths[name := f"PATH{len(paths)}"] = path
            yield f'({action} (subpath (param "{name}")))'

    lines = [
        _BASE,
        *rules("allow file-read*", [*map(Path, _SYSTEM)]),
        *rules("deny file-read-data", hidden),
        *rules("allow file-read-data", readable),
        *rules("allow file-read-data file-read* file-write*", writable),
        f'(allow network-outbound (remote tcp "localhost:{proxy_port}"))',
    ]
    if server_port:
        lines.append(f'(allow network-bind network-inbound (local tcp "localhost:{server_port}"))')
    return ["-p", "\n".join(lines), *(f"-D{name}={path}" for name, path in paths.items())]


def _through(port: int) -> dict[str, str]:
    proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}")
    variables = proxies | {"no_proxy": ""}
    return variables | {name.upper(): value for name, value in variables.items()}


def _require(spawn: Spawn, variables: Mapping[str, str]) -> None:
    """sandbox-exec itself would start, and so hide that the command cannot."""
    if not shutil.which(spawn.argv[0], path={**variables, **spawn.env}["PATH"]):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), spawn.argv[0])
