"""The queries that list, show, change and delete chats."""

import math
from collections.abc import Callable
from itertools import islice
from sqlite3 import Connection

from msgspec.structs import replace

from claudex.protocol.records import Record
from claudex.protocol.turns import Chat, Turn
from claudex.protocol.worktree import Worktree
from claudex.store import attachments, rows

_LAST_SHOWN = """
WITH RECURSIVE below (id, age) AS (
    SELECT id, rowid FROM turns WHERE id = :turn
    UNION ALL
    SELECT turns.id, turns.rowid FROM below JOIN turns ON chat_id = :chat AND parent_id = below.id
)
SELECT below.id FROM below
LEFT JOIN visits ON visits.turn_id = below.id
LEFT JOIN turns AS newest ON newest.id = visits.newest_id
ORDER BY coalesce(newest.rowid, age) DESC, visits.rowid DESC LIMIT 1
"""


def read_chats(
    db: Connection, before: float | None, limit: int, archived: bool = False
) -> list[Chat]:
    found = db.execute(
        "SELECT id, body FROM chats WHERE archived = ? AND updated_at < ?"
        f" AND {rows.listed('id')}"
        " ORDER BY updated_at DESC LIMIT ?",
        (archived, math.inf if before is None else before, limit),
    )
    return [rows.chat_from(db, *row) for row in found]


class Page(Record, frozen=True):
    """`siblings` and `rivals` are by turn id."""

    chat: Chat
    turns: list[Turn]
    siblings: dict[str, list[str]]
    rivals: dict[str, Turn]

    def public(self, current: Callable[[Turn], Turn]) -> dict[str, object]:
        """`current` gives a turn as it is now, which for a running one is more than is stored."""
        shown = []
        for turn in self.turns:
            rival, beside = self.rivals.get(turn.turn_id), {"siblings": self.siblings[turn.turn_id]}
            shown_rival = rival and current(rival).public() | beside
            shown.append(current(turn).public() | beside | {"rival": shown_rival})
        return {"turns": shown, "hasMore": bool(self.turns and self.turns[0].parent_id)}


def read_page(db: Connection, chat_id: str, before: str | None, limit: int) -> Page:
    """The turns that end at the chat's head, or just before the turn `before`. Oldest first."""
    chat = rows.get_chat(db, chat_id)
    last = rows.get_turn(db, chat_id, before).parent_id if before else chat.head
    turns = list(islice(rows.ancestry(db, chat_id, last), limit))[::-1]
    siblings = {turn.turn_id: rows.children(db, chat_id, turn.parent_id) for turn in turns}
    rivals = {t.turn_id: rows.get_turn(db, chat_id, t.rival_id) for t in turns if t.rival_id}
    return Page(chat, turns, siblings, rivals)


def move_head(db: Connection, chat_id: str, turn_id: str) -> None:
    """Move the head to the end of the branch through a turn that was last made or visited."""
    rows.get_turn(db, chat_id, turn_id)
    (head,) = db.execute(_LAST_SHOWN, {"chat": chat_id, "turn": turn_id}).fetchone()
    newest = "SELECT id FROM turns WHERE rowid = (SELECT max(rowid) FROM turns WHERE chat_id = ?)"
    db.execute(f"INSERT OR REPLACE INTO visits VALUES (?, ({newest}))", (head, chat_id))
    chat = rows.get_chat(db, chat_id)
    if worktree := worktree_at(db, chat, head):
        chat = chat.moved_to(worktree)
    rows.put_chat(db, replace(chat, head=head, undecided=False))


def worktree_at(db: Connection, chat: Chat, turn_id: str | None) -> Worktree | None:
    """A race leaves a chat with several worktrees. It works in that of the branch it is on."""
    if not chat.worktree:
        return None
    used = (turn.worktree for turn in rows.ancestry(db, chat.chat_id, turn_id))
    found = next(filter(None, used), None)
    return found if found and found.origin_project == chat.worktree.origin_project else None


def remove_chat(db: Connection, chat_id: str) -> None:
    rows.get_chat(db, chat_id)
    query = "SELECT attachment_id FROM attached WHERE chat_id = ?"
    attached = [key for (key,) in db.execute(query, (chat_id,))]
    db.execute("DELETE FROM chats WHERE id = ?", (chat_id,))
    attachments.drop_unused(db, attached)
