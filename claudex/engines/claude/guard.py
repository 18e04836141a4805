"""Answers the hooks by which Claude Code asks before it prompts itself or sends work elsewhere."""

import re
from collections.abc import Mapping
from typing import Any

from claudex.engines.claude import frames as f
from claudex.engines.claude.turn import Stage, Turn

STRAYED = "It called the model outside a turn"

NO_TURN = {"decision": "block", "reason": "No turn is open."}
_STAY = "Work must stay in this chat's folder and turn. Use a sub-agent without isolation."
_OWN_AGENT = re.compile(r"main|a[0-9a-f]{8,}[0-9a-f-]*")  # Other sessions go by name.


class Guard:
    def __init__(self) -> None:
        self._declined = False  # Since the user was last told.

    def answer(self, turn: Turn | None, event: dict[str, Any]) -> Mapping[str, object]:
        match event:
            case {"prompt": str(prompt)}:
                return {} if self._admits(turn, prompt) else NO_TURN
            case {"hook_event_name": "WorktreeCreate"}:
                if turn:
                    turn.reply.withheld("worktree")
                return {}  # Given no path, it fails the call.
            case {"tool_name": str(name), "tool_input": dict(arguments)} if leaves := _way_out(
                name, arguments
            ):
                if turn:
                    turn.reply.withheld(leaves)
                denial = {"permissionDecision": "deny", "permissionDecisionReason": _STAY}
                return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
        return {}

    def strayed(self, turn: Turn | None, frame: f.System) -> bool:
        """Whether it is about to call the model outside a turn, by some way that no hook covers."""
        if frame.status not in ("requesting", "compacting"):
            return False
        outside = not turn or turn.stage is not Stage.ANSWERING
        self._declined |= outside
        return outside

    def tell(self, turn: Turn) -> None:
        if self._declined and turn.job.task == "answer":
            self._declined = False
            turn.reply.wake_declined()

    def _admits(self, turn: Turn | None, prompt: str) -> bool:
        if prompt.startswith("<task-notification>"):  # A background command has ended: routine.
            return bool(turn and turn.stage is Stage.ANSWERING and not turn.reply.stopping)
        ours = turn is not None and turn.stage is not Stage.STARTING
        self._declined |= not ours
        return ours


def _way_out(tool: str, arguments: dict[str, Any]) -> str | None:
    if tool == "SendMessage":
        return None if _OWN_AGENT.fullmatch(str(arguments.get("to"))) else tool
    return f"{tool}: {arguments['isolation']}" if arguments.get("isolation") else None
