"""One turn of a terminal session, built up from its rows into the turn that a live one would be."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from claudex.protocol import events as ev
from claudex.protocol.content import Binary
from claudex.protocol.draft import fold
from claudex.protocol.expansion import joined
from claudex.protocol.failures import Kind, failure
from claudex.protocol.parts import Action
from claudex.protocol.records import LAST_DATE, Failure, Identity
from claudex.protocol.reply import Reply
from claudex.protocol.text import both_ends, well_formed
from claudex.protocol.turns import Status, Turn

# Characters of output and diff in one turn. A turn is held and stored whole, and one prompt can
# set an engine working for hours.
MAX_DETAIL = 1_000_000


class Prompt(NamedTuple):
    """`key` is the session's own name for it, which stays the same as the session grows."""

    key: str
    text: str
    files: Sequence[Binary] = ()
    expansion: str = ""

    def expanded(self, section: str, files: Sequence[Binary]) -> "Prompt":
        return self._replace(files=[*self.files, *files], expansion=joined(self.expansion, section))


class ImportedTurn(NamedTuple):
    """`turn` has its prompt's key for an id, and as yet no parent and no attachments."""

    turn: Turn
    files: Sequence[Binary]


class TurnBuilder:
    def __init__(self, engine: Identity, prompt: Prompt, timestamp: object) -> None:
        self.reply = Reply(prompt.key)
        self._status: Status = "interrupted"  # Until a row says otherwise.
        self._error: Failure | None = None
        self._prompt = prompt
        self._engine = engine
        self._created_at = _seconds(timestamp)
        self._room = MAX_DETAIL

    @property
    def answered(self) -> bool:
        return self.reply.model is not None or self._status != "interrupted"

    def expand(self, section: str, files: Sequence[Binary] = ()) -> None:
        self._prompt = self._prompt.expanded(section, files)

    def block(self, reason: str) -> None:
        """A hook has stopped something. Before any answer, that is the prompt."""
        if not self.answered:
            self.fail("blocked", reason)

    def act(self, action: Action) -> None:
        if self._room <= 0:
            return self.reply.act(replace(action, output=both_ends(action.output, 0), diff=""))
        self.reply.act(action)
        kept = self.reply.actions[action.action_id]
        self._room -= len(kept.output) + len(kept.diff)
        if self._room <= 0:
            self.reply.notice(
                "import", "This reply is very long. Its later actions came without their output."
            )
        return None

    def set_status(self, status: Status) -> None:
        self._status = status

    def fail(self, kind: Kind, detail: str) -> None:
        self._status, self._error = "failed", failure(self._engine, kind, detail)

    def build(self) -> ImportedTurn:
        key, text, files, expansion = self._prompt
        provider, error = self._engine.provider, self._error if self._status == "failed" else None
        blank = Turn(
            key, None, well_formed(text), provider, created_at=self._created_at, origin="import"
        )
        items = (item for report in self.reply.take() for item in report.items)
        events = [item for item in items if isinstance(item, ev.BaseEvent)]
        turn = fold(blank, [*events, ev.TurnEnded(self._status)])
        return ImportedTurn(replace(turn, error=error, expansion=expansion), files)


def _seconds(timestamp: object) -> float:
    with suppress(ValueError, OverflowError):
        if 0 <= (seconds := datetime.fromisoformat(str(timestamp)).timestamp()) < LAST_DATE:
            return seconds
    return 0
