"""The ledger: what each call of an engine spent. It holds no words, and outlives the chat."""

import time
from sqlite3 import Connection
from typing import Literal

from msgspec.structs import replace

from claudex.protocol.turns import Turn
from claudex.store import rows

Purpose = Literal["chat", "summary", "draft", "build"]


def record_turn(db: Connection, turn: Turn) -> None:
    if turn.origin == "build":  # Its folder is one in a sandbox.
        _put(db, "build", replace(turn, project=None), 1)
    elif turn.worktree:
        _put(db, "chat", replace(turn, project=turn.worktree.origin_project), 1)
    else:
        _put(db, "chat", turn, 1)


def record_for_chat(db: Connection, purpose: Purpose, chat_id: str, answer: Turn) -> None:
    chat = rows.find_chat(db, chat_id)
    project = chat and (chat.worktree.origin_project if chat.worktree else chat.project)
    record_aside(db, purpose, answer, project or None)


def record_aside(db: Connection, purpose: Purpose, answer: Turn, project: str | None) -> None:
    """A call that Claudex made by itself, which spends tokens but is no turn."""
    if answer.usage:
        _put(db, purpose, replace(answer, project=project, created_at=time.time()), 0)


def _put(db: Connection, purpose: Purpose, turn: Turn, turns: int) -> None:
    model, usage = turn.answered_by or turn.model, turn.usage and rows.to_json(turn.usage)
    row = (turn.turn_id, turn.created_at, purpose, turn.provider, model, turn.project, turns, usage)
    db.execute("INSERT OR REPLACE INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
