"""One build's record, of which its BuildActor is the only writer: decide, store, then publish."""

import time
from typing import Any

import msgspec
import trio
from msgspec.structs import replace

from claudex.builds.preview.live import Preview
from claudex.builds.records import Build, Checkpoint, Template
from claudex.builds.services import BuildServices
from claudex.builds.store import PutBuild
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure, Words
from claudex.sandbox.meter import Reading


class BuildState:
    def __init__(self, build: Build, services: BuildServices, preview: Preview) -> None:
        self.build = build
        self.doing: Words | None = None
        self.reading: Reading | None = None
        self.filling = False
        self.unsaved: Failure | None = None  # Why the pictures are not in the workspace.
        self.stale = False  # Clients have not been told of the latest change.
        self.active_at = trio.current_time()
        self._services = services
        self._preview = preview

    async def commit(self, build: Build) -> None:
        """Raises a Refusal, and changes nothing, if it cannot be stored."""
        if build != self.build:
            build = replace(build, revision=self.build.revision + 1, updated_at=time.time())
            await self._services.history.ask(PutBuild(build))
            self.build, self.stale = build, True

    async def note(self, build: Build) -> None:
        """For what has already happened. If it cannot be stored, the build pauses and says so."""
        try:
            await self.commit(build)
        except Refusal as refusal:
            self.build = replace(build, pause=refusal.failure, revision=build.revision + 1)
            self.stale = True

    async def publish(self) -> None:
        if self.stale:
            self.stale, self.active_at = False, trio.current_time()
            await self.announce("build.updated", build=self._outline())

    async def announce(self, kind: str, **fields: object) -> None:
        await self._services.edge.announce(kind, buildId=self.build.build_id, **fields)

    def shown(self) -> dict[str, Any]:
        return self._outline() | self.build.lists() | {"album": self._album()}

    def template(self) -> Template:
        if not self.build.template:
            raise Refusal("conflict", "Nothing has been built yet.")
        return self.build.template

    def checkpoint(self, commit: str) -> Checkpoint:
        if not (checkpoint := self.build.checkpoint(commit)):
            raise Refusal("not_found", "This build has no such checkpoint.")
        return checkpoint

    def _album(self) -> dict[str, Any]:
        album, settings = self.build.album, self._services.images
        return msgspec.structs.asdict(album) | {
            "slots": [slot for slot in album.slots if slot.present],
            "cap": settings.cap if settings.url else None,
            "busy": self.filling,
            "problem": self.unsaved,
        }

    def _outline(self) -> dict[str, Any]:
        preview = self._preview
        now = {"doing": self.doing, "previewUrl": preview.url, "previewErrors": preview.errors}
        return self.build.outline() | now | {"remote": self.reading}
