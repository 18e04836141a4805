"""The one interface behind which every engine stands: inputs go in, effects come out.

A machine decides everything about its engine, down to when a process starts and ends. The
EngineActor only carries out the effects and reports what came back.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, Protocol

from msgspec.structs import replace

from claudex.protocol import cuts, opinion
from claudex.protocol.content import Binary, pieces
from claudex.protocol.context import Exchange
from claudex.protocol.edits import Edit
from claudex.protocol.engine_info import EngineInfo, Model, Skill
from claudex.protocol.events import Event
from claudex.protocol.failures import Kind, failure
from claudex.protocol.framing import Oversized
from claudex.protocol.handoff import Plan
from claudex.protocol.parts import Approval, CommandEnd, Notice
from claudex.protocol.records import Failure, Identity, Message, Provider, Record
from claudex.protocol.steps import Call, Step
from claudex.protocol.toolkit import Shared
from claudex.protocol.turns import (
    PLAIN,
    Allowance,
    Anchor,
    Attachment,
    BackgroundCommand,
    Form,
    Handoff,
    Turn,
)
from claudex.protocol.workspace import Unattended, Workspace

START_SECONDS = 60  # For any one step before the prompt is accepted.
STOP_SECONDS = 3  # For an engine to acknowledge Stop, before its process is ended.
NO_RESPONSE = f"It did not respond within {START_SECONDS} s"
BAD_REQUEST = (400, 422)  # How a service refuses what is in a request.
PASSING = "passing-"  # Begins the name of a file that outlives its process only after a crash.
SPARE = "(spare)"  # The chat id of a session that is no chat's yet.

SYSTEM_PROMPT = (
    "You are a helpful assistant in a chat. Earlier replies in the conversation may have come "
    "from another model; carry on from them. You have no tools here. Answer in Markdown."
)


class Setup(Record, frozen=True):
    """Where an engine's program is, where it runs, and where it may keep files for us."""

    engine: Identity
    program: str
    cwd: str
    scratch: str
    ephemeral: bool = False  # No session is written to the engine's own folder.
    model: str | None = None  # The one that the user configured, for a launch that serves no job.

    def passing(self, name: str) -> str:
        """A path for one of `Spawn.files`."""
        return f"{self.scratch}/{PASSING}{name}"


# Inputs


class Job(Message, frozen=True):
    """Follow `plan`, then do `task`.

    `answer` and `compact` are turns of the chat. `aside` answers in a session that is thrown away.
    Two call no model. `hand_back` ends with `prompt` as a note, in a session left to a terminal.
    `prepare` only follows the plan, and keeps the session for a later job whose plan extends it.
    """

    chat_id: str
    turn_id: str
    engine: Identity
    prompt: str
    plan: Plan
    model: str | None = None
    effort: str | None = None
    task: Literal["answer", "compact", "aside", "hand_back", "prepare"] = "answer"
    workspace: Workspace | None = None
    command: str | None = None
    attachments: tuple[Attachment, ...] = ()
    blobs: dict[str, bytes] = {}
    schema: dict[str, Any] | None = None  # The reply's last text is then JSON, if it complies.
    takes_spare: bool = False  # The spare session is still good, and this job may have it.
    shared: Shared = Shared()
    learned: bytes = b""  # The last `Learned` of any machine of this engine.

    @classmethod
    def of(cls, chat_id: str, turn: Turn, engine: Identity, plan: Plan) -> "Job":
        task: Literal["answer", "compact"] = "compact" if turn.origin == "compact" else "answer"
        prompt = turn.message if turn.command else turn.prompt
        job = cls(chat_id, turn.turn_id, engine, prompt, plan, turn.model, turn.effort, task)
        if turn.origin == "review":  # It is shown nothing of the chat but what its prompt holds.
            job = replace(job, plan=Plan("fresh"), task="aside", schema=opinion.SCHEMA)
        return replace(job, command=turn.command, attachments=turn.attachments)

    @property
    def provider(self) -> Provider:
        return self.engine.provider

    @property
    def unattended(self) -> Unattended | None:
        return self.workspace.unattended if self.workspace else None

    @property
    def can_ask(self) -> bool:
        return self.workspace is not None and not self.unattended

    @property
    def reads_history(self) -> bool:
        """Whether its session has the history tool. A terminal could not answer a call of it."""
        return self.can_ask and self.task not in ("hand_back", "aside")

    @property
    def launch(self) -> tuple[object, ...]:
        """What a session is opened with."""
        return self.model, self.effort, self.workspace, self.shared

    @property
    def profile(self) -> str:
        return self.workspace.path if self.workspace else PLAIN

    @property
    def reads_instructions(self) -> bool:
        return self.workspace is not None and self.workspace.reads_instructions

    @property
    def repeats_instructions(self) -> bool:
        """Whether the anchor's session holds them from one source, and would from the other too."""
        anchor, workspace = self.plan.anchor, self.workspace
        if not anchor or not workspace or anchor.read_instructions == workspace.reads_instructions:
            return False
        return bool(workspace.instructions if anchor.read_instructions else anchor.briefing)

    @property
    def form(self) -> Form:
        if self.plan.transcript:
            return "transcript"
        return "native" if self.workspace and not self.plan.refused else "text"

    @property
    def handoff(self) -> Handoff:
        return replace(self.plan.report(), form=self.form if self.plan.exchanges else None)

    @property
    def carries_calls(self) -> bool:
        steps = (step for earlier in self.plan.exchanges for step in earlier.steps)
        return self.form == "native" and any(isinstance(step, Call) for step in steps)

    def content(self, earlier: Exchange | None = None) -> list[str | Binary]:
        """The pieces of this job's prompt, or of an earlier one that it carries."""
        if not earlier:
            return pieces(self.prompt, self.attachments, self.blobs, self.provider)
        shorten = partial(cuts.attached_text, earlier)
        return pieces(earlier.prompt, earlier.attachments, self.blobs, self.provider, shorten)

    def steps(self, earlier: Exchange) -> list[Step]:
        """What follows an earlier prompt, in this job's form."""
        return earlier.told(native=self.form == "native")


class Decision(Message, frozen=True):
    """An approval, with the user's answer in it."""

    turn_id: str
    approval: Approval


class Steering(Message, frozen=True):
    """The user's words, for the turn's next step. Only an engine that can `steer` is sent one.

    Unless the machine reports it as taken, it becomes the next turn, so no session may keep it.
    """

    turn_id: str
    steer_id: str
    text: str


class HistoryResult(Message, frozen=True):
    """What a `HistoryCall` found, or why it `failed`."""

    turn_id: str
    call_id: Any
    text: str
    failed: bool = False


class StopCommand(Message, frozen=True):
    command_id: str


class Stop(Message, frozen=True):
    turn_id: str


class Describe(Message, frozen=True):
    """Asks for an `EngineInfo`. It calls no model."""

    workspace: Workspace | None = None
    shared_skills: str | None = None
    allowances: bool = False  # Also ask the vendor what a subscription has left.


class Output(Message, frozen=True):
    lines: list[bytes | Oversized]


class Exited(Message, frozen=True):
    """The process is gone, or never came. One that the machine itself closed is not reported."""

    detail: str
    missing: bool = False
    status: int | None = None


class Tick(Message, frozen=True):
    """The machine's deadline has passed."""


ForTurn = Stop | Decision | Steering | HistoryResult
Input = Job | ForTurn | StopCommand | Describe | Output | Exited | Tick


# Effects


class Spawn(Message, frozen=True):
    """Start a process in place of the one before, once that has gone."""

    argv: tuple[str, ...]
    cwd: str
    env: dict[str, str] = {}
    files: dict[str, bytes] = {}  # By path, on this machine. They last as long as the process.


class Write(Message, frozen=True):
    data: bytes


class Close(Message, frozen=True):
    """End the process. Its further output is dropped. If it is `idle`, it need not be hurried."""

    idle: bool = False


class Save(Message, frozen=True):
    path: str
    data: bytes


class Finished(Message, frozen=True):
    status: Literal["completed", "interrupted", "failed"]
    error: Failure | None = None
    anchor: Anchor | None = None

    @classmethod
    def failed(cls, engine: Identity, kind: Kind, detail: str) -> "Finished":
        return cls("failed", failure(engine, kind, detail))


class SessionLost(Message, frozen=True):
    """The plan cannot be followed. No model has answered, so the turn may be planned again."""

    transcript: bool = False
    refused: bool = False


class AnchorStale(Message, frozen=True):
    """A fork from the anchor that this turn started at would no longer give the dialogue."""


class Allowances(Message, frozen=True):
    allowances: tuple[Allowance, ...]


class HistoryCall(Message, frozen=True):
    """The engine uses the history tool. `call_id` is the machine's own, and comes back as it is."""

    call_id: Any
    arguments: Any


class SteerSettled(Message, frozen=True):
    """The engine has `taken` a steer into its session, just here, or will not in this turn."""

    steer_id: str
    taken: bool


ReportItem = Event | HistoryCall | SteerSettled | Finished | SessionLost | AnchorStale | Allowances


class Report(Message, frozen=True):
    """What happened in one turn. A job's last item is exactly one `Finished` or `SessionLost`."""

    turn_id: str
    items: list[ReportItem]
    edits: dict[str, tuple[Edit, ...]] = {}  # What each approval among them asks for, by its id.


class Background(Message, frozen=True):
    """Every command that the process keeps running between turns. They end with it."""

    provider: Provider
    commands: tuple[BackgroundCommand, ...]
    ended: tuple[CommandEnd, ...] = ()  # One that leaves the list without this was stopped.
    notice: Notice | None = None  # Why Claudex has stopped them, if the user did not ask for it.


class Described(Message, frozen=True):
    info: EngineInfo


class Learned(Message, frozen=True):
    """What was slow to find out about the CLI. Later jobs bring it to this engine's machines."""

    facts: bytes  # In a form of that machine's own.


Effect = Spawn | Write | Close | Save | Report | Background | Described | Learned


class Machine(Protocol):
    @property
    def deadline(self) -> float:
        """When to send `Tick`; infinity if nothing is awaited."""

    def handle(self, message: Input, now: float) -> list[Effect]: ...


def effort_problem(job: Job, model: Model | None) -> str | None:
    """A CLI may ignore or pass on an effort that it does not know, so it is refused here."""
    if job.effort is None or model is None or job.effort in model.efforts:
        return None
    offered = ", ".join(model.efforts) or "none"
    return f"{model.name} has no effort {job.effort!r}; it offers: {offered}"


def command_problem(job: Job, skills: Iterable[Skill]) -> str | None:
    if job.task != "answer" or job.command in (None, *(skill.name for skill in skills)):
        return None
    return f"It has no command or skill /{job.command} here"
