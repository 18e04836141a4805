"""What a turn asks of worktrees: to plan them, to make one ready, and to check a race's sides.

A worktree is made only within a turn of its chat, and removed only while that chat is held, so no
two tasks work on one at once.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

import trio
from msgspec.structs import replace

from claudex.actors.history import HistoryActor
from claudex.actors.worktrees import Meanwhile, Tell
from claudex.engines.catalog import Engines
from claudex.projects import project as projects
from claudex.protocol import events as ev
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.turns import Chat, Turn
from claudex.protocol.worktree import Worktree, WorktreeSetup
from claudex.store import facts
from claudex.worktrees import copying, making, plan, recipe, shell, status, store
from claudex.worktrees.checks import Checks
from claudex.worktrees.recipe import Recipes
from claudex.worktrees.records import Entry


@dataclass(eq=False)
class WorktreeService:
    home: Path
    history: HistoryActor
    engines: Engines
    environment: Mapping[str, str]
    checks: Checks
    # Git fails if it comes upon another worktree that is half registered.
    registering: trio.Lock = field(default_factory=trio.Lock)
    _making: WeakValueDictionary[str, trio.Lock] = field(default_factory=WeakValueDictionary)
    _began: dict[str, float] = field(default_factory=dict)  # Each side of a race, by its turn.

    async def plan(self, chat: Chat, sides: Sequence[str]) -> tuple[Worktree, ...]:
        assert chat.project
        source = await trio.to_thread.run_sync(plan.source_of, chat.project, self.environment)
        if within := chat.worktree:  # A race goes on from its last commit, towards the same base.
            work = await trio.to_thread.run_sync(status.work_in, within, self.environment)
            if work.uncommitted:
                raise Refusal(
                    "conflict",
                    "A race starts from a commit, and this chat's worktree has uncommitted "
                    "changes. Commit them first.",
                )
            source = source._replace(top=within.origin, branch=within.base)
        elif written := await self.history.ask(store.written_files, chat.chat_id, chat.project):
            asked = (chat.project, source.subfolder, self.environment)
            if left := written & await trio.to_thread.run_sync(status.uncommitted_in, *asked):
                raise Refusal(
                    "conflict",
                    "A worktree starts from a commit, so it would lack what this chat has done "
                    "to {files}. Commit that first.",
                    files=", ".join(sorted(left)),
                )
        return tuple(plan.worktree_of(source, self.home, chat.title, side) for side in sides)

    async def is_ready(self, worktree: Worktree) -> bool:
        entry = await self.history.ask(store.find, worktree.worktree_id)
        if not entry or entry.stage == "making":
            return False
        if entry.stage != "ready":
            raise Refusal(
                "conflict",
                "This chat's worktree was removed. Restore it, or choose another folder.",
            )
        if not await trio.to_thread.run_sync(making.is_linked, worktree):
            raise Refusal(
                "conflict",
                "This chat's worktree is no longer at {folder}. "
                "Restore it from its branch, or choose another folder.",
                folder=worktree.folder,
            )
        return True

    async def open(self, chat_id: str, turn: Turn, tell: Tell, meanwhile: Meanwhile) -> bool:
        worktree, untouched = turn.worktree, False
        assert worktree
        if turn.may_write:  # Or the check would judge a mixture of before and after.
            await self.checks.stop(worktree.worktree_id)
        # The two turns of a compare that only reads have the same one.
        async with self._making.setdefault(worktree.worktree_id, trio.Lock()):
            if not await self.is_ready(worktree):
                untouched = await self._make(chat_id, worktree, tell, meanwhile)
        if turn.rival_id and turn.may_write:
            self._began[turn.turn_id] = trio.current_time()
        return untouched

    def turn_ended(self, turn: Turn) -> None:
        if turn.worktree and (began := self._began.pop(turn.turn_id, None)) is not None:
            seconds = round(trio.current_time() - began, 1)
            self.checks.nursery.start_soon(self._judge, turn, turn.worktree, seconds)

    async def around(self, path: str) -> Worktree | None:
        if not Path(path).is_relative_to(self.home):
            return None
        entry = await self.history.ask(store.find_around, path)
        return entry.worktree if entry else None

    async def recipes(self, path: str) -> tuple[projects.Project, Recipes]:
        asked = (path, self.engines.values(), self.environment)
        project = await trio.to_thread.run_sync(projects.inspect, *asked)
        own = await self.history.ask(store.read_recipe, project.path)
        theirs = await trio.to_thread.run_sync(recipe.of_repository, project)
        fingerprint = await self.history.ask(facts.read_fact, facts.trust(project.path))
        return project, Recipes(own, theirs, project.is_trusted(fingerprint))

    async def register(self, entry: Entry, *, again: bool) -> None:
        worktree = entry.worktree
        start = entry.tip or worktree.base_commit
        async with self.registering:
            with trio.CancelScope(shield=True):  # It is quick, and git would leave its locks.
                asked = (worktree, start, again, self.environment)
                await trio.to_thread.run_sync(making.register, *asked)

    async def check_out(self, worktree: Worktree) -> list[str]:
        """Gives the filters that were left off."""
        return await trio.to_thread.run_sync(making.check_out, worktree, self.environment)

    async def _make(
        self, chat_id: str, worktree: Worktree, tell: Tell, meanwhile: Meanwhile
    ) -> bool:
        progress, exists = WorktreeSetup(worktree.branch), trio.Event()
        await tell(ev.WorktreeUpdated(progress))
        begun = await self.history.ask(store.find, worktree.worktree_id)
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._begin, chat_id, worktree, begun, exists, tell)
                nursery.start_soon(meanwhile, exists)
                project, recipes = await self.recipes(worktree.origin_project)
        except* Refusal as refusals:
            raise Refusal.first_of(refusals) from None
        if recipes.withheld:
            await tell(ev.Noticed(_untrusted()))
        wanted = recipes.in_force
        if wanted.copy:
            await tell(ev.WorktreeUpdated(replace(progress, step="copy")))
        asked = (worktree, wanted.copy, project.own_files, self.environment)
        copied = await trio.to_thread.run_sync(copying.copy_ignored, *asked)
        progress = replace(progress, copied=copied)
        if wanted.setup:
            progress = await self._set_up(wanted.setup, worktree, progress, tell)
        await self.history.ask(store.change, worktree.worktree_id, {"stage": "ready"})
        await tell(ev.WorktreeUpdated(replace(progress, step="ready")))
        return not (begun or wanted.setup)

    async def _begin(
        self, chat_id: str, worktree: Worktree, begun: Entry | None, exists: trio.Event, tell: Tell
    ) -> None:
        if not (entry := begun):
            await self.history.ask(store.put, entry := Entry(worktree, chat_id, time.time()))
        await self.register(entry, again=begun is not None)
        exists.set()
        for name in await self.check_out(worktree):
            await tell(ev.Noticed(_filter_off(name)))

    async def _set_up(
        self, command: str, worktree: Worktree, before: WorktreeSetup, tell: Tell
    ) -> WorktreeSetup:
        progress = replace(before, step="command")
        run = await shell.run(
            command,
            worktree,
            self.environment,
            lambda run: tell(ev.WorktreeUpdated(replace(progress, run=run))),
        )
        if run.status != "passed":
            await tell(ev.WorktreeUpdated(replace(progress, run=run)))
            raise Refusal(
                "conflict",
                "The worktree's set-up command did not succeed, so the engine was not started. "
                "Mend or clear the command, then retry. It ended with: {output}",
                output=run.output.strip()[-300:] or run.exit_code,
            )
        return replace(progress, run=run)

    async def _judge(self, turn: Turn, worktree: Worktree, seconds: float) -> None:
        with suppress(Refusal):  # The check can still be started by hand, which says what is wrong.
            await self.checks.record(worktree.worktree_id, {"seconds": seconds})
            _, recipes = await self.recipes(worktree.origin_project)
            if turn.status == "completed" and recipes.in_force.check:
                await self.checks.start(worktree, recipes.in_force.check)


def _untrusted() -> Notice:
    return Notice.of(
        "recipe_untrusted",
        "{file} was not followed, because the project is not trusted.",
        file=projects.WORKTREE_RECIPE,
    )


def _filter_off(name: str) -> Notice:
    return Notice.of(
        "filter_off",
        "The git filter {name} was not run for this worktree: only the repository defines it.",
        name=name,
    )
