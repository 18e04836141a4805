"""The routes for a backup and for space. Restoring has none: it needs the folder to itself."""

import os
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO

import trio

from claudex.data import contents
from claudex.data.space import Holder, Kind, Space
from claudex.net.connection import CHUNK, Write
from claudex.protocol.commands import Command
from claudex.protocol.failures import storage_errors
from claudex.web.handlers import Call, Route
from claudex.web.http import Response, json_response


async def _backup(call: Call) -> Response:
    await call.command(Command)
    file = await trio.to_thread.run_sync(_spooled, call.gateway.services.home.parent)

    async def stream(write: Write) -> None:
        with file:
            while data := await trio.to_thread.run_sync(file.read, CHUNK):
                await write(data)

    headers = {
        "content-length": str(os.fstat(file.fileno()).st_size),
        "content-disposition": f'attachment; filename="claudex-{time.strftime("%Y-%m-%d")}.zip"',
    }
    return Response(stream, "application/zip", headers=headers)


def _spooled(data_dir: Path) -> IO[bytes]:
    """A whole backup in a file with no name, so that a failure is an answer and not half a file."""
    from claudex.data import backup  # Late, to keep the start quick.

    with (
        storage_errors(data_dir),
        tempfile.TemporaryDirectory(prefix=contents.SCRATCH, dir=data_dir) as scratch,
    ):
        path = Path(scratch, "backup.zip")
        backup.save(data_dir, contents.MODES, path)
        return path.open("rb")


async def _survey(space: Space, free: bool, call: Call) -> Response:
    await call.command(Command)
    services = call.gateway.services
    with storage_errors(services.home):
        kinds = await space.survey(services, free=free)
    return json_response({"folder": str(services.home.parent), "kinds": kinds})


def routes(holders: Mapping[Kind, Holder]) -> tuple[Route, ...]:
    space = Space(holders)
    return (
        Route("GET", "/api/backup", _backup),
        Route("GET", "/api/storage", partial(_survey, space, False)),
        Route("POST", "/api/storage/gc", partial(_survey, space, True)),
    )
