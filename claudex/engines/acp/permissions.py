"""An agent's requests for permission, against the four levels of access."""

import json
import posixpath
from typing import Any

from claudex.engines.acp import wire
from claudex.engines.acp.dialect import only_reads
from claudex.protocol import edits
from claudex.protocol.machine import Job, Write
from claudex.protocol.parts import Action, Approval


def settled(job: Job) -> bool | None:
    """Whether to allow whatever the agent asks. None if that depends, or is for the user to say."""
    if not job.workspace or only_reads(job):
        return False
    return True if job.workspace.access == "full" else None


def is_reading_inside(job: Job, call: wire.ToolCall) -> bool:
    """Some agents ask even for this, which is all that `read` is for."""
    paths = [posixpath.normpath(posixpath.join(job.profile, path)) for path in call.paths]
    inside = all(f"{path}/".startswith(f"{job.profile}/") for path in paths)
    return job.workspace is not None and call.kind in ("read", "search") and bool(paths) and inside


def approval(
    action: Action, call: wire.ToolCall, folder: str
) -> tuple[Approval, tuple[edits.Edit, ...]]:
    if asked := _edits(call, folder):
        return edits.approval(asked, None), asked
    detail = action.title
    if action.kind not in ("command", "read"):
        given = call.raw_input and json.dumps(call.raw_input, indent=2, ensure_ascii=False)
        detail = "\n".join(filter(None, [action.title, given, call.text]))
    return Approval("", action.kind, action.title, detail, rule=f"{action.kind}:{detail}"), ()


def answer(request_id: wire.Id, request: wire.PermissionRequest, allowed: bool) -> Write:
    """Never "always", which the agent would keep beyond the chat or write into its settings."""
    kind = "allow_once" if allowed else "reject_once"
    chosen = next((option for option in request.options if option.kind == kind), None)
    if not chosen:
        return cancel(request_id)
    return _outcome(request_id, outcome="selected", optionId=chosen.option_id)


def cancel(request_id: wire.Id) -> Write:
    return _outcome(request_id, outcome="cancelled")


def _outcome(request_id: wire.Id, **outcome: Any) -> Write:
    return wire.respond(request_id, {"outcome": outcome})


def _edits(call: wire.ToolCall, folder: str) -> tuple[edits.Edit, ...]:
    if call.kind == "delete":
        return tuple(edits.Delete(posixpath.join(folder, path)) for path in call.paths)
    return tuple(_edit(diff, folder) for diff in call.diffs) if call.kind == "edit" else ()


def _edit(diff: wire.ToolContent, folder: str) -> edits.Edit:
    """`old_text` may be the whole file or a piece of it."""
    path = posixpath.join(folder, diff.path)
    if diff.old_text:
        return edits.Replace(path, diff.old_text, diff.new_text)
    return edits.Put(path, diff.new_text)
