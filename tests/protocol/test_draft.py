"""Folding events into a turn, and telling the turn as events again."""

from hypothesis import given
from hypothesis import strategies as st

from claudex.protocol import events as ev
from claudex.protocol.draft import Draft, as_events
from claudex.protocol.failures import failure
from claudex.protocol.parts import Action
from claudex.protocol.reply import Reply
from claudex.protocol.turns import Handoff, Turn, Usage
from tests.support.engines import IDENTITIES

PROMPT = Turn(turn_id="t", parent_id=None, message="Hello", provider="claude")
KEY, TEXT = st.sampled_from("abc"), st.text("xy😀", max_size=3)
ACTION = st.builds(
    Action,
    action_id=KEY,
    kind=st.just("read"),
    title=TEXT,
    status=st.sampled_from(["running", "done"]),
)
# Things that an engine may do to a reply, in any order.
MOVES = st.lists(
    st.tuples(st.sampled_from([Reply.stream, Reply.finish]), KEY, TEXT)
    | st.tuples(st.just(lambda reply, text: reply.stream("thought", text, reasoning=True)), TEXT)
    | st.tuples(st.just(Reply.retract), KEY)
    | st.tuples(st.sampled_from([Reply.retract_unfinished, Reply.compacted]))
    | st.tuples(st.just(Reply.act), ACTION)
    | st.tuples(st.just(Reply.answered_by), KEY)
    | st.tuples(st.just(Reply.add), st.just(ev.UsageUpdated(usage=Usage(input_tokens=5))))
    | st.tuples(st.just(Reply.add), st.just(ev.HandoffDone(handoff=Handoff(method="new")))),
    min_size=5,
)
ENDS = st.sampled_from(
    [
        [],
        [ev.TurnEnded(status="completed")],
        [ev.TurnEnded(status="interrupted")],
        [ev.TurnEnded(status="failed", error=failure(IDENTITIES["claude"], "overloaded"))],
    ]
)


def events_of(moves):
    reply = Reply("t")
    for move, *arguments in moves:
        move(reply, *arguments)
        for report in reply.take():
            yield from report.items


def fold(events, turn=PROMPT):
    draft = Draft(turn)
    for event in events:
        draft.apply(event)
    return draft.turn()


@given(MOVES, ENDS)
def test_a_retold_turn_folds_into_itself(moves, end):
    turn = fold([*events_of(moves), *end])
    started, *rest = as_events(turn)
    assert fold(rest, started.turn) == turn


@given(MOVES)
def test_merging_deltas_changes_no_turn(moves):
    assert fold(ev.merge_deltas(events_of(moves))) == fold(events_of(moves))


def test_blocks_of_text_are_set_apart_and_keep_their_place_among_actions():
    action = Action(action_id="a", kind="read", title="a.py")
    moves = [(Reply.finish, 1, "One."), (Reply.act, action), (Reply.stream, 2, "Two")]
    first, middle, last = fold(events_of(moves)).parts
    assert (first.text, first.done, middle, last.text, last.done) == (
        ("One.", True, action, "\n\nTwo", False)
    )


def test_an_action_that_outlasts_its_turn_has_an_unknown_outcome():
    running = ev.ActionUpdated(action=Action(action_id="a", kind="command", title="make"))
    (action,) = fold([running, ev.TurnEnded(status="interrupted")]).actions
    assert action.status == "unknown"
