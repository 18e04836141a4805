"""Every recording of a real CLI, replayed through its machine."""

from typing import NamedTuple

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from claudex.protocol import events as ev
from claudex.protocol.machine import SessionLost
from claudex.protocol.parts import Notice, Reasoning
from tests.support.replay import RECORDINGS, Replay


class Seen(NamedTuple):
    """`end` is the status or, for a failed turn, the kind of its failure."""

    text: str = ""
    end: str = "completed"
    actions: list = []
    reasoning: list = []
    retracted: list = []
    notices: list = []
    retries: int = 0
    carried: int = 0


def seen(followed):
    turn = followed.turn
    end = turn.error.kind if turn.error else turn.status
    return Seen(
        turn.text,
        "session lost" if isinstance(followed.outcome, SessionLost) else end,
        [(act.kind, act.title, act.status, act.exit_code, act.diff) for act in turn.actions],
        [part.text for part in turn.parts if isinstance(part, Reasoning)],
        [event.text for event in followed.of(ev.TextRetracted)],
        [part.kind for part in turn.parts if isinstance(part, Notice)],
        len(followed.of(ev.Retrying)),
        turn.handoff.carried if turn.handoff else 0,
    )


HELLO = "Hello from the mock."
FIVE = "one two three four five"
FILE = "/workspace/hello.txt"
TOUCH = "touch notes.txt; sleep 0.3; echo created"
EXPECTED = {
    "claude/auth_error": [Seen(end="auth"), Seen("ok 4")],
    "claude/history_injection": [Seen("Your name is Ada and you live in Lyon.", carried=2)],
    "claude/interrupt_midstream": [
        Seen("one two three", "interrupted"),
        Seen("I stopped at three."),
    ],
    "claude/multi_turn": [Seen("Nice to meet you, Ada."), Seen("Your name is Ada.")],
    "claude/not_logged_in": [Seen(end="auth")],
    "claude/overloaded": [Seen(end="overloaded", retries=2)],
    "claude/plain": [Seen("Hello there, friend.")],
    "claude/prompt_too_long": [Seen(end="context_overflow"), Seen("ok 2")],
    "claude/rate_limited": [Seen(end="rate_limited", retries=2)],
    "claude/resume_unknown": [Seen(end="session lost")],
    "claude/stream_cut_retry": [Seen(FIVE, retracted=["one two three"], retries=1), Seen("ok 3")],
    "claude/stream_error_nonstreaming_fallback": [Seen("full answer", retracted=["one two"])],
    "claude/subagent_background": [
        Seen("ok 3\n\nok 4", actions=[("agent", "Look around", "done", None, "")])
    ],
    "claude/thinking": [Seen("It is 42.", reasoning=["Six times seven."])],
    "claude/tool_denied": [
        Seen(
            "Writing the file.\n\nUnderstood, I did not write it.",
            actions=[("edit", FILE, "denied", None, "+hello\n")],
        )
    ],
    "claude/tool_write_approved": [
        Seen("Writing the file.\n\nDone.", actions=[("edit", FILE, "done", None, "+hello\n")])
    ],
    "codex/auth_error": [Seen(end="auth")],
    "codex/command_approved": [
        Seen("I will create it.\n\nCreated the file.", actions=[("command", TOUCH, "done", 0, "")])
    ],
    "codex/command_declined": [
        Seen(
            "I will create it.\n\nI was not allowed to do that.",
            actions=[("command", TOUCH, "denied", None, "")],
        )
    ],
    "codex/context_exceeded": [Seen(end="context_overflow"), Seen(HELLO, notices=["compaction"])],
    "codex/early_events": [Seen(HELLO)] * 18,
    "codex/file_change": [
        Seen("Added hello.txt.", actions=[("edit", FILE, "done", None, "+hello\n")])
    ],
    "codex/history_injection": [Seen("Ada.", carried=1), Seen("Turin.", carried=1)],
    "codex/interrupt_midstream": [Seen("1 2 3 4 ", "interrupted"), Seen(HELLO)],
    "codex/interrupt_too_early": [Seen("1 2 3")],
    "codex/multi_turn": [Seen("Nice to meet you, Ada."), Seen("Ada. 你好 😀")],
    "codex/plain": [Seen(HELLO)],
    "codex/reasoning": [
        Seen(
            "It is 51.",
            reasoning=["**Multiplying** Ten threes are thirty.", "Seven threes are twenty-one."],
        )
    ],
    "codex/resume_unknown": [Seen(end="session lost"), Seen(end="session lost"), Seen(end="other")],
    "codex/stream_cut_retry": [Seen(FIVE, retracted=["one two three "], retries=1)],
    "codex/two_threads_interleaved": [Seen("1 2 3 4 5 6 7 8"), Seen("a b c d e f g h")],
    "codex/usage_limit": [Seen(end="usage_limit")],
}


def test_every_recording_has_an_expectation():
    found = {f"{path.parent.name}/{path.stem}" for path in RECORDINGS.glob("*/*")}
    assert found == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
@settings(max_examples=10)
@given(reads=st.lists(st.integers(1, 5000), min_size=1, max_size=8))
@example(reads=[1])
@example(reads=[1 << 20])
def test_a_recording_reads_the_same_wherever_its_bytes_are_split(name, reads):
    replay = Replay(name, reads)
    assert [seen(followed) for followed in replay.turns] == EXPECTED[name]
    assert replay.answered == replay.asked
    for followed in replay.turns:
        assert bool(followed.turn.anchor) == (followed.turn.status == "completed")


def with_a_new_field(value):
    """`value`, with one more field in each object that is not a table of arbitrary keys."""
    if isinstance(value, list):
        return [with_a_new_field(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: with_a_new_field(item) for key, item in value.items()}
    return fields | {"brandNew": {"nested": [1, None]}}


@pytest.mark.parametrize("name", EXPECTED)
def test_frames_and_fields_from_a_later_version_change_nothing(name):
    def edit(frame):
        place = {key: frame.get("params", {}).get(key) for key in ("threadId", "turnId")}
        novelties = [
            {"type": "hologram", "message": 7},
            {"type": "system", "subtype": "hologram"},
            {"method": "item/hologram", "params": place},
            {"method": "item/completed", "params": place | {"item": {"type": "new", "id": "n"}}},
        ]
        return [*novelties, with_a_new_field(frame)]

    assert [seen(followed) for followed in Replay(name, edit=edit).turns] == EXPECTED[name]


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("claude/plain", (160, 50, 20)),
        ("codex/plain", (100, 40, 10)),
        ("claude/tool_write_approved", (320, 100, 40)),
        ("codex/command_approved", (200, 80, 20)),
        ("claude/multi_turn", (160, 50, 20)),
        ("codex/multi_turn", (130, 100, 6)),
    ],
)
def test_usage_covers_every_request_of_its_turn_and_no_earlier_turn(name, tokens):
    usage = Replay(name).turns[-1].turn.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == tokens


def test_a_plain_chat_allows_no_tool():
    (claude,) = [f for f in Replay("claude/tool_denied").sent if f["type"] == "control_response"]
    assert claude["response"]["response"]["behavior"] == "deny"
    for name in ("codex/command_approved", "codex/file_change"):
        assert {"id": 0, "result": {"decision": "decline"}} in Replay(name).sent


def test_a_stop_that_codex_would_refuse_waits_for_the_turn_to_start():
    replay = Replay("codex/interrupt_too_early")
    assert replay.unpaired == ["turn/interrupt"]
    (interrupt,) = [frame for frame in replay.sent if frame.get("method") == "turn/interrupt"]
    assert interrupt["params"]["turnId"] == replay.turns[0].turn.anchor.mark
