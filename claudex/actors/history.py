"""The HistoryActor: the store's only writer, with a second lane for reads that may be slow."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar, TypeVarTuple

import trio

from claudex.actors.mailbox import Lull, Mailbox, Promise
from claudex.store import database
from claudex.store.database import Request
from claudex.store.turns import recover

T = TypeVar("T")
Args = TypeVarTuple("Args")
Query = Callable[[Connection, *Args], T]  # One of the store's functions.


class HistoryActor:
    def __init__(self, path: Path) -> None:
        """Opens the store, or raises a Refusal that says why it cannot be used."""
        self._writer = database.open_store(path)
        if refusal := database.transact(self._writer, [recover])[0]:
            self._writer.close()
            raise refusal
        self._reader = database.connect(path)
        self._ordered = Mailbox[Request](256)
        self._browsing = Mailbox[Request](256)

    async def submit(self, query: Query[*Args, T], *args: *Args) -> Promise[T]:
        """Queue a write, or a read that must see every write before it."""
        return await _enqueue(self._ordered, lambda db: query(db, *args))

    async def ask(self, query: Query[*Args, T], *args: *Args) -> T:
        return await (await self.submit(query, *args)).result()

    async def browse(self, query: Query[*Args, T], *args: *Args) -> T:
        """Read on the other connection, where no turn is waiting."""
        return await (await _enqueue(self._browsing, lambda db: query(db, *args))).result()

    async def vacuum(self) -> None:
        """Every write waits meanwhile."""
        await (await _enqueue(self._ordered, database.vacuum)).result()

    def close(self) -> None:
        """`run` returns once everything that was submitted is on disk."""
        self._ordered.close()
        self._browsing.close()

    async def run(self) -> None:
        with closing(self._writer), closing(self._reader):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_serve, self._browsing, self._reader)
                await _serve(self._ordered, self._writer)


async def _enqueue(mailbox: Mailbox[Request], request: Callable[[Connection], T]) -> Promise[T]:
    await mailbox.send(request, promise := Promise[T]())
    return promise


async def _serve(mailbox: Mailbox[Request], db: Connection) -> None:
    requests: list[Request] = []
    replies: list[Promise[Any]] = []
    async for message, reply, _ in mailbox:
        if isinstance(message, Lull):
            answers = await trio.to_thread.run_sync(database.transact, db, requests)
            for promise, answer in zip(replies, answers, strict=True):
                promise.give(answer)
            requests, replies, answers = [], [], []
        elif reply:
            requests.append(message)
            replies.append(reply)
