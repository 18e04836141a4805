"""An editor's prompt as one message and its attachments."""

from collections.abc import Iterable
from typing import NamedTuple, assert_never
from urllib.parse import unquote, urlsplit

from claudex.editor import requests as r


class Written(NamedTuple):
    message: str
    files: list[tuple[str, bytes]]  # Each with its name.


def written(blocks: Iterable[r.Block]) -> Written:
    """A mention stays in its place in the sentence, as the path that an engine can read."""
    words: list[str] = []
    files: list[tuple[str, bytes]] = []
    for block in blocks:
        match block:
            case r.Text(text):
                words.append(text)
            case r.Link(uri):
                words.append(_place(uri))
            case r.Image(data, media_type):
                files.append((f"image.{media_type.rpartition('/')[2]}", data))
            case r.Resource(contents):
                words.append(place := _place(contents.uri))
                data = contents.blob if contents.text is None else contents.text.encode()
                files += [(place.rpartition("/")[2] or "context", data)] if data else []
            case _:
                assert_never(block)
    message = ""
    for piece in filter(None, words):
        touching = message and not message[-1].isspace() and not piece[0].isspace()
        message += f" {piece}" if touching else piece
    return Written(message, files)


def _place(uri: str) -> str:
    if not uri.startswith("file:///"):
        return uri
    parts = urlsplit(uri)
    return unquote(parts.path) + (f"#{parts.fragment}" if parts.fragment else "")
