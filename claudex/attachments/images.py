"""The one image pipeline: decode, turn upright, shrink, encode.

It blocks, and runs in the decoder's process. Pillow is imported late, to keep the gateway small.
"""

import io
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from claudex.attachments.faults import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

_MAX_PIXELS = 50_000_000  # As decoded, at up to four bytes each.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
_PHOTO_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF")
_MODEL_FORMATS = ("PNG", "JPEG", "WEBP")
_MODEL_SIDE = 2_000
_MODEL_BYTES = 3_700_000  # Under 5 MB as base64.
_MAX_PIECES = 20
_TALL = 2.5  # Height over width. A phone's screen is less, and its scrolling screenshot more.
_OVERLAP = 100  # Rows that two pieces share, so that each line of text is whole in one.
_BAND_PIXELS = 1_000_000
_ORIENTATION = 0x0112


class Encoded(NamedTuple):
    data: bytes
    media_type: str


class Shown(NamedTuple):
    """A model is sent `pieces` if there are any, and otherwise `whole`."""

    whole: Encoded
    shrunk: bool
    pieces: tuple[Encoded, ...] = ()


def for_model(data: bytes) -> Shown:
    """A file that models accept is unchanged. A tall one is cut up, as are a scan's pages."""
    image = _open(data, _MODEL_SIDE)
    kind, given = image.format or "", Encoded(data, image.get_format_mimetype() or "")
    photo = kind in _PHOTO_FORMATS
    if kind == "TIFF" and (pages := getattr(image, "n_frames", 1)) > 1:
        if pages > _MAX_PIECES:
            raise Unreadable("pages")
        return Shown(given, False, tuple(_pages(image, pages)))
    was_turned = _load(image)
    if image.height > max(_MODEL_SIDE, _TALL * image.width):
        pieces = tuple(_packed(piece, photo) for piece in _pieces(image))
        if len(pieces) > 1:
            return Shown(given, False, pieces)
    shrunk = max(image.size) > _MODEL_SIDE or len(data) > _MODEL_BYTES
    if shrunk or was_turned or kind not in _MODEL_FORMATS or image.mode in ("CMYK", "I;16"):
        return Shown(_packed(_fit(image, _MODEL_SIDE), photo), shrunk)
    return Shown(given, False)


def for_site(data: bytes, max_side: int) -> tuple[bytes, int, int]:
    """A WebP and its size. Only pixels and colours are kept, so not where it was taken."""
    _load(opened := _open(data, max_side))
    image = _fit(opened, max_side)
    return _encode(image, "WEBP", quality=82), *image.size


def _open(data: bytes, wanted_side: int) -> "ImageFile":
    """Reads only the header."""
    import pi_heif
    from PIL import Image, UnidentifiedImageError

    pi_heif.register_heif_opener(decode_threads=1)
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise Unreadable("format") from error
    except Image.DecompressionBombError as error:
        raise Unreadable("pixels") from error
    except OSError as error:  # WebP takes its memory here, and does not say when it gets none.
        whole_webp = data[8:12] == b"WEBP" and int.from_bytes(data[4:8], "little") + 8 == len(data)
        raise Unreadable("cost" if whole_webp else "damaged") from error
    # A JPEG can be decoded small at once. A tall one needs its width.
    width, height = image.size
    scale = wanted_side / (min if max(width, height) > _TALL * min(width, height) else max)(
        width, height
    )
    image.draft(None, (math.ceil(width * scale), math.ceil(height * scale)))
    return image


def _load(image: "Image") -> bool:
    """Decodes it upright, and says whether that took turning."""
    from PIL import ImageOps

    if image.width * image.height > _MAX_PIXELS:
        raise Unreadable("pixels")
    was_turned = bool(image.getexif().get(_ORIENTATION, 1) != 1)
    ImageOps.exif_transpose(image, in_place=True)
    return was_turned


def _pages(scan: "Image", count: int) -> Iterator[Encoded]:
    for page in range(count):
        scan.seek(page)
        _load(scan)
        yield _packed(_fit(scan, _MODEL_SIDE), photo=False)


def _pieces(image: "Image") -> Iterator["Image"]:
    """From the top down, as wide as a model takes."""
    step = _MODEL_SIDE - _OVERLAP
    scale = min(1, _MODEL_SIDE / image.width, _MAX_PIECES * step / image.height)
    width, height = _scaled(image, scale)
    for top in range(0, height - _OVERLAP, step):
        yield _rows(image, (width, height), top, min(height, top + _MODEL_SIDE))


def _fit(image: "Image", max_side: int) -> "Image":
    width, height = _scaled(image, min(1, max_side / max(image.size)))
    return _rows(image, (width, height), 0, height)


def _scaled(image: "Image", scale: float) -> tuple[int, int]:
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def _rows(image: "Image", size: tuple[int, int], top: int, bottom: int) -> "Image":
    """Those rows of the image as it would be at `size`.

    It is converted and resized a band at a time, since each step would copy all of it.
    """
    from PIL import Image

    width, ratio = size[0], image.height / size[1]
    made = Image.new("RGBA" if image.has_transparency_data else "RGB", (width, bottom - top))
    if image.mode in ("RGB", "RGBA", "P"):
        made.info.update(icc_profile=image.info.get("icc_profile"))
    step, margin = math.ceil(_BAND_PIXELS / image.width / ratio), math.ceil(2 * ratio)
    for row in range(top, bottom, step):
        rows = min(step, bottom - row)
        start, end = row * ratio, min(image.height, (row + rows) * ratio)
        first, last = max(0, int(start) - margin), min(image.height, int(end) + margin)
        band = _eight_bits(image.crop((0, first, image.width, last))).convert(made.mode)
        box = (0, start - first, image.width, end - first)
        made.paste(band.resize((width, rows), box=box), (0, row - top))
    return made


def _eight_bits(image: "Image") -> "Image":
    """`convert` would clip deeper greys to white, or to black."""
    if image.mode.startswith("I"):
        return image.convert("I").point(lambda value: value / 256)
    return image.point(lambda value: value * 255) if image.mode == "F" else image


def _packed(image: "Image", photo: bool) -> Encoded:
    """In the best form that is small enough."""
    from PIL import Image

    if not photo and len(data := _encode(image, "PNG")) <= _MODEL_BYTES:
        return Encoded(data, "image/png")
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    flat.info.update(image.info)
    if len(data := _encode(flat, "JPEG", quality=88)) > _MODEL_BYTES:
        data = _encode(flat, "JPEG", quality=60)
    return Encoded(data, "image/jpeg")


def _encode(image: "Image", kind: str, **options: object) -> bytes:
    image.save(buffer := io.BytesIO(), kind, icc_profile=image.info.get("icc_profile"), **options)
    return buffer.getvalue()
