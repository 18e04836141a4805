"""Claude Code's `can_use_tool` requests as approvals, and the user's decisions as its answers."""

import json
import posixpath
from typing import Any

from claudex.engines.claude import actions, launch
from claudex.protocol import edits
from claudex.protocol.parts import Approval, Question
from claudex.protocol.text import well_formed
from claudex.protocol.workspace import Workspace

DENY_UNATTENDED = {"behavior": "deny", "message": "There is no one to ask here."}


def from_request(name: str, arguments: dict[str, Any], parent_id: str | None) -> Approval:
    match name, arguments:
        case "AskUserQuestion", {"questions": list(rows)}:
            questions = tuple(_question(index, row) for index, row in enumerate(rows))
            title = " ".join(question.text for question in questions)
            return Approval("", "question", title, questions=questions, parent_id=parent_id)
        case "ExitPlanMode", _:
            plan = str(arguments.get("plan", ""))
            return Approval("", "plan", plan.strip().partition("\n")[0], plan)
    kind, title = actions.subject(name, arguments)
    detail = json.dumps(arguments, indent=2, ensure_ascii=False) if kind == "tool" else title
    exactly = json.dumps([name, arguments], sort_keys=True) if kind in ("tool", "search") else title
    return Approval("", kind, title, detail, rule=f"{kind}:{exactly}", parent_id=parent_id)


def edits_of(name: str, arguments: dict[str, Any], folder: str) -> tuple[edits.Edit, ...]:
    path = posixpath.join(folder, actions.subject(name, arguments)[1])
    match name, arguments:
        case "Write", {"content": str(content)}:
            return (edits.Put(path, content),)
        case "Edit", {"old_string": str(old), "new_string": str(new)}:
            return (edits.Replace(path, old, new, arguments.get("replace_all") is True),)
        case "NotebookEdit", _:
            mode = arguments.get("edit_mode")
            source = "" if mode == "delete" else str(arguments.get("new_source", ""))
            return (edits.Cell(path, str(arguments.get("cell_id")), source, mode == "insert"),)
    return ()


def answer(approval: Approval, arguments: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    if approval.status != "allowed":
        message = "The user denied this." + (f" They say: {approval.note}" if approval.note else "")
        return {"behavior": "deny", "message": message}
    if approval.kind == "question":
        answers = {q.text: ", ".join(approval.answers.get(q.id, ())) for q in approval.questions}
        return {"behavior": "allow", "updatedInput": arguments | {"answers": answers}}
    if approval.kind == "plan":
        mode = launch.MODES[workspace.access].replace("manual", "default")
        change = {"type": "setMode", "mode": mode, "destination": "session"}
        return {"behavior": "allow", "updatedPermissions": [change]}
    # Its own suggestions for "always" are not returned: they would be written into the project.
    return {"behavior": "allow"}


def _question(index: int, row: Any) -> Question:
    match row:
        case {"question": text, "options": list(options)}:
            labels = tuple(well_formed(str(o.get("label"))) for o in options if isinstance(o, dict))
            multiple = row.get("multiSelect") is True
            return Question(str(index), well_formed(str(text)), labels, multiple)
    return Question(str(index), well_formed(str(row)))
