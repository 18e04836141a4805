"""A tool call as an action."""

import msgspec
from msgspec.structs import replace

from claudex.engines.acp import wire
from claudex.protocol import hunks
from claudex.protocol.parts import Action, ActionStatus

_STATUSES: dict[str | None, ActionStatus] = {"completed": "done", "failed": "failed"}


def action(call: wire.ToolCall) -> Action:
    title, status = call.title or call.kind or "tool", _STATUSES.get(call.status, "running")
    output = "" if status == "running" else call.text
    base = Action(call.tool_call_id, "tool", title, status, output=output)
    match call.kind:
        case "execute":
            return replace(base, kind="command", title=call.argument("command") or title)
        case "edit" | "delete" if call.paths:
            base = replace(base, output="" if status == "done" else output)
            return replace(base, kind="edit", title=", ".join(call.paths), diff=_diff(call))
        case "read" if call.paths:
            return replace(base, kind="read", title=call.paths[0], tool="read")
        case "fetch" if url := call.argument("url"):
            return replace(base, kind="read", title=url, tool="web_fetch")
        case "search":
            pattern = call.argument("pattern") or title
            return replace(base, kind="search", title=pattern, tool="grep")
    return replace(base, arguments=arguments(call))


def arguments(call: wire.ToolCall) -> str:
    return msgspec.json.encode(call.raw_input).decode() if call.raw_input else ""


def _diff(call: wire.ToolCall) -> str:
    if call.kind == "delete":
        return "".join(f"*** Delete File: {path}\n" for path in call.paths)
    if len(call.diffs) == 1:
        return _change(call.diffs[0])
    return "".join(
        f"*** {'Update' if diff.old_text else 'Add'} File: {diff.path}\n{_change(diff)}"
        for diff in call.diffs
    )


def _change(diff: wire.ToolContent) -> str:
    if not diff.old_text:
        return hunks.signed("+", hunks.lines_of(diff.new_text))
    return hunks.between(diff.old_text, diff.new_text)
