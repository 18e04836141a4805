"""What the Responses API is known to refuse, in the words that its users have reported."""

import re

CALLS = {"function_call": "function call", "custom_tool_call": "custom tool call"}
OUTPUTS = {f"{kind}_output": kind for kind in CALLS}
_PREFIXES = {"function_call": "fc", "custom_tool_call": "ctc", "message": "msg", "reasoning": "rs"}
_LONGEST = {"call_id": 64, "name": 128}
_NAME = r"[a-zA-Z0-9_-]+"


def errors(body):
    """The fields of each error that the request earns. The service names the first."""
    for number, item in enumerate(body["input"]):
        for field, code, cause in _in_item(item):
            param = f"input[{number}].{field}"
            yield _error(f"Invalid '{param}': {cause}", param, code)
    for message in _in_pairs(body["input"]):
        yield _error(message, "input", None)


def _error(message, param, code):
    return {"message": message, "type": "invalid_request_error", "param": param, "code": code}


def _is_unprompted(item):
    """Codex itself sends an output with no call, to go on with a goal."""
    return item.get("type") in OUTPUTS and "call_id" not in item


def _in_item(item):
    kind = item.get("type")
    if _is_unprompted(item):
        return
    prefix = _PREFIXES.get(kind)
    if prefix and item.get("id") is not None and not item["id"].startswith(prefix):
        yield "id", "invalid_value", f"'{item['id']}'. Expected an ID that begins with '{prefix}'."
    for field in ("call_id", "name") if kind in CALLS else ("call_id",) if kind in OUTPUTS else ():
        value, longest = item[field], _LONGEST[field]
        if not value:
            expected = "Expected a string with minimum length 1, but got an empty string instead."
            yield field, "empty_string", f"empty string. {expected}"
        elif len(value) > longest:
            expected = f"Expected a string with maximum length {longest}"
            got = f"but got a string with length {len(value)} instead."
            yield field, "string_above_max_length", f"string too long. {expected}, {got}"
        elif field == "name" and not re.fullmatch(_NAME, value):
            expected = f"Expected a string that matches the pattern '^{_NAME}$'."
            yield field, "invalid_value", f"string does not match pattern. {expected}"


def _in_pairs(items):
    ids, calls, answered = set(), {}, set()
    for item in items:
        kind, call_id = item.get("type"), item.get("call_id")
        if item.get("id") and item["id"] in ids:
            yield (
                f"Duplicate item found with id {item['id']}. Remove duplicate items from your "
                "input and try again."
            )
        ids.add(item.get("id"))
        if kind in CALLS:
            calls[call_id] = kind
        elif kind in OUTPUTS and not _is_unprompted(item):
            if calls.get(call_id) != OUTPUTS[kind]:
                call = CALLS[OUTPUTS[kind]]
                yield f"No tool call found for {call} output with call_id {call_id}."
            elif call_id in answered:
                yield f"Duplicate {kind} for call_id '{call_id}'."
            answered.add(call_id)
    for call_id, kind in calls.items():
        if call_id not in answered:
            yield f"No tool output found for {CALLS[kind]} {call_id}."
