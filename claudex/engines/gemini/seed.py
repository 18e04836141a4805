"""Carried turns as a session file of Gemini CLI's, with calls spelt in its own tools."""

import shlex
import uuid
from collections.abc import Iterator
from typing import Any, assert_never

from claudex.engines.acp import prompt
from claudex.engines.acp.dialect import Seed
from claudex.engines.acp.prompt import Message, Piece, Used
from claudex.protocol.framing import encode_line
from claudex.protocol.machine import Job
from claudex.protocol.steps import Call

# After a tool's result it would have the model say that it was interrupted, true or not. This one
# thought, which it never sends, keeps it from that.
_CLOSING = {"text": "Binary content received. Proceeding with analysis.", "thought": True}


def make(job: Job) -> Seed:
    session_id = str(uuid.uuid4())
    messages = [row for message in prompt.carried(job) for row in _rows(message)]
    if messages[-1]["type"] == "user":
        messages.append({"type": "gemini", "content": [_CLOSING]})
    rows = ({"id": f"claudex-{number}", **row} for number, row in enumerate(messages))
    header = {"sessionId": session_id, "projectHash": "claudex"}
    return Seed(session_id, b"".join(map(encode_line, [header, *rows])))


def _rows(message: Message) -> Iterator[dict[str, Any]]:
    said = [piece for piece in message.pieces if not isinstance(piece, Used)]
    if message.role == "user":
        if said and isinstance(said[0], str):  # Or loading would drop the message.
            said[0] = prompt.inert(said[0])
        yield {"type": "user", "content": list(map(_part, said))}
    elif isinstance(used := message.pieces[-1], Used):
        name, arguments = _spelt(used.call)
        call = {"id": used.call_id, "name": name}
        request = {"functionCall": {**call, "args": arguments}}
        yield {"type": "gemini", "content": [*map(_part, said), request]}
        response = {"error" if used.call.failed else "output": used.call.answer}
        yield {"type": "user", "content": [{"functionResponse": {**call, "response": response}}]}
    else:
        yield {"type": "gemini", "content": list(map(_part, said))}


def _part(piece: Piece) -> dict[str, Any]:
    if isinstance(piece, str):
        return {"text": piece}
    return {"inlineData": {"mimeType": piece.media_type, "data": piece.base64}}


def _spelt(call: Call) -> tuple[str, dict[str, object]]:
    match call.tool:
        case "shell":
            return "run_shell_command", {"command": call.input}
        case "read":
            return "read_file", {"file_path": call.input}
        case "grep":
            return "grep_search", {"pattern": call.input}
        case "glob":
            return "glob", {"pattern": call.input}
        case "write":
            content = call.diff and call.side("+") + "\n"
            return "write_file", {"file_path": call.input, "content": content}
        case "edit":
            change = {"old_string": call.side("-"), "new_string": call.side("+")}
            return "replace", {"file_path": call.input, **change}
        case "delete":
            return "run_shell_command", {"command": shlex.join(["rm", call.input])}
        case "web_search":
            return "google_web_search", {"query": call.input}
        case "web_fetch":
            return "web_fetch", {"prompt": call.input}
        case "agent":
            return "invoke_agent", {"agent_name": "generalist", "prompt": call.input}
        case "other":
            return call.name, call.arguments
        case _:
            assert_never(call.tool)
