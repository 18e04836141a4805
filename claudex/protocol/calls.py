"""A stored action as the calls that another engine can be shown."""

import json
import re
from collections.abc import Iterator
from typing import assert_never, cast, get_args

from msgspec.structs import replace

from claudex.protocol.parts import Action, ActionStatus
from claudex.protocol.steps import GAP, Call, Tool
from claudex.protocol.text import LEFT_OUT

_OUTCOMES: dict[ActionStatus, str] = {
    "failed": "This failed.",
    "denied": "This was denied, so it did not happen.",
    "unknown": "This did not finish, and its outcome is unknown.",
    "stopped": "This ran in the background until it was stopped.",
    "running": "This was still running.",
    "background": "This was left running in the background, out of your reach.",
}
_ALWAYS_ANSWER = ("read", "web_search", "web_fetch", "agent", "other")
_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_HUNK = re.compile(r"^@@.*\n?", re.MULTILINE)
_MOVED = re.compile(r"^\*\*\* Move to: (.+)", re.MULTILINE)
_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)  # What both services allow.
# Format 1 kept the start of a title and of a diff, and the end of an output, beside an ellipsis.
_OLD_TITLE, _OLD_OUTPUT, _OLD_DIFF = 399, 8_001, 100_001


def calls(action: Action) -> list[Call]:
    found = list(_changes(action)) if action.kind == "edit" else [_request(action)]
    exited = "" if action.exit_code is None else f"Exit code {action.exit_code}"
    result = "\n".join(filter(None, [exited, action.output]))
    failed = action.status in ("failed", "denied", "unknown")
    return [
        replace(
            call,
            result=result if call is found[-1] else "",
            notes=(*call.notes, *_notes(action, call.tool)),
            failed=failed,
        )
        for call in found
    ]


def _request(action: Action) -> Call:
    tool, subject = _tool(action), action.input or action.title
    if tool != "other":
        subject, cuts = LEFT_OUT.subn(f"\n{GAP}\n", subject)
        return Call(tool, subject, notes=("The middle of this input was not kept.",) * min(cuts, 1))
    name = action.tool or (f"mcp__{subject.replace(': ', '__')}" if ": " in subject else subject)
    if _NAME.fullmatch(name) and (action.arguments or action.tool in ("", action.title)):
        return Call(tool, action.arguments or "{}", name=name)
    # Its title is no name, but a script or a description.
    arguments = action.arguments or json.dumps({"input": subject}, ensure_ascii=False)
    notes = (f"The tool was: {action.title}",) if action.arguments else ()
    return Call(tool, arguments, name=name if _NAME.fullmatch(name) else "tool", notes=notes)


def _tool(action: Action) -> Tool:
    """An action of format 1 does not say which tool of its kind it used."""
    if action.kind != "tool" and action.tool in get_args(Tool):
        return cast(Tool, action.tool)
    match action.kind:
        case "command":
            return "shell"
        case "read":
            return "web_fetch" if action.title.startswith(("http://", "https://")) else "read"
        case "search":
            return "grep" if action.output else "web_search"
        case "agent" | "edit":
            return action.kind
        case "tool":
            return "other"
        case _:
            assert_never(action.kind)


def _notes(action: Action, tool: Tool) -> Iterator[str]:
    if action.parent_id:
        yield "A sub-agent did this."
    if action.arguments and tool != "other":
        yield f"It had these further arguments: {action.arguments}"
    if not action.input and len(action.title) >= _OLD_TITLE and action.title.endswith("…"):
        yield "Only the start of this input was kept."
    if len(action.diff) == _OLD_DIFF:
        yield "Only the start of this change was kept."
    if len(action.output) == _OLD_OUTPUT and action.output.startswith("…"):
        yield "Only the end of this result was kept."
    if action.status == "done" and not action.output and tool in _ALWAYS_ANSWER:
        yield "Its result was not kept."
    if action.status != "done" and not (action.status == "failed" and action.exit_code):
        yield _OUTCOMES[action.status]


def _changes(action: Action) -> Iterator[Call]:
    """A diff of several files has a heading for each. That of one file may have none."""
    diff, cuts = LEFT_OUT.subn(f"\n {GAP}\n", action.diff)
    notes = ("The middle of this change was not kept.",) * min(cuts, 1)
    _, *sections = _FILE.split(diff)
    if not sections:
        signs = {row[:1] for row in diff.split("\n")} - {"", " "}
        verb = "Add" if signs == {"+"} else "Delete" if signs == {"-"} else "Update"
        sections = [verb, action.input or action.title, diff]
    for verb, paths, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        path, _, moved = paths.partition(" → ")
        if moved := moved or "".join(_MOVED.findall(body)):
            moves: tuple[str, ...] = (f"The file was moved to {moved}",)
        else:
            moves = ()
        for call in file_changes(verb, path, body):
            yield replace(call, notes=(*call.notes, *notes, *moves))


def file_changes(verb: str, path: str, body: str) -> list[Call]:
    hunks = [hunk for hunk in map(_changed_lines, _HUNK.split(body)) if hunk]
    if verb == "Delete":
        return [Call("delete", path)]
    if verb == "Add":
        return [Call("write", path, diff="".join(hunks))]
    edits = [Call("edit", path, diff=hunk) for hunk in hunks]
    return edits or [Call("edit", path, notes=("The change itself was not kept.",))]


def _changed_lines(hunk: str) -> str:
    return "".join(f"{row}\n" for row in hunk.split("\n") if row[:1] in (" ", "+", "-"))
