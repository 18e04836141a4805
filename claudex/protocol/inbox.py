"""What needs the user: the items of the inbox, and what a turn's end makes of one."""

from typing import Literal

from claudex.protocol.parts import Approval
from claudex.protocol.records import Failure, Provider, Record
from claudex.protocol.text import headline
from claudex.protocol.turns import Chat, Turn

Kind = Literal["approval", "question", "finished", "failed", "interrupted", "wait"]

EXCERPT = 300
LOOK_SECONDS = 60  # A page renews its look while it is used, so one that is left alone lapses.


class InboxItem(Record, frozen=True):
    """It belongs to a chat or to a build. `text` is the start of what was said or is asked."""

    item_id: str
    kind: Kind
    at: float
    provider: Provider
    title: str = ""
    text: str = ""
    chat_id: str | None = None
    build_id: str | None = None
    turn_id: str | None = None
    project: str | None = None
    approval_id: str | None = None
    approval: Approval | None = None
    error: Failure | None = None
    until: float | None = None

    @property
    def path(self) -> str:
        return path_of(self.chat_id, self.build_id)

    @property
    def needs_answer(self) -> bool:
        return self.approval is not None


def path_of(chat_id: str | None, build_id: str | None) -> str:
    """Where the page shows it."""
    return f"/build/{build_id}" if build_id else f"/chat/{chat_id}"


def of_ending(chat_id: str, turn: Turn, now: float) -> InboxItem:
    """A turn that neither completed nor failed was cut short by a shutdown or a crash."""
    kinds: dict[str, Kind] = {"completed": "finished", "failed": "failed"}
    return InboxItem(
        turn.turn_id,
        kinds.get(turn.status, "interrupted"),
        now,
        turn.provider,
        text=headline(turn.last_text, EXCERPT),
        chat_id=chat_id,
        turn_id=turn.turn_id,
        project=turn.project,
        error=turn.error,
    )


def of_approvals(chat: Chat, turn: Turn) -> list[InboxItem]:
    return [
        InboxItem(
            f"{turn.turn_id}:{approval.approval_id}",
            "question" if approval.kind == "question" else "approval",
            turn.created_at,
            turn.provider,
            chat.title,
            headline(approval.title, EXCERPT),
            chat.chat_id,
            turn_id=turn.turn_id,
            project=turn.project,
            approval_id=approval.approval_id,
            approval=approval,
        )
        for approval in turn.approvals
        if approval.status == "open"
    ]


def of_wait(chat: Chat) -> InboxItem:
    assert chat.wait
    return InboxItem(
        f"{chat.wait.turn_id}:wait",
        "wait",
        chat.updated_at,
        chat.wait.provider,
        chat.title,
        chat_id=chat.chat_id,
        turn_id=chat.wait.turn_id,
        project=chat.project,
        until=chat.wait.until,
    )
