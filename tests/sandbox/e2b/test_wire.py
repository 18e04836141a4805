"""Two streams, and a carrier that does its worst between them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claudex.sandbox.e2b.multiplexer import Multiplexer
from claudex.sandbox.e2b.wire import MAX_DATA, WINDOW, Frame, Kind, ReliableStream

MISHAPS = {
    "whole": lambda line: [line],
    "in pieces": lambda line: [line[:7], line[7:]],
    "lost": lambda line: [],
    "twice": lambda line: [line, line],
    "head only": lambda line: [line[: len(line) // 2]],
    "tail only": lambda line: [line[len(line) // 2 :]],
    "holed": lambda line: [line[:-13] + line[-9:]],
    "with noise": lambda line: ["Welcome! \N{SNOWMAN}".encode() + line],
}
STEPS = st.tuples(st.sampled_from([0, 1]), st.binary(max_size=40), st.sampled_from(list(MISHAPS)))


@given(st.lists(STEPS, max_size=30))
def test_every_frame_arrives_once_and_in_order(steps):
    ends, sent, arrived = [ReliableStream(), ReliableStream()], [[], []], [[], []]

    def carry(side, mishap="whole"):
        for text in MISHAPS[mishap](ends[side].line()):
            arrived[side] += ends[1 - side].feed(text)
        assert arrived[side] == sent[side][: len(arrived[side])]

    for side, payload, mishap in steps:
        sent[side].append(Frame(Kind.DATA, len(sent[side]), payload))
        ends[side].put(*sent[side][-1])
        carry(side, mishap)
    ends[0].restart()
    for side in [0, 1] * 3:
        if ends[side].due:
            carry(side)
    assert (arrived, [end.due for end in ends]) == (sent, [False, False])


def test_a_gap_is_asked_for_once_without_a_restart():
    agent, gateway, lines = ReliableStream(), ReliableStream(), []
    for payload in (b"one", b"two", b"three"):
        agent.put(Kind.DATA, 1, payload)
        lines.append(agent.line())
    assert gateway.feed(lines[1]) == []
    agent.feed(gateway.line())
    assert (gateway.feed(lines[2]), gateway.due) == ([], False)
    assert [frame.payload for frame in gateway.feed(agent.line())] == [b"one", b"two", b"three"]


def test_an_acknowledgement_of_what_was_never_sent_is_refused():
    sender, receiver = ReliableStream(), ReliableStream()
    sender.put(Kind.EOF, 1)
    receiver.feed(sender.line())
    with pytest.raises(ValueError, match="never sent"):
        ReliableStream().feed(receiver.line())


def test_a_channel_holds_no_more_than_its_window():
    mux = Multiplexer(lambda *frame: None)
    mux.dial(80)
    for _ in range(WINDOW // MAX_DATA):
        mux.receive(Frame(Kind.DATA, 1, bytes(MAX_DATA)))
    with pytest.raises(ValueError, match="more than it was allowed"):
        mux.receive(Frame(Kind.DATA, 1, b"."))
