"""The parts of a reply, the same for every engine."""

from typing import Literal

from claudex.protocol.records import Message, Record, Words

ActionKind = Literal["command", "read", "edit", "search", "agent", "tool"]
ActionStatus = Literal["running", "done", "failed", "denied", "unknown", "background", "stopped"]


class Text(Message, frozen=True, tag="text"):
    block_id: int
    text: str
    done: bool = False


class Reasoning(Message, frozen=True, tag="reasoning"):
    block_id: int
    text: str


class Action(Message, frozen=True, tag="action"):
    """One use of a tool. `parent_id` is the action that started the sub-agent which used it.

    A handoff needs three things more than the page shows. `input` is what `title` abbreviates, if
    it does. `tool` is a `steps.Tool` where `kind` does not settle which, or for the kind `tool`
    its name. `arguments` are any others that it was given, as JSON.
    """

    action_id: str
    kind: ActionKind
    title: str
    status: ActionStatus = "running"
    exit_code: int | None = None
    output: str = ""
    diff: str = ""
    parent_id: str | None = None
    input: str = ""
    tool: str = ""
    arguments: str = ""


class Field(Record, frozen=True):
    """What an MCP server takes as the answer to one question. Every answer is given as text.

    The bounds are on a number, on the length of a string, or on how many options are picked.
    `labels` name the question's options, in their order.
    """

    type: Literal["string", "number", "integer", "boolean", "array"]
    required: bool = False
    description: str = ""
    labels: tuple[str, ...] = ()
    default: tuple[str, ...] = ()
    minimum: int | float | None = None
    maximum: int | float | None = None
    format: str | None = None


class Form(Record, frozen=True):
    """The MCP server whose question this is. With a `url`, it asks the user to go there."""

    server: str
    url: str | None = None


class CommandEnd(Record, frozen=True):
    """How an action ended that had been left running in the background."""

    action_id: str
    status: ActionStatus
    exit_code: int | None = None
    output: str = ""


class Question(Record, frozen=True):
    id: str
    text: str
    options: tuple[str, ...] = ()
    multiple: bool = False
    field: Field | None = None


class FileEdit(Record, frozen=True):
    """What an approval would do to one file, as that stood when the engine asked.

    `unseen` says why `diff` lacks what the file holds now. `added` and `removed` count the lines of
    the whole diff, even if it is `truncated`.
    """

    path: str
    change: Literal["created", "edited", "overwritten", "moved", "deleted"]
    diff: str = ""
    added: int = 0
    removed: int = 0
    truncated: bool = False
    moved_to: str | None = None
    link_to: str | None = None  # The file that the path really names, if another.
    unseen: Literal["binary", "large", "unreadable"] | None = None
    size: int | None = None
    replace_all: bool = False
    replacements: int | None = None  # Of a `replace_all`, if they could be counted.


class Approval(Message, frozen=True, tag="approval"):
    """What an engine waits on the user for.

    `detail` is never shortened, since it is what the user agrees to. Two approvals with one `rule`
    ask for the same thing, whichever engine asks. A command's `detail` is its whole line, as a
    shell would read it, and prefix rules are matched against that.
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
    files: tuple[FileEdit, ...] = ()
    form: Form | None = None
    prefixes: tuple[str, ...] = ()  # Those that an answer can allow from now on.
    allowed_by: tuple[str, ...] = ()  # The prefixes that spared the user this question.


class Notice(Words, frozen=True, tag="notice"):
    """A remark of ours within a reply. It is never sent to an engine."""


class Steer(Message, frozen=True, tag="steer"):
    """A message of the user's that the engine took at this point of its reply."""

    queue_id: str  # Of the entry that it was until then.
    message: str
    request_id: str | None = None


Part = Text | Reasoning | Action | Approval | Notice | Steer


class Todo(Record, frozen=True):
    text: str
    status: Literal["pending", "active", "done"] = "pending"
    id: str = ""
