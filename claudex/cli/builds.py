"""Build mode on the command line: `claudex login`, `claudex e2b`, and its part of the doctor."""

import time

import click

from claudex.app import host_info_of
from claudex.builds import templates
from claudex.cli.common import ENGINE, become_cli, command, old_login_advice, say
from claudex.engines.catalog import installed
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.sandbox import kinds
from claudex.sandbox.e2b import service
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.keyring import Keyring
from claudex.settings import Settings


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("engine", type=ENGINE)
@click.argument("options", nargs=-1, metavar="[ARGUMENTS]...", type=click.UNPROCESSED)
@command
async def login(settings: Settings, engine: Provider, options: tuple[str, ...]) -> None:
    """Sign in to an engine, through its own CLI. Chats and builds both use that sign-in.

    ARGUMENTS go to the engine's own login, such as --device-auth.
    """
    if advice := old_login_advice(settings):
        say(advice)
    become_cli(settings, engine, [*settings.engines[engine].identity.login_arguments, *options])


@click.group()
def e2b() -> None:
    """Prepare E2B for builds."""


@e2b.command()
@click.option("--cpus", type=click.IntRange(1), default=2, show_default=True, help="For a sandbox.")
@click.option(
    "--memory",
    type=click.IntRange(512),
    default=2048,
    show_default=True,
    metavar="MB",
    help="For a sandbox.",
)
@command
async def template(settings: Settings, cpus: int, memory: int) -> None:
    """Build the image that sandboxes start from: Node, git, both CLIs and React's packages.

    Run it once, and again after upgrading Claudex. Builds that exist keep their sandboxes.
    """

    def show(line: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        say(f"{minutes:2}:{seconds:02}  {line.rstrip()}")

    started, manifest = time.monotonic(), templates.files("react")["package.json"]
    clis = installed().clis(settings.programs)
    await service.build_template(settings.e2b, manifest, clis, cpus, memory, show)
    click.echo(f"The template {settings.e2b.template} is ready.")


async def report(settings: Settings) -> None:
    host_info = host_info_of(settings, settings.data_dir / "node_modules")
    git = await kinds.problem("host", host_info)
    sandbox = await kinds.problem("native", host_info)
    problems = {
        "Sandbox": None if sandbox == git else sandbox,
        "Git": git,
        "Node": await kinds.node_problem(host_info),
    }
    states = {}
    for provider, cli in host_info.clis.items():
        kind = await kinds.default(provider, host_info)
        problems[cli.identity.name] = await kinds.engine_problem(kind, provider, host_info)
        states[cli.identity.name] = "ready, with `native`" if kind == "native" else "ready"
    click.echo(f"\nBuilds: {'needs attention' if any(problems.values()) else 'ready'}")
    for label, problem in problems.items():
        click.echo(f"  {label:<10} {problem.message if problem else states.get(label, 'ready')}")
    click.echo(f"  {'E2B':<10} {await _e2b_state(host_info)}")
    if advice := old_login_advice(settings):
        click.echo(f"  {'Old login':<10} {advice}")


async def _e2b_state(host_info: HostInfo) -> str:
    """It is a choice, so it never needs attention. E2B is asked only if there is a key."""
    try:
        await service.check_template(host_info.e2b)
    except Refusal as refusal:
        return str(refusal) if host_info.e2b.api_key else f"not set up. {refusal}"
    notes = []
    for provider in host_info.clis:
        try:
            await Keyring(host_info).account(provider)
        except Refusal as refusal:
            notes.append(str(refusal))
    return " ".join([f"ready, with the template {host_info.e2b.template}.", *notes])
