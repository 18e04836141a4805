"""Claude Code's to-do list, which it changes an item at a time and keeps across turns."""

from typing import Any, Literal

from msgspec.structs import replace

from claudex.engines.claude.frames import Block
from claudex.protocol.events import TodosUpdated
from claudex.protocol.parts import Todo
from claudex.protocol.reply import Reply
from claudex.protocol.text import headline

_STATUS: dict[str, Literal["pending", "active", "done"]] = {
    "pending": "pending",
    "in_progress": "active",
    "completed": "done",
}


def update(reply: Reply, todos: tuple[Todo, ...], call: Block, result: Any) -> tuple[Todo, ...]:
    """The list once `call` has succeeded with `result`. A change is added to `reply`."""
    if (updated := _after(todos, call, result)) != todos:
        reply.add(TodosUpdated(updated))
    return updated


def _after(todos: tuple[Todo, ...], call: Block, result: Any) -> tuple[Todo, ...]:
    match call.name, call.input, result:
        case "TaskCreate", _, {"task": {"id": str(task_id), "subject": subject}}:
            return (*todos, _changed(Todo("", id=task_id), subject, None))
        case "TaskUpdate", {"taskId": task_id, "status": "deleted"}, _:
            return tuple(todo for todo in todos if todo.id != task_id)
        case "TaskUpdate", {"taskId": task_id} as change, _:
            subject, status = change.get("subject"), change.get("status")
            return tuple(_changed(t, subject, status) if t.id == task_id else t for t in todos)
        case "TodoWrite", {"todos": list(items)}, _:
            rows = (item for item in items if isinstance(item, dict))
            return tuple(_changed(Todo(""), row.get("content"), row.get("status")) for row in rows)
    return todos


def _changed(todo: Todo, text: object, status: object) -> Todo:
    text = headline(str(text or todo.text), 400)
    return replace(todo, text=text, status=_STATUS.get(str(status), todo.status))
