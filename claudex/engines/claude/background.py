"""The commands that one Claude Code process keeps running, from its frames about tasks."""

import re

from msgspec.structs import replace

from claudex.engines.claude import frames as f
from claudex.protocol.machine import Background
from claudex.protocol.parts import ActionStatus, CommandEnd
from claudex.protocol.records import Provider
from claudex.protocol.text import headline
from claudex.protocol.turns import BackgroundCommand

_ENDINGS: dict[str | None, ActionStatus] = {
    "completed": "done",
    "failed": "failed",
    "stopped": "stopped",
}
_EXIT_CODE = re.compile(r"exit code (\d{1,3})\)?$")


class Commands:
    def __init__(self) -> None:
        self._running: dict[str, BackgroundCommand] = {}
        self._calls: dict[str, str] = {}  # By task. The list of tasks does not name them.

    def read(self, provider: Provider, frame: f.System) -> Background | None:
        ended: tuple[CommandEnd, ...] = ()
        if frame.subtype == "background_tasks_changed":
            self._running = {
                task.task_id: BackgroundCommand(
                    task.task_id, provider, headline(task.description, 400)
                )
                for task in frame.tasks
                if task.task_type == "local_bash"
            }
        elif frame.subtype == "task_started":
            self._calls[frame.task_id] = frame.tool_use_id or ""
        elif frame.subtype == "task_notification":
            self._calls.pop(frame.task_id, None)
            ended = (end_of(frame),) if self._running.pop(frame.task_id, None) else ()
        else:
            return None
        listed = (
            replace(c, action_id=self._calls.get(key, "")) for key, c in self._running.items()
        )
        return Background(provider, tuple(listed), ended)


def end_of(notification: f.System) -> CommandEnd:
    status = _ENDINGS.get(notification.status, "unknown")
    found = status != "stopped" and _EXIT_CODE.search(notification.summary)
    return CommandEnd(notification.tool_use_id or "", status, int(found[1]) if found else None)
