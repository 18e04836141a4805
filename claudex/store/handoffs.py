"""The queries that a handoff makes: its plan, its summaries, and the record of what it carried."""

from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from claudex.protocol import handoff
from claudex.protocol.budget import Summary, budget_for
from claudex.protocol.context import Exchange
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.turns import Turn
from claudex.store import damage, facts, rows

_SUMMARY = msgspec.json.Decoder(Summary)
_CARRIED = msgspec.json.Decoder(tuple[Exchange, ...])


def plan_turn(
    db: Connection,
    chat_id: str,
    parent_id: str | None,
    provider: Provider,
    profile: str,
    can_fork: bool,
    can_catch_up: bool = True,
) -> tuple[handoff.Plan, str | None]:
    """The plan for the turn after `parent_id`, and the turn whose anchor it starts from."""
    branch: list[Turn] = []
    for turn in rows.ancestry(db, chat_id, parent_id):
        branch.append(turn)
        if turn.anchor and handoff.anchors(turn, provider, profile):
            query = "SELECT id, turn_id FROM sessions WHERE chat_id = ? AND id = ?"
            positions = dict(db.execute(query, (chat_id, turn.anchor.session)))
            plan = handoff.plan(branch[::-1], provider, profile, positions)
            if (plan.start == "resume" or can_fork) and (can_catch_up or not plan.exchanges):
                return plan, turn.turn_id
    return handoff.rebuild(branch[::-1]), None


def plain_turns_without(db: Connection, chat_id: str, provider: Provider) -> int:
    """How many turns a plain chat has, if no session of this engine stands in it. Otherwise 0."""
    query = f"""SELECT 1 FROM sessions JOIN turns ON turns.id = sessions.turn_id
        WHERE sessions.chat_id = ? AND json_extract({damage.sound()}, '$.provider') = ?"""
    if rows.get_chat(db, chat_id).project or db.execute(query, (chat_id, provider)).fetchone():
        return 0
    query = "SELECT count(*) FROM turns WHERE chat_id = ?"
    return int(db.execute(query, (chat_id,)).fetchone()[0])


def read_branch(db: Connection, chat_id: str, turn_id: str | None) -> list[Turn]:
    return list(rows.ancestry(db, chat_id, turn_id))[::-1]


def drop_anchor(db: Connection, chat_id: str, turn_id: str) -> None:
    if (turn := rows.get_turn(db, chat_id, turn_id)).anchor:
        rows.put_turn(db, chat_id, replace(turn, anchor=None))


def forget_position(db: Connection, chat_id: str, session: str) -> None:
    """A session is about to move, so it has no known position."""
    query = "DELETE FROM sessions WHERE chat_id = ? AND id = ?"
    db.execute(query, (chat_id, session))


def read_budget(db: Connection, provider: Provider, model: str | None) -> int:
    """From the window that this model last reported or, failing that, the engine's default did."""
    names = (facts.window(provider, model) for model in (model, None))
    windows = (facts.read_fact(db, name) for name in names)
    return budget_for(next(filter(None, windows), None))


def read_summaries(db: Connection, chat_id: str) -> list[Summary]:
    query = "SELECT body FROM summaries WHERE chat_id = ? ORDER BY rowid"
    return damage.readable(_SUMMARY, db.execute(query, (chat_id,)), "summaries")


def put_summary(db: Connection, chat_id: str, summary: Summary) -> None:
    row = (summary.summary_id, chat_id, rows.to_json(summary))
    db.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)", row)


def rewrite_summary(db: Connection, chat_id: str, summary_id: str, text: str) -> Summary:
    """Sessions that hold the old words lose their anchors, so that the new ones are sent."""
    found = [s for s in read_summaries(db, chat_id) if s.summary_id == summary_id]
    if not found:
        raise Refusal("not_found", "This chat has no such summary.")
    summary = replace(found[0], text=text, edited=True)
    put_summary(db, chat_id, summary)
    affected: set[Provider] = set()
    query = "SELECT id, body FROM turns WHERE chat_id = ? ORDER BY rowid"
    for row in db.execute(query, (chat_id,)).fetchall():
        turn = rows.turn_from(db, *row)
        if turn.handoff and turn.handoff.summary_id == summary_id:
            affected.add(turn.provider)
        if turn.anchor and turn.provider in affected:
            drop_anchor(db, chat_id, turn.turn_id)
    return summary


def put_carried(db: Connection, turn_id: str, exchanges: tuple[Exchange, ...]) -> None:
    row = (turn_id, rows.to_json(exchanges))
    db.execute("INSERT OR REPLACE INTO told VALUES (?, ?)", row)


def read_carried(db: Connection, turn_id: str) -> tuple[Exchange, ...]:
    row = db.execute("SELECT body FROM told WHERE turn_id = ?", (turn_id,)).fetchone()
    return (row and damage.read(_CARRIED, row[0], "told")) or ()
