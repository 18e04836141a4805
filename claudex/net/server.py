"""The accept loop: a bounded number of connections, each of which fails alone."""

import errno
import logging
from collections.abc import Awaitable, Callable

import h11
import trio

from claudex.net.connection import PEER_ERRORS, Connection, Limits

Accept = Callable[[], Awaitable[trio.abc.Stream]]

_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)

log = logging.getLogger(__name__)


async def serve(
    accept: Accept,
    exchange: Callable[[Connection], Awaitable[None]],
    limits: Limits,
    max_connections: int,
    *,
    drop_excess: bool = False,
    unlogged: tuple[type[Exception], ...] = PEER_ERRORS,
) -> None:
    """Until cancelled. `exchange` reads one request and answers it.

    A connection past the maximum waits to be accepted, or with `drop_excess` is closed at once.
    """
    slots = trio.Semaphore(max_connections)

    async def handle(stream: trio.abc.Stream) -> None:
        try:
            await exchange(connection := Connection(stream, h11.SERVER, limits))
            while connection.reusable:
                connection.state.start_next_cycle()
                await exchange(connection)
        except* unlogged:
            pass
        except* Exception:
            log.exception("A connection failed")
        finally:
            slots.release()
            await trio.aclose_forcefully(stream)

    async with trio.open_nursery() as nursery:
        while True:
            if not drop_excess:
                await slots.acquire()
                slots.release()
            try:
                stream = await accept()
            except OSError as error:
                if error.errno not in _EXHAUSTED:
                    raise
                log.warning("Cannot accept a connection for now: %s", error.strerror)
                await trio.sleep(0.1)
                continue
            if slots.value:
                slots.acquire_nowait()
                nursery.start_soon(handle, stream)
            else:
                await trio.aclose_forcefully(stream)
