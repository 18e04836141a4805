"""A build's picture files, outside its sandbox: each checked, made small, and named by its hash."""

import hashlib
from pathlib import Path

import trio

from claudex.attachments import images
from claudex.builds.pictures.records import Credit, Picture, Source
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.text import headline
from claudex.sandbox.local import replace_file

MAX_BYTES = 25_000_000
MAX_SIDE = 1600

_MAX_PIXELS = 50_000_000
_DECODING = trio.CapacityLimiter(2)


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
        webp, width, height = await trio.to_thread.run_sync(_convert, data, limiter=_DECODING)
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


def _convert(data: bytes) -> tuple[bytes, int, int]:
    try:
        return images.for_site(data, MAX_SIDE, _MAX_PIXELS)
    except images.TooManyPixels as error:
        raise too_large() from error
    except images.UnknownFormat as error:
        raise Refusal(
            "bad_request", "That is not a JPEG, PNG, WebP or GIF picture. Save it as one of those."
        ) from error
    except Exception as error:
        raise Refusal("bad_request", "The picture is damaged: {cause}", cause=error) from error
