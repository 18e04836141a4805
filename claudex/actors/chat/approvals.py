"""Approvals and questions. They are state with no timeout, and the first answer wins."""

from collections.abc import Iterable

from msgspec.structs import replace

from claudex.actors.chat.run import Run
from claudex.actors.history import HistoryActor
from claudex.protocol import commands as c
from claudex.protocol import elicitation
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Turn
from claudex.store import rows


async def answer(history: HistoryActor, run: Run, command: c.Answer) -> None:
    approval, allowed = run.draft.open_approvals[command.approval_id], command.decision != "deny"
    answers = {q.id: command.answers.get(q.id, []) for q in approval.questions if allowed}
    if approval.form and allowed:
        elicitation.content(approval.questions, answers)
    elif not all(any(map(str.strip, given)) for given in answers.values()):
        raise Refusal("bad_request", "Answer every question, or deny.")
    alike = []
    if command.decision == "allowForChat" and approval.rule:
        chat = await history.ask(rows.get_chat, command.chat_id)
        if (chat.project, chat.access) == (run.turn.project, run.turn.access):
            await history.ask(rows.put_chat, replace(chat, allowed=(*chat.allowed, approval.rule)))
        alike = [a for a in run.draft.open_approvals.values() if a.rule == approval.rule]
    status, note = ("allowed", "") if allowed else ("denied", command.note.strip())
    for each in alike or [approval]:
        run.decide(replace(each, status=status, note=note, answers=answers))


def not_open(turns: Iterable[Turn], approval_id: str) -> Refusal:
    for approval in (each for turn in turns for each in turn.approvals):
        if approval.approval_id == approval_id and approval.status in ("allowed", "denied"):
            return Refusal("conflict", "This was already answered.")
        if approval.approval_id == approval_id:
            return Refusal("conflict", "The engine no longer waits for this answer.")
    return Refusal("not_found", "This chat has no such approval.")
