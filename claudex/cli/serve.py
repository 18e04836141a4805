"""`claudex serve`."""

import gc
import os
import sys
import threading
from urllib.parse import quote, urlencode

import click
import trio

from claudex import folder
from claudex.cli.common import FOLDER, command, old_login_advice, say, wait_for_signal
from claudex.cli.gateway import Server, find_or_start
from claudex.folder import LockOwner
from claudex.protocol.failures import Refusal
from claudex.settings import DEFAULT_PORT, Settings

_SETTLED_SECONDS = 5


@click.command()
@click.argument("project", metavar="[FOLDER]", required=False, type=FOLDER)
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--no-browser", is_flag=True, help="Print the URL without opening it.")
@command
async def serve(settings: Settings, project: str | None, no_browser: bool) -> None:
    """Serve the page and the API on 127.0.0.1. With FOLDER, open on a new chat in that project."""

    def show(server: Server) -> None:
        fields = {"token": settings.token or folder.token(settings.data_dir), "project": project}
        fragment = urlencode({k: v for k, v in fields.items() if v}, quote_via=quote)
        click.echo(url := f"{server.url}/#{fragment}")
        if not no_browser:
            _open_browser(url)

    async with find_or_start(settings, temporary=False) as server:
        if isinstance(server, LockOwner):
            if project and settings.mode in (None, server.mode):
                return show(server)
            raise Refusal(
                "conflict",
                "Claudex is already serving {folder} at {url} ({mode} mode, process {pid}). "
                "Use that one, or stop it first.",
                folder=settings.data_dir,
                url=server.url,
                mode=server.mode,
                pid=server.pid,
            )
        if settings.live:
            *first, last = (engine.name for engine in settings.engines.values())
            names = f"{', '.join(first)} and {last}"
            say(f"Claudex is live: it uses your own {names}. Ctrl-C stops it.")
        else:
            say("Claudex is in demo mode: replies are simulated. Ctrl-C stops it.")
            say("For the real engines, run `claudex --live` or `make run LIVE=1`.")
        if advice := old_login_advice(settings):
            say(advice)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_collect_import_garbage)
            await wait_for_signal(lambda: show(server))
            nursery.cancel_scope.cancel()
        return None


async def _collect_import_garbage() -> None:
    """Imports leave a megabyte of it, which was frozen with the rest for a quicker start."""
    await trio.sleep(_SETTLED_SECONDS)
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def _open_browser(url: str) -> None:
    # With no display, Python would start a text browser in this very terminal.
    if sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
