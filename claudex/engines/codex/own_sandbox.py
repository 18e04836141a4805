"""Codex behind its own sandbox. A thread's settings carry the walls, so it starts as it is."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from claudex.engines.codex import permissions
from claudex.protocol.machine import Spawn
from claudex.protocol.workspace import Walls
from claudex.sandbox import host
from claudex.sandbox.host_info import Cli, OwnSandbox, Start

_SECONDS = 60


async def _configure(cli: Cli, walls: Walls, environment: Mapping[str, str]) -> Start:
    return Start(environment)


async def _run(
    program: str, walls: Walls, environment: Mapping[str, str], scratch: Path, argv: Sequence[str]
) -> str:
    flags = [f"--config={key}={_toml(value)}" for key, value in permissions.walled(walls).items()]
    command = (program, "sandbox", *flags, "-P", permissions.WALLED, "--", *argv)
    spawn = Spawn(command, walls.workspace, {"CODEX_HOME": str(scratch)})
    return await host.output(environment, spawn, _SECONDS)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


OWN_SANDBOX = OwnSandbox(_configure, _run)
