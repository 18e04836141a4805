"""Making one carried turn smaller. Each cut keeps head and tail, and says what it left out."""

import json
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from claudex.protocol import tokens
from claudex.protocol.context import Exchange, row
from claudex.protocol.steps import GAP, Call, Note, Said, Step
from claudex.protocol.text import count, full_length, headline
from claudex.protocol.turns import Attachment

_LEAST = 150  # Tokens that any output, diff or attached text may keep.
_MARK = 50  # Of those, for the note that marks the cut.
_RECENT_CALLS = 5  # A turn's last calls say where it stands, so they keep more than the others.
_RECENT_SHARE = 8


class Shortened(NamedTuple):
    exchange: Exchange
    omitted: str = ""  # The words and steps that it lost, for a summary.


class _Split(NamedTuple):
    head: str
    middle: str
    tail: str


def left_out(what: str, pointer: str) -> Note:
    """`pointer` says where the engine can read it, if it can."""
    return Note(f"{what} left out here.{pointer}")


def excerpt(text: str, cap: int, pointer: str, measure: tokens.Measure = tokens.quoted) -> str:
    """For text that is not in the assistant's voice, so that the note can stand within it."""
    if not (split := _split(text, cap, measure)):
        return text
    return f"{split.head}\n{_mark(split, pointer).labelled}\n{split.tail}"


def attached_text(exchange: Exchange, file: Attachment, text: str) -> str:
    """As much of a carried attachment as the budget counted."""
    return excerpt(text, max(file.tokens, _LEAST), exchange.pointer, tokens.estimate)


def less_work(exchange: Exchange, room: int) -> Exchange:
    """As near to `room` as cutting outputs, diffs and attached text can bring it."""
    return _largest(lambda cap: _capped_work(exchange, cap), _LEAST, room)


def without(exchange: Exchange, files: Sequence[Attachment]) -> Exchange:
    if not files:
        return exchange
    names = headline(json.dumps([file.name for file in files], ensure_ascii=False), 400)
    note = Note(f"These attachments did not fit, and are left out: {names}")
    gone = {file.attachment_id for file in files}
    kept = tuple(file for file in exchange.attachments if file.attachment_id not in gone)
    return replace(exchange, attachments=kept, steps=(note, *exchange.steps), shortened=True)


def within(exchange: Exchange, room: int) -> Shortened:
    """Within `room`, whatever it takes: its work, attachments, words, and at last whole steps."""
    if tokens.of_exchange(exchange) <= room:
        return Shortened(exchange)
    if tokens.of_exchange(least := _capped_work(exchange, _LEAST)) > room:
        exchange = without(exchange, _beyond(least.attachments, room // 2))
        least = _capped_work(exchange, _LEAST)
    if tokens.of_exchange(least) <= room:
        return Shortened(less_work(exchange, room))
    omitted: list[str] = []

    def capped(cap: int) -> Exchange:
        omitted.clear()
        return _capped_words(least, cap, omitted)

    brief = _fewer_steps(_largest(capped, room // 8, room), room, omitted)
    return Shortened(brief, "\n".join(omitted))


def _largest(make: Callable[[int], Exchange], least: int, room: int) -> Exchange:
    """What `make` gives for about the largest cap that fits in `room`, or else for `least`."""
    low, high = least, room
    if tokens.of_exchange(make(least)) <= room:
        while high - low > low // 64 + 1:
            cap = (low + high) // 2
            low, high = (cap, high) if tokens.of_exchange(make(cap)) <= room else (low, cap)
    return make(low)


def _capped_work(exchange: Exchange, cap: int) -> Exchange:
    steps = list(exchange.steps)
    calls = [(index, step) for index, step in enumerate(steps) if isinstance(step, Call)]
    for age, (index, call) in enumerate(reversed(calls)):
        share = cap if age < _RECENT_CALLS else max(cap // _RECENT_SHARE, _LEAST)
        steps[index] = _capped_call(call, share, exchange.pointer)
    files = tuple(
        replace(file, tokens=cap, shrunk=True) if file.is_text and file.tokens > cap else file
        for file in exchange.attachments
    )
    return _marked(exchange, replace(exchange, steps=tuple(steps), attachments=files))


def _capped_call(call: Call, cap: int, pointer: str) -> Call:
    notes = [excerpt(note, cap, pointer) for note in call.notes]
    if split := _split(call.input, cap):
        call = replace(call, input=f"{split.head}\n{GAP}\n{split.tail}")
        notes.append(left_out(f"{_amount(split)} of this input are", pointer).text)
    if split := _split(call.diff, cap):
        sign = (split.head + split.middle).rpartition("\n")[2][:1]  # Of the line that it goes on.
        head = split.head.removesuffix("\n")
        call = replace(call, diff=f"{head}\n {GAP}\n{sign}{split.tail}")
        notes.append(left_out(f"{_amount(split)} of this change are", pointer).text)
    return replace(call, result=excerpt(call.result, cap, pointer), notes=tuple(notes))


def _capped_words(exchange: Exchange, cap: int, omitted: list[str]) -> Exchange:
    pointer = exchange.pointer
    if split := _split(exchange.prompt, cap):
        omitted.append(json.dumps({"role": "user", "text": split.middle}, ensure_ascii=False))
    steps: list[Step] = []
    for step in exchange.steps:
        if isinstance(step, Call) or not (split := _split(step.text, cap)):
            steps.append(step)
            continue
        omitted.append(row(replace(step, text=split.middle)))
        if not isinstance(step, Said):
            steps.append(replace(step, text=excerpt(step.text, cap, pointer)))
        else:  # The mark is ours, so it stands between two texts.
            parts = (Said(split.head), _mark(split, pointer), Said(split.tail))
            steps += (part for part in parts if part.text.strip())
    prompt = excerpt(exchange.prompt, cap, pointer)
    return _marked(exchange, replace(exchange, prompt=prompt, steps=tuple(steps)))


def _fewer_steps(exchange: Exchange, room: int, omitted: list[str]) -> Exchange:
    if tokens.of_exchange(exchange) <= room:
        return exchange
    steps = exchange.steps
    spare = room - tokens.of_exchange(replace(exchange, steps=())) - _MARK
    costs = list(map(tokens.of_step, steps))
    first = bisect_left(list(accumulate(costs)), spare // 4)
    last = len(steps) - bisect_left(list(accumulate(reversed(costs))), spare - sum(costs[:first]))
    omitted += map(row, steps[first:last])
    note = left_out(
        f"{count(last - first, 'step')} {'is' if last - first == 1 else 'are'}", exchange.pointer
    )
    return replace(exchange, steps=(*steps[:first], note, *steps[last:]), shortened=True)


def _beyond(files: Sequence[Attachment], room: int) -> list[Attachment]:
    """Those of `files` that find no place in `room`, when the last are placed first."""
    unplaced = []
    for file in reversed(files):
        if (cost := tokens.of_exchange(Exchange("", attachments=(file,)))) <= room:
            room -= cost
        else:
            unplaced.append(file)
    return unplaced[::-1]


def _marked(before: Exchange, after: Exchange) -> Exchange:
    return before if after == before else replace(after, shortened=True)


def _split(text: str, cap: int, measure: tokens.Measure = tokens.quoted) -> _Split | None:
    """None if it fits as it is."""
    if len(text) <= 4 * cap and measure(text) <= cap:
        return None
    half = (cap - _MARK) // 2
    start = tokens.fitting(text, half, measure)
    end = len(text) - tokens.fitting(text, half, measure, end=True)
    return _Split(text[:start], text[start:end], text[end:])


def _amount(split: _Split) -> str:
    return count(full_length(split.middle), "character")


def _mark(split: _Split, pointer: str) -> Note:
    return left_out(f"{_amount(split)} are", pointer)
