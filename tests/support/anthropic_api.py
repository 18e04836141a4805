"""The Messages API, as far as Claude Code needs it."""

import json
import re

from tests.support import anthropic_rules
from tests.support.entries import Call, Result, Said
from tests.support.notes import spoken

PROVIDER = "claude"
RULES = anthropic_rules
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_USAGE = {"input_tokens": 100, "cache_read_input_tokens": 50, "output_tokens": 1}
_STEER = re.compile(
    r"The user sent a new message while you were working:\n(.*?)\n\nThis is how", re.S
)


def _unwrapped(body):
    """The messages, with a steer as the user's own words, out of the CLI's wrapping."""
    for message in body["messages"]:
        yield message
        for block in anthropic_rules.blocks_of(message):
            text = str(block.get("text") or block.get("content") or "")
            for steer in _STEER.findall(text):
                yield {"role": "user", "content": steer}


def dialogue(body):
    turns = []
    for message in _unwrapped(body):
        content = message["content"]
        blocks = [{"text": content}] if isinstance(content, str) else content
        texts = [block["text"] for block in blocks if "text" in block]
        texts = [text for text in texts if not text.startswith("<system-reminder>")]
        if message["role"] != "system":
            turns += spoken(message["role"], texts)
    return turns


def entries(body):
    found = []
    for message in _unwrapped(body):
        for block in anthropic_rules.blocks_of(message) if message["role"] != "system" else ():
            match block:
                case {"type": "text", "text": text} if not text.startswith("<system-reminder>"):
                    found.append(Said(message["role"], text))
                case {"type": "tool_use"}:
                    found.append(Call(block["id"], block["name"], block["input"]))
                case {"type": "tool_result"}:
                    parts = anthropic_rules.blocks_of({"content": block.get("content", "")})
                    text = "".join(part.get("text", "") for part in parts)
                    found.append(Result(block["tool_use_id"], text, block.get("is_error", False)))
    return found


def error(step):
    kind = _ERRORS.get(step.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": "scripted", **step.error}}


def whole(step, body, number):
    blocks = []
    if step.thinking:
        signature = anthropic_rules.signature(step.thinking)
        blocks.append({"type": "thinking", "thinking": step.thinking, "signature": signature})
    if step.text is not None:
        blocks.append({"type": "text", "text": "".join(step.deltas)})
    for index, (name, arguments) in enumerate(step.tools):
        call_id = f"toolu_{number}_{index}"
        blocks.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": blocks,
        "stop_reason": "tool_use" if step.tools else "end_turn",
        "usage": _USAGE,
    }


def events(step, body, number):
    """Each event, and whether it is a text delta."""
    message = whole(step, body, number)
    opening = message | {"content": [], "stop_reason": None}
    yield {"type": "message_start", "message": opening}, False
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = block | {"text": ""}
            deltas = [{"type": "text_delta", "text": text} for text in step.deltas]
        elif block["type"] == "thinking":
            empty = block | {"thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
        else:
            empty = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield {"type": "content_block_start", "index": index, "content_block": empty}, False
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}, "text" in delta
        yield {"type": "content_block_stop", "index": index}, False
    stop = {"stop_reason": message["stop_reason"]}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}}, False
    yield {"type": "message_stop"}, False
