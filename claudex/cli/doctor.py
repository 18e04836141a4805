"""`claudex doctor`."""

import dataclasses
import re
import tempfile
from pathlib import Path

import click
import msgspec

from claudex import app
from claudex.cli import builds, reach, trial
from claudex.cli.client import connect_to
from claudex.cli.common import command
from claudex.cli.engines import suggest
from claudex.cli.gateway import running_server
from claudex.protocol.engine_info import EngineInfo
from claudex.settings import Settings


@click.command()
@click.option("--try", "try_", is_flag=True, help="Spend a few tokens to try each switch.")
@command
async def doctor(settings: Settings, try_: bool) -> int:
    """Check each real CLI, and what builds need. Without --try, no model is called."""
    if try_:
        return await trial.run(settings)
    server = running_server(settings)
    click.echo(f"Data folder  {settings.data_dir}")
    click.echo(f"Server       {f'{server.url} ({server.mode} mode)' if server else 'not running'}")
    if server and server.mode == "live":  # Its environment is the one that counts.
        async with connect_to(server, settings) as client:
            answers = [
                await client.call("GET", f"/api/engines/{name}") for name in settings.engines
            ]
        infos = msgspec.convert(answers, list[EngineInfo])
    else:
        with tempfile.TemporaryDirectory(prefix="claudex-") as home:
            live = dataclasses.replace(settings, mode="live")
            async with app.open_pool(live, Path(home)) as pool:
                infos = [await pool.describe(name) for name in settings.engines]
    healthy = [_report(info, settings) for info in infos]
    suggest(settings)
    healthy.append(await reach.report(settings, server))
    await builds.report(settings)  # Chats work without any of it, so it leaves the status alone.
    return 0 if all(healthy) and not settings.engines.problems else 1


def _report(info: EngineInfo, settings: Settings) -> bool:
    engine = settings.engines[info.provider]
    fix = info.problem.message if info.problem else None
    if info.version and _version_key(info.version) < _version_key(engine.oldest_version):
        fix = f"Claudex needs {engine.oldest_version} or newer. Run `{engine.upgrade}`."
    rows = {
        "Program": info.program,
        "Version": info.version,
        "Signed in": info.version and ("yes" if info.billing else "no"),
        "Billed to": info.billing and info.billing.message,
        "Model": settings.model_of(engine) or info.default_model,
        "Fix": fix,
    }
    click.echo(f"\n{engine.name}: {'needs attention' if fix else 'ready'}")
    for label, value in rows.items():
        if value:
            click.echo(f"  {label:<10} {value}")
    return not fix


def _version_key(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
