"""What a client can ask for. HTTP routes and the WebSocket build the same commands."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from claudex.protocol import invalid, records
from claudex.protocol.failures import Refusal
from claudex.protocol.framing import sanitized
from claudex.protocol.records import Message, Provider, Record
from claudex.protocol.turns import Access, Pick

MAX_MESSAGE = 1_000_000
PAGE = 50

ChatId = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
Name = records.Name
FilePath = Annotated[str, Meta(pattern=r"\A[^\x00]{1,4096}\Z")]
Offset = Annotated[int, Meta(ge=0)]
Limit = Annotated[int, Meta(ge=1, le=500)]


class Command(Message, frozen=True, forbid_unknown_fields=True):
    """A misspelt field is refused, since ignoring it could silently change the model."""


class ChatCommand(Command, frozen=True):
    """A command that the ChatActor of `chat_id` answers."""

    chat_id: ChatId


class Prompt(ChatCommand, frozen=True):
    message: str
    provider: Provider
    model: Name | None = None
    effort: Name | None = None
    request_id: Name | None = None
    parent_id: Name | UnsetType | None = UNSET
    project: FilePath | UnsetType | None = UNSET
    access: Access | None = None
    failover: bool = False
    share: bool | None = None
    compare: bool = False
    plan: bool = False
    command: Name | None = None
    attachments: Annotated[tuple[Name, ...], Meta(max_length=20)] = ()
    files: Annotated[tuple[FilePath, ...], Meta(max_length=20)] = ()
    wait_for_reset: bool = False
    picks: dict[Provider, Pick] = {}  # For the other engines, in a failover or a compare.
    worktree: bool = False
    rival: Provider | None = None  # The second engine of a compare, if not the next in order.

    def __post_init__(self) -> None:
        if len(self.message) > MAX_MESSAGE:
            raise Refusal("too_large", "A message holds at most 1,000,000 characters.")
        if not (self.message.strip() or self.attachments or self.files):
            raise Refusal("bad_request", "The message is empty.")
        if self.command and self.message.split(maxsplit=1)[:1] != [f"/{self.command}"]:
            raise Refusal(
                "bad_request", "With `command`, the message must begin with / and its name."
            )
        if self.compare and self.command:
            raise Refusal(
                "bad_request", "A command belongs to one engine, so it cannot be compared."
            )
        if self.rival and (not self.compare or self.rival == self.provider):
            raise Refusal(
                "bad_request", "`rival` needs `compare`, and an engine other than `provider`."
            )


class Send(Prompt, frozen=True, tag="send"):
    pass


class Enqueue(Prompt, frozen=True, tag="enqueue"):
    now: bool = False
    steer: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.now and self.steer:
            raise Refusal(
                "bad_request", "`now` stops the running turn and `steer` joins it: choose one."
            )


class Prepare(ChatCommand, frozen=True, tag="prepare"):
    provider: Provider
    model: Name | None = None
    effort: Name | None = None
    project: FilePath | UnsetType | None = UNSET
    access: Access | None = None
    plan: bool = False
    share: bool | None = None


class EditQueued(ChatCommand, frozen=True, tag="editQueued"):
    queue_id: Name
    message: str | None = None
    held: bool = False  # It is being edited, and must not go yet.


class RemoveQueued(ChatCommand, frozen=True, tag="removeQueued"):
    queue_id: Name


class SteerQueued(ChatCommand, frozen=True, tag="steerQueued"):
    queue_id: Name


class ResumeQueue(ChatCommand, frozen=True, tag="resumeQueue"):
    pass


class Interrupt(ChatCommand, frozen=True, tag="interrupt"):
    pass


class Answer(ChatCommand, frozen=True, tag="answer"):
    approval_id: Name
    decision: Literal["allow", "allowForChat", "allowForProject", "deny"]
    note: Annotated[str, Meta(max_length=10_000)] = ""
    answers: dict[str, list[str]] = {}
    prefix: str | None = None

    def __post_init__(self) -> None:
        if self.decision != "allowForChat" and bool(self.prefix) != (
            self.decision == "allowForProject"
        ):
            raise Refusal(
                "bad_request",
                "`allowForProject` needs a `prefix`, which `allowForChat` may have too.",
            )


class Failover(ChatCommand, frozen=True, tag="failover"):
    turn_id: Name
    share: bool | None = None
    provider: Provider | None = None
    picks: dict[Provider, Pick] = {}


class WaitForReset(ChatCommand, frozen=True, tag="waitForReset"):
    turn_id: Name
    failover: bool = False
    picks: dict[Provider, Pick] = {}


class CancelWait(ChatCommand, frozen=True, tag="cancelWait"):
    pass


class Compact(ChatCommand, frozen=True, tag="compact"):
    provider: Provider
    model: Name | None = None
    focus: Annotated[str, Meta(max_length=10_000)] = ""


class StopBackground(ChatCommand, frozen=True, tag="stopBackground"):
    command_id: Name


class MoveHead(ChatCommand, frozen=True, tag="moveHead"):
    turn_id: Name


class GetChat(ChatCommand, frozen=True, tag="getChat"):
    before: Name | None = None
    limit: Limit = PAGE


class ChangeChat(ChatCommand, frozen=True, tag="changeChat"):
    title: Annotated[str, Meta(pattern=r"\S", max_length=200)] | None = None
    archived: bool | None = None
    project: FilePath | UnsetType | None = UNSET
    access: Access | None = None
    share: bool | None = None


class DeleteChat(ChatCommand, frozen=True, tag="deleteChat"):
    pass


class Cursor(Record, frozen=True):
    boot: str
    seq: int


class Watch(ChatCommand, frozen=True, tag="watch"):
    cursor: Cursor | None = None


# The rest are carried out in their sender's own task, so that no chat waits for them.


class Unwatch(Command, frozen=True, tag="unwatch"):
    chat_id: ChatId


class ListChats(Command, frozen=True, tag="listChats"):
    before: float | None = None
    limit: Limit = 100
    archived: bool = False


class Search(Command, frozen=True, tag="search"):
    q: Annotated[str, Meta(max_length=200)] = ""
    offset: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    limit: Limit = 50


class ListEngines(Command, frozen=True, tag="listEngines"):
    pass


class GetEngine(Command, frozen=True, tag="getEngine"):
    provider: Provider
    project: FilePath | None = None
    access: Access | None = None
    share: bool = False


class GetAllowances(Command, frozen=True, tag="getAllowances"):
    pass


class GetInbox(Command, frozen=True, tag="getInbox"):
    pass


class MarkSeen(Command, frozen=True, tag="markSeen"):
    """With neither id, everything."""

    chat_id: ChatId | None = None
    build_id: ChatId | None = None


class Look(Command, frozen=True, tag="look"):
    """What one page has before the user's eyes. With neither id, nothing."""

    viewer_id: Name
    chat_id: ChatId | None = None
    build_id: ChatId | None = None


class GetDiff(Command, frozen=True, tag="getDiff"):
    chat_id: ChatId
    turn_id: Name
    offset: Offset = 0


class PreviewUndo(Command, frozen=True, tag="previewUndo"):
    chat_id: ChatId
    turn_id: Name


class Undo(Command, frozen=True, tag="undo"):
    chat_id: ChatId
    turn_id: Name
    files: Annotated[tuple[FilePath, ...], Meta(min_length=1)] | None = None
    keep_head: bool = False


class Redo(Command, frozen=True, tag="redo"):
    chat_id: ChatId
    turn_id: Name


class PreviewHandoff(Command, frozen=True, tag="previewHandoff"):
    chat_id: ChatId
    provider: Provider
    model: Name | None = None


class GetHandoff(Command, frozen=True, tag="getHandoff"):
    chat_id: ChatId
    turn_id: Name


class Summarise(Command, frozen=True, tag="summarise"):
    chat_id: ChatId
    provider: Provider
    model: Name | None = None


class EditSummary(Command, frozen=True, tag="editSummary"):
    chat_id: ChatId
    summary_id: Name
    text: Annotated[str, Meta(pattern=r"\S", max_length=MAX_MESSAGE)]


class ListFolders(Command, frozen=True, tag="listFolders"):
    path: FilePath = "~"


class GetProject(Command, frozen=True, tag="getProject"):
    path: FilePath


class Trust(Command, frozen=True, tag="trust"):
    path: FilePath
    fingerprint: str
    trusted: bool


class FindFiles(Command, frozen=True, tag="findFiles"):
    path: FilePath
    q: Annotated[str, Meta(max_length=200)] = ""


class ListRules(Command, frozen=True, tag="listRules"):
    project: FilePath | None = None
    chat_id: ChatId | None = None


class RemoveRule(Command, frozen=True, tag="removeRule"):
    rule_id: Name


class GetWorkingDiff(Command, frozen=True, tag="getWorkingDiff"):
    path: FilePath
    offset: Offset = 0


# Spelt out, so that a type checker can tell when a command has no handler.
LimitCommand = Failover | WaitForReset | CancelWait
TurnCommand = Send | Prepare | Interrupt | Answer | LimitCommand | Compact | StopBackground
QueueCommand = Enqueue | EditQueued | RemoveQueued | SteerQueued | ResumeQueue
AnyChatCommand = TurnCommand | QueueCommand | MoveHead | GetChat | ChangeChat | DeleteChat | Watch
HandoffCommand = PreviewHandoff | GetHandoff | Summarise | EditSummary
ProjectCommand = ListFolders | GetProject | Trust | FindFiles | ListRules | RemoveRule
ChangesCommand = GetWorkingDiff | GetDiff | PreviewUndo | Undo | Redo
Lookup = ListChats | Search | ListEngines | GetEngine | GetAllowances
InboxCommand = GetInbox | MarkSeen | Look
AnyCommand = (
    AnyChatCommand
    | HandoffCommand
    | ProjectCommand
    | ChangesCommand
    | Lookup
    | InboxCommand
    | Unwatch
)


def parse(fields: object, kind: Any, *, strict: bool = True) -> Any:
    """Check a client's fields against a command. `strict=False` reads numbers from strings."""
    try:
        return msgspec.convert(sanitized(fields), kind, strict=strict)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise invalid.refusal(error) from error
