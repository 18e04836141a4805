"""A prompt and its attachments, as the pieces that one engine can take."""

import base64
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.turns import Attachment

MAX_ATTACHMENT_BYTES = 25_000_000
MAX_REQUEST_BYTES = 28_000_000  # Of attachments as encoded. A service takes 32 MB, words included.


def attachment_too_large() -> Refusal:
    return Refusal("too_large", "An attachment holds at most 25 MB.")


def encoded_size(files: Iterable[Attachment]) -> int:
    """The bytes that they add to a request, where images and PDFs are in base64."""
    return sum(min(f.size, 4 * f.tokens) if f.is_text else (f.size + 2) // 3 * 4 for f in files)


def require_sendable(files: Sequence[Attachment], providers: Iterable[Provider]) -> None:
    for provider in providers:
        if encoded_size(file.for_engine(provider) for file in files) > MAX_REQUEST_BYTES:
            raise Refusal(
                "too_large",
                "One message holds at most 21 MB of images and PDFs. Send fewer or smaller files.",
            )


class Binary(NamedTuple):
    media_type: str
    base64: str


def as_data_urls(images: Iterable[tuple[bytes, str]]) -> str:
    """The pieces of one attachment, each given with its media type, as they are stored."""
    return "\n".join(
        f"data:{kind};base64,{base64.b64encode(data).decode()}" for data, kind in images
    )


def pieces(
    prompt: str,
    attachments: Sequence[Attachment],
    blobs: Mapping[str, bytes],
    provider: Provider,
    shorten: Callable[[Attachment, str], str] = lambda _, text: text,
) -> list[str | Binary]:
    """No text is empty, which the services refuse. For `text_only`, the blob is the text."""
    found: list[str | Binary] = []
    for attachment in attachments:
        name, limit = (
            json.dumps(attachment.name, ensure_ascii=False),
            attachment.limits.get(provider),
        )
        data = blobs.get(attachment.attachment_id)
        if data is None or limit == "refused":
            found.append(f"[The user attached {name}, which cannot be shown to you.]\n")
        elif limit or attachment.kind == "text":
            what = f"The text of the attached PDF {name}" if limit else f"Attached file {name}"
            found.append(f"[{what}:]\n{shorten(attachment, data.decode())}\n[End of {name}.]\n")
        elif attachment.pieces > 1:
            found.append(f"[Attached file {name}, as {attachment.pieces} images in order:]\n")
            urls = data.decode().splitlines()
            found += [Binary(*url.removeprefix("data:").split(";base64,")) for url in urls]
        else:
            found.append(f"[Attached file {name}:]\n")
            found.append(Binary(attachment.media_type, base64.b64encode(data).decode()))
    return [*found, prompt] if prompt.strip() else found


def text_of(blocks: object, separator: str = "") -> str:
    """A message's content as either vendor's API spells it: a string, or blocks with `text`."""
    if isinstance(blocks, list):
        return separator.join(str(b.get("text", "")) for b in blocks if isinstance(b, dict))
    return blocks if isinstance(blocks, str) else ""
