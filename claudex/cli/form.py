"""An MCP server's question at the terminal of `claudex ask`."""

from collections.abc import Awaitable, Callable
from typing import Any

from claudex.cli.common import say
from claudex.cli.printer import printable
from claudex.protocol import elicitation
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Approval, Field, Form, Question

ReadLine = Callable[[str], Awaitable[str]]  # Takes its prompt.

_SKIP = "-"


async def fill(approval: Approval, form: Form, read_line: ReadLine) -> dict[str, Any]:
    """The body of the answer."""
    say(printable(f"\nThe MCP server {form.server} asks:\n{approval.detail}"))
    if form.url:
        say(printable(f"To go on, open {form.url}"))
    prompt = "y (answer)" if approval.questions else "y (accept)"
    while (word := (await read_line(f"{prompt}, n (decline)")).lower()) not in ("y", "yes"):
        if word in ("n", "no"):
            return {"decision": "deny"}
    answers = {asked.id: await _answer(asked, read_line) for asked in approval.questions}
    return {"decision": "allow", "answers": answers}


async def _answer(asked: Question, read_line: ReadLine) -> list[str]:
    field = asked.field or Field("string")
    listed = (f"{number}. {label}" for number, label in enumerate(field.labels, 1))
    say(printable("\n".join(filter(None, [f"\n{asked.text}", field.description, *listed]))))
    while True:
        given = _given(asked, field, await read_line(printable(_prompt(asked, field))))
        try:
            elicitation.value(asked, given)
        except Refusal as refusal:
            say(printable(str(refusal)))
        else:
            return given


def _given(asked: Question, field: Field, line: str) -> list[str]:
    if not line:
        return list(field.default)
    if line == _SKIP and not field.required:
        return []
    spelt = {"y": "true", "n": "false"} if field.type == "boolean" else {}
    for number, (option, label) in enumerate(zip(asked.options, field.labels, strict=True), 1):
        spelt = {label.casefold(): option, **spelt, str(number): option}
    picks = line.replace(",", " ").split() if asked.multiple else [line]
    return [spelt.get(pick.casefold(), pick) for pick in picks]


def _prompt(asked: Question, field: Field) -> str:
    kinds = {"integer": "A whole number", "number": "A number", "array": "Numbers from the list"}
    kind = kinds.get(field.type, "A number from the list" if asked.options else "Text")
    bounds = elicitation.bounds(field)
    units = {"string": " characters", "array": " of them"}.get(field.type, "")
    hints = [field.format, bounds and bounds + units]
    if field.default:
        labels = dict(zip(asked.options, field.labels, strict=True))
        hints.append(f"Enter for {', '.join(labels.get(each, each) for each in field.default)}")
    if not field.required:
        hints.append(f"{_SKIP if field.default else 'Enter'} to skip")
    return f"{kind} ({'; '.join(filter(None, hints)) or 'required'})"
