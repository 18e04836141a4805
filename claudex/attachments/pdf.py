"""Reading a PDF. It blocks, and for a damaged file pypdf raises whatever it runs into."""

import io
import logging

from claudex.protocol.text import well_formed

_MAX_PAGES = 100


def read(data: bytes) -> tuple[int, str] | None:
    """Its number of pages and its text. None if it has a password, no pages or too many."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted or not 0 < len(reader.pages) <= _MAX_PAGES:
        return None
    text = "\n\n".join(page.extract_text() for page in reader.pages)
    return len(reader.pages), well_formed(text.strip())
