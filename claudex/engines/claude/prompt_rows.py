"""What Claude Code makes of a prompt: it expands a command or an `@path`, or a hook blocks it.

An expansion is only ever written to the session's file. A running process mirrors those rows on
its output, so an import and a live turn read the same thing.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from claudex.protocol import expansion
from claudex.protocol.content import Binary

_MENTION = re.compile(r"@\S+")
_MAY_LEAVE = re.compile(r'@[/~"]|\.\.')
_WORD_JOINER = "\u2060"


def without_outside_mentions(command: str) -> str:
    """The CLI would read any `@path` among a command's arguments, anywhere and unasked.

    After an invisible character it is no mention, and the model still reads the same words.
    """

    def defused(mention: re.Match[str]) -> str:
        return mention[0].replace("@", f"{_WORD_JOINER}@" if _MAY_LEAVE.search(mention[0]) else "@")

    return _MENTION.sub(defused, command)


def expansion_in(row: Mapping[str, Any]) -> str:
    """What a row between a prompt and its reply adds to the prompt, if anything."""
    match row:
        case {"isMeta": True, "message": {"content": [{"text": str(body)}, *_]}}:
            return expansion.of_command(body)
        case {"attachment": {"type": "directory", "path": str(path), "content": str(names)}}:
            return expansion.of_file(path, names)
        case {"attachment": {"type": "file" | "already_read_file", "filename": str(path)} as file}:
            match file:
                case {"content": {"file": {"content": str(text)}}}:
                    return expansion.of_file(path, text)
            return expansion.of_binary_file(path)
    return ""


def files_in(row: Mapping[str, Any]) -> list[Binary]:
    """The picture or PDF that such a row holds. It is checked by its content later."""
    match row:
        case {"attachment": {"type": "file", "content": {"file": {"base64": str(data)} as file}}}:
            return [Binary(str(file.get("type", "application/pdf")), data)]
    return []


def block_reason(notice: str) -> str:
    """The hook's own words, without the heading before them and the prompt after them."""
    reason = notice.partition("\n\nOriginal prompt: ")[0]
    return re.sub(r"\A.*? by hook:\s*(\[.*?\]: )?", "", reason, flags=re.DOTALL).strip()


class Mirror:
    """Picks one command's expansion out of the mirrored rows."""

    def __init__(self, prompt_uuid: str) -> None:
        self._uuid = prompt_uuid
        self._begun = False
        self._ended = False
        self._text = ""

    def read(self, rows: Iterable[Mapping[str, Any]]) -> str | None:
        """All of the expansion so far, if these rows added to it."""
        before = self._text
        for row in rows:
            if not self._begun:
                self._begun = row.get("uuid") == self._uuid
            elif row.get("type") == "assistant":
                self._ended = True
            elif not self._ended:
                self._text = expansion.joined(self._text, expansion_in(row))
        return self._text if self._text != before else None
