"""Estimates of what text and carried turns cost a model, which hold for every form of handoff."""

from collections.abc import Callable, Iterable

import msgspec

from claudex.protocol.context import Exchange
from claudex.protocol.steps import Call, Said, Step

Measure = Callable[[str], int]

# For what surrounds the text: a role, a label, a call's id and the names of its arguments.
_SAID, _NOTE, _CALL, _ATTACHMENT = 8, 12, 40, 16


def estimate(text: str) -> int:
    """Four ASCII characters to a token; a Chinese or Japanese one, three bytes, costs 1.5."""
    plain = len(text.encode("ascii", "ignore"))
    return (plain + 2 * (len(text.encode()) - plain) + 3) // 4


def quoted(text: str) -> int:
    """The estimate for `text` as a JSON string, which is the most that it may come to."""
    return estimate(msgspec.json.encode(text).decode())


def of_step(step: Step) -> int:
    if not isinstance(step, Call):
        return quoted(step.text) + (_SAID if isinstance(step, Said) else _NOTE)
    # An edit may be spelt as its old text and its new, which repeats the lines that stay.
    repeated = "\n".join(row for row in step.diff.split("\n") if row.startswith(" "))
    return _CALL + sum(map(quoted, (step.name, step.input, step.diff, repeated, step.answer)))


def of_exchange(exchange: Exchange) -> int:
    files = sum(f.tokens + _ATTACHMENT + 3 * quoted(f.name) for f in exchange.attachments)
    return _SAID + quoted(exchange.prompt) + files + sum(map(of_step, exchange.told(native=True)))


def total(exchanges: Iterable[Exchange]) -> int:
    return sum(map(of_exchange, exchanges))


def fitting(text: str, tokens: int, measure: Measure = estimate, *, end: bool = False) -> int:
    """How many characters from the start of `text`, or from its end, come to at most `tokens`."""
    size = min(len(text), 4 * max(tokens, 0))
    while size and (cost := measure(text[-size:] if end else text[:size])) > tokens:
        size = size * tokens // cost
    return size
