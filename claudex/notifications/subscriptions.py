"""The browsers that get Web Push, and the key that they know us by.

Both are in one file beside the token, outside any history, so no backup or export holds them. A
subscription lasts as long as the token that made it.
"""

import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors.devices import Devices, digest
from claudex.folder import replace_file
from claudex.notifications.commands import Subscribe
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.records import Record

log = logging.getLogger(__name__)

KEPT_OF_A_HOLDER = 10

_ENDPOINT = re.compile(r"(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:\d{1,5})?/[!-~]*", re.A)


class Subscription(Record, frozen=True):
    holder: str  # A device's id, or the hash of the data folder's token.
    browser: Subscribe

    @property
    def subscription_id(self) -> str:
        return digest(self.browser.endpoint)[:16]


class _Stored(Record, frozen=True):
    private_key: str = ""
    subscriptions: tuple[Subscription, ...] = ()


class Subscriptions:
    def __init__(self, path: Path, devices: Devices, token: str) -> None:
        self._path = path
        self._devices = devices
        self._owner = digest(token)
        self._writing = trio.Lock()
        self._stored = _Stored()
        try:
            self._stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            log.warning("%s cannot be read (%s). Open the page on each device again.", path, error)
        devices.on_revoked(lambda _: self.drop(None))

    def current(self) -> list[Subscription]:
        return [
            each
            for each in self._stored.subscriptions
            if each.holder == self._owner or self._devices.is_paired(each.holder)
            if (ends := each.browser.expiration_time) is None or time.time() * 1000 < ends
        ]

    def of(self, device_id: str | None) -> list[Subscription]:
        return [each for each in self.current() if each.holder == (device_id or self._owner)]

    async def private_key(self) -> str:
        """Made on first use."""
        from claudex.notifications import web_push

        if not self._stored.private_key:
            key = web_push.new_private_key()
            await self._change(lambda now: replace(now, private_key=now.private_key or key))
        return self._stored.private_key

    async def add(self, device_id: str | None, browser: Subscribe) -> Subscription:
        """It replaces one with the same endpoint, and its holder's oldest if there is no room."""
        from claudex.notifications import web_push

        if not _ENDPOINT.fullmatch(browser.endpoint):
            raise Refusal("bad_request", "A push endpoint must be an https:// address.")
        web_push.check(browser.keys)
        new = Subscription(device_id or self._owner, browser)

        def with_new(now: _Stored) -> _Stored:
            rest = [each for each in self.current() if each.browser.endpoint != browser.endpoint]
            oldest = [each for each in rest if each.holder == new.holder][: 1 - KEPT_OF_A_HOLDER]
            return replace(now, subscriptions=(*(s for s in rest if s not in oldest), new))

        if new not in self._stored.subscriptions:
            await self._change(with_new)
        return new

    async def remove(self, subscription_id: str | None) -> None:
        """That one, and any that has lapsed."""

        def without(now: _Stored) -> _Stored:
            kept = (each for each in self.current() if each.subscription_id != subscription_id)
            return replace(now, subscriptions=tuple(kept))

        await self._change(without)

    async def drop(self, subscription_id: str | None) -> None:
        """As `remove`, for one that is dead whether or not the file can be written."""
        with suppress(Refusal):
            await self.remove(subscription_id)

    async def _change(self, change: Callable[[_Stored], _Stored]) -> None:
        async with self._writing:
            if (changed := change(self._stored)) != self._stored:
                with storage_errors(self._path), trio.CancelScope(shield=True):
                    content = msgspec.json.encode(changed)
                    await trio.to_thread.run_sync(replace_file, self._path, content, 0o600)
                    self._stored = changed
