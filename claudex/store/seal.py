"""A note of how the store's file was left, so that a start need not read all of it again.

The seal is broken by a crash, by anything else that writes to the file, and after a week.
"""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

_TRUSTED_SECONDS = 7 * 24 * 3600


class _Seal(msgspec.Struct):
    checked_at: float = 0
    left_as: tuple[int, ...] = ()


def is_intact(store: Path) -> bool:
    seal, log = _read(store), Path(f"{store}-wal")
    recent = 0 <= time.time() - seal.checked_at < _TRUSTED_SECONDS
    return recent and seal.left_as == _state(store) and not (log.exists() and log.stat().st_size)


def note_opened(store: Path, *, checked: bool) -> None:
    _write(store, _Seal(time.time() if checked else _read(store).checked_at))


def note_closed(store: Path) -> None:
    with suppress(OSError):
        _write(store, _Seal(_read(store).checked_at, _state(store)))


def _state(store: Path) -> tuple[int, ...]:
    status = store.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read(store: Path) -> _Seal:
    try:
        return msgspec.json.decode(Path(f"{store}-seal").read_bytes(), type=_Seal)
    except (OSError, msgspec.DecodeError):
        return _Seal()


def _write(store: Path, seal: _Seal) -> None:
    path = Path(f"{store}-seal")
    with suppress(OSError):  # Without a seal, the next start checks the file.
        path.touch(mode=0o600)
        path.write_bytes(msgspec.json.encode(seal))
