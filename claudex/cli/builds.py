"""Build mode on the command line: `claudex login`, `claudex e2b`, and its part of the doctor."""

import tempfile
import time

import click
import trio

from claudex.app import host_info_of
from claudex.builds import templates
from claudex.cli.common import ENGINE, command, say
from claudex.engines.catalog import installed
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Provider
from claudex.sandbox import kinds
from claudex.sandbox.e2b import service
from claudex.sandbox.e2b.kind import E2B
from claudex.sandbox.host_info import HostInfo
from claudex.settings import Settings


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("engine", type=ENGINE)
@click.argument("options", nargs=-1, metavar="[ARGUMENTS]...", type=click.UNPROCESSED)
@command
async def login(settings: Settings, engine: Provider, options: tuple[str, ...]) -> int:
    """Sign in to a subscription for sandboxed builds. Your usual sign-in is left alone.

    ARGUMENTS go to the engine's own login, such as --device-auth.
    """
    host_info = host_info_of(settings, settings.data_dir / "node_modules")
    program, cli = host_info.program(engine), host_info.cli(engine)
    kept = host_info.login_folder(cli)
    with os_errors("conflict", "Signing in failed: {cause}."):
        for path in (settings.data_dir, host_info.logins, kept):
            await trio.Path(path).mkdir(0o700, parents=True, exist_ok=True)
        # A fresh home, because builds can write to `kept` and this CLI is in no sandbox.
        with tempfile.TemporaryDirectory(dir=host_info.logins) as home:
            done = await trio.run_process(
                [program, *cli.identity.login_arguments, *options],
                stdin=None,
                env={**host_info.seen_by(cli).environment, cli.home_variable: home},
                cwd=home,
                check=False,
            )
            files = await trio.Path(home).iterdir()
            made = [file for file in files if file.name in cli.sign_in.login_files]
            if done.returncode or not made:
                return done.returncode
            for file in made:
                await file.replace(kept / file.name)
    say(f"Code in a build can read a subscription's login. To sign out, delete {kept}.")
    return 0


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
    bubblewrap = await kinds.problem("bubblewrap", host_info)
    problems = {
        "Sandbox": None if bubblewrap == git else bubblewrap,
        "Git": git,
        "Node": await kinds.node_problem(host_info),
    }
    # No process is started in it, so the sandbox need not exist.
    sandbox = kinds.sandbox_for("bubblewrap", settings.data_dir, host_info)
    for provider in host_info.clis:
        name = settings.engines[provider].name
        try:
            async with sandbox.engine(provider):
                problems[name] = None
        except Refusal as refusal:
            problems[name] = refusal.failure
    click.echo(f"\nBuilds: {'needs attention' if any(problems.values()) else 'ready'}")
    for label, problem in problems.items():
        click.echo(f"  {label:<10} {problem.message if problem else 'ready'}")
    click.echo(f"  {'E2B':<10} {await _e2b_state(host_info)}")


async def _e2b_state(host_info: HostInfo) -> str:
    """It is a choice, so it never needs attention. E2B is asked only if there is a key."""
    try:
        await service.check_template(host_info.e2b)
    except Refusal as refusal:
        return str(refusal) if host_info.e2b.api_key else f"not set up. {refusal}"
    sandbox, notes = E2B(host_info.logins, host_info), []
    for provider in host_info.clis:
        try:
            await sandbox.account(provider)
        except Refusal as refusal:
            notes.append(str(refusal))
    return " ".join([f"ready, with the template {host_info.e2b.template}.", *notes])
