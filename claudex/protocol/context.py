"""A turn as text, for an engine that did not see it."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal

from claudex.protocol.parts import Action, Approval, Text
from claudex.protocol.records import Record
from claudex.protocol.text import head, headline, tail
from claudex.protocol.turns import Attachment, Turn

CUT_SHORT = "[This reply was cut short. Do not resume it unless the user asks.]"
NO_REPLY = "[This reply was empty.]"
NOT_ASKED = "[No reply was asked for.]"
CARRY_ON = (
    "[From Claudex] The engine that wrote the last reply ran out of its allowance partway. "
    "The user asks you to carry on with their request from where it stopped."
)

_VERBS = {
    "command": "Command",
    "read": "Read",
    "edit": "Change to",
    "search": "Search for",
    "agent": "Sub-agent",
    "tool": "Tool",
}
_OUTCOMES = {
    "done": "",
    "failed": " (failed)",
    "denied": " (denied, so it did not happen)",
    "unknown": " (outcome unknown)",
    "running": " (still running)",
    "background": " (left running in the background)",
}
_EXCERPT = 600


class Exchange(Record, frozen=True):
    prompt: str
    reply: str
    turn_id: str = ""
    attachments: tuple[Attachment, ...] = ()
    fate: Literal["whole", "summarised", "left_out"] = "whole"


def exchange(turn: Turn) -> Exchange:
    work = "\n".join(_work_log(turn))
    if work:
        work = f"[Work done in this reply, as recorded by Claudex:]\n{work}"
    if turn.origin == "undo":
        sections = [NOT_ASKED]
    elif turn.status == "completed":
        sections = [turn.text, work]
    else:
        finished = "".join(p.text for p in turn.parts if isinstance(p, Text) and p.done)
        sections = [finished, work, CUT_SHORT]
    reply = "\n\n".join(filter(str.strip, sections)) or NO_REPLY
    return Exchange(turn.prompt, reply, turn.turn_id, turn.attachments)


def undo_note(turn: Turn, paths: Sequence[str], *, redone: bool = False) -> str:
    """The prompt that tells engines of an Undo, or they would believe their edits still stand."""
    prompt = "(a blocked prompt)" if turn.blocked else headline(turn.message, 100)
    reply = f"the reply to {json.dumps(prompt, ensure_ascii=False)}"
    verb = "restored, after undoing them," if redone else "undid"
    return f"[From Claudex] The user {verb} the file changes of {reply}: {_listed(paths)}"


def rows(exchanges: Sequence[Exchange]) -> Iterator[str]:
    """Each message as a JSON line, so that no text in it can pass for another speaker."""
    for earlier in exchanges:
        names = [attachment.name for attachment in earlier.attachments]
        asked = {"role": "user", "text": earlier.prompt} | ({"attached": names} if names else {})
        yield json.dumps(asked, ensure_ascii=False)
        yield json.dumps({"role": "assistant", "text": earlier.reply}, ensure_ascii=False)


def transcript(exchanges: Sequence[Exchange], prompt: str) -> str:
    """The conversation as one message, for an engine that will not take real turns."""
    label = "[Transcript of this conversation so far, one message a line, carried over by Claudex.]"
    return "\n".join(
        [label, *rows(exchanges), "[End of transcript. The user's new message:]", prompt]
    )


def _work_log(turn: Turn) -> Iterator[str]:
    for part in turn.parts:
        if isinstance(part, Action):
            yield _action(part)
        elif isinstance(part, Approval):
            yield from _approval(part)
    if turn.changes:
        paths = [file.path for file in turn.changes.files]
        yield f"- Files that differ afterwards: {_listed(paths)}"
    if turn.changes and turn.changes.undone:
        but = f", except in {_listed(turn.changes.left)}" if turn.changes.left else ""
        yield f"- The user has since undone these changes{but}."
    for todo in turn.todos:
        yield f"- To-do ({todo.status}): {todo.text}"


def _action(action: Action) -> str:
    line = f"- {_VERBS[action.kind]} {action.title}"
    line += _OUTCOMES[action.status] if action.exit_code is None else f" (exit {action.exit_code})"
    if action.status == "failed" or action.kind == "agent":
        return line + _indented(tail(action.output.strip(), _EXCERPT))
    return line + _indented(head(action.diff, _EXCERPT) if action.status == "done" else "")


def _approval(approval: Approval) -> Iterator[str]:
    if approval.kind == "plan":
        yield f"- Proposed a plan ({approval.status}):{_indented(approval.detail)}"
    for question in approval.questions:
        answer = "; ".join(approval.answers.get(question.id, ["(no answer)"]))
        yield f"- Asked the user: {question.text} Answer: {answer}"
    if approval.note:
        yield f"- The user {approval.status} this, saying: {approval.note}"


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(paths[:40]) + (f" and {len(paths) - 40} more" if len(paths) > 40 else "")


def _indented(text: str) -> str:
    return "".join(f"\n    {row}" for row in text.splitlines())
