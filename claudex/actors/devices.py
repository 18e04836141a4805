"""The paired devices: whose token is whose, which are connected, and who hears of a revocation.

Each is one file in the data folder, beside the token and outside any history, so no backup or
export holds it. Revoking is deleting that file, which works on a full disk too.
"""

import hashlib
import logging
import os
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import trio

from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.records import Record

log = logging.getLogger(__name__)

MAX_DEVICES = 50

_TOUCH_SECONDS = 60  # A file's time of modification is its device's last use, to within this.


class Device(Record, frozen=True):
    device_id: str
    name: str
    created_at: float
    last_used_at: float
    connected: bool


class _Stored(Record, frozen=True):
    name: str
    token_hash: str
    created_at: float


class _Link(NamedTuple):
    device_id: str | None
    hang_up: Callable[[], None]
    task: trio.lowlevel.Task


def digest(secret: str) -> str:
    """Unsalted and fast, which suits a random secret though it would not a password."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Devices:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored: dict[str, _Stored] = {}
        self._used: dict[str, float] = {}
        self._links: list[_Link] = []
        self._listeners: list[Callable[[str], Awaitable[object]]] = []
        for path in folder.glob("*.json"):
            try:
                self._used[path.stem] = path.stat().st_mtime
                self._stored[path.stem] = msgspec.json.decode(path.read_bytes(), type=_Stored)
            except (OSError, msgspec.DecodeError) as error:
                log.warning("%s cannot be read (%s). Pair that device again.", path, error)

    def is_paired(self, device_id: str) -> bool:
        """Ask this of a stored id: it may have been revoked while the other mode was served."""
        return device_id in self._stored

    def on_revoked(self, listener: Callable[[str], Awaitable[object]]) -> None:
        """`listener` is given the device's id, and is awaited before the revoker is answered."""
        self._listeners.append(listener)

    def identify(self, token: str) -> str | None:
        """The id of the device that has this token. It counts as a use."""
        wanted = digest(token)
        for device_id, stored in self._stored.items():
            if secrets.compare_digest(stored.token_hash.encode(), wanted.encode()):
                self._touch(device_id)
                return device_id
        return None

    def listing(self) -> list[Device]:
        linked = {link.device_id for link in self._links}
        devices = (
            Device(key, stored.name, stored.created_at, self._used[key], key in linked)
            for key, stored in self._stored.items()
        )
        return sorted(devices, key=lambda device: device.created_at)

    @contextmanager
    def connected(self, device_id: str | None, hang_up: Callable[[], None]) -> Iterator[None]:
        """Within this block, revoking the device calls `hang_up`. None is never revoked."""
        self._links.append(link := _Link(device_id, hang_up, trio.lowlevel.current_task()))
        try:
            if device_id and not self.is_paired(device_id):
                hang_up()
            yield
        finally:
            self._links.remove(link)
            if device_id and self.is_paired(device_id):
                self._touch(device_id)

    def require_room(self) -> None:
        if len(self._stored) >= MAX_DEVICES:
            raise Refusal(
                "conflict",
                "At most {count} devices can be paired. Revoke one first.",
                count=MAX_DEVICES,
            )

    async def add(self, name: str) -> tuple[str, str]:
        """The new device's id, and its token, which is never known again."""
        self.require_room()
        device_id, token = secrets.token_hex(6), secrets.token_urlsafe(32)
        stored = _Stored(name, digest(token), time.time())
        with storage_errors(self._folder):
            await trio.to_thread.run_sync(_write, self._path(device_id), stored)
        self._stored[device_id], self._used[device_id] = stored, stored.created_at
        return device_id, token

    async def revoke(self, device_id: str) -> None:
        """Ends its every connection but the caller's own, which is still owed an answer."""
        if not self.is_paired(device_id):
            raise Refusal("not_found", "There is no such device.")
        with storage_errors(self._folder):
            self._path(device_id).unlink(missing_ok=True)
        del self._stored[device_id], self._used[device_id]
        for link in self._links:
            if link.device_id == device_id and link.task is not trio.lowlevel.current_task():
                link.hang_up()
        with suppress(OSError):
            await trio.to_thread.run_sync(_sync, self._folder)
        for listener in self._listeners:
            await listener(device_id)

    def _path(self, device_id: str) -> Path:
        return self._folder / f"{device_id}.json"

    def _touch(self, device_id: str) -> None:
        before, self._used[device_id] = self._used[device_id], time.time()
        if before // _TOUCH_SECONDS != self._used[device_id] // _TOUCH_SECONDS:
            with suppress(OSError):
                os.utime(self._path(device_id))


def _write(path: Path, stored: _Stored) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        path.touch(mode=0o600)
        path.write_bytes(msgspec.json.encode(stored))
        _sync(path)
        _sync(path.parent)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
