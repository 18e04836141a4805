"""The stored actions of commands that outlive their turns."""

from collections.abc import Mapping
from sqlite3 import Connection

from msgspec.structs import replace

from claudex.protocol.parts import Action, CommandEnd
from claudex.protocol.turns import LateAction, Turn
from claudex.store import facts, rows

_FACT = "background "  # And the id of a turn that has such a command, so that no other is read.


def remember(db: Connection, turn: Turn) -> None:
    if any(action.status == "background" for action in turn.actions):
        facts.put_fact(db, _FACT + turn.turn_id, True)


def end_commands(db: Connection, chat_id: str, ends: Mapping[str, CommandEnd]) -> list[LateAction]:
    turns = (turn for owner, turn in _remembered(db) if owner == chat_id)
    return [late for turn in turns for late in _end(db, chat_id, turn, ends)]


def stop_all(db: Connection) -> None:
    """At a start: the commands of the last run went with their engines."""
    for chat_id, turn in _remembered(db):
        stops = {each.action_id: CommandEnd(each.action_id, "stopped") for each in turn.actions}
        _end(db, chat_id, turn, stops)
    db.execute("DELETE FROM facts WHERE name GLOB ?", (f"{_FACT}*",))


def _remembered(db: Connection) -> list[tuple[str, Turn]]:
    query = (
        "SELECT chat_id, id, body FROM turns"
        " WHERE id IN (SELECT substr(name, ?) FROM facts WHERE name GLOB ?)"
    )
    found = db.execute(query, (len(_FACT) + 1, f"{_FACT}*"))
    return [(chat_id, rows.turn_from(db, *row)) for chat_id, *row in found]


def _end(
    db: Connection, chat_id: str, turn: Turn, ends: Mapping[str, CommandEnd]
) -> list[LateAction]:
    running = [action for action in turn.actions if action.status == "background"]
    ended = {a.action_id: _ended(a, ends[a.action_id]) for a in running if a.action_id in ends}
    if ended:
        parts = (ended.get(p.action_id, p) if isinstance(p, Action) else p for p in turn.parts)
        rows.put_turn(db, chat_id, replace(turn, parts=tuple(parts)))
    if len(ended) == len(running):
        db.execute("DELETE FROM facts WHERE name = ?", (_FACT + turn.turn_id,))
    return [LateAction(turn.turn_id, action) for action in ended.values()]


def _ended(action: Action, end: CommandEnd) -> Action:
    output = end.output or action.output
    return replace(action, status=end.status, exit_code=end.exit_code, output=output)
