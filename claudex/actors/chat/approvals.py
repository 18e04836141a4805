"""Approvals and questions. They are state with no timeout, and the first answer wins."""

import uuid
from collections.abc import Iterable

from msgspec.structs import replace

from claudex.actors.chat.run import Run
from claudex.actors.history import HistoryActor
from claudex.protocol import commands as c
from claudex.protocol import elicitation, leave
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Approval
from claudex.protocol.turns import Turn
from claudex.store import rows, rules


async def judged(history: HistoryActor, chat_id: str, run: Run, approval: Approval) -> Approval:
    """Allowed, if the user's rules or the chat's access now cover it. Else as it is to be shown."""
    turn = run.draft.turn()
    chat = await history.ask(rows.get_chat, chat_id)
    held = await history.ask(rules.read_rules, leave.project_of(turn), chat_id)
    return leave.granted(approval, turn, chat, held) or leave.offered(approval, turn, held)


async def answer(history: HistoryActor, run: Run, command: c.Answer) -> None:
    approval, allowed = run.draft.open_approvals[command.approval_id], command.decision != "deny"
    answers = {q.id: command.answers.get(q.id, []) for q in approval.questions if allowed}
    if approval.form and allowed:
        elicitation.content(approval.questions, answers)
    elif not all(any(map(str.strip, given)) for given in answers.values()):
        raise Refusal("bad_request", "Answer every question, or deny.")
    alike = []
    if command.prefix:
        if command.prefix not in approval.prefixes:
            raise Refusal("bad_request", "`prefix` must be one of the approval's `prefixes`.")
        chat_id = command.chat_id if command.decision == "allowForChat" else None
        rule = leave.Rule(uuid.uuid4().hex, command.prefix, leave.project_of(run.turn), chat_id)
        await history.ask(rules.add_rule, rule)
    elif command.decision == "allowForChat" and approval.rule:
        chat = await history.ask(rows.get_chat, command.chat_id)
        if leave.project_of(chat) == leave.project_of(run.turn) and leave.can_hold(
            chat.access, run.turn
        ):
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
