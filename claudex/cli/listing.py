"""Lists on stdout, and the progress of long work on stderr."""

import sys
import time
from collections.abc import Sequence
from datetime import datetime

import click

from claudex.cli.printer import printable

_QUIET_SECONDS = 0.5  # Work that is done sooner needs no progress.


def table(rows: Sequence[Sequence[str]]) -> None:
    """One line a row, whatever the cells hold. Only the last column may be of any width."""
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def local_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


class ProgressLine:
    """In a terminal it rewrites one line; into a file it adds one now and then."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._next = time.monotonic() + _QUIET_SECONDS

    def show(self, text: str) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + (0.1 if self._in_place else 2)
            click.echo(f"\r{text}\x1b[K" if self._in_place else f"{text}\n", nl=False, err=True)

    def close(self) -> None:
        if self._in_place:
            click.echo("\r\x1b[K", nl=False, err=True)
