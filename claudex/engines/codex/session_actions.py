"""The work in a Codex rollout, as actions.

A rollout has the model's calls and their outputs. A newer one also has an item for each finished
piece of work, which says more and so takes the call's place.
"""

import json
import re
import shlex
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from claudex.engines.codex import actions
from claudex.engines.codex import frames as f
from claudex.engines.imported_turn import TurnBuilder
from claudex.engines.session_file import Row
from claudex.protocol import events as ev
from claudex.protocol.content import text_of
from claudex.protocol.parts import Action, ActionKind

# For each tool: its kind, and the argument that names what it works on.
_TOOLS: dict[str, tuple[ActionKind, str]] = {
    "exec_command": ("command", "cmd"),
    "shell": ("command", "command"),
    "container.exec": ("command", "command"),
    "shell_command": ("command", "command"),
    "view_image": ("read", "path"),
    "spawn_agent": ("agent", "message"),
}
_NOT_WORK = ("wait", "wait_agent", "write_stdin", "send_message_to_user_async")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (\d{1,3})$", re.MULTILINE)


class ActionReader:
    def __init__(self, turn: TurnBuilder) -> None:
        self._turn = turn
        self._scripts: dict[str, Action] = {}  # Each is shown only if no item says what it did.

    def read(self, payload: Row) -> None:
        turn = self._turn
        match payload:
            case {"type": "custom_tool_call", "name": "exec", "call_id": str(key), "input": script}:
                self._scripts[key] = Action(key, "tool", str(script), tool="script")
            case {"name": "apply_patch", "call_id": str(key), "input": str(patch)}:
                self._call(key, "apply_patch", {"input": patch})
            case {"type": "local_shell_call", "call_id": str(key), "action": dict(arguments)}:
                self._call(key, "shell", arguments)
            case {"type": "function_call", "name": str(name), "call_id": str(key)}:
                self._call(key, name, _arguments(payload.get("arguments")))
            case {"call_id": str(key), "output": output}:
                action = self._scripts.pop(key, None) or turn.reply.actions.get(key)
                if action and action.status == "running":
                    turn.act(_ended(action, output))
            case {"type": "patch_apply_end", "call_id": key}:
                self._item(payload | {"type": "FileChange", "id": key})
            case {"type": "item_completed", "item": dict(item)}:
                self._item(item)

    def flush(self) -> None:
        """The turn has ended, and these never did."""
        for script in self._scripts.values():
            self._turn.act(script)

    def _call(self, key: str, name: str, arguments: Row) -> None:
        match name, arguments:
            case ("apply_patch", {"input": str(patch)}) | (
                _,
                {"command": ["apply_patch", str(patch)]},
            ):
                self._turn.act(Action(key, "edit", ", ".join(_PATCHED.findall(patch)), diff=patch))
            case "update_plan", {"plan": list(steps)}:
                rows = (step for step in steps if isinstance(step, dict))
                todos = tuple(actions.todo(row.get("step", ""), row.get("status")) for row in rows)
                self._turn.reply.add(ev.TodosUpdated(todos))
            case _ if name not in _NOT_WORK:
                kind, field = _TOOLS.get(name, ("tool", ""))
                action = Action(key, kind, _command(arguments.get(field, name)))
                given = json.dumps(arguments, ensure_ascii=False) if kind == "tool" else ""
                self._turn.act(replace(action, arguments=given))

    def _item(self, stored: Row) -> None:
        if (item := _as_sent(stored)) and (action := actions.of_item(item, None, completed=True)):
            self._scripts.pop(next(iter(self._scripts), ""), None)  # No item names its script.
            self._turn.act(action)


def _as_sent(stored: Row) -> f.Item | None:
    """A stored item as the app-server would have sent it, which spells it another way."""
    key, status = str(stored.get("id")), str(stored.get("status"))
    match stored:
        case {"type": "CommandExecution", "command": command}:
            code, parsed = stored.get("exit_code"), stored.get("parsed_cmd")
            return f.Item(
                "commandExecution",
                key,
                status=status,
                command=_command(command),
                command_actions=parsed if isinstance(parsed, list) else [],
                aggregated_output=str(stored.get("aggregated_output") or ""),
                exit_code=code if isinstance(code, int) else None,
            )
        case {"type": "FileChange", "changes": dict(changes)}:
            made = [
                f.Change(path, str(change.get("unified_diff") or change.get("content", "")), change)
                for path, change in changes.items()
                if isinstance(change, dict)
            ]
            return f.Item("fileChange", key, status=status, changes=made)
        case {"type": "WebSearch", "query": str(query)}:
            return f.Item("webSearch", key, query=query)
        case {"type": "McpToolCall", "server": str(server), "tool": str(tool)}:
            more: Row = {name: stored.get(name) for name in ("arguments", "result", "error")}
            return f.Item("mcpToolCall", key, status=status, server=server, tool=tool, **more)
        case {"type": "ImageView", "path": str(path)}:
            return f.Item("imageView", key, path=path)
    return None


def _ended(action: Action, output: Any) -> Action:
    if isinstance(output, dict):  # `{content, success}`, in the first releases.
        output = output.get("content", "")
    text = text_of(output) if isinstance(output, list) else str(output)
    match _arguments(text):
        case {"output": str(body), "metadata": {"exit_code": int(code)}}:
            return _exited(action, code, body)
    header, _, body = text.partition("Output:\n")
    if exited := _EXIT_CODE.search(header):
        return _exited(action, int(exited[1]), body)
    # Any other answer is free text, in which a refusal cannot be told from a success.
    ran = action.kind in ("read", "agent") or header.startswith("Script completed")
    return replace(action, status="done" if ran else "unknown", output=body or header)


def _exited(action: Action, code: int, output: str) -> Action:
    shown = code if action.kind == "command" else None
    return replace(action, status="failed" if code else "done", exit_code=shown, output=output)


def _arguments(text: object) -> Row:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(str(text)), dict):
            return arguments
    return {}


def _command(words: object) -> str:
    return actions.command(shlex.join(map(str, words))) if isinstance(words, list) else str(words)
