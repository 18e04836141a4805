"""What a job says to an agent, and carried turns as the messages of a seed."""

import hashlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from claudex.protocol.content import Binary
from claudex.protocol.context import transcript
from claudex.protocol.machine import SYSTEM_PROMPT, Job
from claudex.protocol.steps import Call, Note, Said, call_id

Piece = str | Binary

_PLAN = Note("Only plan for now. Read what you need, change nothing, and answer with the plan.")
_PLAN_OVER = Note("Planning is over. You may now do as the user asks.")
_UNSEEN = "[This attachment cannot be shown to you.]\n"


class Used(NamedTuple):
    call_id: str
    call: Call


class Message(NamedTuple):
    """A user's holds text and images. An assistant's holds text, and ends at its one call."""

    role: Literal["user", "assistant"]
    pieces: list[Piece | Used]


def pieces(job: Job, notes: list[Note], *, images: bool) -> list[Piece]:
    found: list[Piece] = [note.labelled for note in notes]
    if job.plan.transcript:
        for earlier in job.plan.exchanges:
            found += job.content(replace(earlier, prompt=""))
        job = replace(job, prompt=transcript(job.plan.exchanges, job.prompt))
    found += job.content()
    return [piece if images or isinstance(piece, str) else _UNSEEN for piece in found]


def notes(job: Job, *, confined: bool, was_planning: bool) -> list[Note]:
    """The protocol has no system prompt, so these go ahead of the user's words."""
    workspace, anchor = job.workspace, job.plan.anchor
    if not workspace:
        return [] if confined or anchor else [Note(SYSTEM_PROMPT)]
    told = anchor is not None and anchor.briefing == briefing(job)
    found = [] if told or not workspace.instructions else [Note(workspace.instructions)]
    return found + ([_PLAN] if workspace.plan else [_PLAN_OVER] if was_planning else [])


def briefing(job: Job) -> str:
    text = job.workspace.instructions if job.workspace else ""
    return text and hashlib.sha256(text.encode()).hexdigest()[:16]


def blocks(given: list[Piece]) -> list[dict[str, str]]:
    return [
        {"type": "text", "text": piece if index else inert(piece)}
        if isinstance(piece, str)
        else {"type": "image", "mimeType": piece.media_type, "data": piece.base64}
        for index, piece in enumerate(given)
    ]


def inert(text: str) -> str:
    """Behind a zero-width space if an agent would take it for a command, or for its own context."""
    taken = text.lstrip().lstrip("\ufeff").lstrip().startswith(("/", "$", "?", "<"))
    return f"\u200b{text}" if taken else text


def carried(job: Job) -> list[Message]:
    found: list[Message] = []
    for earlier in job.plan.exchanges:
        found.append(Message("user", [*job.content(earlier)]))
        for position, step in enumerate(job.steps(earlier)):
            role: Literal["user", "assistant"] = (
                "assistant" if isinstance(step, Said | Call) else "user"
            )
            last = found[-1]
            if role != last.role or (last.pieces and isinstance(last.pieces[-1], Used)):
                found.append(Message(role, []))
            if isinstance(step, Call):
                found[-1].pieces.append(Used(call_id(earlier.turn_id, position), step))
            else:
                found[-1].pieces.append(step.labelled if isinstance(step, Note) else step.text)
    return found


def carried_texts(job: Job) -> Iterator[str]:
    return (p for message in carried(job) for p in message.pieces if isinstance(p, str))
