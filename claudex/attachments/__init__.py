"""Checking a file by its content, and making it one that the engines' services accept.

A file that a service refuses would be carried into every later turn, so this is strict.
"""

import io
import logging
import mimetypes
import unicodedata
import uuid
import warnings
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from claudex.protocol.budget import estimate
from claudex.protocol.content import MAX_ATTACHMENT_BYTES, attachment_too_large
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.text import headline, well_formed
from claudex.protocol.turns import Attachment, Upload

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_ACCEPTED = ("PNG", "JPEG", "WEBP")
_MAX_SIDE = 2_000
_MAX_IMAGE_BYTES = 3_700_000  # Under 5 MB as base64.
_MAX_PAGES = 100
_IMAGE_TOKENS = 1_600
_PAGE_TOKENS = 2_000


def examine(name: str, data: bytes, without_pdf: Iterable[Provider]) -> Upload:
    """Blocks. Raises a Refusal that says what is wrong with the file."""
    name = unicodedata.normalize("NFC", headline(name, 200))
    if len(data) > MAX_ATTACHMENT_BYTES:
        raise attachment_too_large()
    if not data:
        raise Refusal("bad_request", "{name} is empty.", name=name)
    claimed = mimetypes.guess_type(name)[0] or ""
    blank = Attachment(uuid.uuid4().hex, name, "text", "text/plain", len(data))
    claims_image = claimed.startswith("image/") and claimed != "image/svg+xml"
    if data.lstrip()[:5] == b"%PDF-":
        if claims_image:
            raise Refusal("bad_request", "{name} is a PDF, not an image. Rename it.", name=name)
        return _pdf(blank, data, without_pdf)
    if b"\0" not in data and not claims_image and claimed != "application/pdf":
        with suppress(UnicodeDecodeError):
            text = data.decode("utf-8-sig")
            return Upload(replace(blank, tokens=estimate(text)), text.encode())
    if not (image := _image(blank, data)):
        raise Refusal(
            "bad_request",
            "{name} is not a PNG, JPEG, GIF or WebP image, a PDF, or text in UTF-8. "
            "Convert it to one of those.",
            name=name,
        )
    return image


def _image(blank: Attachment, data: bytes) -> Upload | None:
    from PIL import Image, ImageOps, UnidentifiedImageError  # Late, to keep an idle gateway small.

    try:
        with warnings.catch_warnings(action="ignore"):
            opened = Image.open(io.BytesIO(data), formats=_FORMATS)
            opened.load()
    except UnidentifiedImageError:
        return None
    except Exception as error:  # Its decoders raise whatever they run into.
        raise _damaged(blank, error) from error
    kind = opened.format or ""
    shrunk = max(opened.size) > _MAX_SIDE or len(data) > _MAX_IMAGE_BYTES
    turned = opened.getexif().get(0x0112, 1) != 1
    if shrunk or turned or kind not in _ACCEPTED:
        image = ImageOps.exif_transpose(opened).convert("RGBA")
        image.thumbnail((_MAX_SIDE, _MAX_SIDE))
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        tries = [(flat, "JPEG", 88), (flat, "JPEG", 60)]
        if kind != "JPEG":
            tries.insert(0, (image, "PNG", 0))
        for picture, kind, quality in tries:
            picture.save(buffer := io.BytesIO(), kind, quality=quality)
            if len(data := buffer.getvalue()) <= _MAX_IMAGE_BYTES:
                break
    media_type = f"image/{kind.lower()}"
    record = replace(blank, kind="image", media_type=media_type, size=len(data), shrunk=shrunk)
    return Upload(replace(record, tokens=_IMAGE_TOKENS), data)


def _pdf(blank: Attachment, data: bytes, without_pdf: Iterable[Provider]) -> Upload:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = PdfReader(io.BytesIO(data))
        pages = 0 if reader.is_encrypted else len(reader.pages)
        readable = reader.pages if 0 < pages <= _MAX_PAGES else []
        text = well_formed("\n\n".join(page.extract_text() for page in readable).strip())
    except Exception as error:
        raise _damaged(blank, error) from error
    if not readable:
        raise Refusal(
            "bad_request", "{name} must have 1 to 100 pages and no password.", name=blank.name
        )
    record = replace(blank, kind="pdf", media_type="application/pdf", tokens=pages * _PAGE_TOKENS)
    limits = dict.fromkeys(without_pdf, "text_only" if text else "refused")
    return Upload(replace(record, limits=limits), data, text)


def _damaged(blank: Attachment, error: Exception) -> Refusal:
    return Refusal("bad_request", "{name} cannot be read: {cause}", name=blank.name, cause=error)
