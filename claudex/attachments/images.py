"""The one image pipeline: decode, turn upright, shrink, encode. All of it blocks.

Pillow is imported late, to keep an idle gateway small. For a damaged file, its decoders raise
whatever they run into.
"""

import io
import math
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_MODEL_FORMATS = ("PNG", "JPEG", "WEBP")
_MODEL_SIDE = 2_000
_MODEL_BYTES = 3_700_000  # Under 5 MB as base64.
_ORIENTATION = 0x0112


class UnknownFormat(Exception):
    pass


class TooManyPixels(Exception):
    """A small file can unpack into gigabytes."""


def for_model(data: bytes) -> tuple[bytes, str, bool]:
    """The file, its media type and whether it was shrunk. One that models accept is unchanged."""
    from PIL import Image

    opened = _decode(data)
    kind = opened.format or ""
    shrunk = max(opened.size) > _MODEL_SIDE or len(data) > _MODEL_BYTES
    if shrunk or kind not in _MODEL_FORMATS or opened.getexif().get(_ORIENTATION, 1) != 1:
        image = _fit(opened, _MODEL_SIDE).convert("RGBA")
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        lossless = [] if kind == "JPEG" else [(image, "PNG", 0)]
        for picture, kind, quality in (*lossless, (flat, "JPEG", 88), (flat, "JPEG", 60)):
            if len(data := _encode(picture, kind, quality=quality)) <= _MODEL_BYTES:
                break
    return data, f"image/{kind.lower()}", shrunk


def for_site(data: bytes, max_side: int, max_pixels: int) -> tuple[bytes, int, int]:
    """A WebP and its size. Only pixels and colours are kept, so not where it was taken."""
    opened = _decode(data, max_side, max_pixels)
    profile = opened.info.get("icc_profile") if opened.mode in ("RGB", "RGBA") else None
    image = _fit(opened, max_side)
    return _encode(image, "WEBP", quality=82, icc_profile=profile), *image.size


def _decode(data: bytes, wanted_side: int = 0, max_pixels: float = math.inf) -> "Image":
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            if wanted_side:  # A JPEG can be decoded small at once.
                image.draft(None, (wanted_side, wanted_side))
            if image.width * image.height > max_pixels:
                raise TooManyPixels
            image.load()
            image.getexif()  # Damaged tags warn when they are first read.
    except UnidentifiedImageError as error:
        raise UnknownFormat from error
    except Image.DecompressionBombError as error:
        raise TooManyPixels(error) from error
    return image


def _fit(image: "Image", max_side: int) -> "Image":
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Sixteen bits of grey, which `convert` would clip to white.
        image = image.convert("I").point(lambda value: value / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((max_side, max_side))
    return image


def _encode(image: "Image", kind: str, **options: object) -> bytes:
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()
