"""An answer's text and thoughts. The protocol has only chunks, so blocks are made here."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from claudex.engines.acp import wire
from claudex.protocol.reply import Reply

_RETRY_SECONDS = 1.5  # An agent waits longer than this before it tries a cut stream again.
_SAME_START = 8  # Characters.


@dataclass(eq=False, slots=True)
class _Block:
    message_id: str | None
    pieces: list[str] = field(default_factory=list)
    pauses: list[int] = field(default_factory=list)  # How many pieces came before each.

    @property
    def restarts(self) -> Iterator[str]:
        """What follows each pause after which the text begins as it did before. The last first."""
        for pause in reversed(self.pauses):
            before, after = "".join(self.pieces[:pause]), "".join(self.pieces[pause:])
            if before.strip() and after.lstrip().startswith(before.strip()[:_SAME_START]):
                yield after

    def begins_like(self, piece: str) -> bool:
        return piece[:1] == self.pieces[0][:1]

    def rewrite(self, text: str) -> None:
        self.pieces, self.pauses = [text], []


class Prose:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._blocks: list[_Block] = []
        self._open: _Block | None = None
        self._thought: object = None  # The key of the open block of reasoning.
        self._last_at = math.inf
        self._retried = False
        self._stored: defaultdict[str | None, list[str]] = defaultdict(list)

    @property
    def texts(self) -> list[str]:
        return ["".join(block.pieces) for block in self._blocks]

    @property
    def may_have_restarted(self) -> bool:
        return any(any(block.restarts) for block in self._blocks)

    def say(self, chunk: wire.Chunk, now: float) -> None:
        if self._open and self._open.message_id != chunk.message_id:
            self.settle()
        if not self._open:
            self._open = _Block(chunk.message_id)
            self._blocks.append(self._open)
        elif now - self._last_at > _RETRY_SECONDS or (
            self._retried and self._open.begins_like(chunk.content.text)
        ):
            self._open.pauses.append(len(self._open.pieces))
        self._thought, self._last_at = None, now
        self._open.pieces.append(chunk.content.text)
        self._reply.stream(self._open, chunk.content.text)

    def expect_restart(self) -> None:
        """On a busy machine the two tries may reach us together, with no pause between them."""
        self._retried = True

    def think(self, text: str) -> None:
        self._thought = self._thought or object()
        self._reply.stream(self._thought, text, reasoning=True)

    def settle(self) -> None:
        if self._open:
            self._reply.finish(self._open, "".join(self._open.pieces))
        self._open = self._thought = None

    def retract(self) -> None:
        """Take back what the model has said since its last call."""
        self._reply.retract(self._thought)
        if self._open:
            self._reply.retract(self._blocks.pop())
        self._open = self._thought = None

    def replay(self, chunk: wire.Chunk) -> None:
        """A session replays each try at a message as one chunk."""
        self._stored[chunk.message_id].append(chunk.content.text.strip())

    def drop_false_starts(self) -> bool:
        """Keep only the last try where the replay confirms that there were several, if anywhere."""
        self.settle()
        found = False
        for block in self._blocks:
            tries = self._stored[block.message_id]
            if last := next((text for text in block.restarts if text.strip() in tries), None):
                found = True
                block.rewrite(last)
                self._reply.finish(block, last)
        return found
