"""Codex's requests as approvals, and the user's decisions as its answers."""

import json
from typing import Any

from claudex.engines.codex import actions, mcp_requests
from claudex.engines.codex.frames import Change, Frame
from claudex.protocol import edits, elicitation
from claudex.protocol.parts import ActionKind, Approval, Question

_COMMAND = "item/commandExecution/requestApproval"
_EDIT = "item/fileChange/requestApproval"
_PERMISSIONS = "item/permissions/requestApproval"
_QUESTIONS = "item/tool/requestUserInput"
_MCP = "mcpServer/elicitation/request"


def from_request(
    request: Frame, asked: tuple[edits.Edit, ...], parent: str | None
) -> Approval | None:
    """None for a request that no user can answer."""
    params = request.params
    approval = None
    if request.method == _COMMAND:
        line = actions.command(params.command) if params.command else params.reason or ""
        kind: ActionKind = "command" if params.command else "tool"  # A reason is no command line.
        approval = Approval("", kind, line, line, rule=f"{kind}:{line}", parent_id=parent)
    elif request.method == _EDIT and asked:
        approval = edits.approval(asked, parent)
    elif request.method == _PERMISSIONS:
        detail = json.dumps(params.permissions, indent=2, ensure_ascii=False)
        approval = Approval("", "tool", params.reason or detail, detail, parent_id=parent)
    elif mcp_requests.is_question(request):
        approval = mcp_requests.question(request)
    elif request.method == _MCP:
        title = f"{params.server_name}: {params.message}"
        approval = Approval("", "tool", title, title, rule=f"tool:{title}", parent_id=parent)
    elif request.method == _QUESTIONS:
        questions = tuple(
            Question(q.id, q.question, tuple(option.label for option in q.options or ()))
            for q in params.questions
        )
        title = " ".join(question.text for question in questions)
        approval = Approval("", "question", title, questions=questions, parent_id=parent)
    return approval


def edit_of(change: Change) -> edits.Edit:
    match change.kind:
        case {"type": "add"}:
            return edits.Put(change.path, change.diff)
        case {"type": "delete"}:
            return edits.Delete(change.path)
        case {"move_path": str(target)}:
            hunks = change.diff.removesuffix(f"\n\nMoved to: {target}")
            return edits.Patch(change.path, hunks, target)
    return edits.Patch(change.path, change.diff)


def answer(request: Frame, approval: Approval | None) -> dict[str, Any] | None:
    """Without an approval, the answer that grants nothing. None for a request new to us."""
    if mcp_requests.is_question(request):
        return elicitation.result(approval)
    allowed = approval is not None and approval.status == "allowed"
    answers = approval.answers if approval and allowed else {}
    results: dict[str | None, dict[str, Any]] = {
        _COMMAND: {"decision": "accept" if allowed else "decline"},
        _EDIT: {"decision": "accept" if allowed else "decline"},
        _PERMISSIONS: {"permissions": request.params.permissions if allowed else {}},
        _MCP: {"action": "accept", "content": {}} if allowed else {"action": "decline"},
        _QUESTIONS: {"answers": {key: {"answers": given} for key, given in answers.items()}},
    }
    return results.get(request.method)
