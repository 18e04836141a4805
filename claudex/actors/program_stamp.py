"""Telling that a CLI has been updated, without running it."""

from pathlib import Path

Stamp = tuple[str, int, int] | None  # None if there is no such file.


def stamp_of(program: str) -> Stamp:
    """It changes when a link leads elsewhere, or the file is replaced or rewritten."""
    try:
        status = Path(program).stat()
    except OSError:
        return None
    return program, status.st_ino, status.st_mtime_ns
