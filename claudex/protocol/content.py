"""A prompt and its attachments, as the pieces that one engine can take."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.turns import Attachment

MAX_ATTACHMENT_BYTES = 25_000_000


def attachment_too_large() -> Refusal:
    return Refusal("too_large", "An attachment holds at most 25 MB.")


class Binary(NamedTuple):
    media_type: str
    base64: str


def pieces(
    prompt: str, attachments: Sequence[Attachment], blobs: Mapping[str, bytes], provider: Provider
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
            found.append(f"[{what}:]\n{data.decode()}\n[End of {name}.]\n")
        else:
            found.append(f"[Attached file {name}:]\n")
            found.append(Binary(attachment.media_type, base64.b64encode(data).decode()))
    return [*found, prompt] if prompt.strip() else found


def text_of(blocks: object, separator: str = "") -> str:
    """A message's content as either vendor's API spells it: a string, or blocks with `text`."""
    if isinstance(blocks, list):
        return separator.join(str(b.get("text", "")) for b in blocks if isinstance(b, dict))
    return blocks if isinstance(blocks, str) else ""
