"""The Responses API, as far as Codex needs it."""

import json

from tests.support import openai_rules
from tests.support.entries import Call, Result, Said
from tests.support.notes import spoken

PROVIDER = "codex"
RULES = openai_rules
_ROUTING = {
    "workspace_backend_origin": "https://127.0.0.1",
    "account_routing_override": "NO_CONSTRAINT",
}
ACCOUNTS = {"accounts": [{"id": "dummy", **_ROUTING}]}
_USAGE = {
    "input_tokens": 150,
    "input_tokens_details": {"cached_tokens": 50},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 170,
}
_PREAMBLE = ("<environment_context>", "# AGENTS.md instructions", "<skill>", "<turn_aborted>")


def dialogue(body):
    turns = []
    for item in body["input"]:
        if item.get("role") in ("user", "assistant"):
            turns += spoken(item["role"], [part.get("text", "") for part in item["content"]])
        elif item.get("author") == "/root":  # A sub-agent's task.
            turns.append(("user", item["content"][-1]["encrypted_content"]))
    return [(role, text) for role, text in turns if not text.startswith(_PREAMBLE)]


def entries(body):
    found = []
    for item in body["input"]:
        match item:
            case {"role": "user" | "assistant" as role, "content": parts}:
                texts = [part["text"] for part in parts if "text" in part]
                if not "".join(texts).startswith(_PREAMBLE):
                    found += [Said(role, text) for text in texts]
            case {"type": "function_call"}:
                found.append(Call(item["call_id"], item["name"], json.loads(item["arguments"])))
            case {"type": "custom_tool_call"}:
                found.append(Call(item["call_id"], item["name"], item["input"]))
            case {"type": "function_call_output" | "custom_tool_call_output", "output": output}:
                parts = [{"text": output}] if isinstance(output, str) else output
                found.append(Result(item["call_id"], "".join(p.get("text", "") for p in parts)))
    return found


def error(step):
    return {"error": {"message": "scripted", **step.error}}


def events(step, body, number):
    """Each event, and whether it is a text delta."""
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}, False
    if step.thinking:
        item = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        place = {"item_id": item["id"], "summary_index": 0}
        yield {"type": "response.output_item.added", "item": item}, False
        yield {"type": "response.reasoning_summary_part.added", **place}, False
        kind = "response.reasoning_summary_text.delta"
        yield {"type": kind, "delta": step.thinking, **place}, False
        yield _done(item | {"summary": [{"type": "summary_text", "text": step.thinking}]})
    if step.text is not None:
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "item": item}, False
        for text in step.deltas:
            yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": text}, True
        yield _done(item | {"content": [{"type": "output_text", "text": "".join(step.deltas)}]})
    for index, (name, arguments) in enumerate(step.tools):
        namespace, _, name = name.rpartition(".")
        call = {"name": name, "namespace": namespace or None, "call_id": f"call_{number}_{index}"}
        if name == "tool_search":
            search = {"type": "tool_search_call", "execution": "client", "arguments": arguments}
            yield _done(search | {"call_id": call["call_id"]})
        elif isinstance(arguments, str):
            yield _done(call | {"type": "custom_tool_call", "input": arguments})
        else:
            yield _done(call | {"type": "function_call", "arguments": json.dumps(arguments)})
    response = {"id": f"resp_{number}", "usage": _USAGE}
    yield {"type": "response.completed", "response": response}, False


def _done(item):
    return {"type": "response.output_item.done", "item": item}, False
