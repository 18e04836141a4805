"""Carried turns as a file for `opencode import`, with calls spelt in its own tools."""

import itertools
import shlex
import uuid
from typing import Any, assert_never

import msgspec

from claudex.engines.acp import prompt
from claudex.engines.acp.dialect import Seed
from claudex.engines.acp.prompt import Piece, Used
from claudex.protocol.machine import Job
from claudex.protocol.steps import Call
from claudex.protocol.text import headline

_LONG_AGO = 1_700_000_000_000  # In milliseconds. What the session adds must sort after the seed.
_MODEL = {"providerID": "claudex", "modelID": "carried"}  # A known one would become the session's.
_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}


def make(job: Job, folder: str) -> Seed:
    """Its ids must be new to the whole database, or the import leaves those rows out."""
    unique, numbers = uuid.uuid4().hex[:14], itertools.count()
    session_id, messages, parent_id = f"ses_{uuid.uuid4().hex[:26]}", [], ""

    def new_id(prefix: str) -> str:
        return f"{prefix}_{next(numbers):012x}{unique}"

    for created, (role, pieces) in enumerate(prompt.carried(job), _LONG_AGO):
        message_id = new_id("msg")
        info: dict[str, Any] = {"id": message_id, "sessionID": session_id, "role": role}
        info |= {"agent": "build", "time": {"created": created}}
        if role == "user":
            info["model"], parent_id = _MODEL, message_id
        else:
            info |= {**_MODEL, "parentID": parent_id, "mode": "build", "finish": "stop"}
            info |= {"path": {"cwd": folder, "root": folder}, "cost": 0, "tokens": _TOKENS}
        owner = {"sessionID": session_id, "messageID": message_id}
        parts = [{"id": new_id("prt"), **owner, **_part(piece)} for piece in pieces]
        messages.append({"info": info, "parts": parts})
    session = {"id": session_id, "slug": unique, "projectID": "global", "directory": folder}
    times = {"created": _LONG_AGO, "updated": _LONG_AGO}
    about = {"title": "Carried by Claudex", "version": "1", "time": times}
    return Seed(session_id, msgspec.json.encode({"info": session | about, "messages": messages}))


def _part(piece: Piece | Used) -> dict[str, Any]:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    if not isinstance(piece, Used):
        url = f"data:{piece.media_type};base64,{piece.base64}"
        return {"type": "file", "mime": piece.media_type, "url": url}
    (name, arguments), answer = _spelt(piece.call), piece.call.answer
    state: dict[str, Any] = {"input": arguments, "time": {"start": _LONG_AGO, "end": _LONG_AGO}}
    if piece.call.failed:
        state |= {"status": "error", "error": answer}
    else:
        state |= {"status": "completed", "output": answer, "title": name, "metadata": {}}
    return {"type": "tool", "callID": piece.call_id, "tool": name, "state": state}


def _spelt(call: Call) -> tuple[str, dict[str, object]]:
    match call.tool:
        case "shell":
            return "bash", {"command": call.input}
        case "read":
            return "read", {"filePath": call.input}
        case "grep" | "glob":
            return call.tool, {"pattern": call.input}
        case "write":
            return "write", {"filePath": call.input, "content": call.diff and call.side("+") + "\n"}
        case "edit":
            change = {"oldString": call.side("-"), "newString": call.side("+")}
            return "edit", {"filePath": call.input, **change}
        case "delete":
            return "bash", {"command": shlex.join(["rm", call.input])}
        case "web_search":
            return "websearch", {"query": call.input}
        case "web_fetch":
            return "webfetch", {"url": call.input}
        case "agent":
            return "task", {"description": headline(call.input, 40), "prompt": call.input}
        case "other":
            return call.name, call.arguments
        case _:
            assert_never(call.tool)
