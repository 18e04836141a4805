"""A build's picture files, outside its sandbox: each checked, made small, and named by its hash."""

import hashlib
from pathlib import Path

import trio

from claudex.attachments import decoder, images
from claudex.attachments.faults import Unreadable
from claudex.builds.pictures.records import Credit, Picture, Source
from claudex.folder import replace_file
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.text import headline

MAX_BYTES = 25_000_000
MAX_SIDE = 1600


def too_large() -> Refusal:
    return Refusal("too_large", "A picture holds at most 25 MB and 50 megapixels.")


class PictureStorage:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, picture_id: str) -> Path:
        return self._folder / f"{picture_id}.webp"

    async def put(
        self, data: bytes, source: Source, name: str, credit: Credit | None = None
    ) -> Picture:
        """Raises a Refusal that says what is wrong with the file."""
        webp, width, height = await _convert(data)
        picture_id = hashlib.sha256(webp).hexdigest()[:16]
        with storage_errors(self._folder):
            await trio.to_thread.run_sync(replace_file, self.path(picture_id), webp, 0o600)
        return Picture(picture_id, source, headline(name, 200), width, height, credit)

    async def remove(self, picture_id: str) -> None:
        with storage_errors(self._folder):
            await trio.Path(self.path(picture_id)).unlink(missing_ok=True)


async def read(path: Path) -> bytes:
    with storage_errors(path):
        return await trio.Path(path).read_bytes()


async def _convert(data: bytes) -> tuple[bytes, int, int]:
    try:
        return await decoder.run(images.for_site, data, MAX_SIDE)
    except Unreadable as fault:
        if fault.reason == "format":
            raise Refusal(
                "bad_request",
                "That is not a JPEG, PNG, WebP or GIF picture. Save it as one of those.",
            ) from fault
        if fault.reason == "damaged":
            raise Refusal("bad_request", "The picture is damaged. Save it again.") from fault
        raise too_large() from fault
