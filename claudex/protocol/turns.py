"""The records of a conversation. A chat is a tree of turns, each naming its parent."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from claudex.protocol.parts import Action, Approval, Part, Steer, Text, Todo
from claudex.protocol.records import Failure, Name, Provider, Record, Spent
from claudex.protocol.worktree import Worktree, WorktreeSetup

Status = Literal["running", "completed", "interrupted", "failed"]
Access = Literal["read", "ask", "edit", "full"]
Origin = Literal["user", "import", "failover", "compact", "undo", "build", "review", "mend"]
Severity = Literal["high", "medium", "low"]
Held = Literal["history_tool", "shared_instructions"]
Form = Literal["native", "text", "transcript"]
# What a reported cost means: charged by the token, covered by a subscription, or a guess at a
# model that the CLI has no price for, such as a local one.
Pricing = Literal["metered", "plan", "unpriced"]

PLAIN = "plain"  # The profile of a session that has no project. Otherwise it is the folder.
HIDDEN_PREFIX = "build."  # Begins the id of a chat that is not listed. No client can spell it.


class Attachment(Record, frozen=True):
    attachment_id: str
    name: str
    kind: Literal["image", "text", "pdf"]
    media_type: str
    size: int
    tokens: int = 0
    shrunk: bool = False
    limits: dict[Provider, Literal["text_only", "refused"]] = {}
    pieces: int = 1  # The images that it is sent as.

    @property
    def is_text(self) -> bool:
        """Whether it travels as text, once `limits` names only the engine that gets it."""
        return self.kind == "text" or bool(self.limits)

    def for_engine(self, provider: Provider) -> "Attachment":
        limits = {name: limit for name, limit in self.limits.items() if name == provider}
        return msgspec.structs.replace(self, limits=limits)


class Upload(Record, frozen=True):
    """`text` is what an engine gets in place of `data`: a PDF's words, or an image's pieces."""

    attachment: Attachment
    data: bytes
    text: str = ""


class Usage(Record, frozen=True):
    """What one turn spent. `input_tokens` includes `cached_tokens`."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    context_tokens: int | None = None
    context_window: int | None = None
    pricing: Pricing | None = None

    def then(self, later: "Usage") -> "Usage":
        """Both together. How full the context is comes from the later, if it says."""
        costs = [cost for cost in (self.cost_usd, later.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + later.input_tokens,
            self.cached_tokens + later.cached_tokens,
            self.output_tokens + later.output_tokens,
            sum(costs) if costs else None,
            later.context_tokens or self.context_tokens,
            later.context_window or self.context_window,
            "unpriced" if self.pricing == "unpriced" else later.pricing or self.pricing,
        )


class Allowance(Record, frozen=True, omit_defaults=True):
    minutes: int | None
    used_percent: float
    resets_at: float | None
    overage: bool = False  # It is used up, and further use is being paid for.
    model: str = ""  # If it limits only that one.


class Retry(Record, frozen=True):
    attempt: int
    reason: str


class Handoff(Record, frozen=True):
    """What was done to give an engine the conversation."""

    method: Literal["new", "reused", "caught_up", "rebuilt"]
    carried: int = 0
    summarised: int = 0
    left_out: int = 0
    transcript: bool = False
    summary_id: str | None = None
    form: Form | None = None  # None if nothing was carried, or it was before there were forms.


class Anchor(Record, frozen=True):
    """Where a turn ended in its engine's own session, and what that session then held.

    `family` names the models that can continue it unchanged, if not all can. `briefing` is a
    digest of the project's instructions as it was last given them by us, and
    `read_instructions` says that it found them by itself. `holds` is what else it has that cannot
    be added to a session later, or taken out of one.
    """

    provider: Provider
    profile: str
    session: str
    mark: str
    family: str | None = None
    briefing: str = ""
    todos: tuple[Todo, ...] = ()
    read_instructions: bool = False
    holds: frozenset[Held] = frozenset()


class FileChange(Record, frozen=True):
    path: str
    added: int
    removed: int


class Changes(Record, frozen=True):
    """The difference between two snapshots of the project, which are trees in our own git.

    `before` and `after` are empty if those are not kept. `left` names the files that Undo left.
    """

    before: str
    after: str
    files: tuple[FileChange, ...]
    undone: bool = False
    left: tuple[str, ...] = ()

    @property
    def taken_back(self) -> list[str]:
        left = set(self.left)
        return [file.path for file in self.files if file.path not in left]


class BackgroundCommand(Record, frozen=True):
    command_id: str
    provider: Provider
    title: str
    action_id: str = ""


class LateAction(Record, frozen=True):
    """An action that ended after its turn."""

    turn_id: str
    action: Action


class Finding(Record, frozen=True):
    """What a reviewer says of one line of a file as it now is, or of the file as a whole."""

    path: str
    line: int | None
    severity: Severity
    text: str


class Turn(Record, frozen=True):
    """One prompt and one reply. `model` is the one asked for; `answered_by` the one used."""

    turn_id: str
    parent_id: str | None
    message: str
    provider: Provider
    model: str | None = None
    effort: str | None = None
    request_id: str | None = None
    simulated: bool = False
    created_at: float = 0
    origin: Origin = "user"
    project: str | None = None
    access: Access | None = None
    plan: bool = False
    command: str | None = None
    attachments: tuple[Attachment, ...] = ()
    rival_id: str | None = None
    status: Status = "running"
    answered_by: str | None = None
    parts: tuple[Part, ...] = ()
    todos: tuple[Todo, ...] = ()
    error: Failure | None = None
    usage: Usage | None = None
    handoff: Handoff | None = None
    changes: Changes | None = None
    retry: Retry | None = None
    silent_since: float | None = None
    anchor: Anchor | None = None
    expansion: str = ""  # What an engine added to `message`, such as the body of its command.
    share: bool = False
    worktree: Worktree | None = None
    setup: WorktreeSetup | None = None  # If this turn made its worktree.
    summary: str | None = None  # Of a review that has completed, as are the next two.
    findings: tuple[Finding, ...] = ()
    prose: bool = False  # It gave no list, so having no findings does not mean that all is well.

    @property
    def in_dialogue(self) -> bool:
        """Whether later turns follow from it. The user chooses what of a review is passed on."""
        return self.origin not in ("compact", "review")

    @property
    def prompt(self) -> str:
        """The message as an engine is given it that does not expand it itself."""
        return f"{self.message}\n\n{self.expansion}" if self.expansion else self.message

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def last_text(self) -> str:
        """The closing words, without the commentary before them."""
        return next((p.text.strip() for p in reversed(self.parts) if isinstance(p, Text)), "")

    @property
    def actions(self) -> list[Action]:
        return [part for part in self.parts if isinstance(part, Action)]

    @property
    def approvals(self) -> list[Approval]:
        return [part for part in self.parts if isinstance(part, Approval)]

    @property
    def steers(self) -> list[Steer]:
        return [part for part in self.parts if isinstance(part, Steer)]

    @property
    def may_write(self) -> bool:
        return self.access not in (None, "read") and self.origin != "compact"

    @property
    def planning(self) -> bool:
        """Whether it is in plan mode, with no plan approved yet."""
        return self.plan and ("plan", "allowed") not in ((a.kind, a.status) for a in self.approvals)

    @property
    def worked(self) -> bool:
        """Whether it did anything but write text."""
        return bool(self.actions or self.approvals or self.todos or self.changes)

    @property
    def blank(self) -> bool:
        answered = self.summary is not None and not self.prose
        return not (self.worked or answered or self.text.strip())

    @property
    def empty(self) -> bool:
        return self.status == "completed" and self.blank and self.origin not in ("compact", "undo")

    @property
    def blocked(self) -> bool:
        """Whether the user's own hook refused the prompt, which no engine may then be given."""
        return self.error is not None and self.error.kind == "blocked"

    @property
    def left_out(self) -> bool:
        """Whether handoffs skip this turn, so that one bad prompt cannot sink the chat."""
        return self.blocked or (self.status == "failed" and self.blank and not self.steers)

    def public(self) -> dict[str, Any]:
        """The turn as the API shows it: with what is derived, without the engine's bookkeeping."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        del fields["anchor"]
        return fields | {"text": self.text, "empty": self.empty, "leftOut": self.left_out}


class Pick(Record, frozen=True, forbid_unknown_fields=True):
    """The user's choice for one engine. None is that engine's default."""

    model: Name | None = None
    effort: Name | None = None


class Fallback(Record, frozen=True):
    """What may follow if a turn's engine is spent, and how its prompt has fared so far."""

    failover: bool = False
    wait: bool = False
    picks: dict[Provider, Pick] = {}
    commands: dict[Provider, str] = {}  # The prompt's command, for the engine that knows it.
    request_id: str | None = None  # For the next turn.
    tried: tuple[Provider, ...] = ()
    spent: tuple[Spent, ...] = ()
    waits: int = 0


class Wait(Record, frozen=True):
    """At `until`, `provider` is to carry on from a turn that was refused."""

    turn_id: str
    provider: Provider
    until: float
    fallback: Fallback | msgspec.UnsetType = msgspec.UNSET

    def public(self) -> "Wait":
        return replace(self, fallback=msgspec.UNSET)


class Chat(Record, frozen=True):
    """`allowed` holds the rules of approvals that were allowed for this chat."""

    chat_id: str
    title: str
    head: str | None
    created_at: float
    updated_at: float
    project: str | None = None
    access: Access | None = None
    archived: bool = False
    undecided: bool = False
    allowed: tuple[str, ...] = ()
    share: bool = False
    wait: Wait | None = None
    worktree: Worktree | None = None  # `project` is then within it.

    def moved_to(self, worktree: Worktree) -> "Chat":
        return replace(self, project=worktree.project, worktree=worktree)

    def in_origin(self) -> "Chat":
        project = self.worktree.origin_project if self.worktree else self.project
        return replace(self, project=project, worktree=None)


class Queued(Record, frozen=True):
    queue_id: str
    message: str
    provider: Provider
    attachments: tuple[str, ...]
    steering: bool = False  # The running turn's engine has it, and has yet to take it.
    held: bool = False
    files: tuple[str, ...] = ()
