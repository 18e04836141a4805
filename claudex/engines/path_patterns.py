"""Matching a file against the path patterns of a CLI's settings, which are those of gitignore."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize


def literal(folder: Path) -> str:
    return str(folder).translate({ord(sign): f"\\{sign}" for sign in "\\*?[]"})


def matches(patterns: Iterable[str], file: Path) -> bool:
    """By the file's whole path, as it is named or with its links resolved."""
    for pattern in patterns:
        from pathspec import GitIgnoreSpec  # Late, to keep an idle gateway small.

        with suppress(ValueError):  # One that is no pattern must not void the others.
            spec = GitIgnoreSpec.from_lines([normalize("NFC", pattern)])
            if any(spec.match_file(normalize("NFC", str(each))) for each in (file, file.resolve())):
                return True
    return False
