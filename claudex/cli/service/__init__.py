"""`claudex service`: a server that the system starts, and starts again."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import click
import trio

from claudex import folder
from claudex.cli.common import command, say, wait_for_signal
from claudex.cli.gateway import find_or_start, running_server
from claudex.cli.service import launch as launches
from claudex.cli.service import log, managers
from claudex.folder import LockOwner
from claudex.protocol.failures import Refusal
from claudex.settings import DEFAULT_PORT, Settings

_START_SECONDS = 60
_POLL_SECONDS = 0.2


@click.group()
def service() -> None:
    """Keep the server running, as a systemd user unit or a launchd agent."""


@service.command()
@click.option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True)
@command
async def install(settings: Settings) -> int:
    """Start it now and at each login, in this shell's environment. Run it again to restart."""
    manager = managers.find()
    server, pid = running_server(settings), manager.state().pid
    if server and server.pid != pid:
        raise Refusal(
            "conflict",
            "Claudex is already serving {folder} (process {pid}). Stop that first.",
            folder=settings.data_dir,
            pid=server.pid,
        )
    launch = launches.capture(settings, click.get_current_context().params["env_file"])
    launches.save(launch)
    manager.install(launches.argv())
    say(f"Installed {manager.path}.")
    say(f"This shell's variables, keys included, are saved in {launches.path()}, for you alone.")
    if not settings.live:
        say("It is in demo mode. For the real engines, run `claudex service install --live`.")
    if advice := manager.advice():
        say(advice)
    with trio.move_on_after(_START_SECONDS):
        while (state := manager.state()).pid:
            if _server_of(settings.data_dir, state):
                break
            await trio.sleep(_POLL_SECONDS)
    return _report(manager, launch)


@service.command()
def status() -> None:
    """Say whether it runs, where its page is, and what it last logged. Exits 0 only if it runs."""
    with _refusals_as_errors():
        manager = managers.find()
        if not manager.path.exists():
            say("No service is installed. `claudex service install --live` installs one.")
            raise SystemExit(1)
        raise SystemExit(_report(manager, launches.load(launches.path())))


@service.command()
def uninstall() -> None:
    """Stop it and remove it. Chats, devices and logs stay."""
    with _refusals_as_errors():
        manager = managers.find()
        if installed := manager.path.exists():
            manager.uninstall()
        launches.forget()
        say("The service is removed." if installed else "No service is installed.")


@service.command(hidden=True)
@click.argument("file", type=Path)
def run(file: Path) -> None:
    """What the unit starts. It never prints the token, which would end up in a log."""
    with _refusals_as_errors():
        launch = launches.load(file)
        os.environ.update(launch.environment)
        with log.capturing(Path(launch.log)):
            trio.run(_serve, launch.settings(os.environ))


async def _serve(settings: Settings) -> None:
    for problem in settings.engines.problems:
        log.own.warning("%s: %s", settings.engines_file, problem.message)
    async with find_or_start(settings, temporary=False) as server:
        if isinstance(server, LockOwner):
            raise Refusal("conflict", "Process {pid} is serving the data folder.", pid=server.pid)
        await wait_for_signal(lambda: log.own.info("Serving %s (%s)", server.url, server.mode))
    log.own.info("Stopped")


def _server_of(data_dir: Path, state: managers.State) -> LockOwner | None:
    server = running_server(Settings(data_dir))
    return server if server and server.pid == state.pid else None


def _report(manager: managers.Manager, launch: launches.Launch) -> int:
    state = manager.state()
    server = _server_of(data_dir := Path(launch.data_dir), state)
    click.echo(f"Service  {'running' if server else f'not serving ({state.words})'}")
    if server:
        token = launch.settings(launch.environment).token or folder.token(data_dir)
        click.echo(f"Page     {server.url}/#token={quote(token, safe='')}")
        click.echo(f"Process  {server.pid} ({server.mode} mode)")
    click.echo(f"Log      {launch.log}")
    for line in log.last_lines(Path(launch.log)):
        click.echo(f"  {line}")
    if not server:
        say(f"To watch it start: {shlex.join(launches.argv())}")
    return 0 if server else 1


@contextmanager
def _refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from refusal
