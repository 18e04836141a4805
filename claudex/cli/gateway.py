"""Finding a gateway: the server that holds the data folder or, with none, one of our own."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count

import trio

from claudex import app, folder
from claudex.cli.common import say
from claudex.settings import Settings

Server = app.Address | folder.LockOwner  # Our own, or one that was already running.

_POLL_SECONDS = 0.1


def running_server(settings: Settings) -> folder.LockOwner | None:
    try:
        with folder.lock(settings.data_dir):
            return None
    except folder.Locked as locked:
        return locked.server


@asynccontextmanager
async def find_or_start(settings: Settings, *, temporary: bool) -> AsyncIterator[Server]:
    """A `temporary` one of our own makes other commands wait for it, rather than use it."""
    async with AsyncExitStack() as stack:
        found: Server | None = None
        for attempt in count():
            try:
                own = app.open_server(settings, passing=temporary)
                found = await stack.enter_async_context(own)
            except folder.Locked as locked:
                found = locked.server
            if found:
                yield found
                return
            if attempt == 10:
                say(f"Waiting for another claudex command to finish with {settings.data_dir}.")
            await trio.sleep(_POLL_SECONDS)
