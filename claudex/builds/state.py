"""One build's record, of which its BuildActor is the only writer: decide, store, then publish."""

import time
from typing import Any, assert_never

from msgspec.structs import replace

from claudex.actors.services import Services
from claudex.builds import messages as m
from claudex.builds.decisions import plan, reconciler, verdicts
from claudex.builds.decisions.news import news
from claudex.builds.entries import Revisions
from claudex.builds.preview.live import Preview
from claudex.builds.records import Build
from claudex.builds.store import put_build
from claudex.protocol.failures import Refusal


class BuildState:
    def __init__(self, build: Build, services: Services, preview: Preview) -> None:
        self.build = self._stored = build
        self.revisions = Revisions(build)
        self.unpublished = False  # Clients have not been told of the latest change.
        self._live: dict[str, object] = {"doing": None, "remote": None, "checking": False}
        self._services = services
        self._preview = preview

    async def commit(self, build: Build) -> None:
        """Raises a Refusal, and changes nothing, if it cannot be stored."""
        if build != self.build:
            build = replace(build, revision=self.build.revision + 1, updated_at=time.time())
            item = news(self.build, build)
            await self._services.history.ask(put_build, build, self._stored, item)
            self._stored = build
            self._adopt(build)
            if item:
                await self._services.edge.announce("inbox.updated")

    async def commit_or_pause(self, build: Build) -> None:
        """For what has already happened. If it cannot be stored, the build pauses and says so."""
        try:
            await self.commit(build)
        except Refusal as refusal:
            self._adopt(replace(build, pause=refusal.failure, revision=self.build.revision + 1))

    def _adopt(self, build: Build) -> None:
        self.revisions.record(self.build, build)
        self.build, self.unpublished = build, True

    async def apply(self, update: m.Update) -> None:
        build = self.build
        match update:
            case m.ActivityChanged(words):
                self.mark_changed(doing=words)
            case m.MeterRead(reading):
                self.mark_changed(remote=reading)
            case m.PreviewChanged():
                self.mark_changed()
            case m.CheckpointsSaved(checkpoints, head):
                build = reconciler.with_checkpoints(build, checkpoints, head, time.time())
            case m.CommitChecked(commit, errors):
                build = verdicts.with_check(build, commit, errors)
            case m.PageReported(commit, errors):
                build = verdicts.with_report(build, commit, errors)
            case m.BaselineSet(commit):
                build = reconciler.begin_work(build, commit)
            case m.PromptLoaded(prompt):
                build = reconciler.with_last_run(build, prompt=prompt)
            case m.EngineStopped(commit):
                build = replace(build, seen=commit or build.seen, working=())
            case m.OverageBegan(words):
                build = plan.add_notice(build, time.time(), words)
            case m.WentNative(name):
                build = plan.go_native(build, time.time(), name)
            case _:
                assert_never(update)
        await self.commit_or_pause(build)

    def mark_changed(self, **live: object) -> None:
        self._live |= live
        self.unpublished = True

    async def publish(self) -> None:
        self.unpublished = False
        edge = self._services.edge
        await edge.announce("build.updated", buildId=self.build.build_id, build=self.summary())

    def summary(self) -> dict[str, Any]:
        preview = {"previewUrl": self._preview.url, "previewErrors": self._preview.errors}
        return self.build.summary() | self._live | preview
