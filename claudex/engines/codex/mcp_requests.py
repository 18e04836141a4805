"""One request of Codex's has two uses: an MCP server's question, and leave to call its tool."""

from claudex.engines.codex.frames import Frame
from claudex.protocol import elicitation
from claudex.protocol.parts import Approval

METHOD = "mcpServer/elicitation/request"

# Under `never` Codex declines a server's question unseen. This lets it through, but then Codex also
# asks before each MCP call, which `Turn` allows, and before what it would have refused.
ONLY_QUESTIONS = {"granular": {"mcp_elicitations": True, "rules": False, "sandbox_approval": False}}


def asks_leave(request: Frame) -> bool:
    return request.method == METHOD and "codex_approval_kind" in (request.params.meta or {})


def is_question(request: Frame) -> bool:
    return request.method == METHOD and not asks_leave(request)


def question(request: Frame) -> Approval | None:
    params = request.params
    if params.requested_schema is None and params.url is None:  # A kind that is Codex's own.
        return None
    asked = (params.server_name, params.message, params.requested_schema, params.url)
    return elicitation.question(*asked)
