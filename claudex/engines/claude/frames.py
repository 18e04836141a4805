"""The frames that Claude Code writes, as far as we read them, and those that we write to it."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from claudex.protocol import framing
from claudex.protocol.content import Binary
from claudex.protocol.framing import Oversized
from claudex.protocol.machine import Write

Content = dict[str, object]  # A block of a message that we write.


class Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Tokens(Struct):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def sent(self) -> int:
        parts = (self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens)
        return sum(part or 0 for part in parts)


class ApiMessage(Struct):
    id: str = ""
    model: str = ""
    content: str | list[Block] = []
    usage: Tokens | None = None

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", self.content)] if isinstance(self.content, str) else self.content


class Delta(Struct, gc=False):
    text: str | None = None
    thinking: str | None = None

    def merge(self, texts: list[str]) -> None:
        self.text = "".join(texts)


class ApiEvent(Struct, gc=False):
    type: str
    index: int = 0
    delta: Delta | None = None
    message: ApiMessage | None = None
    content_block: Block | None = None


class Abandoned(Struct):
    api_message_id: str
    from_block_index: int


class StreamEvent(Struct, tag="stream_event", gc=False):
    event: ApiEvent
    parent_tool_use_id: str | None = None
    abandoned_blocks: Abandoned | None = None


class Window(Struct, rename="camel"):
    utilization: float | None = None
    resets_at: float | None = None


class LimitInfo(Window):
    status: str = ""
    rate_limit_type: str = ""
    unified_windows: dict[str, Window] = {}
    overage_status: str | None = None
    overage_resets_at: float | None = None
    is_using_overage: bool | None = None
    overage_in_use: bool | None = None
    error_code: str | None = None

    @property
    def pays(self) -> bool:
        """Whether use beyond the plan is being billed."""
        allowed = self.status == "rejected" and (self.overage_status or "").startswith("allowed")
        return bool(allowed or self.is_using_overage or self.overage_in_use)

    @property
    def refuses(self) -> bool:
        """A throttle is `rejected` too, but names no limit and no reset."""
        named = self.rate_limit_type or self.resets_at
        return self.status == "rejected" and bool(named) and not self.pays


class ErrorParams(Struct):
    rate_limit_info: LimitInfo | None = None


class _Message(Struct):
    message: ApiMessage
    uuid: str = ""
    session_id: str = ""
    parent_tool_use_id: str | None = None


class Assistant(_Message, tag="assistant"):
    aborted: bool = False
    is_api_error_message: bool = False
    error: str | None = None
    api_error: str | None = None
    api_error_params: ErrorParams | None = None


class User(_Message, tag="user"):
    is_replay: bool = msgspec.field(name="isReplay", default=False)
    tool_use_result: Any = None
    tool_result_meta: list[dict[str, Any]] | None = None


class Task(Struct):
    task_id: str
    task_type: str = ""
    description: str = ""


class System(Struct, tag="system"):
    subtype: str
    attempt: int = 0
    error: Any = None
    error_status: int | None = None
    original_model: str = ""
    fallback_model: str = ""
    trigger: str = ""
    content: Any = None
    tasks: list[Task] = []
    task_id: str = ""
    tool_use_id: str | None = None
    status: str | None = None
    summary: str = ""
    compact_result: str | None = None
    compact_error: str = ""
    prevent_continuation: bool = False


class ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0
    context_window: int | None = None
    cost: float | None = msgspec.field(name="costUSD", default=None)
    cost_basis: str = "list"  # `unknown` if it has priced the model as another.


class Result(Struct, tag="result"):
    is_error: bool = False
    terminal_reason: str | None = None
    api_error: str | None = None
    api_error_code: str | None = None
    api_error_status: int | None = None
    api_error_type: str | None = None
    result: str | None = None
    errors: list[str] = []
    usage: Tokens | None = None
    model_usage_since_last_result: dict[str, ModelUsage] = {}
    origin: Any = None
    session_id: str = ""
    queued_turn_count: int = 0
    structured_output: Any = None
    subtype: str = ""

    @property
    def detail(self) -> str:
        return self.result or "; ".join(self.errors)


class RateLimit(Struct, tag="rate_limit_event"):
    rate_limit_info: LimitInfo


class TranscriptMirror(Struct, tag="transcript_mirror"):
    """Rows that went into the session's file."""

    entries: list[dict[str, Any]] = []


class Lifecycle(Struct, tag="command_lifecycle"):
    """What has become of a message that we wrote."""

    command_uuid: str
    state: str


class ControlReply(Struct):
    request_id: str
    subtype: str = ""
    error: str = ""
    response: dict[str, Any] | None = None


class ControlResponse(Struct, tag="control_response"):
    response: ControlReply


class ControlRequest(Struct, tag="control_request"):
    request_id: str
    request: dict[str, Any] = {}


class ControlCancel(Struct, tag="control_cancel_request"):
    request_id: str


Frame = (
    StreamEvent
    | Assistant
    | User
    | System
    | Result
    | RateLimit
    | TranscriptMirror
    | Lifecycle
    | ControlResponse
    | ControlRequest
    | ControlCancel
)
_DECODER: msgspec.json.Decoder[Frame] = msgspec.json.Decoder(Frame)
_DELTAS = [("event", "delta", "text"), ("event", "delta", "thinking")]


def read(line: bytes) -> Frame | None:
    """None for a line that is new to us, which is never fatal."""
    try:
        return framing.decode(line, _DECODER, _DELTAS)
    except ValueError:
        return None


def read_all(lines: Iterable[bytes | Oversized]) -> list[Frame | Oversized]:
    """The frames that we know. Neighbouring text deltas of one block come as a single frame."""
    frames: list[Frame | Oversized] = []
    runs: list[tuple[Delta, list[str]]] = []
    block: int | None = None
    for line in lines:
        frame = read(line) if isinstance(line, bytes) else line
        ours = type(frame) is StreamEvent and frame.parent_tool_use_id is None and frame.event
        if not (ours and (delta := ours.delta) and delta.text):
            block = None
        elif ours.index == block:
            runs[-1][1].append(delta.text)
            continue
        else:
            block = ours.index
            runs.append((delta, [delta.text]))
        if frame:
            frames.append(frame)
    for delta, pieces in runs:
        delta.merge(pieces)
    return frames


def user(uuid: str, content: list[Content], *, query: bool, expand: bool = False) -> Write:
    """Unless told to `expand`, the CLI neither reads an `@path` nor runs a `/clear`."""
    frame = {"type": "user", "uuid": uuid, "client_composed": not expand, "shouldQuery": query}
    plain = len(content) == 1 and content[0].get("text")
    return _write(frame | {"message": {"role": "user", "content": plain or content}})


def assistant(uuid: str, content: list[Content]) -> Write:
    message = {"role": "assistant", "content": content}
    return _write({"type": "assistant", "uuid": uuid, "message": message})


def blocks(pieces: Iterable[str | Binary]) -> list[Content]:
    return list(map(_block, pieces))


def control(request_id: str, subtype: str, **fields: object) -> Write:
    request = {"subtype": subtype, **fields}
    return _write({"type": "control_request", "request_id": request_id, "request": request})


def respond(request_id: str, answer: Mapping[str, object] | None) -> Write:
    """Answer one of the CLI's requests; with None, refuse it."""
    response: dict[str, object] = {"subtype": "success", "response": answer}
    if answer is None:
        response = {"subtype": "error", "error": "Claudex does not support this."}
    return _write({"type": "control_response", "response": response | {"request_id": request_id}})


def _block(piece: str | Binary) -> Content:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    source = {"type": "base64", "media_type": piece.media_type, "data": piece.base64}
    kind = "image" if piece.media_type.startswith("image/") else "document"
    return {"type": kind, "source": source}


def _write(frame: dict[str, Any]) -> Write:
    return Write(framing.encode_line(frame))
