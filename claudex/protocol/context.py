"""A turn as it is told to an engine that did not see it: its prompt, and its reply in steps."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal

import msgspec
from msgspec.structs import replace

from claudex.protocol.calls import calls
from claudex.protocol.history_tool import label
from claudex.protocol.parts import Action, Approval, Steer, Text
from claudex.protocol.records import EngineOrder, Provider, Record
from claudex.protocol.steps import Call, Interjection, Note, Said, Step
from claudex.protocol.text import headline
from claudex.protocol.turns import Attachment, Turn

CUT_SHORT = Note("This reply was cut short. Do not resume it unless the user asks.")
NO_REPLY = Note("This reply was empty.")
CARRY_ON = (
    "[From Claudex] The engine that wrote the last reply ran out of its allowance partway. "
    "The user asks you to carry on with their request from where it stopped."
)
_ROLES = {Said: "assistant", Interjection: "user", Note: "claudex"}


class Exchange(Record, frozen=True):
    """An engine is given `prompt`, `attachments`, the note `intro`, and `steps`.

    `reply` is the steps in brief, for people to read. A record of format 1 has only that.
    """

    prompt: str
    reply: str = ""
    turn_id: str = ""
    attachments: tuple[Attachment, ...] = ()
    fate: Literal["whole", "summarised", "left_out"] = "whole"
    provider: Provider | None = None  # Of the reply, if there is one.
    folder: str | None = None
    intro: str = ""
    steps: tuple[Step, ...] = ()
    cut_short: bool = False  # The reply was. Any text that it had not finished is not carried.
    shortened: bool = False  # By the budget.
    history_tool: str = ""  # With which the engine can read what a cut leaves out, if it has one.

    @property
    def pointer(self) -> str:
        """The sentence with which the mark of a cut ends."""
        return self.history_tool and f" See {self.history_tool}, turn {label(self.turn_id)}."

    def with_steps(self, steps: Sequence[Step]) -> "Exchange":
        return replace(self, steps=tuple(steps), reply="\n\n".join(map(_in_brief, steps)))

    def told(self, *, native: bool) -> list[Step]:
        """All that follows the prompt. In the text form, a note stands for each call."""
        steps = (s.as_note() if isinstance(s, Call) and not native else s for s in self.steps)
        return [Note(self.intro), *steps] if self.intro else list(steps)


def exchange(turn: Turn) -> Exchange:
    asked = Exchange(turn.prompt, turn_id=turn.turn_id, attachments=turn.attachments)
    if turn.origin == "undo":
        return asked
    steps, cut_short = [*_reply(turn), *_aftermath(turn)], turn.status != "completed"
    asked = replace(asked, provider=turn.provider, folder=turn.project, cut_short=cut_short)
    return asked.with_steps([*steps, CUT_SHORT] if cut_short else steps or [NO_REPLY])


def introduced(earlier: Exchange, engines: EngineOrder, folder: str | None) -> Exchange:
    """With the note that tells an engine in `folder` whose reply it is about to read."""
    if not earlier.provider:
        return earlier
    intro = f"The next reply is by {engines.name_of(earlier.provider)}."
    if earlier.folder and earlier.folder != folder:
        intro += f" It worked in {headline(earlier.folder, 200)}, not here."
    return replace(earlier, intro=intro)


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
        attached = {"attached": names} if names else {}
        yield _json({"role": "user", "text": earlier.prompt, **attached})
        yield from map(row, earlier.told(native=True))


def row(step: Step) -> str:
    if isinstance(step, Call):
        return _json({"role": "tool", **step.record})
    return _json({"role": _ROLES[type(step)], "text": step.text})


def transcript(exchanges: Sequence[Exchange], prompt: str) -> str:
    """The conversation as one message, for an engine that will not take real turns."""
    label = "[Transcript of this conversation so far, one message a line, carried over by Claudex.]"
    return "\n".join(
        [label, *rows(exchanges), "[End of transcript. The user's new message:]", prompt]
    )


def _reply(turn: Turn) -> Iterator[Step]:
    finished, spoke = turn.status == "completed", False
    for is_text, run in groupby(_pieces(turn, finished), lambda piece: isinstance(piece, Said)):
        if not is_text:
            yield from run
        elif (text := "".join(piece.text for piece in run if isinstance(piece, Said))).strip():
            yield Said(text.removeprefix("\n\n") if spoke else text)  # `Reply` put that there.
            spoke = True


def _pieces(turn: Turn, finished: bool) -> Iterator[Step]:
    for part in turn.parts:
        if isinstance(part, Text) and (finished or part.done):
            yield Said(part.text)
        elif isinstance(part, Action):
            yield from calls(part)
        elif isinstance(part, Approval):
            yield from map(Note, _approval(part))
        elif isinstance(part, Steer):
            yield Interjection(part.message)


def _approval(approval: Approval) -> Iterator[str]:
    if approval.kind == "plan":
        yield f"A plan was proposed ({approval.status}):\n{approval.detail}"
    for question in approval.questions:
        answer = "; ".join(approval.answers.get(question.id, ["(no answer)"]))
        yield f"The user was asked: {question.text} Answer: {answer}"
    if approval.note:
        yield f"The user {approval.status} this, saying: {approval.note}"


def _aftermath(turn: Turn) -> Iterator[Note]:
    if turn.changes:
        paths = [file.path for file in turn.changes.files]
        yield Note(f"Files that differ after this reply: {_listed(paths)}.")
    if turn.changes and turn.changes.undone:
        but = f", except in {_listed(turn.changes.left)}" if turn.changes.left else ""
        yield Note(f"The user has since undone these changes{but}.")
    if turn.todos:
        yield Note("The to-do list:" + "".join(f"\n- ({t.status}) {t.text}" for t in turn.todos))


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(paths[:40]) + (f" and {len(paths) - 40} more" if len(paths) > 40 else "")


def _in_brief(step: Step) -> str:
    if isinstance(step, Call):
        return f"[{step.name or step.tool}: {headline(step.input, 400)}]"
    if isinstance(step, Interjection):
        return f"[The user: {step.text}]"
    return step.labelled if isinstance(step, Note) else step.text


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
