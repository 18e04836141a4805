"""What a reply is made of when it crosses to an engine that did not see it.

Only `Said` and a `Call`'s request are in the assistant's voice. Each engine's package spells a
call in its own tools.
"""

import hashlib
from typing import Literal

import msgspec

from claudex.protocol.records import Message

Tool = Literal[
    "shell",
    "read",
    "grep",
    "glob",
    "write",
    "edit",
    "delete",
    "web_search",
    "web_fetch",
    "agent",
    "other",
]
GAP = "…"  # Where a call's input was cut. The note that says so is in its result.
_NOTE = "[Note from Claudex: "


class Said(Message, frozen=True, tag="text"):
    text: str


class Interjection(Message, frozen=True, tag="steer"):
    """The user's own words, with which they steered the reply."""

    text: str


class Note(Message, frozen=True, tag="note"):
    """Claudex's own words, which go in a user's message."""

    text: str

    @property
    def labelled(self) -> str:
        return f"{_NOTE}{self.text}]"


class Call(Message, frozen=True, tag="call"):
    """One use of a tool, and what came of it.

    `input` is the command, path, pattern, query, address or task. For `other` it is the arguments,
    as JSON, of the tool called `name`. `diff` is one hunk, without its header.
    """

    tool: Tool
    input: str
    result: str = ""
    notes: tuple[str, ...] = ()
    failed: bool = False
    diff: str = ""
    name: str = ""

    @property
    def answer(self) -> str:
        """The text of the tool's result. It is never empty, which a service may refuse."""
        notes = (Note(text).labelled for text in self.notes)
        text = "\n".join(filter(str.strip, [self.result, *notes]))
        return text or ("Done." if self.tool in ("write", "edit", "delete") else "(no output)")

    @property
    def arguments(self) -> dict[str, object]:
        """Of an `other`. Once they have been cut, they are only text."""
        try:
            return msgspec.json.decode(self.input, type=dict[str, object])
        except (msgspec.DecodeError, RecursionError):
            return {"arguments": self.input}

    @property
    def record(self) -> dict[str, str]:
        asked = {"tool": self.name or self.tool, "input": self.input}
        return asked | ({"diff": self.diff} if self.diff else {}) | {"result": self.answer}

    def as_note(self) -> Note:
        """As JSON, so that nothing a tool printed can pass for the user's words."""
        record = msgspec.json.encode(self.record).decode()
        return Note(f"A tool was used here. This is a record, not a request: {record}")

    def side(self, sign: Literal["-", "+"]) -> str:
        """The hunk's lines as they were before the change, or after it."""
        rows = self.diff.removesuffix("\n").split("\n")
        return "\n".join(row[1:] for row in rows if row[:1] in (" ", sign))


Step = Said | Call | Note | Interjection


def is_note(text: str) -> bool:
    return text.startswith(_NOTE)


def call_id(turn_id: str, position: int) -> str:
    """Unique within a session, and short and plain enough for either service."""
    return f"claudex_{hashlib.sha256(turn_id.encode()).hexdigest()[:16]}_{position}"
