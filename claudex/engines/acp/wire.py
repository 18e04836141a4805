"""Version 1 of the Agent Client Protocol, as far as a client reads it: JSON-RPC, one a line."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import msgspec

from claudex.protocol.framing import decode, encode_line
from claudex.protocol.machine import Write
from claudex.protocol.records import Record

T = TypeVar("T")
Id = int | str
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]

VERSION = 1
AUTH_REQUIRED = -32000
NO_SUCH_METHOD = -32601
INVALID_PARAMS = -32602
# No agent sends these notifications. Its launcher adds them, as asides.
BILLING = "_claudex/billing"
RETRY = "_claudex/retry"


class Error(Record, frozen=True):
    code: int = 0
    message: str = ""
    data: Any = None

    @property
    def detail(self) -> str:
        """The SDKs put what a handler threw into `data`, under a message that says nothing."""
        more = self.data.get("details") if isinstance(self.data, dict) else self.data
        return f"{self.message}: {more}" if isinstance(more, str) else self.message


class Frame(Record, frozen=True):
    """A request has `method` and `id`, a notification only `method`, and a response only `id`."""

    id: Id | None = None
    method: str | None = None
    params: dict[str, Any] | None = None
    result: Any = None
    error: Error | None = None


class AgentInfo(Record, frozen=True):
    version: str | None = None


class PromptCapabilities(Record, frozen=True):
    image: bool = False


class Capabilities(Record, frozen=True):
    load_session: bool = False
    prompt_capabilities: PromptCapabilities = PromptCapabilities()


class Initialized(Record, frozen=True):
    protocol_version: int = 0
    agent_capabilities: Capabilities = Capabilities()
    agent_info: AgentInfo | None = None


class Choice(Record, frozen=True):
    """One value of an option, or a group of them."""

    value: str = ""
    name: str = ""
    options: tuple["Choice", ...] = ()


class ConfigOption(Record, frozen=True):
    id: str = ""
    category: str | None = None
    current_value: Any = None
    options: tuple[Choice, ...] = ()

    @property
    def choices(self) -> Iterator[Choice]:
        return (choice for group in self.options for choice in group.options or (group,))


class ListedModel(Record, frozen=True):
    model_id: str
    name: str = ""


class Models(Record, frozen=True):
    """How agents listed their models before there were options."""

    available_models: tuple[ListedModel, ...] = ()
    current_model_id: str | None = None


class Opened(Record, frozen=True):
    """The answer to opening a session, or to setting one of its options."""

    session_id: str | None = None
    config_options: tuple[ConfigOption, ...] | None = None
    models: Models | None = None


class Block(Record, frozen=True):
    text: str = ""


class Chunk(Record, frozen=True):
    content: Block
    message_id: str | None = None


class ToolContent(Record, frozen=True):
    type: str = ""
    content: Block = Block()
    path: str = ""
    old_text: str | None = None
    new_text: str = ""


class Location(Record, frozen=True):
    path: str


class ToolCall(Record, frozen=True):
    """A call, or a change to one, in which None leaves a field as it was."""

    tool_call_id: str
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: tuple[ToolContent, ...] | None = None
    locations: tuple[Location, ...] | None = None
    raw_input: Any = None
    raw_output: Any = None

    def then(self, change: "ToolCall") -> "ToolCall":
        given = {k: v for k, v in msgspec.structs.asdict(change).items() if v is not None}
        return msgspec.structs.replace(self, **given)

    @property
    def diffs(self) -> tuple[ToolContent, ...]:
        return tuple(each for each in self.content or () if each.type == "diff")

    @property
    def paths(self) -> list[str]:
        changed = [diff.path for diff in self.diffs]
        return list(dict.fromkeys(changed or [place.path for place in self.locations or ()]))

    @property
    def text(self) -> str:
        return "\n".join(each.content.text for each in self.content or () if each.content.text)

    def argument(self, name: str) -> str:
        value = self.raw_input.get(name) if isinstance(self.raw_input, dict) else None
        return value if isinstance(value, str) else ""


class PermissionOption(Record, frozen=True):
    option_id: str
    kind: str = ""


class PermissionRequest(Record, frozen=True):
    tool_call: ToolCall
    options: tuple[PermissionOption, ...]


class PlanEntry(Record, frozen=True):
    content: str
    status: str = "pending"


class Plan(Record, frozen=True):
    entries: tuple[PlanEntry, ...]


class Cost(Record, frozen=True):
    amount: float
    currency: str


class ContextUsage(Record, frozen=True):
    """`cost` is the whole session's."""

    used: Count = 0
    size: Count = 0
    cost: Cost | None = None


class Tokens(Record, frozen=True):
    input_tokens: Count = 0
    output_tokens: Count = 0
    thought_tokens: Count | None = None
    cached_read_tokens: Count | None = None
    cached_write_tokens: Count | None = None


class Answered(Record, frozen=True):
    stop_reason: str = ""
    usage: Tokens | None = None


class Retry(Record, frozen=True):
    """A request has failed, and the agent waits `seconds`, until the date `at`, to try it again."""

    session_id: str
    reason: str
    at: float
    seconds: float


_DECODER = msgspec.json.Decoder(Frame)
_DELTAS = {("params", "update", "content", "text")}


def read(line: bytes) -> Frame | None:
    """None for a line that is no message, such as a log's."""
    try:
        return decode(line, _DECODER, _DELTAS)
    except ValueError:
        return None


def shaped(value: object, shape: type[T]) -> T | None:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, RecursionError):
        return None


def request(request_id: Id, method: str, params: dict[str, Any]) -> Write:
    return _message(id=request_id, method=method, params=params)


def notify(method: str, params: dict[str, Any]) -> Write:
    return _message(method=method, params=params)


def respond(request_id: Id, result: dict[str, Any]) -> Write:
    return _message(id=request_id, result=result)


def refuse(request_id: Id, code: int, message: str) -> Write:
    return _message(id=request_id, error={"code": code, "message": message})


def _message(**fields: object) -> Write:
    return Write(encode_line({"jsonrpc": "2.0", **fields}))
