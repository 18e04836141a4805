"""Trying the walls from inside, before an engine is let loose behind them.

They are the CLI's, so they are tried again when it changes.
"""

import hashlib
import json
import re
import secrets
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from claudex import __version__
from claudex.net import server
from claudex.net.connection import Connection, Limits
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure
from claudex.protocol.workspace import Walls
from claudex.sandbox import Sandbox, commands, installed
from claudex.sandbox.host_info import Cli, HostInfo

_PROBE = Path(__file__).with_name("probe.py").resolve()
_VARIABLE = "CLAUDEX_TRIAL"  # Stands for the user's keys.
_DETAIL = 1000

_Run = Callable[[Sequence[str]], Awaitable[str]]


async def require(
    sandbox: Sandbox,
    folder: Path,
    host_info: HostInfo,
    cli: Cli,
    walls: Walls,
    environment: Mapping[str, str],
) -> None:
    """Raises a Refusal unless the engine's walls hold, and those of our own processes too."""
    program = host_info.program(cli.identity.provider)
    status = await trio.Path(program).stat()
    tried = (__version__, status.st_size, status.st_ctime_ns, walls)
    fingerprint = hashlib.sha256(msgspec.json.encode(tried)).hexdigest()
    passed = trio.Path(folder, "engines", f"{cli.identity.provider}.tried")
    if await passed.exists() and await passed.read_text() == fingerprint:
        return

    async def ours(arguments: Sequence[str]) -> str:
        probe = await sandbox.provide("probe.py", await trio.Path(_PROBE).read_bytes())
        done = await commands.run(sandbox, [sandbox.python, "-I", "-S", probe, *arguments])
        return done.stdout.decode(errors="replace") + done.stderr

    async def engines(arguments: Sequence[str]) -> str:
        with tempfile.TemporaryDirectory(dir=folder / "engines") as scratch:
            return await cli.sign_in.own_sandbox.run(
                program,
                replace(walls, readable=(*walls.readable, str(_PROBE))),
                {**environment, _VARIABLE: "1"},
                Path(scratch),
                [str(installed.PYTHON), "-I", "-S", str(_PROBE), *arguments],
            )

    private = await trio.to_thread.run_sync(_private_files, host_info)
    async with trio.open_nursery() as nursery:
        failures: list[Failure] = []
        for name, run in (("Claudex", ours), (cli.identity.name, engines)):
            nursery.start_soon(partial(_try, name, run, folder, private, failures))
    if failures:
        raise Refusal.from_failure(failures[0])
    await passed.write_text(fingerprint)


def _private_files(host_info: HostInfo) -> list[Path]:
    """Each CLI's login, and any one file in the home folder."""
    logins = [host_info.home_of(cli) / cli.sign_in.login_file for cli in host_info.clis.values()]
    own = [path for path in host_info.home.glob(".*") if path.is_file() and not path.is_symlink()]
    return [*logins, *own[:1]]


async def _try(
    name: str, run: _Run, folder: Path, private: Sequence[Path], failures: list[Failure]
) -> None:
    mark = secrets.token_hex(8)
    marker, outside = trio.Path(folder, f"{mark}.read"), trio.Path(folder, f"{mark}.write")
    (gateway,) = await trio.open_tcp_listeners(0, host="127.0.0.1")  # A port like the gateway's.
    targets = {
        "mark": mark,
        "read": [str(path) for path in (marker, *private)],
        "write": [str(outside)],
        "port": gateway.socket.getsockname()[1],
        "variable": _VARIABLE,
    }
    try:
        await marker.write_text(mark)
        async with gateway, trio.open_nursery() as nursery:
            nursery.start_soon(server.serve, gateway.accept, _answer, Limits(), 4)
            printed = await run([json.dumps(targets)])
            nursery.cancel_scope.cancel()
        written = await outside.exists()
    finally:
        with trio.CancelScope(shield=True):
            for file in (marker, outside):
                await file.unlink(missing_ok=True)
    # Backwards, so that an echo of the command is not taken for its result.
    if not (result := re.search(rf"{mark[::-1]} ([a-z ]*)\.", printed)):
        failure = Failure.of(
            "unavailable",
            "{name}'s sandbox did not start, so nothing was run. `claudex doctor` may say why.",
            name=name,
        )
        failures.append(replace(failure, detail=printed.strip()[-_DETAIL:]))
    elif breaches := [*result[1].split(), *["write"] * written]:
        failure = Failure.of(
            "unavailable",
            "{name}'s sandbox did not hold when it was tried, so nothing was run. "
            "Update it, or build with the other engine.",
            name=name,
        )
        failures.append(replace(failure, detail=f"Not confined: {', '.join(breaches)}"))


async def _answer(client: Connection) -> None:
    if await client.receive_request():
        await client.discard_body()
        await client.respond(200, {}, b"")
