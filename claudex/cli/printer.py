"""A turn's events in a terminal or a pipe: the answer on stdout, status lines on stderr."""

import json
import re
import sys
import time
from typing import Any

from claudex.cli.common import say

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Printer:
    def __init__(self, *, stream: bool, text: bool = True, events: bool = False) -> None:
        self._stream = stream
        self._text = text
        self._events = events
        self._blocks: dict[int, str] = {}
        self._printed = ""
        self._mid_line = False  # On a terminal, which shows both streams.
        self._retracted = False  # Text was printed and then retracted.

    def show(self, event: dict[str, Any]) -> None:
        if self._events:
            print_json(event)
        if event["type"].startswith("text.") and not self._text:
            return
        match event:
            case {"type": "text.delta", "blockId": block, "text": text}:
                self._blocks[block] = self._blocks.get(block, "") + text
                if self._stream and self._retracted:
                    self._catch_up(final=False)
                elif self._stream:
                    self._print(text)
            case {"type": "text.retracted", "blockId": block}:
                del self._blocks[block]
                self._retracted = True
            case {"type": "turn.ended"}:
                self._catch_up(final=True)
                if self._printed and not self._printed.endswith("\n"):
                    self._print("\n")
                self._blocks, self._printed = {}, ""
            case {"type": "turn.retrying", "retry": {"attempt": attempt, "reason": reason}}:
                self._status(f"retry {attempt}: {reason}")
            case {"type": "turn.notice", "notice": {"message": message}}:
                self._status(message)
            case {"type": "turn.steered", "steer": {"message": message}}:
                self._status(f"steered: {message}")
            case {"type": "action.updated", "action": {"status": status} as action}:
                self._status(f"{action['kind']} {status}: {action['title']}")
            case {"type": "changes.updated", "changes": {"files": files}}:
                self._status(f"changed: {', '.join(file['path'] for file in files)}")
            case {"type": "wait.updated", "wait": {"provider": provider, "until": until}}:
                when = time.strftime("%a %Y-%m-%d %H:%M %Z", time.localtime(until))
                self._status(
                    f"allowance used up; waiting until {when} for {provider}; Ctrl-C cancels"
                )
            case {"type": "worktree.updated", "setup": setup}:
                self._show_setup(setup)
            case {"type": "turn.silent"}:
                self._status("the engine has gone quiet; Ctrl-C stops the turn")

    def _show_setup(self, setup: dict[str, Any]) -> None:
        if setup["step"] == "checkout":
            self._status(f"worktree: {setup['branch']}")
        elif setup["step"] == "command":
            run = setup["run"]
            latest = run["output"].strip().rpartition("\n")[2]
            self._status(f"set-up {run['status']}: {latest or run['command']}")

    def _catch_up(self, *, final: bool) -> None:
        """What was printed cannot be taken back, but need not be repeated if it is said again."""
        text = "".join(self._blocks.values())
        if not final and self._printed.startswith(text):
            return
        if not text.startswith(self._printed):
            self._print("\n")
            self._status("the engine withdrew the text above")
            self._printed = ""
        self._retracted = False
        self._print(text[len(self._printed) :])

    def _print(self, text: str) -> None:
        self._printed += text
        if text and sys.stdout.isatty():
            self._mid_line = not text.endswith("\n")
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
        sys.stdout.buffer.flush()

    def _status(self, message: str) -> None:
        say("\n" * self._mid_line + f"[{printable(message)}]")
        self._mid_line = False


def print_json(value: object) -> None:
    """In ASCII, so that nothing in it can end the line or drive a terminal."""
    print(json.dumps(value, separators=(",", ":")), flush=True)


def printable(text: str) -> str:
    """Without the control characters by which a model's text could drive the terminal."""
    return _CONTROLS.sub("", text)
