"""What takes space in the data folder, and freeing the part of it that nobody needs."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, NamedTuple

import trio

from claudex import folder
from claudex.actors.services import Services
from claudex.data.contents import HISTORY, MODES, SCRATCH
from claudex.protocol.records import Record
from claudex.store import attachments

Kind = Literal[
    "history", "copies", "snapshots", "builds", "packages", "worktrees", "other_mode", "rest"
]
# Gives the bytes that it could free or, if its argument is true, has freed.
Sweep = Callable[[bool], Awaitable[int]]

_DAY_SECONDS = 86_400
_COPY_DAYS = 30
_WORTH_A_VACUUM = 0.05  # Of the file, all of which a vacuum writes again.


class Holder(NamedTuple):
    """Where one kind of thing is kept. Only the feature that owns it knows what may go."""

    paths: Callable[[], list[Path]]
    sweep: Sweep | None = None


class Share(Record, frozen=True):
    kind: Kind
    bytes: int
    freeable: int
    freed: int


class Space:
    def __init__(self, features: Mapping[Kind, Holder]) -> None:
        self._features = features
        self._surveying = trio.Lock()

    async def survey(self, services: Services, *, free: bool) -> list[Share]:
        """The largest first. Sizes are those that are left afterwards."""
        holders = {**_of_the_kernel(services), **self._features}
        holders["rest"] = _rest(services.home, list(holders.values()))
        shares = []
        async with self._surveying:
            for kind, (paths, sweep) in holders.items():
                swept = await sweep(free) if sweep else 0
                size = await trio.to_thread.run_sync(folder.size_of, *paths())
                shares.append(Share(kind, size, *((0, swept) if free else (swept, 0))))
        return sorted(shares, key=lambda share: -share.bytes)


def _of_the_kernel(services: Services) -> dict[Kind, Holder]:
    home = services.home
    files = [home / f"{HISTORY}{suffix}" for suffix in ("", "-wal", "-shm")]
    copies = f"{HISTORY}.format-*"
    return {
        "history": Holder(lambda: files, partial(_sweep_history, services, files)),
        "copies": Holder(lambda: [*home.glob(copies)], partial(_sweep, home, copies, _COPY_DAYS)),
        "snapshots": Holder(lambda: [home / "snapshots"]),
        "other_mode": Holder(lambda: [home.with_name(m) for m in MODES if m != home.name]),
    }


def _rest(home: Path, others: list[Holder]) -> Holder:
    def paths() -> list[Path]:
        counted = {path.resolve() for holder in others for path in holder.paths()}
        found = (*home.iterdir(), *home.parent.iterdir())
        return [path for path in found if path != home and path.resolve() not in counted]

    return Holder(paths, partial(_sweep, home.parent, f"{SCRATCH}*", 1))


async def _sweep(root: Path, pattern: str, days: int, free: bool) -> int:
    """What matches, and has not changed for that many days."""
    old = []
    for path in await trio.Path(root).glob(pattern):
        with suppress(FileNotFoundError):
            if time.time() - (await path.lstat()).st_mtime > days * _DAY_SECONDS:
                old.append(Path(path))
    return await trio.to_thread.run_sync(folder.sweep, old, free)


async def _sweep_history(services: Services, files: list[Path], free: bool) -> int:
    history = services.history
    unused = await history.ask(_unused_bytes)
    if not (free and unused):
        return unused
    before = folder.size_of(*files)
    await history.ask(attachments.drop_unsent)
    await history.vacuum()
    return max(before - folder.size_of(*files), 0)


def _unused_bytes(db: Connection) -> int:
    query = "SELECT * FROM pragma_freelist_count, pragma_page_count, pragma_page_size"
    free_pages, pages, page_bytes = db.execute(query).fetchone()
    unused: int = free_pages * page_bytes + attachments.unsent_bytes(db)
    return unused if unused > pages * page_bytes * _WORTH_A_VACUUM else 0
