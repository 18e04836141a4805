"""The HTTP server inside OpenCode. Only there does it say that it waits to try a request again."""

import logging
import secrets
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from claudex.engines.acp import asides, wire
from claudex.protocol.machine import Spawn
from claudex.sandbox import Launcher, Process

log = logging.getLogger(__name__)

_HOST, _USER = "127.0.0.1", "opencode"


@asynccontextmanager
async def watched(home: Path, launcher: Launcher, spawn: Spawn) -> AsyncIterator[Process]:
    """Without a password it would serve its sessions to anybody on this machine."""
    port, password = _free_port(), secrets.token_urlsafe()
    argv = (*spawn.argv, f"--hostname={_HOST}", f"--port={port}")
    env = spawn.env | {"OPENCODE_SERVER_USERNAME": _USER, "OPENCODE_SERVER_PASSWORD": password}
    async with (
        launcher(replace(spawn, argv=argv, env=env)) as process,
        asides.added(process, partial(_report_retries, port, password)) as joined,
    ):
        yield joined


def _free_port() -> int:
    """If another program takes it first, OpenCode exits and is started once more."""
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


async def _report_retries(port: int, password: str, output: asides.Output) -> None:
    import httpx

    await output.began.wait()  # It listens before it speaks.
    url, patient = f"http://{_HOST}:{port}/global/event", httpx.Timeout(None)
    try:
        async with (
            httpx.AsyncClient(auth=(_USER, password), timeout=patient, trust_env=False) as client,
            client.stream("GET", url) as events,
        ):
            async for line in events.raise_for_status().aiter_lines():
                if '"session.status"' in line and (retry := _retry(line)):
                    await output.tell(wire.RETRY, msgspec.to_builtins(retry))
    except httpx.HTTPError as error:  # Then a wait shows as silence.
        log.info("OpenCode's events ended: %s", error)


def _retry(line: str) -> wire.Retry | None:
    try:
        event = msgspec.json.decode(line.removeprefix("data:"))
    except msgspec.DecodeError:
        return None
    match event:
        case {"payload": {"properties": {"sessionID": str(session), "status": status}}}:
            match status:
                case {"type": "retry", "message": str(why), "next": int(at) | float(at)}:
                    return wire.Retry(session, why, at / 1000, at / 1000 - time.time())
    return None
