"""The stored state of a build."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from claudex.builds.pictures.records import Album
from claudex.protocol.records import Failure, Provider, Record, Words
from claudex.protocol.turns import HIDDEN_PREFIX, Status, Usage

Template = Literal["react", "static"]
SandboxKind = Literal["bubblewrap", "native", "e2b", "host"]
ItemStatus = Literal["pending", "running", "done", "failed", "cancelled", "undone"]
LISTS = ("items", "messages", "checkpoints", "runs")

_Short = Annotated[str, msgspec.Meta(max_length=2000)]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class Target(Record, frozen=True):
    """An element that the user pointed at, in the page's own untrusted words.

    Of the `count` elements that have its `tag` and its `text`, it is the one at `index`.
    """

    tag: _Short
    text: _Short = ""
    selector: _Short = ""
    html: _Short = ""
    page: _Short = "/"
    source: _Short = ""
    index: _Count = 0
    count: _Count = 1


class Item(Record, frozen=True):
    item_id: str
    title: str
    detail: str = ""
    status: ItemStatus = "pending"
    note: Words | None = None
    request_id: str | None = None
    on_page: bool = False  # Some of its work is, whatever its status.
    errors: tuple[str, ...] = ()  # It is not done until these have gone.
    targets: tuple[Target, ...] = ()
    wording: str | None = None  # The words that its one target is to have.
    undoes: str | None = None
    at_once: bool = False  # It goes ahead of the others, and even during a pause.
    # How long the conversation was when it was added, and when it was last overruled.
    added_at: int = 0
    overruled_at: int = 0

    @property
    def direct(self) -> bool:
        """Whether Claudex tries it by itself, before any engine."""
        return self.wording is not None or self.undoes is not None


class PromptUsed(Record, frozen=True):
    """`copy` is Langfuse's last good answer. `problems` say why a better source was passed over."""

    name: str
    version: str
    source: Literal["langfuse", "copy", "file", "bundled"] = "bundled"
    problems: tuple[Words, ...] = ()


class Said(Record, frozen=True):
    """A line of the conversation. Only a user's can be `pending` or `failed`."""

    message_id: str
    role: Literal["user", "coordinator", "builder", "claudex"]
    text: str
    created_at: float
    speaker: str | None = None
    status: Literal["pending", "handled", "failed"] = "handled"
    error: Failure | None = None
    words: Words | None = None
    provider: Provider | None = None
    usage: Usage | None = None
    request_id: str | None = None
    spoken: bool = False
    prompt: PromptUsed | None = None
    target: Target | None = None
    intent: str | None = None  # As the Coordinator wrote it with this line.


class Checkpoint(Record, frozen=True):
    """`errors` is None until the commit has been checked."""

    commit: str
    subject: str
    created_at: float
    files: tuple[str, ...]
    request: tuple[str, ...] = ()
    errors: tuple[str, ...] | None = None
    checked: bool = False  # Format 1 has verdicts from weaker checks, which stand only until then.
    brought: tuple[str, ...] = ()  # The errors that its parent does not have.
    reported: tuple[str, ...] = ()  # By its home page, when that was last open.
    parent: str | None = None  # Empty for a first commit. In format 1 it is the one before.
    restores: str | None = None
    item_ids: tuple[str, ...] = ()  # The steps whose work it is.
    finishes: tuple[str, ...] = ()

    @property
    def good(self) -> bool | None:
        return False if self.errors or self.reported else None if self.errors is None else True

    def public(self) -> dict[str, Any]:
        return {**msgspec.to_builtins(self), "good": self.good}


class Run(Record, frozen=True):
    run_id: str
    provider: Provider
    item_ids: tuple[str, ...]
    repair: int
    prompt: PromptUsed | None = None
    status: Status = "running"


class Batch(Record, frozen=True):
    """The items being worked on. It lasts through their repairs, and through a failover."""

    item_ids: tuple[str, ...]
    repairs: int = 0
    errors: tuple[str, ...] = ()
    failed_over: bool = False
    then_pause: Failure | None = None  # The pause during which it was asked for.


class Build(Record, frozen=True):
    """`base` is the commit before the batch, and `seen` the one where the last run ended."""

    build_id: str
    name: str
    template: Template | None
    provider: Provider
    sandbox: SandboxKind
    created_at: float
    updated_at: float
    model: str | None = None
    failover: bool = False
    simulated: bool = False
    port: int | None = None
    intent: str = ""
    pause: Failure | None = None
    batch: Batch | None = None
    head: str | None = None
    base: str | None = None
    seen: str | None = None
    upgraded: int = 0  # How many of its checkpoints are from format 1.
    working: tuple[str, ...] = ()  # The steps that new commits belong to, until all are copied out.
    items: tuple[Item, ...] = ()
    messages: tuple[Said, ...] = ()
    checkpoints: tuple[Checkpoint, ...] = ()
    runs: tuple[Run, ...] = ()
    album: Album = Album()
    revision: int = 0

    @property
    def chat_id(self) -> str:
        return HIDDEN_PREFIX + self.build_id

    @property
    def running(self) -> bool:
        return bool(self.runs) and self.runs[-1].status == "running"

    @property
    def running_items(self) -> list[Item]:
        return [item for item in self.items if item.status == "running"]

    @property
    def pending_requests(self) -> list[Said]:
        return [said for said in self.messages if said.status == "pending"]

    @property
    def pending_items(self) -> list[Item]:
        return [item for item in self.items if item.status == "pending"]

    @property
    def has_work(self) -> bool:
        return bool(self.batch or self.pending_items or self.pending_requests)

    def checkpoint(self, commit: str | None) -> Checkpoint | None:
        return next((point for point in self.checkpoints if point.commit == commit), None)

    def lineage(self) -> Iterator[Checkpoint]:
        """What the page is made of, newest first. A restore goes on from what it restored."""
        wanted = self.head
        for point in reversed(self.checkpoints):
            if wanted in (point.commit, None):
                yield point
                wanted = point.restores or point.parent

    @property
    def last_good(self) -> str | None:
        return next((point.commit for point in self.lineage() if point.good), None)

    def summary(self) -> dict[str, Any]:
        """The build as the API lists it."""
        details = {**dict.fromkeys(LISTS, ()), "album": Album()}
        hidden = ("port", "batch", "base", "seen", "upgraded", "working", *details)
        bare = msgspec.structs.replace(self, **details)
        return {k: v for k, v in msgspec.to_builtins(bare).items() if k not in hidden} | {
            "state": "paused"
            if self.pause
            else "working"
            if self.batch or self.working
            else "idle",
            "listening": bool(self.pending_requests),
            "lastGood": self.last_good,
        }
