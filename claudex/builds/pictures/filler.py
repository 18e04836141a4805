"""The picture filler: the part of the BuildActor that fills image slots.

While an engine works it only reads checkpoints, and the preview shows its pictures from outside.
It writes to the workspace only under the workspace's lock, in a commit of its own.
"""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, assert_never

from msgspec.structs import asdict, replace

from claudex.actors.mailbox import Promise
from claudex.builds import commands as c
from claudex.builds.decisions import album
from claudex.builds.decisions.album import PictureFetched
from claudex.builds.holds import Holds
from claudex.builds.pictures import generation, openverse, site, storage
from claudex.builds.pictures.records import Album, Slot, Source
from claudex.builds.pictures.site import Site
from claudex.builds.records import Checkpoint, Template
from claudex.builds.resources import BuildResources
from claudex.builds.state import BuildState
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure, Message

_SUBJECT = "Update the pictures"
_UPLOADS = "uploads"  # Held while files that were chosen together arrive.
# One search at a time knows what the others found.
_AT_ONCE = {"openverse": 1, "generated": 3}


class SiteScanned(Message, frozen=True):
    commit: str
    site: Site | None = None
    problem: Failure | None = None
    restored: bool = False


class PicturesSaved(Message, frozen=True):
    commit: str = ""
    album: Album | None = None
    problem: Failure | None = None


PictureReport = SiteScanned | PictureFetched | PicturesSaved


class PictureFiller:
    """`reconcile`, `apply` and `change` run in the actor's task, so they may write its record."""

    def __init__(self, state: BuildState, resources: BuildResources, holds: Holds) -> None:
        self._state = state
        self._holds = holds
        self._resources = resources
        self._settings = resources.services.images
        self._storage = storage.PictureStorage(resources.folder / "pictures")
        self._site: Site | None = None
        self._scanned: str | None = None
        self._scanning = self._saving = False
        self._fetching = 0
        self._problem: Failure | None = None  # Why the pictures are not in the workspace.
        self._last_filled: tuple[Album, Site | None] | None = None
        self._shown = site.served(Album(), self._storage)
        self._saved: tuple[str, Mapping[str, object]] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._scanning or self._fetching or self._saving)

    def summary(self) -> dict[str, Any]:
        """The album as the API shows it."""
        return asdict(self._album) | {
            "slots": [slot for slot in self._album.slots if slot.present],
            "cap": self._settings.cap if self._settings.url else None,
            "busy": self.busy,
            "problem": self._problem,
        }

    async def reconcile(self, template: Template) -> None:
        if (head := self._state.build.head) and head != self._scanned and not self._scanning:
            self._scanning = True
            self._start(partial(self._scan, head, template))
        if (
            self._last_filled != (self._album, self._site)
            and _UPLOADS not in self._holds.subjects()
        ):
            await self._fill()
            self._last_filled = self._album, self._site
            if (files := site.served(self._album, self._storage)) != self._shown:
                self._shown = files
                self._resources.preview.show_pictures(files)
        if self._needs_saving():
            self._saving = True
            self._start(partial(self._save, template))

    async def apply(self, report: PictureReport) -> None:
        state = self._state
        match report:
            case SiteScanned(commit, found, problem, restored):
                self._scanning &= restored  # A restore scans by itself, beside any other.
                if commit != state.build.head:
                    return
                self._scanned = commit
                if not found:
                    self._set_problem(problem)
                    return
                self._site, now = found, album.with_slots(self._album, found.slots)
                now = album.after_restore(now, found.shown) if restored else now
                await state.commit_or_pause(replace(state.build, album=now))
            case PictureFetched():
                self._fetching -= 1
                self._last_filled = None
                await state.commit_or_pause(
                    replace(state.build, album=album.with_fetched(self._album, report))
                )
            case PicturesSaved(commit, saved, problem):
                self._saving = False
                self._saved = (commit, site.served(saved, self._storage)) if saved else self._saved
                self._set_problem(problem)
            case _:
                assert_never(report)

    async def change(self, change: c.AlbumCommand) -> None:
        match change:
            case c.ChangeSlot(slot_id=slot_id, picture_id=picture_id):
                await self._commit(album.assign(self._album, slot_id, picture_id))
            case c.RefillSlot(slot_id=slot_id):
                await self._commit(album.refill(self._album, slot_id))
            case c.RemovePicture(picture_id=picture_id):
                await self._commit(album.remove_picture(self._album, picture_id))
                await self._storage.remove(picture_id)
            case c.AddPicture(picture=picture, slot_id=slot_id, more=more):
                await self._commit(album.add_upload(self._album, picture, slot_id))
                self._holds.set(_UPLOADS, "", held=more)
            case _:
                assert_never(change)

    def retry(self) -> None:
        """After trouble with the disk or the sandbox. A slot that failed stays as it is."""
        self._set_problem(None)
        self._holds.set(_UPLOADS, "", held=False)
        self._saved = self._last_filled = self._scanned = None

    async def upload(self, upload: c.UploadPicture, reply: Promise[Any]) -> None:
        """The file is checked and stored here. The actor then records it, and answers."""
        album.require_room(self._album, upload.slot_id)
        picture = await self._storage.put(upload.data, "uploads", upload.name)
        await self._resources.send(
            c.AddPicture(upload.build_id, picture, upload.slot_id, upload.more), reply
        )

    async def read(self, picture_id: str) -> bytes:
        picture = album.picture_of(self._album, picture_id)
        return await storage.read(self._storage.path(picture.picture_id))

    async def restore(self, template: Template, checkpoint: Checkpoint) -> None:
        """The album follows before the filler's next save, or that would undo the restore."""
        resources = self._resources
        async with resources.checkpoints.lock:
            await resources.prepare(template)
            await resources.checkpoints.restore(checkpoint)
            scan = await self._scan(resources.checkpoints.head, template)
            await resources.send(replace(scan, restored=True))

    async def export(self, template: Template, kind: str) -> bytes:
        """With the pictures that are still waiting to be committed."""
        resources = self._resources
        await resources.prepare(template)
        head = resources.checkpoints.head
        if files := await self._files_to_commit(head, template, self._album):
            head = await resources.repository.commit(head, files, _SUBJECT)
        await resources.refuse_leaks([head if kind == "git" else f"{head}^{{tree}}"])
        repository = resources.repository
        return await (repository.bundle(head) if kind == "git" else repository.archive(head, "zip"))

    @property
    def _album(self) -> Album:
        return self._state.build.album

    def _set_problem(self, problem: Failure | None) -> None:
        self._problem = problem
        self._state.mark_changed()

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
            now, slots = album.claim_slots(self._album, room, self._settings.cap)
        try:
            await self._commit(now)
        except Refusal as refusal:
            self._set_problem(refusal.failure)
            return
        self._fetching += len(slots)
        for slot in slots:
            self._start(partial(self._fetch, source, slot))

    def _needs_saving(self) -> bool:
        """Pictures that arrive together are one checkpoint. The same is never tried twice."""
        if self.busy or not self._site or self._saved == (self._site.commit, self._shown):
            return False
        self._saved = self._site.commit, self._shown
        return bool(self._site.changes(self._album, self._storage))

    def _start(self, task: Callable[[], Awaitable[PictureReport]]) -> None:
        async def report() -> None:
            await self._resources.send(await task())

        self._resources.nursery.start_soon(report)

    async def _scan(self, commit: str, template: Template) -> SiteScanned:
        try:
            found = await site.read(self._resources.repository, commit, template)
            return SiteScanned(commit, found)
        except Refusal as refusal:
            return SiteScanned(commit, problem=refusal.failure)

    async def _fetch(self, source: Source, slot: Slot) -> PictureFetched:
        settings, route = self._settings, self._resources.route
        try:
            if source == "generated":
                picture = await generation.fetch(settings, route, slot, self._storage)
            else:
                known = {each.name for each in self._album.pictures if each.source == source}
                paces = self._resources.services.openverse
                picture = await openverse.fetch(settings, route, slot, self._storage, known, paces)
        except Refusal as refusal:
            return PictureFetched(slot.slot_id, source, problem=refusal.failure)
        return PictureFetched(slot.slot_id, source, picture)

    async def _save(self, template: Template) -> PicturesSaved:
        async with self._resources.checkpoints.lock:
            saved = await self._resources.attempt(partial(self._write, template))
        return PicturesSaved(problem=saved) if isinstance(saved, Failure) else saved

    async def _write(self, template: Template) -> PicturesSaved:
        checkpoints = self._resources.checkpoints
        await self._resources.prepare(template)
        await checkpoints.save_all()
        parent, current = checkpoints.head, self._album
        if files := await self._files_to_commit(parent, template, current):
            await checkpoints.add(files, _SUBJECT)
        return PicturesSaved(checkpoints.head, current)

    async def _files_to_commit(
        self, commit: str, template: Template, current: Album
    ) -> dict[str, bytes | None]:
        found = await site.read(self._resources.repository, commit, template)
        changes = found.changes(album.with_slots(current, found.slots), self._storage)
        return {
            path: await storage.read(file) if isinstance(file, Path) else file
            for path, file in changes.items()
        }
