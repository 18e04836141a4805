"""What a reviewer is to answer, and how its answer is read."""

import re
from collections.abc import Iterator
from typing import Any, get_args

import msgspec

from claudex.protocol import events as ev
from claudex.protocol.parts import Text
from claudex.protocol.records import Record
from claudex.protocol.turns import Finding, Severity, Turn

SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # The gravest first.

_FENCED = re.compile(r"^```(?:json)?[ \t]*\r?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def _object(**fields: object) -> dict[str, Any]:
    """A service that enforces a schema wants every field required, and no others."""
    strict = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **strict}


_FINDING = _object(
    path={"type": "string"},
    line={"type": ["integer", "null"]},
    severity={"type": "string", "enum": list(SEVERITIES)},
    text={"type": "string"},
)
SCHEMA = _object(summary={"type": "string"}, findings={"type": "array", "items": _FINDING})


class _Found(Record, frozen=True):
    """A finding as loosely as a model may spell it."""

    text: str
    path: str | None = None
    line: int | float | str | None = None
    severity: str | None = None


class _Answer(Record, frozen=True):
    findings: list[_Found]
    summary: str = ""


def conclude(turn: Turn) -> Iterator[ev.Event]:
    """The last events of a review that has completed. The summary takes the JSON's place."""
    texts = [part for part in turn.parts if isinstance(part, Text)]
    answer = next(filter(None, (_read(each.text) for each in reversed(texts))), None)
    # An engine that got prose may ask its model again, and give `null` if that fails too.
    said = dict.fromkeys(each.text.strip() for each in texts if each.text.strip() != "null")
    yield from (ev.TextRetracted(each.block_id, each.text) for each in texts)
    if summary := (answer.summary if answer else "\n\n".join(said)).strip():
        block_id = 1 + max(getattr(part, "block_id", 0) for part in turn.parts)
        yield from (ev.TextDelta(block_id, summary), ev.TextDone(block_id))
    findings = tuple(_finding(found, turn.project) for found in answer.findings) if answer else ()
    yield ev.Reviewed(summary, findings, prose=not answer)


def _read(text: str) -> _Answer | None:
    for candidate in (*reversed(_FENCED.findall(text)), text[text.find("{") : text.rfind("}") + 1]):
        try:
            return msgspec.json.decode(candidate, type=_Answer)
        except (ValueError, RecursionError):
            continue
    return None


def _finding(found: _Found, folder: str | None) -> Finding:
    """One whose place or severity makes no sense is still a finding."""
    path = (found.path or "").removeprefix(f"{folder}/").removeprefix("./")
    line = re.match(r"[1-9][0-9]{0,8}(?![0-9])", str(found.line))
    named = (each for each in SEVERITIES if each == (found.severity or "").lower())
    return Finding(path, int(line[0]) if line else None, next(named, "medium"), found.text)
