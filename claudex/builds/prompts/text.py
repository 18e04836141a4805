"""What a prompt is, and what its text must be like wherever it comes from."""

from typing import NamedTuple

from claudex.builds.records import PromptUsed
from claudex.protocol.failures import Refusal

# A CLI takes it, with the template's knowledge, in one argument, of which Linux allows 128 kB.
MAX_BYTES = 50_000


class Prompt(NamedTuple):
    used: PromptUsed
    text: str


def validate(data: bytes, name: str) -> str:
    """The same text, and so the same version, whichever editor saved it."""
    if len(data) > MAX_BYTES:
        raise Refusal("too_large", "{name} is over the 50 kB that a prompt may hold.", name=name)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:  # UTF-16 without its mark decodes, full of these.
        raise Refusal("bad_request", "{name} is not text in UTF-8. Save it as that.", name=name)
    if not (text := text.replace("\r\n", "\n").strip()):
        raise Refusal("bad_request", "{name} is empty.", name=name)
    return text
