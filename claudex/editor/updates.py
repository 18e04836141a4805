"""A turn's events as the protocol's session updates."""

import posixpath
from typing import assert_never

from claudex.editor.rpc import Json
from claudex.protocol import events as ev
from claudex.protocol.calls import calls, file_changes
from claudex.protocol.parts import Action, Approval
from claudex.protocol.steps import Call
from claudex.protocol.turns import Finding, Turn

_KINDS = {"command": "execute", "read": "read", "edit": "edit", "search": "search"}
_KINDS |= {"agent": "think", "plan": "switch_mode"}
_STATUSES = {"running": "in_progress", "done": "completed", "background": "completed"}
_STATUSES |= {"open": "pending", "allowed": "completed"}
_TODO_STATUSES = {"pending": "pending", "active": "in_progress", "done": "completed"}
_OUTCOMES = {
    "denied": "Denied.",
    "unknown": "It did not finish, and its outcome is unknown.",
    "stopped": "Stopped.",
    "background": "Left running in the background.",
}


def chunk(kind: str, text: str) -> Json:
    return {"sessionUpdate": f"{kind}_chunk", "content": {"type": "text", "text": text}}


def remark(text: str) -> Json:
    """Claudex's own words, set off from the reply."""
    return chunk("agent_message", f"\n\n> {' '.join(text.split())}\n\n")


class TurnView:
    """What the editor has been told of one turn."""

    def __init__(self, turn: Turn, *, asked_here: bool) -> None:
        self.turn = turn
        self.asked_here = asked_here  # Then the editor already shows the prompt, and the error.
        self._announced: set[str] = set()
        self._unfinished: dict[str, Action] = {}
        self._actions_of: dict[str, str] = {}  # By approval, the action that it is about.

    def updates(self, event: ev.Event) -> list[Json]:
        match event:
            case ev.TurnStarted(turn=turn):
                names = (f"[{file.name}]" for file in turn.attachments)
                said = self.asked_here or turn.origin == "failover"
                return [] if said else [chunk("user_message", " ".join([turn.message, *names]))]
            case ev.Steered(steer=steer):
                return [chunk("user_message", steer.message)]
            case ev.TextDelta(text=text):
                return [chunk("agent_message", text)]
            case ev.ReasoningDelta(text=text):
                return [chunk("agent_thought", text)]
            case ev.TextRetracted():
                return [remark("The engine withdrew the text above, and begins again.")]
            case ev.Noticed(notice=notice):
                return [remark(notice.message)]
            case ev.Retrying(retry=retry):
                return [chunk("agent_thought", f"\n\nRetry {retry.attempt}: {retry.reason}\n\n")]
            case ev.ActionUpdated(action=action):
                return [self._action(action)]
            case ev.ApprovalRequested(approval=approval):
                return [self._sent(self.call_of(approval))]
            case ev.ApprovalResolved(approval=approval):
                return self._resolved(approval)
            case ev.TodosUpdated(todos=todos):
                entries = [
                    {
                        "content": each.text,
                        "status": _TODO_STATUSES[each.status],
                        "priority": "medium",
                    }
                    for each in todos
                ]
                return [{"sessionUpdate": "plan", "entries": entries}]
            case ev.UsageUpdated(usage=usage):
                sizes = {"used": usage.context_tokens, "size": usage.context_window}
                return [{"sessionUpdate": "usage_update", **sizes}] if all(sizes.values()) else []
            case ev.Reviewed(summary=summary, findings=findings, prose=prose):
                text = "\n".join(["\n", summary, "", *map(_finding, findings)])
                return [] if prose else [chunk("agent_message", text)]
            case ev.TurnEnded():
                return self._ended(event)
            case (
                ev.TextDone()
                | ev.ReasoningRetracted()
                | ev.HandoffDone()
                | ev.PromptExpanded()
                | ev.ModelReported()
                | ev.ChangesUpdated()
                | ev.WorktreeUpdated()
                | ev.Silent()
            ):
                return []
            case _:
                assert_never(event)

    def call_of(self, approval: Approval) -> Json:
        """The call that an approval is about: its action, or else a call of its own."""
        taken = self._actions_of.values()
        for key, action in self._unfinished.items():
            same = action.kind == approval.kind and approval.title.endswith(action.title)
            if same and key not in taken:
                self._actions_of.setdefault(approval.approval_id, key)
        changes = [
            change
            for file in approval.files
            for change in file_changes(
                "Add" if file.change == "created" else "Update", file.path, file.diff
            )
        ]
        content = self._diffs(changes)
        content += [_text(line) for line in _cautions(approval)]
        if approval.kind == "plan":
            content.append(_text(approval.detail))
        elif approval.detail and not content:
            content.append(_verbatim(approval.detail))
        call_id = self._actions_of.get(approval.approval_id, approval.approval_id)
        return self._call(call_id, approval) | {"content": content}

    def _resolved(self, approval: Approval) -> list[Json]:
        if action := self._unfinished.get(self._actions_of.get(approval.approval_id, "")):
            going = {"toolCallId": self._id(action.action_id), "status": "in_progress"}
            return [self._sent(going)] if approval.status == "allowed" else []
        if (
            approval.kind in ("question", "plan")
            or self._id(approval.approval_id) in self._announced
        ):
            answers = [_text("; ".join(given)) for given in approval.answers.values()]
            call = self.call_of(approval)
            return [self._sent(call | {"content": call["content"] + answers})]
        return []

    def _action(self, action: Action) -> Json:
        self._unfinished.pop(action.action_id, None)
        if action.status == "running":
            self._unfinished[action.action_id] = action
        content = self._diffs(calls(action)) if action.diff else []
        content += [_verbatim(action.output)] if action.output else []
        content += [_text(f"Exit code {action.exit_code}")] if action.exit_code else []
        content += [_text(_OUTCOMES[action.status])] if action.status in _OUTCOMES else []
        call = self._call(action.action_id, action) | ({"content": content} if content else {})
        named = [each.input for each in calls(action) if each.tool in ("read", "write", "edit")]
        paths = dict.fromkeys(map(self._absolute, named))
        return self._sent(call | {"locations": [{"path": path} for path in paths]})

    def _ended(self, ended: ev.TurnEnded) -> list[Json]:
        found = [
            self._sent({"toolCallId": self._id(key), "status": "failed"})
            for key in self._unfinished
        ]
        if ended.error and not self.asked_here:
            found.append(remark(ended.error.message))
        return [*found, remark("The reply was empty.")] if ended.empty else found

    def _call(self, key: str, of: Action | Approval) -> Json:
        kind, status = _KINDS.get(of.kind, "other"), _STATUSES.get(of.status, "failed")
        return {"toolCallId": self._id(key), "title": of.title, "kind": kind, "status": status}

    def _id(self, key: str) -> str:
        """An engine's own ids need only differ within a turn."""
        return f"{self.turn.turn_id}/{key}"

    def _sent(self, call: Json) -> Json:
        kind = "tool_call_update" if call["toolCallId"] in self._announced else "tool_call"
        self._announced.add(call["toolCallId"])
        return {"sessionUpdate": kind, **call}

    def _diffs(self, changes: list[Call]) -> list[Json]:
        """One for each hunk, since the rest of a file is not kept."""
        return [
            {
                "type": "diff",
                "path": self._absolute(change.input),
                "oldText": None if change.tool == "write" else _side(change.diff, "-"),
                "newText": _side(change.diff, "+"),
            }
            for change in changes
            if change.diff
        ]

    def _absolute(self, path: str) -> str:
        return posixpath.join(self.turn.project or "/", path)


def _finding(found: Finding) -> str:
    place = f"{found.path}:{found.line}" if found.line else found.path
    return f"- {place} ({found.severity}): {found.text}"


def _cautions(approval: Approval) -> list[str]:
    """What the diffs alone would hide from whoever agrees to them."""
    found = []
    for file in approval.files:
        remarks = {
            "is deleted": file.change == "deleted",
            f"is moved to {file.moved_to}": file.moved_to,
            f"is a link to {file.link_to}": file.link_to,
            f"holds what is not shown here ({file.unseen})": file.unseen,
            "changes more than is shown here": file.truncated,
        }
        found += [f"{file.path} {words}." for words, applies in remarks.items() if applies]
    return found


def _side(hunk: str, sign: str) -> str:
    return "".join(f"{row[1:]}\n" for row in hunk.split("\n") if row[:1] in (" ", sign))


def _text(text: str) -> Json:
    return {"type": "content", "content": {"type": "text", "text": text}}


def _verbatim(text: str) -> Json:
    """Editors draw text as Markdown, in which an indented block cannot be closed from inside."""
    return _text("".join(f"    {line}\n" for line in text.splitlines()))
