"""Checking a file by its content, and making it one that the engines' services accept.

A file that a service refuses would be carried into every later turn, so this is strict.
"""

import mimetypes
import unicodedata
import uuid
from collections.abc import Iterable
from typing import assert_never

import trio
from msgspec.structs import replace

from claudex.attachments import decoder, images, pdf, text
from claudex.attachments.faults import Reason, Unreadable
from claudex.protocol.content import MAX_ATTACHMENT_BYTES, as_data_urls, attachment_too_large
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.text import headline, well_formed
from claudex.protocol.tokens import estimate
from claudex.protocol.turns import Attachment, Upload

_IMAGE_TOKENS = 1_600
_PAGE_TOKENS = 2_000
_PDF_HEAD_BYTES = 1024  # Readers look this far for its mark, so some writers put things first.
_SHORT_TEXT_BYTES = 200_000  # Decoding this much costs less than starting a process.


async def examine(name: str, data: bytes, without_pdf: Iterable[Provider]) -> Upload:
    """Raises a Refusal that says what is wrong with the file."""
    name = unicodedata.normalize("NFC", headline(name, 200))
    if len(data) > MAX_ATTACHMENT_BYTES:
        raise attachment_too_large()
    if not data:
        raise Refusal("bad_request", "{name} is empty.", name=name)
    claimed = mimetypes.guess_type(name)[0] or ""
    blank = Attachment(uuid.uuid4().hex, name, "text", "text/plain", len(data))
    claims_image = claimed.startswith("image/") and claimed != "image/svg+xml"
    claims_pdf, head = claimed == "application/pdf", data[:_PDF_HEAD_BYTES]
    try:
        if head.lstrip().startswith(b"%PDF-") or (claims_pdf and b"%PDF-" in head):
            if claims_image:
                raise Refusal("bad_request", "{name} is a PDF, not an image. Rename it.", name=name)
            return await _pdf(blank, data, without_pdf)
        if not (claims_image or claims_pdf) and (upload := await _text(blank, data)):
            return upload
        return await _image(blank, data)
    except Unreadable as fault:
        raise _refusal(name, fault.reason) from fault


async def examine_picked(path: str, data: bytes, without_pdf: Iterable[Provider]) -> Upload:
    """A project's file is never refused: an engine that cannot be shown it has tools to read it."""
    try:
        return await examine(path, data, without_pdf)
    except Refusal:
        state = "cannot be shown here. Open it in the project" if data else "is empty"
        note = f"[From Claudex: {well_formed(path)} {state}.]"
    record = Attachment(uuid.uuid4().hex, headline(path, 200), "text", "text/plain", len(data))
    return Upload(replace(record, tokens=estimate(note)), note.encode())


async def _text(blank: Attachment, data: bytes) -> Upload | None:
    if len(data) <= _SHORT_TEXT_BYTES:
        plain = await trio.to_thread.run_sync(text.read, data)
    else:
        plain = await decoder.run(text.read, data)
    if plain is None:
        return None
    if len(plain) > MAX_ATTACHMENT_BYTES:
        raise attachment_too_large()
    tokens = await trio.to_thread.run_sync(lambda: estimate(plain.decode()))
    return Upload(replace(blank, size=len(plain), tokens=tokens), plain)


async def _image(blank: Attachment, data: bytes) -> Upload:
    whole, shrunk, pieces = await decoder.run(images.for_model, data)
    sent = pieces or (whole,)
    record = replace(
        blank,
        kind="image",
        media_type=whole.media_type,
        size=sum(len(each.data) for each in sent),
        tokens=len(sent) * _IMAGE_TOKENS,
        shrunk=shrunk,
        pieces=len(sent),
    )
    return Upload(record, whole.data, as_data_urls(pieces))


async def _pdf(blank: Attachment, data: bytes, without_pdf: Iterable[Provider]) -> Upload:
    data, pages, words = await decoder.run(pdf.read, data)
    record = replace(blank, kind="pdf", media_type="application/pdf", tokens=pages * _PAGE_TOKENS)
    limits = dict.fromkeys(without_pdf, "text_only" if words else "refused")
    return Upload(replace(record, size=len(data), limits=limits), data, words)


def _refusal(name: str, reason: Reason) -> Refusal:
    match reason:
        case "format":
            return Refusal(
                "bad_request",
                "{name} is not a PNG, JPEG, HEIC or other common image, a PDF, or text. "
                "Convert it to one of those, or a spreadsheet to CSV.",
                name=name,
            )
        case "damaged":
            return Refusal(
                "bad_request", "{name} is damaged and cannot be read. Save it again.", name=name
            )
        case "pixels":
            return Refusal(
                "too_large", "{name} has more than 50 megapixels. Make it smaller.", name=name
            )
        case "pages":
            return Refusal(
                "bad_request",
                "{name} must have 1 to 100 pages as a PDF, or up to 20 as a TIFF.",
                name=name,
            )
        case "password":
            return Refusal(
                "bad_request", "{name} is locked. Save a copy with no password.", name=name
            )
        case "cost":
            return Refusal(
                "too_large",
                "{name} takes more than 20 seconds or 300 MB to read. Attach a part of it.",
                name=name,
            )
        case _:
            assert_never(reason)
