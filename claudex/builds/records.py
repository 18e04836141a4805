"""The stored state of a build."""

from typing import Any, Literal

import msgspec

from claudex.builds.pictures.records import Album
from claudex.protocol.records import Failure, Provider, Record, Words
from claudex.protocol.turns import HIDDEN_PREFIX, Status, Usage

Template = Literal["react", "static"]
SandboxKind = Literal["bubblewrap", "native", "e2b", "host"]
ItemStatus = Literal["pending", "running", "done", "failed", "cancelled"]


class Item(Record, frozen=True):
    item_id: str
    title: str
    detail: str = ""
    status: ItemStatus = "pending"
    note: Words | None = None
    request_id: str | None = None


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


class Checkpoint(Record, frozen=True):
    """`errors` is None until the commit has been checked."""

    commit: str
    subject: str
    created_at: float
    files: tuple[str, ...]
    request: tuple[str, ...] = ()
    errors: tuple[str, ...] | None = None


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

    def summary(self) -> dict[str, Any]:
        """The build as the API lists it."""
        details = {"items": (), "messages": (), "checkpoints": (), "runs": (), "album": Album()}
        hidden = ("port", "batch", "base", "seen", *details)
        bare = msgspec.structs.replace(self, **details)
        good = (point.commit for point in reversed(self.checkpoints) if point.errors == ())
        return {k: v for k, v in msgspec.to_builtins(bare).items() if k not in hidden} | {
            "state": "paused" if self.pause else "working" if self.batch else "idle",
            "listening": bool(self.pending_requests),
            "lastGood": next(good, None),
        }

    def details(self) -> dict[str, Any]:
        """What the API adds to the summary when it is asked for this one build."""
        checkpoints = [
            msgspec.to_builtins(point)
            | {"good": None if point.errors is None else not point.errors}
            for point in self.checkpoints
        ]
        lists = {"items": self.items, "messages": self.messages, "runs": self.runs}
        return {**lists, "checkpoints": checkpoints}
