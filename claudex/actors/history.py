"""The HistoryActor: the store's only writer, with a second lane for reads that may be slow."""

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar, TypeVarTuple

import trio

from claudex.actors.mailbox import Lull, Mailbox, Promise
from claudex.protocol.failures import Refusal
from claudex.store import database, erasing, seal
from claudex.store.database import Request
from claudex.store.turns import recover

T = TypeVar("T")
Args = TypeVarTuple("Args")
Query = Callable[[Connection, *Args], T]  # One of the store's functions.

_SCRUB_AGAIN_SECONDS = 2


class HistoryActor:
    def __init__(self, path: Path) -> None:
        """Opens the store, or raises a Refusal that says why it cannot be used."""
        self._writer = database.open_store(path)
        if refusal := database.transact(self._writer, [recover])[0]:
            self._writer.close()
            raise refusal
        erasing.scrub(self._writer)  # A crash may have come between a delete and its scrub.
        self._path = path
        self._failed = False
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

    async def erase(self, removal: Query[*Args, None], *args: *Args) -> None:
        """Delete something of the user's. Its text is then in none of the store's files."""
        removed = await self.submit(removal, *args)
        scrubbed = await _enqueue(self._ordered, erasing.scrub)
        await removed.result()
        await scrubbed.result()
        await trio.to_thread.run_sync(
            erasing.repeat_on_copies, self._path, lambda db: removal(db, *args)
        )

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
                nursery.start_soon(self._serve, self._browsing, self._reader)
                await self._serve(self._ordered, self._writer)
        if not self._failed:  # Otherwise the file may be damaged, which the next start finds out.
            seal.note_closed(self._path)

    async def _serve(self, mailbox: Mailbox[Request], db: Connection) -> None:
        requests: list[Request] = []
        replies: list[Promise[Any]] = []
        erasers: list[Promise[Any]] = []
        scrub_at = math.inf
        async for message, reply, _ in mailbox:
            if isinstance(message, Lull):
                self._answer(
                    replies, await trio.to_thread.run_sync(database.transact, db, requests)
                )
                if erasers or trio.current_time() >= scrub_at:
                    done = await trio.to_thread.run_sync(erasing.scrub, db)
                    scrub_at = math.inf if done else trio.current_time() + _SCRUB_AGAIN_SECONDS
                    self._answer(erasers, [done] * len(erasers))
                mailbox.set_alarm(scrub_at)
                requests, replies, erasers = [], [], []
            elif reply and message is erasing.scrub:
                erasers.append(reply)
            elif reply:
                requests.append(message)
                replies.append(reply)

    def _answer(self, replies: list[Promise[Any]], answers: list[Any]) -> None:
        for promise, answer in zip(replies, answers, strict=True):
            self._failed |= isinstance(answer, Refusal) and answer.kind == "storage"
            promise.give(answer)


async def _enqueue(mailbox: Mailbox[Request], request: Callable[[Connection], T]) -> Promise[T]:
    await mailbox.send(request, promise := Promise[T]())
    return promise
