"""The one record from which every turn starts, and the turns that it becomes."""

import uuid
from typing import TypeVar

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.records import EngineOrder, Message, Provider, Record, Words
from claudex.protocol.turns import Attachment, Chat, Fallback, Origin, Turn
from claudex.protocol.workspace import Place
from claudex.protocol.worktree import Worktree

W = TypeVar("W", bound=Words)


class Choice(Record, frozen=True):
    provider: Provider
    model: str | None = None
    effort: str | None = None


class TurnRequest(Message, frozen=True):
    """A prompt, a failover, a compare, a compaction or a build's run."""

    message: str
    engines: tuple[Choice, ...]  # One, or the two of a compare.
    place: Place | None = None
    origin: Origin = "user"
    chat: Chat | None = None  # The chat as it is to be stored, if this request changes it.
    parent_id: str | UnsetType | None = UNSET  # Unset for the chat's head.
    request_id: str | None = None
    command: str | None = None
    expansion: str = ""  # Of a command that another engine ran.
    attachments: tuple[Attachment, ...] = ()
    fallback: Fallback = Fallback()
    takes_over: Provider | None = None  # What is queued for this engine follows this turn.
    queue_id: str | None = None  # The entry that leaves the queue as this starts.
    notice: Notice | None = None  # Shown at the top of the reply.
    worktrees: tuple[Worktree, ...] = ()  # New ones, one for each engine.

    def place_of(self, turn: Turn) -> Place | None:
        """The two turns of a race work in different folders."""
        if self.place and turn.worktree:
            return replace(self.place, path=turn.worktree.project)
        return self.place

    def turns(self, chat: Chat, now: float, *, simulated: bool) -> list[Turn]:
        ids = [uuid.uuid4().hex for _ in self.engines]
        place = self.place if chat.project else None
        worktrees = self.worktrees or (chat.worktree,) * len(ids)
        return [
            Turn(
                ids[index],
                chat.head if self.parent_id is UNSET else self.parent_id,
                self.message,
                choice.provider,
                choice.model,
                choice.effort,
                derived_request_id(self.request_id) if index else self.request_id,
                simulated,
                now,
                self.origin,
                worktree.project if worktree else chat.project,
                place.access if place else None,
                bool(place and place.plan),
                self.command,
                self.attachments,
                rival_id=ids[1 - index] if len(ids) > 1 else None,
                expansion=self.expansion,
                share=chat.share,
                worktree=worktree,
            )
            for index, (choice, worktree) in enumerate(zip(self.engines, worktrees, strict=True))
        ]


def derived_request_id(request_id: str | None) -> str | None:
    """The request id of a turn that the same request caused. A client's own has no space."""
    return request_id and f"{request_id} +"


def require_decided(chat: Chat) -> Chat:
    if chat.undecided:
        raise Refusal("conflict", "Choose one of the two compared replies first.")
    return chat


def failover_words(kind: type[W], engines: EngineOrder, spent: Provider, other: Provider) -> W:
    names = {"spent": engines.name_of(spent), "name": engines.name_of(other)}
    return kind.of("failover", "{spent} ran out of its allowance, so {name} took over.", **names)
