"""The service's log: a few files of a bounded size."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from claudex.cli.printer import printable
from claudex.protocol.failures import Refusal, os_errors

MAX_BYTES = 1_000_000
OLDER_FILES = 2

_MAX_RECORD = 20_000
_LINES_SHOWN = 5

own = logging.getLogger(__name__)


class _Bounded(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text, half = super().format(record), _MAX_RECORD // 2
        return text if len(text) <= _MAX_RECORD else f"{text[:half]}…{text[-half:]}"


@contextmanager
def capturing(path: Path) -> Iterator[None]:
    """All that is logged goes to the file, as does whatever ends the block, which then exits 1."""
    from logging.handlers import RotatingFileHandler  # Late, as only the service needs it.

    with os_errors("storage", "Cannot write {path}: {cause}.", path=path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        file = RotatingFileHandler(
            path, "a", MAX_BYTES, OLDER_FILES, encoding="utf-8", errors="backslashreplace"
        )
    file.setFormatter(_Bounded("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[file], force=True)
    logging.captureWarnings(True)
    own.setLevel(logging.INFO)
    failed = True
    try:
        yield
        failed = False
    except* Refusal as refusals:
        own.error("Error: %s", Refusal.first_of(refusals))
    except* Exception:
        own.exception("Claudex failed")
    if failed:
        raise SystemExit(1)


def last_lines(path: Path) -> list[str]:
    if not os.access(path, os.R_OK):
        return []
    return [*map(printable, path.read_text("utf-8", "replace").splitlines()[-_LINES_SHOWN:])]
