"""Claude Code's tool calls and their results, as actions."""

import json
import re
from typing import Any

from msgspec.structs import replace

from claudex.engines.claude.frames import Block
from claudex.protocol.content import text_of
from claudex.protocol.hunks import UNNUMBERED_HUNK
from claudex.protocol.parts import Action, ActionKind
from claudex.protocol.steps import Tool
from claudex.protocol.text import diff_lines

# For each tool: its kind, and the input that names what it works on.
_TOOLS: dict[str, tuple[ActionKind, str]] = {
    "Bash": ("command", "command"),
    "Read": ("read", "file_path"),
    "Write": ("edit", "file_path"),
    "Edit": ("edit", "file_path"),
    "NotebookEdit": ("edit", "notebook_path"),
    "Grep": ("search", "pattern"),
    "Glob": ("search", "pattern"),
    "WebSearch": ("search", "query"),
    "WebFetch": ("read", "url"),
    "Agent": ("agent", "description"),
    "Task": ("agent", "description"),
}
_CARRIED_AS: dict[str, Tool] = {"Grep": "grep", "Glob": "glob", "WebSearch": "web_search"}
# These show as a to-do list, a question or a plan, or do nothing that the user would call work.
NOT_ACTIONS = frozenset(
    ["AskUserQuestion", "ExitPlanMode", "StructuredOutput", "ToolSearch", "TodoWrite"]
    + [f"Task{verb}" for verb in ("Create", "Update", "List", "Get")]
)
_NO_OUTPUT = "(Bash completed with no output)"  # The CLI's remark, which no command printed.
_EXIT_CODE = re.compile(r"Exit code (\d{1,3})\n?")


def started(call: Block, parent_id: str | None) -> Action:
    kind, title = subject(call.name, call.input)
    action = Action(call.id, kind, title, parent_id=parent_id, tool=_CARRIED_AS.get(call.name, ""))
    if kind == "agent":
        return replace(action, input=str(call.input.get("prompt", "")))
    if kind in ("command", "edit"):  # The title and the diff say it all.
        return replace(action, diff=_asked_diff(call.input))
    _, field = _TOOLS.get(call.name, (kind, None))
    others = {name: value for name, value in call.input.items() if name != field}
    action = replace(action, arguments=json.dumps(others, ensure_ascii=False) if others else "")
    return replace(action, tool=call.name) if kind == "tool" else action


def subject(name: str, arguments: dict[str, Any]) -> tuple[ActionKind, str]:
    kind, field = _TOOLS.get(name, ("tool", ""))
    return kind, str(arguments.get(field, name))


def ended(action: Action, result: Block, details: Any, metadata: list[dict[str, Any]]) -> Action:
    output = text_of(result.content, "\n")
    match details:
        case {"isAsync": True}:  # A sub-agent, which a later notification ends.
            return action
        case {"backgroundTaskId": str()}:
            return replace(action, status="background")
    if not result.is_error:
        code = 0 if action.kind == "command" else None
        output = "" if action.kind == "edit" or output == _NO_OUTPUT else output
        return replace(action, status="done", exit_code=code, output=output, diff=_diff(details))
    for meta in metadata:
        if meta.get("call_ended") == "stopped_during_run":
            return replace(action, status="unknown")
        if meta.get("non_execution_kind"):
            return replace(action, status="denied")
    if action.kind == "command" and (match := _EXIT_CODE.match(output)):
        return replace(
            action, status="failed", exit_code=int(match[1]), output=output[match.end() :]
        )
    return replace(action, status="failed", output=output)


def _asked_diff(arguments: dict[str, Any]) -> str:
    """All that will be known of an edit that is stopped, denied or fails."""
    match arguments:
        case {"content": str(content)}:
            return diff_lines("+", content)
        case {"old_string": str(old), "new_string": str(new)}:
            return UNNUMBERED_HUNK + diff_lines("-", old) + diff_lines("+", new)
    return ""


def _diff(result: Any) -> str:
    match result:
        case {"type": "create", "content": str(content)}:
            return diff_lines("+", content)
        case {"structuredPatch": list(hunks)}:
            return "".join(map(_hunk, hunks))
    return ""


def _hunk(hunk: Any) -> str:
    match hunk:
        case {"oldStart": a, "oldLines": b, "newStart": c, "newLines": d, "lines": list(lines)}:
            return f"@@ -{a},{b} +{c},{d} @@\n" + "".join(f"{line}\n" for line in lines)
    return ""
