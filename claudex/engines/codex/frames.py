"""The frames that Codex writes, as far as we read them."""

from typing import Any

import msgspec

from claudex.protocol import framing
from claudex.protocol.failures import Kind


class Wire(msgspec.Struct, rename="camel"):
    """Codex spells its fields in camelCase."""


class TurnError(Wire):
    message: str = ""
    codex_error_info: str | dict[str, Any] | None = None
    additional_details: str | None = None

    @property
    def status(self) -> int | None:
        """The HTTP status, which hides under a key that names the variant."""
        info = self.codex_error_info
        for variant in info.values() if isinstance(info, dict) else ():
            match variant:
                case {"httpStatusCode": int(status)}:
                    return status
        return None


class TurnState(Wire):
    id: str
    status: str = ""
    error: TurnError | None = None


class Change(Wire):
    path: str
    diff: str = ""
    kind: dict[str, Any] = {}


class Item(Wire):
    type: str
    id: str
    client_id: str | None = None
    text: str = ""
    summary: list[str] = []
    status: str = ""
    command: str = ""
    command_actions: list[dict[str, Any]] = []
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: list[Change] = []
    query: str = ""
    server: str = ""
    tool: str = ""
    kind: Any = None
    agent_thread_id: str = ""
    agent_path: str = ""
    receiver_thread_ids: list[str] = []
    prompt: str | None = None
    path: str | None = None
    content_items: list[dict[str, Any]] | None = None
    arguments: Any = None
    result: Any = None
    error: Any = None


class Tokens(Wire):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class TokenUsage(Wire):
    last: Tokens
    total: Tokens | None = None
    model_context_window: int | None = None


class Window(Wire):
    used_percent: float = 0
    window_duration_mins: int | None = None
    resets_at: float | None = None

    @property
    def spent(self) -> bool:
        return self.used_percent >= 100


class Credits(Wire):
    has_credits: bool = False


class RateLimits(Wire):
    limit_id: str | None = None
    limit_name: str | None = None
    primary: Window | None = None
    secondary: Window | None = None
    credits: Credits | None = None
    rate_limit_reached_type: str | None = None
    spend_control_reached: bool | None = None


class Step(Wire):
    step: str
    status: str = ""


class Option(Wire):
    label: str


class Question(Wire):
    id: str
    question: str
    options: list[Option] | None = None


class HookEntry(Wire):
    kind: str = ""
    text: str = ""


class HookRun(Wire):
    event_name: str = ""
    status: str = ""
    entries: list[HookEntry] = []


class Params(Wire):
    """The parameters of every notification and request that we act on."""

    thread_id: str | None = None
    turn_id: str | None = None
    turn: TurnState | None = None
    item_id: str = ""
    item: Item | None = None
    run: HookRun | None = None
    delta: str = ""
    summary_index: int = 0
    error: TurnError | None = None
    will_retry: bool = False
    token_usage: TokenUsage | None = None
    rate_limits: RateLimits | None = None
    from_model: str = ""
    to_model: str = ""
    reason: str | None = None
    plan: list[Step] = []
    request_id: int | str | None = None
    command: str | None = None
    questions: list[Question] = []
    permissions: Any = None
    arguments: Any = None
    server_name: str = ""
    message: str = ""
    requested_schema: dict[str, Any] | None = None
    url: str | None = None
    meta: dict[str, Any] | None = msgspec.field(name="_meta", default=None)


class RpcError(Wire):
    code: int = 0
    message: str = ""

    @property
    def kind(self) -> Kind:
        return "overloaded" if self.code == -32001 else "other"


class Frame(Wire):
    """With `method` and `id` a request; with only `method` a notification; else a response."""

    id: int | str | None = None
    method: str | None = None
    params: Params = msgspec.field(default_factory=Params)
    result: Any = None
    error: RpcError | None = None


class _Head(Wire):
    id: int | str | None = None
    method: str | None = None


_FRAME = msgspec.json.Decoder(Frame)
_HEAD = msgspec.json.Decoder(_Head)
_DELTAS = [("params", "delta")]


def read(line: bytes) -> Frame | None:
    """None for a line that is new to us. A request keeps its id, as it must still be answered."""
    try:
        return framing.decode(line, _FRAME, _DELTAS)
    except ValueError:
        pass
    try:
        head = framing.decode(line, _HEAD)
    except ValueError:
        return None
    return Frame(head.id, "unreadable") if head.method else None
