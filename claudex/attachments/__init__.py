"""Checking a file by its content, and making it one that the engines' services accept.

A file that a service refuses would be carried into every later turn, so this is strict.
"""

import mimetypes
import unicodedata
import uuid
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from claudex.attachments import images, pdf
from claudex.protocol.content import MAX_ATTACHMENT_BYTES, attachment_too_large
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.text import headline, well_formed
from claudex.protocol.tokens import estimate
from claudex.protocol.turns import Attachment, Upload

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
    try:
        data, media_type, shrunk = images.for_model(data)
    except images.UnknownFormat as error:
        raise Refusal(
            "bad_request",
            "{name} is not a PNG, JPEG, GIF or WebP image, a PDF, or text in UTF-8. "
            "Convert it to one of those.",
            name=name,
        ) from error
    except Exception as error:
        raise _damaged(blank, error) from error
    record = replace(blank, kind="image", media_type=media_type, size=len(data), shrunk=shrunk)
    return Upload(replace(record, tokens=_IMAGE_TOKENS), data)


def examine_picked(path: str, data: bytes, without_pdf: Iterable[Provider]) -> Upload:
    """A project's file is never refused: an engine that cannot be shown it has tools to read it."""
    try:
        return examine(path, data, without_pdf)
    except Refusal:
        state = "cannot be shown here. Open it in the project" if data else "is empty"
        note = f"[From Claudex: {well_formed(path)} {state}.]"
    record = Attachment(uuid.uuid4().hex, headline(path, 200), "text", "text/plain", len(data))
    return Upload(replace(record, tokens=estimate(note)), note.encode())


def _pdf(blank: Attachment, data: bytes, without_pdf: Iterable[Provider]) -> Upload:
    try:
        content = pdf.read(data)
    except Exception as error:
        raise _damaged(blank, error) from error
    if not content:
        raise Refusal(
            "bad_request", "{name} must have 1 to 100 pages and no password.", name=blank.name
        )
    pages, text = content
    record = replace(blank, kind="pdf", media_type="application/pdf", tokens=pages * _PAGE_TOKENS)
    limits = dict.fromkeys(without_pdf, "text_only" if text else "refused")
    return Upload(replace(record, limits=limits), data, text)


def _damaged(blank: Attachment, error: Exception) -> Refusal:
    return Refusal("bad_request", "{name} cannot be read: {cause}", name=blank.name, cause=error)
