"""The check commands that are running, at most one in each worktree."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import trio
from msgspec.structs import replace

from claudex.actors.edge import EdgeActor
from claudex.actors.history import HistoryActor
from claudex.protocol.failures import Refusal
from claudex.protocol.worktree import CommandRun, Worktree
from claudex.worktrees import shell, store


@dataclass(eq=False)
class Checks:
    nursery: trio.Nursery
    _history: HistoryActor
    _edge: EdgeActor
    _environment: Mapping[str, str]
    _running: dict[str, tuple[trio.CancelScope, trio.Event]] = field(default_factory=dict)

    async def start(self, worktree: Worktree, command: str) -> None:
        """Returns once it is stored as running. One that was running there is stopped."""
        await self.stop(worktree.worktree_id)
        scope, ended = self._running[worktree.worktree_id] = trio.CancelScope(), trio.Event()
        self.nursery.start_soon(self._run, worktree, command, scope, ended)
        await self.record(worktree.worktree_id, {"check": CommandRun(command)})

    async def stop(self, worktree_id: str) -> None:
        while running := self._running.get(worktree_id):
            running[0].cancel()
            await running[1].wait()

    async def record(self, worktree_id: str, fields: dict[str, object]) -> None:
        """Change a worktree's entry, and tell every client."""
        entry = await self._history.ask(store.change, worktree_id, fields)
        news = {"stage": entry.stage, "seconds": entry.seconds, "check": entry.check}
        await self._edge.announce(
            "worktree.changed", chatId=entry.chat_id, worktreeId=worktree_id, **news
        )

    async def _run(
        self, worktree: Worktree, command: str, scope: trio.CancelScope, ended: trio.Event
    ) -> None:
        last = CommandRun(command)

        async def keep(run: CommandRun) -> None:
            nonlocal last
            last = run
            with suppress(Refusal):
                await self.record(worktree.worktree_id, {"check": run})

        try:
            with scope:
                last = await shell.run(command, worktree, self._environment, keep)
        except Refusal as refusal:
            last = CommandRun(command, "failed", str(refusal))
        finally:
            with trio.CancelScope(shield=True):
                await keep(replace(last, status="stopped") if last.status == "running" else last)
            del self._running[worktree.worktree_id]
            ended.set()
