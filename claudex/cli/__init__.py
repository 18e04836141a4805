"""The `claudex` command. Answers go to stdout and everything else to stderr."""

import logging
from pathlib import Path

import click

from claudex import __version__
from claudex.cli.acp import acp
from claudex.cli.ask import ask
from claudex.cli.builds import e2b, login
from claudex.cli.chats import chats
from claudex.cli.data import backup, gc, restore
from claudex.cli.devices import devices, pair
from claudex.cli.doctor import doctor
from claudex.cli.engines import engines
from claudex.cli.serve import serve
from claudex.cli.service import service
from claudex.cli.transfer import export, handback, import_
from claudex.cli.usage import usage
from claudex.cli.worktrees import worktrees


class _ServeByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else "--"
        own = first in (*self.commands, "-h", "--help", "--version")
        if not own and (first.startswith("-") or "/" in first or Path(first).is_dir()):
            args = ["serve", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_ServeByDefault,
    commands=[
        serve,
        ask,
        acp,
        chats,
        worktrees,
        import_,
        export,
        handback,
        usage,
        backup,
        restore,
        gc,
        doctor,
        engines,
        login,
        e2b,
        pair,
        devices,
        service,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="claudex")
def main() -> None:
    """One conversation across Claude Code and Codex.

    With no command, runs `serve`; `claudex .` opens this folder as a project.
    """
    logging.basicConfig(format="claudex: %(message)s")
