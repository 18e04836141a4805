"""`claudex acp`."""

import os
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import get_args

import click
import trio

from claudex import folder
from claudex.cli.client import connect_to, require_mode
from claudex.cli.common import ENGINE, command, wait_for_signal
from claudex.cli.gateway import find_or_start
from claudex.protocol.turns import Access
from claudex.settings import Settings


@click.command()
@click.option("--engine", type=ENGINE, help="For a new session. Default: the first.")
@click.option("--access", type=click.Choice(get_args(Access)), default="ask", show_default=True)
@click.option("--failover", is_flag=True, help="Begin each session with failover on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="For the page, if no server is running. Default: any that is free.",
)
@command
async def acp(settings: Settings, engine: str | None, access: Access, failover: bool) -> None:
    """Be an editor's agent, over the Agent Client Protocol on stdin and stdout."""
    from claudex.editor import agent, link, options, rpc

    if not all(stat.S_IFMT(os.fstat(fd).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK) for fd in (0, 1)):
        raise click.UsageError("An editor starts this, with pipes. See docs/editors.md.")

    @asynccontextmanager
    async def find() -> AsyncIterator[link.Found]:
        async with find_or_start(settings, temporary=False) as server:
            require_mode(server, settings)
            async with connect_to(server, settings) as client:
                token = settings.token or folder.token(settings.data_dir)
                yield link.Found(client, server.url, token)

    async def stop_on_signal() -> None:
        await wait_for_signal()
        nursery.cancel_scope.cancel()

    peer = rpc.Peer(trio.lowlevel.FdStream(os.dup(0)), trio.lowlevel.FdStream(os.dup(1)))
    defaults = options.Choices(engine or settings.engines.default, access=access, failover=failover)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop_on_signal)
        await agent.serve(peer, find, defaults)
        nursery.cancel_scope.cancel()
