"""What a build's tasks report to its actor. None of them changes the build's record itself."""

from claudex.builds.records import Checkpoint, PromptUsed
from claudex.protocol.records import Message, Words
from claudex.sandbox.meter import Reading


class ActivityChanged(Message, frozen=True):
    words: Words | None


class MeterRead(Message, frozen=True):
    reading: Reading


class PreviewChanged(Message, frozen=True):
    pass


class CheckpointsSaved(Message, frozen=True):
    checkpoints: list[Checkpoint]
    head: str


class CommitChecked(Message, frozen=True):
    commit: str
    errors: tuple[str, ...]


class PageReported(Message, frozen=True):
    commit: str
    errors: tuple[str, ...]


class CheckEnded(Message, frozen=True):
    pass


class BaselineSet(Message, frozen=True):
    commit: str  # The one before the batch, against which errors are new.


class PromptLoaded(Message, frozen=True):
    prompt: PromptUsed  # Sent before the engine starts, so an interrupted run has it on record.


class EngineStopped(Message, frozen=True):
    """All its commits have been copied out."""

    commit: str | None  # The one at which it last saw the workspace, if that is known.


class OverageBegan(Message, frozen=True):
    words: Words


class WentNative(Message, frozen=True):
    name: str  # Of the engine that has no API key.


LiveUpdate = ActivityChanged | MeterRead | PreviewChanged  # Shown, but not stored.
RunUpdate = BaselineSet | PromptLoaded | OverageBegan | EngineStopped | WentNative
Update = LiveUpdate | CheckpointsSaved | CommitChecked | PageReported | RunUpdate
