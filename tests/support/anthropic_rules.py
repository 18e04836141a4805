"""What the Messages API is known to refuse, in the words that its users have reported."""

import hashlib
import re
from itertools import groupby

_ID, _NAME = r"[a-zA-Z0-9_-]+", r"[a-zA-Z0-9_-]{1,128}"


def signature(thinking):
    """Only the service can make one, and it holds for this text alone."""
    return hashlib.sha256(thinking.encode()).hexdigest()


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def errors(body):
    """The fields of each error that the request earns. The service names the first."""
    for message in (*_in_blocks(body["messages"]), *_in_pairs(body["messages"])):
        yield {"message": message}


def _in_blocks(messages):
    ids = set()
    for number, message in enumerate(messages):
        # Claude Code itself sends a system message that holds only settings.
        optional = ("system", "assistant") if number + 1 == len(messages) else ("system",)
        if not message["content"] and message["role"] not in optional:
            yield (
                f"messages.{number}: all messages must have non-empty content except for the "
                "optional final assistant message"
            )
            continue
        for index, block in enumerate(blocks_of(message)):
            place = f"messages.{number}.content.{index}"
            yield from _in_block(block, place)
            if block["type"] == "tool_use":
                if block["id"] in ids:
                    yield f"{place}: `tool_use` ids must be unique"
                ids.add(block["id"])


def _in_block(block, place):
    match block:
        case {"type": "text", "text": ""}:
            yield "messages: text content blocks must be non-empty"
        case {"type": "text", "text": text} if text.isspace():
            yield "messages: text content blocks must contain non-whitespace text"
        case {"type": "thinking"} if "signature" not in block:
            yield f"{place}.thinking.signature: Field required"
        case {"type": "thinking"} if block["signature"] != signature(block["thinking"]):
            yield f"{place}: Invalid `signature` in `thinking` block"
        case {"type": "tool_use"}:
            for field, pattern in (("id", _ID), ("name", _NAME)):
                if not re.fullmatch(pattern, block[field]):
                    yield f"{place}.tool_use.{field}: String should match pattern '^{pattern}$'"
            if not isinstance(block["input"], dict):
                yield f"{place}.tool_use.input: Input should be a valid dictionary"
        case {"type": "tool_result", "is_error": True} if not block.get("content"):
            yield f"{place}.tool_result: content cannot be empty if `is_error` is true"
        case {"type": "tool_result", "content": [*inner]}:
            for part in inner:
                yield from _in_block(part, place)


def _in_pairs(messages):
    """The service reads neighbouring messages of one role as one."""
    runs = groupby(messages, lambda message: message["role"])
    joined = [[block for message in run for block in blocks_of(message)] for _, run in runs]
    calls = []
    for number, blocks in enumerate([*joined, []]):
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        for index, call_id in enumerate(results):
            place = f"messages.{number}.content.{index}"
            if call_id not in calls:
                yield (
                    f"{place}: unexpected `tool_use_id` found in `tool_result` blocks: {call_id}. "
                    "Each `tool_result` block must have a corresponding `tool_use` block in the "
                    "previous message."
                )
            elif call_id in results[:index]:
                yield (
                    f"{place}: each tool_use must have a single result. Found multiple "
                    f"`tool_result` blocks with id: {call_id}"
                )
        leading = [block.get("tool_use_id") for block in blocks[: len(results)]]
        if missing := [call_id for call_id in calls if call_id not in leading]:
            yield (
                f"messages.{number - 1}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(missing)}. Each `tool_use` block must have a "
                "corresponding `tool_result` block in the next message."
            )
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
