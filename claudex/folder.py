"""The data folder: its lock, the token that is kept in it, and the space that its parts take."""

import fcntl
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec

from claudex.protocol.failures import os_errors
from claudex.protocol.records import Record


class LockOwner(Record, frozen=True):
    """The lock file's content. `passing` marks a command's own, temporary gateway."""

    pid: int
    port: int
    mode: str
    passing: bool

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class Locked(Exception):
    """Another process has the folder. `server` is None unless that one is up and will stay."""

    def __init__(self, owner: LockOwner | None) -> None:
        self.server = owner if owner and not owner.passing else None


@contextmanager
def lock(root: Path) -> Iterator[Callable[[LockOwner], None]]:
    """Lock the folder until the process ends at the latest, or raise Locked.

    Yields the function that writes the owner into the lock file.
    """

    def publish(owner: LockOwner) -> None:
        with _errors(root):
            file.write(msgspec.json.encode(owner))

    with _errors(root):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = open(root / "lock", "a+b", buffering=0, opener=_private)  # noqa: SIM115
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            try:
                raise Locked(msgspec.json.decode(file.read(), type=LockOwner)) from None
            except msgspec.DecodeError:
                raise Locked(None) from None
        file.truncate(0)
        yield publish


def subfolder(root: Path, *names: str) -> Path:
    with _errors(root):
        for name in names:
            root /= name
            root.mkdir(mode=0o700, exist_ok=True)
    return root


def replace_file(path: Path, content: bytes, mode: int) -> None:
    """In one step, since a process may be reading the one before."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
        os.fchmod(file.fileno(), mode)
    Path(file.name).replace(path)


def remove_files(root: Path, pattern: str) -> None:
    with _errors(root):
        for path in root.glob(pattern):
            path.unlink(missing_ok=True)


def size_of(*paths: Path) -> int:
    """The bytes that they take on disk. Links are not followed, and what vanishes counts as 0."""
    total, waiting = 0, [*map(os.fspath, paths)]
    while waiting:
        with suppress(OSError):
            seen = os.lstat(path := waiting.pop())
            total += seen.st_blocks * 512
            if stat.S_ISDIR(seen.st_mode):
                with os.scandir(path) as entries:
                    waiting += (entry.path for entry in entries)
    return total


def sweep(paths: Sequence[Path], free: bool) -> int:
    """The bytes that removing them would free or, if `free`, did."""
    size = size_of(*paths)
    if not free:
        return size
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            with suppress(OSError):
                path.unlink()
    return size - size_of(*paths)


def token(root: Path) -> str:
    """The folder's token, made on first use."""
    with _errors(root), open(root / "token", "a+", opener=_private) as file:
        file.seek(0)
        if not (kept := file.read().strip()):
            file.write(f"{(kept := secrets.token_urlsafe(32))}\n")
    return kept


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _errors(root: Path) -> AbstractContextManager[None]:
    template = "Cannot use the folder {root}: {cause}. Choose another with --data-dir."
    return os_errors("storage", template, root=root)
