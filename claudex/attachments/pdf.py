"""Reading a PDF. It blocks, and runs in the decoder's process."""

import io
from typing import NamedTuple

from claudex.attachments.faults import Unreadable
from claudex.protocol.text import well_formed

_MAX_PAGES = 100


class Document(NamedTuple):
    data: bytes  # Never encrypted, which the services refuse.
    pages: int
    text: str


def read(data: bytes) -> Document:
    from pypdf import PdfReader, PdfWriter

    reader = PdfReader(io.BytesIO(data))
    # One that only restricts printing or copying opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("password")
    if not 0 < len(reader.pages) <= _MAX_PAGES:
        raise Unreadable("pages")
    if reader.is_encrypted:
        PdfWriter(clone_from=reader).write(plain := io.BytesIO())
        data = plain.getvalue()
    text = "\n\n".join(page.extract_text() for page in reader.pages)
    return Document(data, len(reader.pages), well_formed(text.strip()))
