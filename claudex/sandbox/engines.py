"""What starting an engine means in either local kind: finding it, and letting it finish."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from claudex.protocol.failures import Refusal, failure
from claudex.protocol.machine import Spawn
from claudex.protocol.records import Provider
from claudex.sandbox import Launcher, Process
from claudex.sandbox.host_info import HostInfo

_PARTING_SECONDS = 3


def program(provider: Provider, host_info: HostInfo) -> str:
    cli = host_info.cli(provider)
    if not (found := host_info.which(cli.program)):
        raise Refusal.from_failure(failure(cli.identity, "engine_missing"))
    return found


@asynccontextmanager
async def patiently(launcher: Launcher, spawn: Spawn) -> AsyncIterator[Process]:
    """No signal for a while after its input closes, because its SessionEnd hook runs then."""
    async with launcher(spawn) as process:
        try:
            yield process
        finally:
            with trio.move_on_after(_PARTING_SECONDS, shield=True):
                await process.stdin.aclose()
                await process.wait()
