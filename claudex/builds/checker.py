"""The part of the BuildActor that, between runs, gives a verdict to each version that lacks one."""

from functools import partial

import trio

from claudex.builds import messages as m
from claudex.builds.decisions import verdicts
from claudex.builds.records import Template
from claudex.builds.resources import BuildResources
from claudex.builds.state import BuildState


class Checker:
    def __init__(self, state: BuildState, resources: BuildResources) -> None:
        self._state = state
        self._resources = resources
        self._checking: trio.CancelScope | None = None
        self._listening = trio.CancelScope()
        self._tried: set[str] = set()  # A check that cannot be run is not run in a loop.
        self._heard: object = None

    @property
    def busy(self) -> bool:
        return self._checking is not None

    def reconcile(self, template: Template, *, idle: bool) -> None:
        """Work on the page goes first, and checks what it makes by itself."""
        resources, build = self._resources, self._state.build
        if not idle:
            self._heard = None
            for scope in filter(None, (self._checking, self._listening)):
                scope.cancel()
            return
        waiting = (commit for commit in verdicts.unchecked(build) if commit not in self._tried)
        if not self._checking and (commit := next(waiting, None)):
            self._checking = trio.CancelScope()
            self._state.mark_changed(checking=True)
            resources.nursery.start_soon(self._check, template, commit, self._checking)
        preview = resources.preview
        heard = (build.head, preview.errors, preview.viewers)
        if heard != self._heard and build.head and preview.viewers:
            self._listening.cancel()
            self._heard, self._listening = heard, trio.CancelScope()
            resources.nursery.start_soon(self._listen, build.head, self._listening)

    def ended(self) -> None:
        self._checking = None
        self._state.mark_changed(checking=False)

    async def _check(self, template: Template, commit: str, scope: trio.CancelScope) -> None:
        with scope:
            await self._resources.attempt(
                partial(self._resources.prepare_and_check, template, commit)
            )
            self._tried.add(commit)
        await self._resources.send(m.CheckEnded())

    async def _listen(self, commit: str, scope: trio.CancelScope) -> None:
        """An open home page can meet errors that no check did."""
        with scope:
            if (errors := await self._resources.preview.home_errors()) is not None:
                await self._resources.send(m.PageReported(commit, tuple(errors)))
