"""An answer's text and thoughts. The protocol has only chunks, so blocks are made here."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from claudex.engines.acp import wire
from claudex.protocol.reply import Reply

_RETRY_SECONDS = 1.5  # An agent waits longer than this before it tries a cut stream again.


@dataclass(eq=False, slots=True)
class _Block:
    message_id: str | None
    pieces: list[str] = field(default_factory=list)

    def rewrite(self, text: str) -> None:
        self.pieces = [text]


class Prose:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._blocks: list[_Block] = []
        self._open: _Block | None = None
        self._thought: object = None  # The key of the open block of reasoning.
        self._last_at = math.inf
        self._paused: set[_Block] = set()
        self._stored: defaultdict[str | None, list[str]] = defaultdict(list)

    @property
    def texts(self) -> list[str]:
        return ["".join(block.pieces) for block in self._blocks]

    @property
    def may_have_restarted(self) -> bool:
        return bool(self._paused)

    def say(self, chunk: wire.Chunk, now: float) -> None:
        if self._open and self._open.message_id != chunk.message_id:
            self.settle()
        if not self._open:
            self._open = _Block(chunk.message_id)
            self._blocks.append(self._open)
        elif now - self._last_at > _RETRY_SECONDS:
            self._paused.add(self._open)
        self._thought, self._last_at = None, now
        self._open.pieces.append(chunk.content.text)
        self._reply.stream(self._open, chunk.content.text)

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
        if chunk.content.text:
            self._stored[chunk.message_id].append(chunk.content.text)

    def drop_false_starts(self) -> bool:
        """Keep only the last try at each message that paused. Whether any had several."""
        self.settle()
        found = False
        for block in self._blocks:
            tries = self._stored[block.message_id]
            if block in self._paused and tries and "".join(block.pieces) != tries[-1]:
                found = True
                block.rewrite(tries[-1])
                self._reply.finish(block, tries[-1])
        return found
