"""The parts of a reply, the same for every engine."""

from typing import Literal

from claudex.protocol.records import Message, Record, Words

ActionKind = Literal["command", "read", "edit", "search", "agent", "tool"]
ActionStatus = Literal["running", "done", "failed", "denied", "unknown", "background"]


class Text(Message, frozen=True, tag="text"):
    block_id: int
    text: str
    done: bool = False


class Reasoning(Message, frozen=True, tag="reasoning"):
    block_id: int
    text: str


class Action(Message, frozen=True, tag="action"):
    """One use of a tool. `parent_id` is the action that started the sub-agent which used it."""

    action_id: str
    kind: ActionKind
    title: str
    status: ActionStatus = "running"
    exit_code: int | None = None
    output: str = ""
    diff: str = ""
    parent_id: str | None = None


class Question(Record, frozen=True):
    id: str
    text: str
    options: tuple[str, ...] = ()
    multiple: bool = False


class Approval(Message, frozen=True, tag="approval"):
    """What an engine waits on the user for.

    `detail` is never shortened, since it is what the user agrees to. Two approvals with one `rule`
    ask for the same thing, whichever engine asks.
    """

    approval_id: str
    kind: ActionKind | Literal["question", "plan"]
    title: str
    detail: str = ""
    diff: str = ""
    questions: tuple[Question, ...] = ()
    rule: str | None = None
    parent_id: str | None = None
    status: Literal["open", "allowed", "denied", "withdrawn", "expired"] = "open"
    note: str = ""
    answers: dict[str, list[str]] = {}


class Notice(Words, frozen=True, tag="notice"):
    """A remark of ours within a reply. It is never sent to an engine."""


Part = Text | Reasoning | Action | Approval | Notice


class Todo(Record, frozen=True):
    text: str
    status: Literal["pending", "active", "done"] = "pending"
    id: str = ""
