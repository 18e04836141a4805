"""Taking turns at one store, with the work in a thread so that no actor waits for it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar, TypeVarTuple

import trio

from claudex.projects.snapshots.store import Store
from claudex.protocol.failures import storage_errors

T = TypeVar("T")
Args = TypeVarTuple("Args")


class StoreAccess:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._lock = trio.Lock()
        self._yielding = trio.CancelScope()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        self._yielding.cancel()
        async with self._lock:
            yield

    async def run(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Raises Refusal."""
        with storage_errors(self.store.path):
            return await trio.to_thread.run_sync(work, *args)

    async def run_if_idle(self, work: Callable[[*Args], None], *args: *Args) -> bool:
        """Whether it was done. It gives way as soon as anyone else wants the store."""
        if self._lock.locked():
            return False
        with trio.CancelScope() as self._yielding:
            async with self._lock:
                await self.run(work, *args)
                return True
        return False
