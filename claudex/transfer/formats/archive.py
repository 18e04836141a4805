"""The JSON export: a whole chat in one document. One that is read back is not trusted."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from claudex.protocol import invalid
from claudex.protocol.budget import Summary
from claudex.protocol.commands import Enqueue
from claudex.protocol.content import MAX_ATTACHMENT_BYTES, attachment_too_large
from claudex.protocol.context import Exchange
from claudex.protocol.draft import as_events, fold
from claudex.protocol.events import TurnEnded
from claudex.protocol.failures import Refusal, explained
from claudex.protocol.records import LAST_DATE, Failure, Record
from claudex.protocol.text import headline
from claudex.protocol.turns import Chat, Turn, Upload

T = TypeVar("T")

FORMAT = "claudex-chat"
VERSION = 1

_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MAX_UPLOAD = 3 * MAX_ATTACHMENT_BYTES  # As base64, with the text of a PDF beside it.


class _Label(Record, frozen=True):
    format: object = None
    version: int = 0


class _Document(Record, frozen=True):
    """What may be large is decoded an item at a time."""

    chat: Chat
    turns: list[msgspec.Raw]
    attachments: list[msgspec.Raw] = []
    summaries: list[Summary] = []
    queue: dict[str, Enqueue] = {}


class _Carried(Record, frozen=True):
    told: tuple[Exchange, ...] = ()


def header(chat: Chat, summaries: list[Summary], queue: dict[str, Enqueue]) -> bytes:
    """The document up to its first turn. The lists that follow are written an item at a time."""
    shown: dict[str, Any] = msgspec.to_builtins(chat)
    del shown["allowed"], shown["wait"]
    head = {"format": FORMAT, "version": VERSION, "chat": shown}
    rest = {"summaries": summaries, "queue": queue}
    return msgspec.json.encode(head | rest).removesuffix(b"}") + b',\n"turns":[\n'


BETWEEN_ITEMS = b",\n"
BEFORE_ATTACHMENTS = b'\n],\n"attachments":[\n'
CLOSING = b"\n]}\n"


def turn_item(turn: Turn, carried: tuple[Exchange, ...]) -> bytes:
    fields: dict[str, Any] = msgspec.to_builtins(portable(turn))
    del fields["anchor"]
    return msgspec.json.encode(fields | {"told": carried})


def portable(turn: Turn) -> Turn:
    """Without what holds on one machine only: its engine's session, and our snapshots' ids."""
    changes = turn.changes and replace(turn.changes, before="", after="")
    turn = replace(turn, anchor=None, changes=changes, retry=None, silent_since=None)
    if turn.status != "running":
        return turn
    return fold(turn, [*as_events(turn), TurnEnded("interrupted")])


class Archive:
    """An export that has been checked from end to end. Making one blocks, and may be refused."""

    def __init__(self, data: bytes | memoryview) -> None:
        body = memoryview(data)[3 if data[:3] == codecs.BOM_UTF8 else 0 :]
        label = _decoded(body, _Label)
        if label.format != FORMAT:
            raise _invalid(f"its `format` is not {FORMAT!r}")
        if label.version > VERSION:
            raise Refusal(
                "bad_request",
                "This export has format {version}, from a newer Claudex; this one reads up to "
                "format {newest}. Upgrade Claudex.",
                version=label.version,
                newest=VERSION,
            )
        self._document = document = _decoded(body, _Document)
        title = headline(document.chat.title, 200)
        self.chat = replace(document.chat, title=title, allowed=(), wait=None)
        self.summaries = document.summaries
        self.items = len(document.turns) + len(document.attachments)
        self.turn_ids = self._checked()

    def turns(self) -> Iterator[tuple[Turn, tuple[Exchange, ...], int]]:
        """Each after its parent, with what its handoff carried, and its size."""
        for item in self._document.turns:
            yield portable(_decoded(item, Turn)), _decoded(item, _Carried).told, len(item)

    def uploads(self) -> Iterator[Upload]:
        """As the file gives them. Their content has yet to be examined."""
        return (_decoded(item, Upload) for item in self._document.attachments)

    def queue(self, chat: Chat) -> dict[str, Enqueue]:
        """A queued prompt goes by itself, so it may neither move `chat` nor act unasked."""
        return {
            queue_id: replace(
                prompt,
                chat_id=chat.chat_id,
                project=msgspec.UNSET,
                access=capped_access(prompt.access, chat.access) if chat.project else None,
            )
            for queue_id, prompt in self._document.queue.items()
        }

    def _checked(self) -> list[str]:
        chat, queue = self.chat, self._document.queue
        turns: dict[str, str | None] = {}  # With their rivals.
        wanted = {key for prompt in queue.values() for key in prompt.attachments}
        for turn, _, _ in self.turns():
            if turn.turn_id in turns:
                raise _invalid(f"turn {turn.turn_id} is there twice")
            if turn.parent_id is not None and turn.parent_id not in turns:  # So no cycle, either.
                raise _invalid(f"the parent of turn {turn.turn_id} is missing, or is not before it")
            _require_date(turn.created_at)
            turns[turn.turn_id] = turn.rival_id
            wanted.update(attachment.attachment_id for attachment in turn.attachments)
        if any(len(item) > _MAX_UPLOAD for item in self._document.attachments):
            raise attachment_too_large()  # Before it is decoded, which would take its size again.
        existing = {upload.attachment.attachment_id for upload in self.uploads()}
        summaries = (summary.summary_id for summary in self.summaries)
        for name in (chat.chat_id, *turns, *existing, *queue, *summaries):
            if not _ID.fullmatch(name):
                raise _invalid(f"{name!r} is not an id")
        for named in (chat.head, *(rival for rival in turns.values() if rival is not None)):
            if named not in turns:
                raise _invalid(f"turn {named} is missing")
        if lacking := wanted - existing:
            raise _invalid(f"attachment {min(lacking)} is missing")
        _require_date(chat.created_at)
        _require_date(chat.updated_at)
        return list(turns)


def capped_access(*levels: str | None) -> Literal["read", "ask"]:
    """The most access that a file may bring."""
    return "read" if "read" in levels else "ask"


def _decoded(data: memoryview | msgspec.Raw, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal.from_failure(explained(_unreadable(error), str(error), None)) from error


def _unreadable(error: Exception) -> Failure:
    if isinstance(error, msgspec.ValidationError):
        return Failure.of(
            "bad_request",
            "This is not a whole JSON export from Claudex: `{field}` is missing or wrong. "
            "Nothing was imported.",
            field=invalid.field_at_fault(error),
        )
    return Failure.of(
        "bad_request",
        "This is not a whole JSON export from Claudex: it is cut off, or is not JSON in UTF-8. "
        "Nothing was imported.",
    )


def _require_date(seconds: float) -> None:
    if not 0 <= seconds < LAST_DATE:
        raise _invalid(f"{seconds} is not a time in Unix seconds")


def _invalid(cause: str) -> Refusal:
    return Refusal(
        "bad_request",
        "This is not a whole JSON export from Claudex, in UTF-8: {cause}. Nothing was imported.",
        cause=cause,
    )
