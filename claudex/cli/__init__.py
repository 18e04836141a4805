"""The `claudex` command. Answers go to stdout and everything else to stderr."""

import importlib
import logging
from pathlib import Path

import click

from claudex import __version__

# Each command, and the module that has it. Only the one that runs is imported.
_COMMANDS = {
    **{name: name for name in ("serve", "ask", "acp", "chats", "worktrees", "usage")},
    **{name: name for name in ("doctor", "engines", "service")},
    **dict.fromkeys(("import", "export", "handback"), "transfer"),
    **dict.fromkeys(("backup", "restore", "gc"), "data"),
    **dict.fromkeys(("login", "e2b"), "builds"),
    **dict.fromkeys(("pair", "devices"), "devices"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        found = (each for each in vars(module).values() if isinstance(each, click.Command))
        return next(each for each in found if each.name == cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Without a command, it serves."""
        first = args[0] if args else "--"
        own = first in (*_COMMANDS, "-h", "--help", "--version")
        if not own and (first.startswith("-") or "/" in first or Path(first).is_dir()):
            args = ["serve", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="claudex")
def main() -> None:
    """One conversation across Claude Code and Codex.

    With no command, runs `serve`; `claudex .` opens this folder as a project.
    """
    logging.basicConfig(format="claudex: %(message)s")
