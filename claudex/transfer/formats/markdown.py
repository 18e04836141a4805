"""The Markdown export: one branch, for people to read."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import assert_never

from claudex.protocol.parts import Action, Approval, Notice, Part, Reasoning, Steer, Text
from claudex.protocol.text import headline
from claudex.protocol.turns import Chat, Turn

_MARKUP = re.compile(r"[\\`*_<\[\]]")
_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})(.*)$", re.MULTILINE)


def header(chat: Chat) -> str:
    place = f"\nProject: {_code(chat.project)}\n" if chat.project else ""
    return f"# {_plain(chat.title or chat.chat_id)}\n{place}"


def section(turn: Turn, engine: str) -> str:
    return "".join(f"\n{paragraph}\n" for paragraph in _paragraphs(turn, engine) if paragraph)


def _paragraphs(turn: Turn, engine: str) -> Iterator[str]:
    asker = "Claudex" if turn.origin in ("failover", "undo", "mend") else "You"
    yield f"## {asker} · {datetime.fromtimestamp(turn.created_at, UTC):%Y-%m-%d %H:%M} UTC"
    yield _quoted(turn.message)
    yield "\n".join(f"- Attached {_code(file.name)}" for file in turn.attachments)
    if turn.origin == "undo":
        return
    model = "simulated" if turn.simulated else turn.answered_by
    yield f"## {engine}" + (f" · {_plain(model)}" if model else "")
    shown = (part for part in turn.parts if not isinstance(part, Reasoning))
    for is_text, parts in groupby(shown, lambda part: isinstance(part, Text)):
        if is_text:
            yield _closed("".join(p.text for p in parts if isinstance(p, Text)).strip("\n"))
        else:
            yield "\n".join(line for part in parts for line in _lines(part)).strip("\n")
    yield "\n".join(
        f"- [{'x' if todo.status == 'done' else ' '}] {_plain(todo.text)}" for todo in turn.todos
    )
    yield "\n".join(
        f"- {each.severity}, {_code(f'{each.path}:{each.line}' if each.line else each.path)}: "
        + _plain(each.text)
        for each in turn.findings
    )
    if changes := turn.changes:
        files = (f"{_code(file.path)} (+{file.added} -{file.removed})" for file in changes.files)
        yield f"Changed{', then undone' if changes.undone else ''}: {', '.join(files)}"
    if turn.error:
        yield f"*Failed: {_plain(turn.error.message)}*"
    elif turn.status != "completed":
        yield "*This reply is unfinished.*"


def _lines(part: Part) -> Iterator[str]:
    match part:
        case Action():
            outcome = f"exit {part.exit_code}" if part.exit_code else part.status
            said = "" if outcome == "done" else f" ({outcome})"
            verb = "Sub-agent" if part.kind == "agent" else part.kind.capitalize()
            yield f"- {verb} {_code(part.title)}{said}"
        case Approval(kind="question"):
            for question in part.questions:
                answer = "; ".join(part.answers.get(question.id, ["none"]))
                yield f"- Asked: {_plain(question.text)} Answer: {_plain(answer)}"
        case Approval(kind="plan"):
            yield f"- Plan ({part.status}):\n{_quoted(part.detail)}\n"
        case Approval(note=note) if note:
            yield f"- You {part.status} {_code(part.title)}: {_plain(note)}"
        case Steer():
            yield f"\n**You, meanwhile:**\n\n{_quoted(part.message)}\n"
        case Notice():
            yield f"- *{_plain(part.message)}*"
        case Approval() | Text() | Reasoning():
            pass
        case _:
            assert_never(part)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.splitlines())


def _closed(text: str) -> str:
    """A reply that stops inside a code block would take the rest of the file into it."""
    fence = ""
    for marks, rest in _FENCE.findall(text):
        if not fence and "`" not in rest:
            fence = marks
        elif fence and marks.startswith(fence) and not rest.strip():
            fence = ""
    return f"{text}\n{fence}" if fence else text


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", headline(text, 2_000))


def _code(text: str) -> str:
    line = headline(text, 2_000)
    ticks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line or ' '}`"
