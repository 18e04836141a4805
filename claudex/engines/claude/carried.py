"""Carried turns as Claude Code's messages, with calls spelt in its own tools."""

import shlex
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, assert_never

from claudex.engines.claude import frames as f
from claudex.protocol.context import Exchange
from claudex.protocol.machine import Job
from claudex.protocol.steps import Call, Interjection, Note, Said, call_id
from claudex.protocol.text import headline

Role = Literal["user", "assistant"]


class Message(NamedTuple):
    role: Role
    blocks: list[f.Content]


def messages(job: Job, exchanges: Iterable[Exchange]) -> list[Message]:
    """Each prompt begins a message, so that a terminal's session can be read back turn by turn."""
    found: list[Message] = []
    for earlier in exchanges:
        found.append(Message("user", f.blocks(job.content(earlier))))
        for role, block in _blocks(job, earlier):
            if role != found[-1].role:
                found.append(Message(role, []))
            found[-1].blocks.append(block)
    return found


def _blocks(job: Job, earlier: Exchange) -> Iterator[tuple[Role, f.Content]]:
    for position, step in enumerate(job.steps(earlier)):
        match step:
            case Said(text):
                yield "assistant", {"type": "text", "text": text}
            case Interjection(text):
                yield "user", {"type": "text", "text": text}
            case Note():
                yield "user", {"type": "text", "text": step.labelled}
            case Call():
                key, (name, arguments) = call_id(earlier.turn_id, position), _spelt(step)
                yield "assistant", {"type": "tool_use", "id": key, "name": name, "input": arguments}
                result = {"type": "tool_result", "tool_use_id": key, "content": step.answer}
                yield "user", {**result, "is_error": step.failed}
            case _:
                assert_never(step)


def _spelt(call: Call) -> tuple[str, dict[str, object]]:
    match call.tool:
        case "shell":
            return "Bash", {"command": call.input}
        case "read":
            return "Read", {"file_path": call.input}
        case "grep" | "glob":
            return call.tool.title(), {"pattern": call.input}
        case "write":
            content = call.diff and call.side("+") + "\n"
            return "Write", {"file_path": call.input, "content": content}
        case "edit":
            change = {"old_string": call.side("-"), "new_string": call.side("+")}
            return "Edit", {"file_path": call.input, **change}
        case "delete":
            return "Bash", {"command": shlex.join(["rm", call.input])}
        case "web_search":
            return "WebSearch", {"query": call.input}
        case "web_fetch":
            return "WebFetch", {"url": call.input}
        case "agent":
            return "Agent", {"description": headline(call.input, 40), "prompt": call.input}
        case "other":
            return call.name, call.arguments
        case _:
            assert_never(call.tool)
