"""A build's picture files, outside its sandbox: each checked, made small, and named by its hash."""

import hashlib
import io
import secrets
import warnings
from pathlib import Path

import trio

from claudex.builds.pictures.records import Credit, Picture, Source
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.text import headline

MAX_BYTES = 25_000_000
MAX_SIDE = 1600

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
_MAX_PIXELS = 50_000_000  # A small file can unpack into gigabytes.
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
        webp, width, height = await trio.to_thread.run_sync(_prepared, data, limiter=_DECODING)
        picture_id = hashlib.sha256(webp).hexdigest()[:16]
        draft = trio.Path(self._folder, secrets.token_hex(8))
        with storage_errors(self._folder):
            await draft.parent.mkdir(0o700, parents=True, exist_ok=True)
            await draft.write_bytes(webp)
            await draft.replace(self.path(picture_id))
        return Picture(picture_id, source, headline(name, 200), width, height, credit)

    async def remove(self, picture_id: str) -> None:
        with storage_errors(self._folder):
            await trio.Path(self.path(picture_id)).unlink(missing_ok=True)


async def read(path: Path) -> bytes:
    with storage_errors(path):
        return await trio.Path(path).read_bytes()


def _prepared(data: bytes) -> tuple[bytes, int, int]:
    """Only its pixels and colours are carried over: not where it was taken, nor anything hidden."""
    from PIL import Image, ImageOps, UnidentifiedImageError  # Late, to keep an idle gateway small.

    try:
        with warnings.catch_warnings(action="ignore"):
            opened = Image.open(io.BytesIO(data), formats=_FORMATS)
            opened.draft(None, (MAX_SIDE, MAX_SIDE))  # A JPEG can be decoded small at once.
            if opened.width * opened.height > _MAX_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(opened)
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
        if image.mode.startswith("I"):  # Sixteen bits of grey, which `convert` would clip to white.
            image = image.convert("I").point(lambda value: value / 256)
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.thumbnail((MAX_SIDE, MAX_SIDE))
        image.save(webp := io.BytesIO(), "WEBP", quality=82, icc_profile=profile)
    except Image.DecompressionBombError as error:
        raise too_large() from error
    except UnidentifiedImageError as error:
        raise Refusal(
            "bad_request", "That is not a JPEG, PNG, WebP or GIF picture. Save it as one of those."
        ) from error
    except Exception as error:  # Its decoders raise whatever they run into.
        raise Refusal("bad_request", "The picture is damaged: {cause}", cause=error) from error
    return webp.getvalue(), *image.size
