import re

import pytest

from claudex.protocol import history_tool
from claudex.protocol.parts import Action, Reasoning, Text
from claudex.protocol.turns import Attachment, Turn

LOG = "".join(f"行 {number}\n" for number in range(20_000))


def turn(name, message="Do it", *parts, status="completed", **fields):
    return Turn(name * 32, None, message, "claude", status=status, parts=parts, **fields)


def ask(*branch, **arguments):
    return history_tool.answer(arguments, branch, lambda attachment: LOG)


def pages(*branch, **arguments):
    offset = 0
    while offset is not None:
        heading, _, body = ask(*branch, **arguments, offset=offset).partition("\n")
        assert len(body) <= history_tool.PAGE
        yield body
        offset = (more := re.search(r"give offset (\d+)", heading)) and int(more[1])


def test_the_pages_of_a_turn_hold_all_of_it():
    edit = Action("1", "edit", "a.py", "done", diff="+x\n" * 9000)
    failed = Action("2", "command", "make", "failed", 2, "E\n" * 9000)
    log = Attachment("log", "build.log", "text", "text/plain", len(LOG))
    whole = "".join(pages(turn("a", "Do it", edit, failed, attachments=(log,)), turn="aaaaaaaa"))
    for piece in (LOG, edit.diff, f"(command, failed, exit code 2): make]\n{failed.output}"):
        assert piece in whole


def test_a_match_says_where_to_read_on():
    branch = [turn("b"), turn("a", f"İ{LOG}Needle (a+b)[0]{LOG}")]
    (offset,) = re.findall(r"turn aaaaaaaa, offset (\d+)", ask(*branch, query="needle (A+B)[0]"))
    assert "Needle (a+b)[0]" in ask(*branch, turn="aaaaaaaa", offset=int(offset))[:300]
    assert ask(*branch, query="needle", turn="bbbbbbbb") == "[Matches: none.]"


def test_paging_through_matches_or_turns_misses_none():
    found = "".join(pages(turn("a", LOG), query="行 19"))
    assert {f"行 {n}" for n in range(19_000, 20_000)} <= set(re.findall(r"行 \d+", found))
    listed = "\n".join(pages(*(turn(f"{n:08}", f"prompt {n}") for n in range(60))))
    assert re.findall(r"prompt (\d+)", listed) == list(map(str, range(60)))


def test_what_no_handoff_carries_is_not_found():
    parts = (Reasoning(1, "hidden"), Text(2, "Shown", done=True), Text(3, "hidden"))
    branch = [turn("a", "Go", *parts, status="interrupted"), turn("b", "hidden", status="failed")]
    assert ask(*branch, query="hidden") == "[Matches: none.]"
    assert "Shown" in ask(*branch, query="shown")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"chat": "other"}, "unknown field `chat`"),
        ({"offset": -1}, "offset"),
        ({"query": "x" * 501}, "query"),
        ({"turn": "a"}, "no such turn"),
        ({"turn": "aaaaaaaa", "offset": 999}, "has only"),
    ],
)
def test_a_bad_call_is_told_why(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ask(turn("a"), **arguments)
