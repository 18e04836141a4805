"""The history tool as a dynamic tool, which Codex calls with a request.

Only `thread/start` takes one. A thread then keeps it through every resume and fork.
"""

from claudex.protocol import history_tool
from claudex.protocol.machine import HistoryResult

METHOD = "item/tool/call"
SPEC = {
    "type": "function",
    "name": history_tool.NAME,
    "description": history_tool.DESCRIPTION,
    "inputSchema": history_tool.SCHEMA,
}


def result(found: HistoryResult) -> dict[str, object]:
    content = [{"type": "inputText", "text": found.text}]
    return {"success": not found.failed, "contentItems": content}
