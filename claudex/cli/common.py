"""What every command has: the options that find the settings, and a way to run and to stop."""

import os
import signal
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

import click
import trio

from claudex import settings as configuration
from claudex.protocol.failures import Refusal, failure


class _EngineKey(click.types.StringParamType):
    """`command` checks it, since the settings say which engines there are."""

    name = "engine"


ENGINE = _EngineKey()
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True)


def command(body: Callable[..., Awaitable[int | None]]) -> Callable[..., None]:
    """Give `body` its Settings and run it under trio. It returns the exit status."""

    @click.option("--live", "mode", flag_value="live", help="Use the real CLIs.")
    @click.option("--demo", "mode", flag_value="demo", help="Use simulated engines (the default).")
    @click.option("--data-dir", type=Path, metavar="DIR", help="Where history is kept.")
    @click.option("--env-file", type=Path, metavar="FILE", help="Read settings from this file.")
    @wraps(body)
    def run(mode: str | None, data_dir: Path | None, env_file: Path | None, **rest: Any) -> None:
        status: int | None = 1
        try:
            settings = configuration.load(
                os.environ,
                mode=mode,
                port=rest.pop("port", 0),
                data_dir=data_dir,
                env_file=env_file,
            )
            _check_engines(settings)
            status = trio.run(lambda: body(settings, **rest))
        except* Refusal as refusals:
            say(f"Error: {Refusal.first_of(refusals)}")
        except* KeyboardInterrupt:
            status = 130
        except* BrokenPipeError:
            status = 141
        raise SystemExit(status)

    return run


def _check_engines(settings: configuration.Settings) -> None:
    for problem in settings.engines.problems:
        say(f"{settings.engines_file}: {problem.message}")
    context = click.get_current_context()
    for param in context.command.params:
        if param.type is ENGINE and (key := context.params.get(param.name or "")) is not None:
            click.Choice(list(settings.engines)).convert(key, param, context)


def say(message: str) -> None:
    click.echo(message, err=True)


async def wait_for_signal(listening: Callable[[], None] = lambda: None) -> None:
    """Return when the user or the system asks us to stop."""
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        listening()
        await anext(signals)


def become_cli(
    settings: configuration.Settings, provider: str, arguments: Sequence[str]
) -> NoReturn:
    """Give this process over to an engine's own CLI, with that engine's `env`."""
    engine = settings.engines[provider]
    argv = [*settings.command_of(engine), *arguments]
    try:
        if home := engine.variables.get(engine.home_variable):
            Path(home).mkdir(mode=0o700, parents=True, exist_ok=True)
        os.execvpe(argv[0], argv, engine.environment(settings.engine_environment))
    except OSError as error:
        missing = failure(engine.identity, "engine_missing", str(error))
        raise Refusal.from_failure(missing) from error


def old_login_advice(settings: configuration.Settings) -> str | None:
    """Format 1 kept a second sign-in for builds. It is never opened, so never removed either."""
    if not (old := settings.data_dir / "logins").exists():
        return None
    return f"Builds no longer use the copy of a sign-in in {old}. Delete that folder."
