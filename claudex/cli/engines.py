"""`claudex engines`."""

import shlex
from pathlib import Path

import click

from claudex.cli.client import connect_to
from claudex.cli.common import ENGINE, become_cli, command, say
from claudex.cli.gateway import running_server
from claudex.cli.listing import table
from claudex.protocol.text import well_formed
from claudex.settings import Settings


class _ListByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if bare else args)


@click.group(cls=_ListByDefault)
def engines() -> None:
    """List, add and remove engines: a second account, or another agent."""


@engines.command("list")
@command
async def list_(settings: Settings) -> int:
    """List the engines and the failover order. Of each `env`, only the names are shown."""
    rows = [
        [key, engine.name, engine.kind, settings.model_of(engine) or "", " ".join(engine.variables)]
        for key, engine in settings.engines.items()
    ]
    table([["KEY", "NAME", "KIND", "MODEL", "ENV"], *rows])
    click.echo(f"\nFailover: {', '.join(settings.engines.order) or 'none'}")
    click.echo(f"File: {settings.engines_file}")
    return 1 if settings.engines.problems else 0


@engines.command()
@click.argument("key")
@click.option("--kind", help="Which program it is. Default: the same as KEY.")
@click.option("--name", help="What the page calls it.")
@click.option("--command", "line", metavar="LINE", help="What starts it, as for a shell.")
@click.option("--model", help="For a turn that names none.")
@click.option(
    "--env",
    metavar="NAME[=VALUE]",
    multiple=True,
    help="A variable for its processes. Without a value it is asked for, unseen.",
)
@command
async def add(
    settings: Settings,
    key: str,
    kind: str | None,
    name: str | None,
    line: str | None,
    model: str | None,
    env: tuple[str, ...],
) -> None:
    """Add an engine to engines.toml. KEY is its name for --engine and in the API."""
    from claudex.engine_setup import edits

    try:
        words = None if line is None else shlex.split(well_formed(line))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--command") from error
    variables = dict(map(_variable, env)) or None
    name = name and well_formed(name)
    fields = {"kind": kind or key, "name": name, "command": words, "model": model, "env": variables}
    edits.add(key, fields, _file(settings))
    await _tell_server(settings)
    added = settings.current_engines()[key]
    say(f"Added {added.name}. To sign in, run: {added.identity.login}")
    say("No chat fails over to it or from it until you list it with `claudex engines failover`.")


@engines.command()
@click.argument("key")
@command
async def remove(settings: Settings, key: str) -> None:
    """Remove an engine. Its chats stay, and so does its CLI's own sign-in."""
    from claudex.engine_setup import edits

    edits.remove(key, _file(settings))
    await _tell_server(settings)
    say(f"Removed {key}.")


@engines.command()
@click.argument("keys", nargs=-1, required=True)
@command
async def failover(settings: Settings, keys: tuple[str, ...]) -> None:
    """Set which engines take over from each other, in order. A single KEY means that none do."""
    from claudex.engine_setup import edits

    edits.set_failover(keys, _file(settings))
    await _tell_server(settings)
    say(f"Failover: {', '.join(dict.fromkeys(keys))}")


@engines.command(context_settings={"allow_interspersed_args": False})
@click.argument("engine", type=ENGINE)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@command
async def run(settings: Settings, engine: str, arguments: tuple[str, ...]) -> None:
    """Run an engine's own CLI with its `env`, as to sign in or to resume a session."""
    become_cli(settings, engine, arguments)


def suggest(settings: Settings) -> None:
    """The doctor's part."""
    from claudex.engines import named

    for kind, program in named.suggested(settings.engines, settings.engine_environment).items():
        click.echo(f"\nFound {program}. To use it, run: claudex engines add {kind}")


def _variable(given: str) -> tuple[str, str]:
    name, has_value, value = well_formed(given).partition("=")
    return name, value if has_value else click.prompt(name, hide_input=True, err=True)


def _file(settings: Settings) -> Path:
    assert settings.engines_file  # Settings that were loaded always name one.
    return settings.engines_file


async def _tell_server(settings: Settings) -> None:
    """It would notice by itself, but not before the user's next command."""
    if server := running_server(settings):
        async with connect_to(server, settings) as client:
            await client.call("POST", "/api/engines/reload")
