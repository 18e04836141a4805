"""What happens before OpenCode starts: its settings are merged, and its seed is imported."""

import errno
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import trio
from msgspec.structs import replace

from claudex.engines.acp.dialect import SEED
from claudex.engines.opencode.config import VARIABLE
from claudex.protocol.machine import START_SECONDS, Spawn
from claudex.sandbox import Launcher
from claudex.sandbox.commands import keep_tail

log = logging.getLogger(__name__)


def find_home(environment: Mapping[str, str]) -> Path:
    usual = Path(environment.get("HOME") or Path.home(), ".config")
    return Path(environment.get("XDG_CONFIG_HOME") or usual, "opencode")


async def prepare(environment: Mapping[str, str], launcher: Launcher, spawn: Spawn) -> Spawn:
    settings = _merged(_users_settings(environment), json.loads(spawn.env[VARIABLE]))
    spawn = replace(spawn, env=spawn.env | {VARIABLE: json.dumps(settings)})
    for path in spawn.files:
        if path.endswith(SEED):
            importing = replace(spawn, argv=(spawn.argv[0], "import", path))
            # If it fails the session cannot be loaded, and a transcript goes instead.
            with trio.move_on_after(START_SECONDS * 2 / 3):
                if not await _succeeds(launcher, importing):  # Another may have had the database.
                    await _succeeds(launcher, importing)
    return spawn


async def _succeeds(launcher: Launcher, spawn: Spawn) -> bool:
    said = bytearray()
    async with launcher(spawn) as process, trio.open_nursery() as reading:
        for stream in (process.stdout, process.stderr):
            reading.start_soon(keep_tail, stream, said, 400)
        await process.stdin.aclose()
        status = await process.wait()
        reading.cancel_scope.relative_deadline = 0.1 if status else 0
    if status:
        log.warning("opencode import ended with %s: %s", status, said.decode(errors="replace"))
    return status == 0


def _users_settings(environment: Mapping[str, str]) -> Any:
    try:
        return json.loads(environment.get(VARIABLE) or "{}")
    except ValueError as error:
        raise OSError(errno.EINVAL, "It must be plain JSON", VARIABLE) from error


def _merged(theirs: Any, ours: Any) -> Any:
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return ours
    return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
