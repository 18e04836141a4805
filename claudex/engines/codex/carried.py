"""Carried turns as items for `thread/inject_items`, with calls spelt in Codex's own tools."""

import json
import shlex
from collections.abc import Iterable, Iterator
from typing import assert_never

from claudex.protocol.content import Binary
from claudex.protocol.context import Exchange
from claudex.protocol.machine import Job
from claudex.protocol.steps import GAP, Call, Interjection, Note, Said, Step, call_id

Item = dict[str, object]

_IN_SCRIPTS = ("exec_command", "apply_patch")


def items(job: Job, exchanges: Iterable[Exchange], *, scripted: bool) -> Iterator[Item]:
    """A `scripted` model is offered one tool, `exec`, whose scripts call the others."""
    for earlier in exchanges:
        steps = job.steps(earlier)
        # Codex takes its time over each item, so the first notes share the prompt's.
        first = list(_leading_notes(steps))
        yield message_item("user", [*job.content(earlier), *first])
        last_call = max((n for n, step in enumerate(steps) if isinstance(step, Call)), default=None)
        for position, step in enumerate(steps[len(first) :], len(first)):
            match step:
                case Said(text) if last_call is None:
                    yield message_item("assistant", [text])
                case Said(text):
                    phase = "commentary" if position < (last_call or 0) else "final_answer"
                    yield message_item("assistant", [text]) | {"phase": phase}
                case Interjection(text):
                    yield message_item("user", [text])
                case Note():
                    yield message_item("user", [step.labelled])
                case Call():
                    yield from _pair(step, call_id(earlier.turn_id, position), scripted)
                case _:
                    assert_never(step)


def message_item(role: str, content: list[str | Binary]) -> Item:
    text = "output_text" if role == "assistant" else "input_text"
    parts = [
        {"type": text, "text": piece}
        if isinstance(piece, str)
        else {"type": "input_image", "image_url": f"data:{piece.media_type};base64,{piece.base64}"}
        for piece in content
    ]
    return {"type": "message", "role": role, "content": parts}


def _leading_notes(steps: Iterable[Step]) -> Iterator[str]:
    for step in steps:
        if not isinstance(step, Note):
            return
        yield step.labelled


def _pair(call: Call, key: str, scripted: bool) -> Iterator[Item]:
    name, given = _spelt(call)
    encoded = json.dumps(given, ensure_ascii=False)
    if scripted and name in _IN_SCRIPTS:
        name, given = "exec", f"text(await tools.{name}({encoded}))"
    kind = "custom_tool_call" if isinstance(given, str) else "function_call"
    request = {"input": given} if isinstance(given, str) else {"arguments": encoded}
    yield {"type": kind, "call_id": key, "name": name, **request}
    yield {"type": f"{kind}_output", "call_id": key, "output": call.answer}


def _spelt(call: Call) -> tuple[str, dict[str, object] | str]:
    match call.tool:
        case "shell":
            return "exec_command", {"cmd": call.input}
        case "read":
            return _command("cat", call.input)
        case "grep":
            return _command("rg", "-e", call.input)
        case "glob":
            return _command("rg", "--files", "-g", call.input)
        case "write":
            return _patch("Add", call.input, call.diff.replace(f"\n {GAP}\n", f"\n+{GAP}\n"))
        case "edit":
            return _patch("Update", call.input, call.diff and f"@@\n{call.diff}")
        case "delete":
            return _patch("Delete", call.input, "")
        case "web_search":
            return call.tool, {"query": call.input}
        case "web_fetch":
            return call.tool, {"url": call.input}
        case "agent":
            return "spawn_agent", {"message": call.input}
        case "other":
            return call.name, call.arguments
        case _:
            assert_never(call.tool)


def _command(*words: str) -> tuple[str, dict[str, object]]:
    return "exec_command", {"cmd": shlex.join(words)}


def _patch(verb: str, path: str, lines: str) -> tuple[str, str]:
    return "apply_patch", f"*** Begin Patch\n*** {verb} File: {path}\n{lines}*** End Patch"
