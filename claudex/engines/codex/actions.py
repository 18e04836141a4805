"""Codex's items that stand for work, as actions."""

import json
import re
import shlex
from contextlib import suppress

from msgspec.structs import replace

from claudex.engines.codex.frames import Change, Item
from claudex.protocol.content import text_of
from claudex.protocol.parts import Action, ActionStatus, CommandEnd, Todo
from claudex.protocol.reply import MAX_TEXT
from claudex.protocol.text import both_ends, diff_lines, headline

_STATUS: dict[str, ActionStatus] = {"completed": "done", "failed": "failed", "declined": "denied"}
# The model can name the shell. Any other could be a program of its own, so that stays in sight.
_SHELL = re.compile(r"(/usr|/usr/local|/opt/homebrew|/run/current-system/sw)?/bin/(ba|da|z)?sh")


def of_item(item: Item, parent_id: str | None, *, completed: bool) -> Action | None:
    status = _STATUS.get(item.status, "done") if completed else "running"
    action = Action(item.id, "tool", "", status, parent_id=parent_id)
    match item:
        case Item("commandExecution", command_actions=[{"type": "read", "path": str(path)}]):
            action = replace(action, kind="read", title=path, output=item.aggregated_output or "")
            return replace(action, tool="shell", input=command(item.command))
        case Item("commandExecution"):
            title, output = command(item.command), item.aggregated_output or ""
            return replace(
                action, kind="command", title=title, exit_code=item.exit_code, output=output
            )
        case Item("fileChange"):
            paths, headed = ", ".join(map(_paths, item.changes)), len(item.changes) > 1
            diff = "".join(_diff(change, headed) for change in item.changes)
            return replace(action, kind="edit", title=paths, diff=diff)
        case Item("imageView"):
            return replace(action, kind="read", title=item.path or "")
        case Item("webSearch"):
            return replace(action, kind="search", title=item.query, tool="web_search")
        case Item("dynamicToolCall"):
            output = text_of(item.content_items)
            return replace(action, title=item.tool, output=output, arguments=_arguments(item))
        case Item("mcpToolCall"):
            action = replace(action, title=f"{item.server}: {item.tool}", output=_result(item))
            return replace(action, arguments=_arguments(item))
    return None


def end_of(item: Item) -> CommandEnd:
    output = both_ends(item.aggregated_output or "", MAX_TEXT)
    return CommandEnd(item.id, _STATUS.get(item.status, "done"), item.exit_code, output)


def command(wrapped: str) -> str:
    """The command as the model wrote it, without the shell that Codex wraps it in."""
    with suppress(ValueError):
        match shlex.split(wrapped):
            case [shell, "-c" | "-lc", script] if _SHELL.fullmatch(shell):
                return script
    return wrapped


def todo(step: object, status: object) -> Todo:
    """The app-server spells a status in camelCase, and a rollout in snake_case."""
    text, active = headline(str(step), 400), status in ("inProgress", "in_progress")
    return Todo(text, "active" if active else "done" if status == "completed" else "pending")


def _paths(change: Change) -> str:
    moved = change.kind.get("move_path")
    return f"{change.path} → {moved}" if moved else change.path


def _diff(change: Change, headed: bool) -> str:
    """For a new or a deleted file Codex gives the bare content."""
    kind = str(change.kind.get("type"))
    sign = {"add": "+", "delete": "-"}.get(kind)
    diff = diff_lines(sign, change.diff) if sign else change.diff
    heading = f"*** {kind.title() if sign else 'Update'} File: {_paths(change)}"
    return "\n".join([heading, diff.removesuffix("\n"), ""]) if headed else diff


def _arguments(item: Item) -> str:
    return json.dumps(item.arguments, ensure_ascii=False) if item.arguments else ""


def _result(item: Item) -> str:
    match item.result, item.error:
        case {"content": content}, _:
            return text_of(content, "\n")
        case _, {"message": str(message)}:
            return message
    return ""
