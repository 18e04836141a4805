"""`make bench`. Exits non-zero if a target is missed."""

import importlib
import os
import platform

import click

from bench.figures import MEASURED
from bench.plot import draw

PARTS = (
    "first_text",
    "switch",
    "projects",
    "worktrees",
    "footprint",
    "engines",
    "streams",
    "history",
    "data",
    "inbox",
    "page",
    "review",
    "remote",
    "transfer",
    "sessions",
    "preview",
    "builds",
    "e2b",
    "speech",
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--plot", type=click.Path(dir_okay=False), help="Draw the figures into this PNG.")
def main(parts, plot):
    """Measure these parts, or all of them."""
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}"
    )
    met = [importlib.import_module(f"bench.{part}").main() for part in parts or PARTS]
    if plot:
        draw(MEASURED, plot)
    raise SystemExit(0 if all(met) else 1)


main()
