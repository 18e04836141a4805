"""The requests that a handoff makes: its plan, its summaries, and the record of what it carried."""

from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from claudex.protocol import handoff
from claudex.protocol.budget import Summary, budget_for
from claudex.protocol.context import Exchange
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.turns import Turn
from claudex.store import facts, rows
from claudex.store.database import Request

_SUMMARY = msgspec.json.Decoder(Summary)


class PlanTurn(Request[tuple[handoff.Plan, str | None]], frozen=True):
    """The plan for the turn after `parent_id`, and the turn whose anchor it starts from."""

    chat_id: str
    parent_id: str | None
    provider: Provider
    profile: str
    can_fork: bool = True

    def run(self, db: Connection) -> tuple[handoff.Plan, str | None]:
        branch: list[Turn] = []
        for turn in rows.ancestry(db, self.chat_id, self.parent_id):
            branch.append(turn)
            if turn.anchor and handoff.anchors(turn, self.provider, self.profile):
                query = "SELECT id, turn_id FROM sessions WHERE chat_id = ? AND id = ?"
                positions = dict(db.execute(query, (self.chat_id, turn.anchor.session)))
                plan = handoff.plan(branch[::-1], self.provider, self.profile, positions)
                if plan.start == "resume" or self.can_fork:
                    return plan, turn.turn_id
        return handoff.rebuild(branch[::-1]), None


class ReadBranch(Request[list[Turn]], frozen=True):
    chat_id: str
    turn_id: str | None

    def run(self, db: Connection) -> list[Turn]:
        return list(rows.ancestry(db, self.chat_id, self.turn_id))[::-1]


class DropAnchor(Request[None], frozen=True):
    chat_id: str
    turn_id: str

    def run(self, db: Connection) -> None:
        turn = rows.get_turn(db, self.chat_id, self.turn_id)
        rows.put_turn(db, self.chat_id, replace(turn, anchor=None))


class ForgetPosition(Request[None], frozen=True):
    """A session is about to move, so it has no known position."""

    chat_id: str
    session: str

    def run(self, db: Connection) -> None:
        query = "DELETE FROM sessions WHERE chat_id = ? AND id = ?"
        db.execute(query, (self.chat_id, self.session))


class ReadBudget(Request[int], frozen=True):
    """From the window that this model last reported or, failing that, the engine's default did."""

    provider: Provider
    model: str | None

    def run(self, db: Connection) -> int:
        names = (facts.window(self.provider, model) for model in (self.model, None))
        windows = (facts.ReadFact(name).run(db) for name in names)
        return budget_for(next(filter(None, windows), None))


class ReadSummaries(Request[list[Summary]], frozen=True):
    chat_id: str

    def run(self, db: Connection) -> list[Summary]:
        query = "SELECT body FROM summaries WHERE chat_id = ? ORDER BY rowid"
        return [_SUMMARY.decode(body) for (body,) in db.execute(query, (self.chat_id,))]


class PutSummary(Request[None], frozen=True):
    chat_id: str
    summary: Summary

    def run(self, db: Connection) -> None:
        row = (self.summary.summary_id, self.chat_id, rows.to_json(self.summary))
        db.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)", row)


class RewriteSummary(Request[Summary], frozen=True):
    """Sessions that hold the old words lose their anchors, so that the new ones are sent."""

    chat_id: str
    summary_id: str
    text: str

    def run(self, db: Connection) -> Summary:
        found = [s for s in ReadSummaries(self.chat_id).run(db) if s.summary_id == self.summary_id]
        if not found:
            raise Refusal("not_found", "This chat has no such summary.")
        summary = replace(found[0], text=self.text, edited=True)
        PutSummary(self.chat_id, summary).run(db)
        affected: set[Provider] = set()
        query = "SELECT body FROM turns WHERE chat_id = ? ORDER BY rowid"
        for (body,) in db.execute(query, (self.chat_id,)).fetchall():
            turn = rows.TURN.decode(body)
            if turn.handoff and turn.handoff.summary_id == self.summary_id:
                affected.add(turn.provider)
            if turn.anchor and turn.provider in affected:
                DropAnchor(self.chat_id, turn.turn_id).run(db)
        return summary


class PutCarried(Request[None], frozen=True):
    turn_id: str
    exchanges: tuple[Exchange, ...]

    def run(self, db: Connection) -> None:
        row = (self.turn_id, rows.to_json(self.exchanges))
        db.execute("INSERT OR REPLACE INTO told VALUES (?, ?)", row)


class ReadCarried(Request[tuple[Exchange, ...]], frozen=True):
    turn_id: str

    def run(self, db: Connection) -> tuple[Exchange, ...]:
        row = db.execute("SELECT body FROM told WHERE turn_id = ?", (self.turn_id,)).fetchone()
        return msgspec.json.decode(row[0], type=tuple[Exchange, ...]) if row else ()
