"""The image filler: the part of the BuildActor that sees to pictures.

While an engine works it only reads checkpoints, and the preview shows its pictures from outside.
It writes to the workspace when it has its turn, in a commit of its own.
"""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.builds import commands as c
from claudex.builds.decisions import album, reconciler
from claudex.builds.decisions.album import Fetched
from claudex.builds.pictures import generation, openverse, site, storage
from claudex.builds.pictures.records import Album, Slot, Source
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.pictures.site import Site
from claudex.builds.records import Checkpoint, Template
from claudex.builds.resources import Workshop
from claudex.builds.state import BuildState
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.records import Failure, Message
from claudex.sandbox.network.route import Route

_SUBJECT = "Update the pictures"
# One search at a time knows what the others found, and keeps within Openverse's limits.
_AT_ONCE = {"openverse": 1, "generated": 3}


class Surveyed(Message, frozen=True):
    commit: str
    site: Site | None = None
    problem: Failure | None = None
    restored: bool = False


class Saved(Message, frozen=True):
    """`commit` is `parent` itself if there was nothing to save."""

    parent: str = ""
    commit: str = ""
    problem: Failure | None = None


class Filler:
    """`reconcile`, `hear` and `change` run in the actor's own task, and so may write its record."""

    def __init__(
        self,
        state: BuildState,
        workshop: Workshop,
        settings: ImageSettings,
        route: Route,
        nursery: trio.Nursery,
    ) -> None:
        self._state = state
        self._workshop = workshop
        self._settings = settings
        self._route = route
        self._nursery = nursery
        self._storage = storage.PictureStorage(workshop.folder / "pictures")
        self._site: Site | None = None
        self._surveyed: str | None = None
        self._surveying = self._saving = False
        self._fetching = 0
        self._considered: tuple[Album, Site | None] | None = None
        self._shown = site.served(Album(), self._storage)
        self._saved: tuple[str, Mapping[str, object]] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._surveying or self._fetching or self._saving)

    async def reconcile(self, template: Template) -> None:
        state = self._state
        if (head := state.build.head) and head != self._surveyed and not self._surveying:
            self._surveying = True
            self._start(partial(self._survey, head, template))
        if self._considered != (self._album, self._site):
            await self._fill()
            self._considered = self._album, self._site
            if (files := site.served(self._album, self._storage)) != self._shown:
                self._shown = files
                self._workshop.preview.show_pictures(files)
        if self._unsaved():
            self._saving = True
            self._start(partial(self._save, template))
        state.filling = self.busy

    async def hear(self, news: Surveyed | Fetched | Saved) -> None:
        state = self._state
        match news:
            case Surveyed(commit, found, problem, restored):
                self._surveying &= restored  # A restore surveys by itself, beside any other.
                if commit != state.build.head:
                    return
                self._surveyed = commit
                if not found:
                    state.unsaved, state.stale = problem, True
                    return
                self._site, now = found, album.surveyed(self._album, found.slots)
                now = album.restored(now, found.shown) if restored else now
                await state.note(replace(state.build, album=now))
            case Fetched():
                self._fetching -= 1
                self._considered = None
                await state.note(replace(state.build, album=album.fetched(self._album, news)))
            case Saved(parent, commit, problem):
                self._saving = False
                state.unsaved, state.stale = problem, True
                if commit != parent:
                    await state.note(reconciler.with_pictures(state.build, parent, commit))

    async def change(self, change: c.PictureCommand) -> None:
        match change:
            case c.ChangeSlot(slot_id=slot_id, picture_id=picture_id):
                await self._commit(album.chosen(self._album, slot_id, picture_id))
            case c.RefillSlot(slot_id=slot_id):
                await self._commit(album.asked_again(self._album, slot_id))
            case c.SavePictures():
                self.try_again()
            case c.RemovePicture(picture_id=picture_id):
                await self._commit(album.removed(self._album, picture_id))
                await self._storage.remove(picture_id)
            case c.AddPicture(picture=picture, slot_id=slot_id):
                await self._commit(album.uploaded(self._album, picture, slot_id))

    def try_again(self) -> None:
        """After trouble with the disk or the sandbox. A slot that failed stays as it is."""
        self._state.unsaved, self._state.stale = None, True
        self._saved = self._considered = self._surveyed = None

    async def shelve(self, upload: c.UploadPicture) -> c.AddPicture:
        album.require_room(self._album, upload.slot_id)
        picture = await self._storage.put(upload.data, "uploads", upload.name)
        return c.AddPicture(upload.build_id, picture, upload.slot_id)

    async def read(self, picture_id: str) -> bytes:
        picture = album.picture_of(self._album, picture_id)
        return await storage.read(self._storage.path(picture.picture_id))

    async def restore(self, template: Template, checkpoint: Checkpoint) -> None:
        """The album follows before the filler's next turn, or that would undo the restore."""
        workshop = self._workshop
        async with workshop.checkpoints.turn:
            await workshop.restore(template, checkpoint)
            survey = await self._survey(workshop.checkpoints.head, template)
            await workshop.tell(replace(survey, restored=True))

    async def export(self, template: Template, kind: str) -> bytes:
        """With the pictures that are still waiting for their turn."""
        workshop = self._workshop
        await workshop.furnish(template)
        head = workshop.checkpoints.head
        if files := await self._missing(head, template, self._album):
            head = await workshop.repository.commit(head, files, _SUBJECT)
        return await workshop.export(template, kind, head)

    @property
    def _album(self) -> Album:
        return self._state.build.album

    async def _commit(self, changed: Album) -> None:
        await self._state.commit(replace(self._state.build, album=changed))

    async def _fill(self) -> None:
        """A claim is stored before anything is asked for, so not even a crash asks twice."""
        source, slots = self._album.source, list[Slot]()
        if source == "uploads":
            now = album.with_uploads_placed(self._album)
        elif source == "generated" and not self._settings.url:
            return  # It has left the settings since it was chosen. The page says so.
        else:
            room = _AT_ONCE[source] - self._fetching
            now, slots = album.claimed(self._album, room, self._settings.cap)
        try:
            await self._commit(now)
        except Refusal as refusal:
            self._state.unsaved, self._state.stale = refusal.failure, True
            return
        self._fetching += len(slots)
        for slot in slots:
            self._start(partial(self._fetch, source, slot))

    def _unsaved(self) -> bool:
        """Pictures that arrive together are one checkpoint. The same is never tried twice."""
        if self.busy or not self._site or self._saved == (self._site.commit, self._shown):
            return False
        self._saved = self._site.commit, self._shown
        return bool(self._site.changes(self._album, self._storage))

    def _start(self, task: Callable[[], Awaitable[Message]]) -> None:
        async def report() -> None:
            await self._workshop.tell(await task())

        self._nursery.start_soon(report)

    async def _survey(self, commit: str, template: Template) -> Surveyed:
        try:
            return Surveyed(commit, await site.read(self._workshop.repository, commit, template))
        except Refusal as refusal:
            return Surveyed(commit, problem=refusal.failure)

    async def _fetch(self, source: Source, slot: Slot) -> Fetched:
        try:
            if source == "generated":
                picture = await generation.fetch(self._settings, self._route, slot, self._storage)
            else:
                known = {each.name for each in self._album.pictures if each.source == source}
                picture = await openverse.fetch(
                    self._settings, self._route, slot, self._storage, known
                )
        except Refusal as refusal:
            return Fetched(slot.slot_id, source, problem=refusal.failure)
        return Fetched(slot.slot_id, source, picture)

    async def _save(self, template: Template) -> Saved:
        try:
            with storage_errors(self._workshop.folder):
                async with self._workshop.checkpoints.turn:
                    saved = await self._write(template)
        except* Refusal as refusals:
            saved = Saved(problem=Refusal.first_of(refusals).failure)
        return saved

    async def _write(self, template: Template) -> Saved:
        checkpoints = self._workshop.checkpoints
        await self._workshop.furnish(template)
        await checkpoints.settle()
        parent, held = checkpoints.head, self._album
        if files := await self._missing(parent, template, held):
            await checkpoints.add(files, _SUBJECT)
        self._saved = checkpoints.head, site.served(held, self._storage)
        return Saved(parent, checkpoints.head)

    async def _missing(
        self, commit: str, template: Template, held: Album
    ) -> dict[str, bytes | None]:
        found = await site.read(self._workshop.repository, commit, template)
        changes = found.changes(album.surveyed(held, found.slots), self._storage)
        return {
            path: await storage.read(file) if isinstance(file, Path) else file
            for path, file in changes.items()
        }
