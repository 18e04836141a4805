"""The history tool as an MCP server that Claude Code reaches through control requests."""

from typing import Any

from claudex import __version__
from claudex.engines.claude import frames as f
from claudex.protocol import history_tool
from claudex.protocol.machine import HistoryCall, HistoryResult, Write

SERVER = "claudex"
TOOL = f"mcp__{SERVER}__{history_tool.NAME}"

_LISTED = {
    "name": history_tool.NAME,
    "description": history_tool.DESCRIPTION,
    "inputSchema": history_tool.SCHEMA,
    "annotations": {"readOnlyHint": True},
    "_meta": {"anthropic/alwaysLoad": True},  # Or it hides behind a search that `read` lacks.
}


def serve(request_id: str, message: dict[str, Any], *, in_turn: bool) -> Write | HistoryCall:
    call_id = (request_id, message.get("id", 0))
    match message:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"name": SERVER, "version": __version__}
            offer = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
            return _respond(*call_id, offer)
        case {"method": "tools/list"}:
            return _respond(*call_id, {"tools": [_LISTED]})
        case {"method": "tools/call", "params": dict(params)} if in_turn:
            return HistoryCall(call_id, params.get("arguments") or {})
        case {"method": "tools/call"}:
            return result(HistoryResult("", call_id, "No turn is open.", failed=True))
    return _respond(*call_id, {})  # A notification too is a control request, and waits for this.


def result(found: HistoryResult) -> Write:
    request_id, message_id = found.call_id
    content = [{"type": "text", "text": found.text}]
    return _respond(request_id, message_id, {"content": content, "isError": found.failed})


def _respond(request_id: str, message_id: object, outcome: dict[str, Any]) -> Write:
    message = {"jsonrpc": "2.0", "id": message_id, "result": outcome}
    return f.respond(request_id, {"mcp_response": message})
