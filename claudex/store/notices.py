"""The request that keeps Claudex from repeating itself."""

from itertools import islice, takewhile
from sqlite3 import Connection

from claudex.protocol.parts import Notice
from claudex.protocol.records import Provider
from claudex.store import rows

_TURNS = 20


def read_recent(
    db: Connection, chat_id: str, turn_id: str | None, provider: Provider
) -> tuple[Provider | None, list[Notice]]:
    """Which engine replied last up to a turn, and the notices since `provider` took over."""
    branch = rows.ancestry(db, chat_id, turn_id)
    replies = (t for t in branch if t.origin not in ("undo", "review") and not t.left_out)
    if not (last := next(replies, None)) or last.provider != provider:
        return last.provider if last else None, []
    own = [last, *takewhile(lambda turn: turn.provider == provider, islice(replies, _TURNS))]
    return provider, [part for turn in own for part in turn.parts if isinstance(part, Notice)]
