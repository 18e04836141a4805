"""Keeps a running gateway's engines the same as `engines.toml`, whoever edits it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import trio

from claudex.actors.services import Services
from claudex.engines.catalog import Engines
from claudex.protocol.failures import Refusal
from claudex.store import facts

_POLL_SECONDS = 1


class FileFollower:
    def __init__(self, services: Services, path: Path | None, load: Callable[[], Engines]) -> None:
        self._services = services
        self._path = path
        self._load = load
        self._lock = trio.Lock()

    async def run(self) -> None:
        """A change must stand for one more look, or an editor's half-written file would count."""
        applied = seen = None
        while self._path:
            await trio.sleep(_POLL_SECONDS)
            before, seen = seen, _stamp(self._path)
            if seen == before != applied:
                applied = seen
                with suppress(Refusal):
                    await self.reload()

    async def reload(self, edit: Callable[[Path], None] = lambda _: None) -> dict[str, object]:
        """Gives the engines as the API lists them. `edit` blocks."""
        if not self._path:
            raise Refusal("conflict", "This gateway was started without an engines.toml.")
        async with self._lock:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(edit, self._path)
                await self._apply(await trio.to_thread.run_sync(self._load))
        return self._services.engines.public()

    async def match_accounts(self) -> None:
        """Also at a start, since the file may have changed while nothing ran."""
        engines = self._services.engines.items()
        if accounts := {key: engine.account for key, engine in engines if engine.identity.kind}:
            await self._services.history.ask(facts.match_accounts, accounts)

    async def _apply(self, loaded: Engines) -> None:
        services, engines = self._services, self._services.engines
        before = engines.public()
        outdated = [key for key in engines if not engines[key].runs_as(loaded.get(key))]
        engines.become(loaded)
        for provider in outdated:
            services.pool.dismiss(provider)
        if outdated or engines.public() != before:
            try:
                await self.match_accounts()
            finally:
                await services.edge.announce("engines.updated")


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
