"""An MCP server's question (elicitation) as an approval, and its typed answer."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Approval, Field, Form, Question
from claudex.protocol.records import Record

_SAFE = 2**53  # A larger number would not reach the server as it was typed.
_NUMBERS: dict[str, Any] = {
    "integer": Annotated[int, Meta(gt=-_SAFE, lt=_SAFE)],
    "number": Annotated[float, Meta(gt=-1e308, lt=1e308)],
}
# Each with an example for whoever gets it wrong.
_FORMATS: dict[str | None, tuple[Any, str]] = {
    "date": (date, "2030-01-31"),
    "date-time": (Annotated[datetime, Meta(tz=True)], "2030-01-31T09:00:00Z"),
    "email": (Annotated[str, Meta(pattern=r"\A[^@\s]+@[^@\s]+\Z")], "name@example.com"),
    "uri": (
        Annotated[str, Meta(pattern=r"\A[A-Za-z][A-Za-z0-9+.-]*:\S+\Z")],
        "https://example.com",
    ),
}
_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)


class _Option(Record, frozen=True):
    const: str
    title: str | None = None


class _Options(Record, frozen=True):
    """MCP has spelt a choice in three ways."""

    enum: list[str] | None = None
    enum_names: list[str] | None = None
    one_of: list[_Option] | None = None
    any_of: list[_Option] | None = None

    @property
    def labels(self) -> dict[str, str]:
        titled = self.one_of or self.any_of or ()
        plain = {value: value for value in self.enum or ()}
        plain |= zip(plain, self.enum_names or (), strict=False)
        return {option.const: option.title or option.const for option in titled} or plain


class _Property(_Options, frozen=True):
    type: Literal["string", "number", "integer", "boolean", "array"] = "string"
    title: str | None = None
    description: str | None = None
    default: Any = None
    format: str | None = None
    items: _Options | None = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None


class _Schema(Record, frozen=True):
    properties: dict[str, _Property] = {}
    required: list[str] | None = None


def question(server: str, message: str, schema: object, url: object = None) -> Approval | None:
    """None for a request that MCP does not allow, or whose address is not on the web."""
    try:
        read = msgspec.convert(schema or {}, _Schema)
    except msgspec.ValidationError:
        return None
    if not (url is None or (isinstance(url, str) and _WEB_ADDRESS.fullmatch(url))):
        return None
    required = read.required or ()
    asked = tuple(_question(key, each, key in required) for key, each in read.properties.items())
    title = f"{server}: {message}"
    return Approval("", "question", title, message, questions=asked, form=Form(server, url))


def result(decided: Approval | None) -> dict[str, Any]:
    """What the server is told. With no decision, as after a Stop, its question is cancelled."""
    if decided is None or decided.status != "allowed":
        return {"action": "decline" if decided else "cancel"}
    if decided.form and decided.form.url:
        return {"action": "accept"}
    return {"action": "accept", "content": content(decided.questions, decided.answers)}


def content(questions: Sequence[Question], answers: Mapping[str, list[str]]) -> dict[str, object]:
    """Raises a Refusal that names the first answer which does not fit."""
    values = {each.id: value(each, answers.get(each.id, [])) for each in questions}
    return {key: typed for key, typed in values.items() if typed is not None}


def value(asked: Question, given: Sequence[str]) -> object:
    """None for an optional question that was left blank."""
    field, name = asked.field or Field("string"), asked.text
    given = [text for text in dict.fromkeys(given) if text.strip() or text in asked.options]
    if not given and not (field.required and asked.multiple):
        if field.required:
            raise Refusal("bad_request", "“{name}” needs an answer.", name=name)
        return None
    if len(given) > 1 and not asked.multiple:
        raise Refusal("bad_request", "“{name}” takes one answer.", name=name)
    if asked.options and not set(given) <= set(asked.options):
        options = ", ".join(asked.options)
        raise Refusal("bad_request", "“{name}” takes only: {options}.", name=name, options=options)
    said = {"name": name, "range": bounds(field)}
    if asked.multiple:
        if _is_outside(field, len(given)):
            raise Refusal("bad_request", "“{name}” takes this many choices: {range}.", **said)
        return given
    if field.type == "boolean":
        return given[0] == "true"
    if field.type in _NUMBERS:
        example = "12" if field.type == "integer" else "12.5"
        number = _converted(given[0].strip(), _NUMBERS[field.type], name, example)
        if _is_outside(field, number):
            raise Refusal("bad_request", "“{name}” takes a number in this range: {range}.", **said)
        return number
    if _is_outside(field, len(given[0])):
        raise Refusal("bad_request", "“{name}” takes this many characters: {range}.", **said)
    if field.format in _FORMATS:
        kind, example = _FORMATS[field.format]
        return msgspec.to_builtins(_converted(given[0].strip(), kind, name, example))
    return given[0]


def bounds(field: Field) -> str:
    """Such as `1 … 8` or `≥ 2`, which need no translation. Empty if it has none."""
    if field.minimum is None:
        return "" if field.maximum is None else f"≤ {field.maximum}"
    return f"≥ {field.minimum}" if field.maximum is None else f"{field.minimum} … {field.maximum}"


def _converted(text: str, kind: Any, name: str, example: str) -> Any:
    try:
        return msgspec.convert(text, kind, strict=kind not in _NUMBERS.values())
    except msgspec.ValidationError:
        raise Refusal(
            "bad_request", "“{name}” takes a value like {example}.", name=name, example=example
        ) from None


def _is_outside(field: Field, amount: float) -> bool:
    too_low = field.minimum is not None and amount < field.minimum
    return too_low or (field.maximum is not None and amount > field.maximum)


def _question(key: str, asked: _Property, required: bool) -> Question:
    labels = (asked.items or asked).labels
    if asked.type == "boolean":
        labels = {"true": "Yes", "false": "No"}
    least, most = {
        "string": (asked.min_length, asked.max_length),
        "array": (asked.min_items, asked.max_items),
    }.get(asked.type, (_plain(asked.minimum), _plain(asked.maximum)))
    defaults = asked.default if isinstance(asked.default, list) else [asked.default]
    spelt = (d if isinstance(d, str) else json.dumps(_plain(d)) for d in defaults if d is not None)
    shown = (asked.description or "", tuple(labels.values()), tuple(spelt))
    field = Field(asked.type, required, *shown, least, most, asked.format)
    return Question(key, asked.title or key, tuple(labels), asked.type == "array", field)


def _plain(number: Any) -> Any:
    """A CLI may pass on the server's 1 as 1.0."""
    return int(number) if isinstance(number, float) and number.is_integer() else number
