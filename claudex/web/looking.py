"""For our clients other than the page: whoever has just sent a prompt is looking at its chat."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import trio

from claudex.protocol.failures import Refusal
from claudex.protocol.inbox import LOOK_SECONDS

Report = Callable[[dict[str, str]], Awaitable[object]]  # Delivers the fields of a `Look`.


@asynccontextmanager
async def looking(report: Report, chat_id: str) -> AsyncIterator[None]:
    """What ends soon is seen. After that they may have left, and are told like anyone else."""
    viewer, until = {"viewerId": secrets.token_hex(8)}, trio.current_time() + LOOK_SECONDS

    async def look(**place: str) -> None:
        with suppress(Refusal):  # The turn matters more.
            await report(viewer | place)

    await look(chatId=chat_id)
    yield
    if trio.current_time() < until:
        await look(chatId=chat_id)
        await look()
