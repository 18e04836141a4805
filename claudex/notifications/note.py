"""What a notification says."""

from collections.abc import Iterable

from claudex.protocol.inbox import InboxItem, Kind
from claudex.protocol.records import Record
from claudex.protocol.text import headline

HEADINGS: dict[Kind, str] = {
    "approval": "Needs your approval",
    "question": "Has a question for you",
    "finished": "Finished",
    "failed": "Failed",
    "interrupted": "Cut short by a restart",
    "wait": "Waiting for a reset",
}

# Even with every character escaped, these fit the 2,744 bytes that reach Firefox on Android.
_TITLE, _TEXT = 60, 200


class Note(Record, frozen=True):
    """Only `title` and `text` hold words from the conversation. A test has no item."""

    engine: str
    item: InboxItem | None = None
    title: str = ""
    text: str = ""

    @property
    def path(self) -> str:
        return self.item.path if self.item else "/inbox"

    def heading(self, own: dict[Kind, str] | None = None) -> str:
        if not self.item:
            return self.engine
        return f"{self.engine} · {(HEADINGS | (own or {}))[self.item.kind]}"


def of_item(item: InboxItem, engine: str) -> Note:
    return Note(engine, item, headline(item.title, _TITLE), headline(item.text, _TEXT))


def one_for_each_place(items: Iterable[InboxItem]) -> list[InboxItem]:
    """Of a chat's or a build's items, what needs an answer, or else the newest."""
    ranked = sorted(items, key=lambda item: (item.needs_answer, item.kind == "wait", item.at))
    return list({item.path: item for item in ranked}.values())
