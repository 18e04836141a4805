"""What both machines make of output that no recording holds."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.handoff import Plan
from tests.support.desk import Desk

BOTH = pytest.mark.parametrize("provider", ["claude", "codex"])
KEYS = st.sampled_from(["type", "id", "method", "params", "message", "event", "response", "error"])
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["assistant", "stream_event", "error", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


def answering(provider, **options):
    desk = Desk(provider, **options)
    desk.stage.hold("answer")
    return desk, desk.send("Hello"), desk.stage.answer


def test_a_line_of_8_mb_arrives_whole(provider):
    """Field case 1."""
    text = "漢字\u2028😀x" * 600_000
    desk, followed, answer = answering(provider)
    answer.finish(text)
    desk.read()
    assert (followed.turn.status, followed.turn.text == text) == ("completed", True)


@pytest.mark.parametrize(
    ("deltas", "text"),
    [
        (["a\ud83d", "\ude00b"], "a😀b"),
        (["\ud83d", "", "\ude00"], "😀"),
        (["a\ud83d", "b"], "a\ufffdb"),
        (["a", "\ude00b"], "a\ufffdb"),
        (["a\ud83d"], "a\ufffd"),
        (["\ud83d", "\ud83d", "\ude00"], "\ufffd😀"),
    ],
    ids=ascii,
)
def test_only_a_surrogate_with_no_partner_is_replaced(provider, deltas, text):
    """Field case 1."""
    desk, followed, answer = answering(provider, reads=[1])
    answer.finish(*deltas)
    desk.read()
    assert followed.turn.text == text
    assert not followed.of(ev.TextRetracted)


@BOTH
@given(text=st.text(min_size=1), size=st.integers(1, 5))
def test_text_is_intact_wherever_utf16_deltas_cut_it(provider, text, size):
    units = text.encode("utf-16-le")
    pieces = (units[start : start + 2 * size] for start in range(0, len(units), 2 * size))
    desk, followed, answer = answering(provider, reads=[50])
    answer.say(*(piece.decode("utf-16-le", "surrogatepass") for piece in pieces))
    desk.read()
    assert followed.turn.text == text


@BOTH
@given(noise=st.lists(st.binary() | JSON.map(lambda value: json.dumps(value).encode())))
def test_no_line_is_fatal(provider, noise):
    desk, followed, answer = answering(provider)
    answer.say("one")
    desk.cli.write(b"\n".join([*noise, b"[" * 5000, b""]))
    answer.finish(" two")
    desk.read()
    assert followed.turn.status == "completed"
    assert followed.turn.text == "one two"


def test_a_request_that_is_new_to_us_is_refused():
    claude, codex = answering("claude")[0], answering("codex")[0]
    claude.cli.emit({"type": "control_request", "request_id": "r", "request": {"subtype": "new"}})
    codex.cli.emit({"id": 1, "method": "new/thing", "params": {}})
    codex.cli.emit({"id": "odd", "method": "new/thing", "params": {"item": 7}})
    claude.read()
    codex.read()
    response = claude.cli.heard[-1]["response"]
    assert (response["request_id"], response["subtype"]) == ("r", "error")
    assert [(frame["id"], "error" in frame) for frame in codex.cli.heard[-2:]] == [
        (1, True),
        ("odd", True),
    ]


def test_success_with_is_error_is_a_failure():
    """Field case 4."""
    desk, followed, _ = answering("claude")
    desk.cli.emit({"type": "result", "subtype": "success", "is_error": True, "result": "Oh no"})
    desk.read()
    assert (followed.turn.status, followed.turn.error.detail) == ("failed", "Oh no")


def test_a_turn_with_no_text_and_no_action_is_empty(provider):
    """Field case 4."""
    desk, followed, answer = answering(provider)
    answer.finish()
    desk.read()
    assert followed.turn.empty


def test_a_retry_is_shown_and_its_text_is_said_once(provider):
    """Field cases 4 and 5."""
    desk, followed, answer = answering(provider)
    answer.say("one", " two")
    answer.retry()
    desk.read()
    assert (followed.turn.status, followed.turn.text) == ("running", "")
    assert followed.turn.retry.attempt == 1
    answer.finish("one", " two", " three")
    desk.read()
    assert (followed.turn.text, followed.turn.retry) == ("one two three", None)


def test_the_final_text_overrules_what_was_streamed(provider):
    desk, followed, answer = answering(provider)
    answer.say("a draft")
    answer.said = "the final word"
    answer.finish()
    desk.read()
    assert followed.turn.text == "the final word"


def test_a_burst_of_deltas_is_one_event(provider):
    desk, followed, answer = answering(provider)
    answer.say(*"abcdef")
    desk.read()
    assert [event.text for event in followed.of(ev.TextDelta)] == ["abcdef"]


def test_a_session_that_has_vanished_is_reported_before_any_model_call(provider):
    desk = Desk(provider)
    anchor = desk.send("one").turn.anchor
    desk.stage.sessions.clear()
    followed = desk.send("two", Plan(start="fork", anchor=anchor), model="fake")
    assert isinstance(followed.outcome, m.SessionLost)
    assert len(desk.stage.answers) == 1


def test_an_unknown_effort_is_refused_before_any_model_call(provider):
    desk = Desk(provider)
    assert "it offers: low" in desk.send("one", effort="heroic").turn.error.message
    assert not desk.stage.answers


def test_describing_an_engine_calls_no_model(provider):
    desk = Desk(provider)
    desk.handle(m.Describe())
    (info,) = desk.described
    assert (info.default_model, info.billing.kind, info.problem) == ("fake", "api_key", None)
    assert not desk.stage.answers


def test_a_prompt_that_stop_catches_in_claudes_queue_ends_without_a_result():
    desk, followed, _ = answering("claude")
    desk.stage.hold("stop")
    desk.stop(followed)
    *_, prompt, stop = desk.cli.heard
    response = {"request_id": stop["request_id"], "response": {"cancelled": [prompt["uuid"]]}}
    desk.cli.emit({"type": "control_response", "response": response})
    desk.read()
    assert followed.turn.status == "interrupted"


def test_codex_events_of_another_turn_on_the_same_thread_are_ignored():
    desk, followed, answer = answering("codex")
    answer.notify("item/agentMessage/delta", turnId="earlier", itemId="old", delta="stale")
    answer.notify("turn/completed", turn={"id": "earlier", "status": "failed"})
    answer.finish("fresh")
    desk.read()
    assert (followed.turn.status, followed.turn.text) == ("completed", "fresh")


def test_a_codex_thread_that_opens_after_stop_is_let_go():
    desk = Desk("codex")
    desk.stage.hold("open")
    desk.stop(desk.send("one"))
    desk.stage.release()
    desk.read()
    (thread,) = desk.stage.sessions
    assert desk.cli.requests("thread/unsubscribe") == [{"threadId": thread}]


def test_half_a_surrogate_in_an_id_is_replaced(provider):
    desk, followed, answer = answering(provider)
    desk.stage.name = lambda prefix: "id\ud83d"
    answer.begin_command("ls")
    desk.read()
    assert [action.action_id for action in followed.turn.actions] == ["id\ufffd"]
