"""One turn of a terminal session, built up from its rows into the turn that a live one would be."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from claudex.engines.session_file import RowFile
from claudex.protocol import events as ev
from claudex.protocol.content import Binary
from claudex.protocol.draft import Draft
from claudex.protocol.failures import Kind, failure
from claudex.protocol.parts import Action
from claudex.protocol.records import Failure, Identity, Words
from claudex.protocol.reply import Reply
from claudex.protocol.text import well_formed
from claudex.protocol.turns import Status, Turn

# Characters of output and diff in one turn. A turn is held and stored whole, and one prompt can
# set an engine working for hours.
MAX_DETAIL = 1_000_000
LAST_DATE = 2**33  # In Unix seconds. A later one is nonsense, and an export could not spell it.


class Prompt(NamedTuple):
    """`key` is the session's own name for it, which stays the same as the session grows."""

    key: str
    text: str
    files: Sequence[Binary] = ()


class Copied(NamedTuple):
    """`turn` has its prompt's key for an id, and as yet no parent and no attachments."""

    turn: Turn
    files: Sequence[Binary]


class Reader(Protocol):
    """Reads the current branch of one CLI's session."""

    files: list[RowFile]  # The last is the one that the CLI appends to.
    passes: int
    missing: list[Words]

    def turns(self) -> Iterator[Copied | None]:
        """Oldest first, with None after each row so that the caller can pause at any of them."""


class Copy:
    def __init__(self, engine: Identity, prompt: Prompt, timestamp: object) -> None:
        self.reply = Reply(prompt.key)
        self.status: Status = "interrupted"  # Until a row says otherwise.
        self.error: Failure | None = None
        self._prompt = prompt
        self._engine = engine
        self._created_at = _seconds(timestamp)
        self._room = MAX_DETAIL

    def act(self, action: Action) -> None:
        if self._room <= 0:
            return self.reply.act(replace(action, output="", diff=""))
        self.reply.act(action)
        kept = self.reply.actions[action.action_id]
        self._room -= len(kept.output) + len(kept.diff)
        if self._room <= 0:
            self.reply.notice(
                "import", "This reply is very long. Its later actions came without their output."
            )
        return None

    def fail(self, kind: Kind, detail: str) -> None:
        self.status, self.error = "failed", failure(self._engine, kind, detail)

    def finished(self) -> Copied:
        key, text, files = self._prompt
        blank = Turn(
            key,
            None,
            well_formed(text),
            self._engine.provider,
            created_at=self._created_at,
            origin="import",
        )
        draft = Draft(blank)
        for report in self.reply.take():
            for item in report.items:
                if isinstance(item, ev.BaseEvent):
                    draft.apply(item)
        draft.apply(ev.TurnEnded(self.status))
        error = self.error if self.status == "failed" else None
        return Copied(replace(draft.turn(), error=error), files)


def _seconds(timestamp: object) -> float:
    with suppress(ValueError, OverflowError):
        if 0 <= (seconds := datetime.fromisoformat(str(timestamp)).timestamp()) < LAST_DATE:
            return seconds
    return 0
