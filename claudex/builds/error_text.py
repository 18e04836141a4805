"""Errors in words that stay the same from one try to the next, so that they can be compared."""

import re
from collections.abc import Iterable

MAX_ERRORS = 20
MAX_LENGTH = 500

_NOISE = re.compile(
    r"""
      \x1b\[[0-9;]*m                                  # colour
    | https?://(?:127\.0\.0\.1|localhost)(?::\d+)?/?  # our own origin
    | \?(?:import|[tv]=\w+)(?:&[\w=]+)*               # what defeats a cache
    | \.timestamp-[\w-]+\.mjs                         # Vite's copy of its configuration
    """,
    re.VERBOSE,
)
_POSITION = re.compile(r"(\.[a-z]{2,4})(?::\d+:\d+|\(\d+,\d+\))|\ ?\(\d+:\d+\)")
# Quoted source, the drawing around it, and the frames of a stack.
_EXCERPT = re.compile(r"[\s>\d]*+(?:[|│╭╰─├┆·]|at\s)")


def stable(errors: Iterable[str], *folders: str) -> list[str]:
    """One bounded line for each distinct error, with paths relative to `folders`."""
    lines = dict.fromkeys(_line(error, folders) for error in errors)
    return [line for line in lines if line][:MAX_ERRORS]


def _line(error: str, folders: Iterable[str]) -> str:
    error = _NOISE.sub("", error[: 20 * MAX_LENGTH])
    for folder in folders:
        error = error.replace(f"{folder}/", "")
    kept = (line for line in error.splitlines() if not _EXCERPT.match(line))
    return _POSITION.sub(r"\1", " ".join(" ".join(kept).split()))[:MAX_LENGTH]
