"""Bytes to text, however they were saved. It blocks."""

# Code pages of DOS and old Macs, which a few lines of Windows-1252 are easily taken for.
_UNLIKELY = [f"{maker}{page}" for maker in ("cp", "ibm") for page in (437, *range(720, 870))]
_UNLIKELY += ["maccyrillic", "macgreek", "maciceland", "maclatin2", "macturkish"]


def read(data: bytes) -> bytes | None:
    """In UTF-8. None if it is no text."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=_UNLIKELY).unicode_markup
    return None if text is None or "\0" in text else text.encode()
