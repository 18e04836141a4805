"""Whatever came before, a model receives exactly the dialogue that the rule gives."""

import subprocess
import sys
from collections import Counter

import pytest
import trio
from msgspec.structs import replace

from claudex.protocol import handoff
from claudex.protocol.parts import Text
from claudex.protocol.steps import Call, Note, Said
from claudex.store import database
from tests.soak import scale
from tests.soak.dialogue import on_clis, on_fakes, oracle
from tests.soak.dialogue.histories import WrongDialogue, draw, play, shortened
from tests.support.rig import closed_rig  # noqa: F401

_NAMES = {
    "send": "sends",
    "request": "dialogues_compared",
    "call": "calls_in_them",
    "record": "calls_as_text",
    "fallback": "fallbacks_to_text",
    "switch": "switches",
    "prepare": "engines_picked",
    "edit": "edits_and_retries",
    "stop": "stops",
    "failure": "failures",
    "death": "engine_deaths",
    "restart": "restarts",
    "crash": "crashes",
    "loss": "losses_of_sessions",
}


@pytest.fixture
def rig(closed_rig, project, monkeypatch):  # noqa: F811
    """Its store does not wait for the disk, which only a power cut could tell."""
    connect = database.connect

    def hasty(path):
        return connect(path).execute("PRAGMA synchronous = OFF").connection

    monkeypatch.setattr(database, "connect", hasty)
    return closed_rig


def fault_in(rig, history):
    try:
        on_fakes.run(rig, history)
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        return error
    return None


def named(counts):
    return {name: counts[key] for key, name in _NAMES.items()}


def listed(history):
    return "\n".join(["The history:", *map(repr, history)])


@pytest.mark.parametrize("shard", range(scale(1, 20)))
def test_on_fake_engines(rig, rng, figure, shard):
    counts, histories = Counter(), scale(60, 500)
    for _ in range(histories):
        history = draw(rng, rng.choice([2, 2, 3, 3, 4, 4, 5, 9]), most_pieces=4)
        try:
            counts += on_fakes.run(rig, history)
        except Exception as error:
            history = shortened(history, lambda shorter: fault_in(rig, shorter))
            pytest.fail(f"{fault_in(rig, history) or error!r}\n{listed(history)}")
    figure("The exact dialogue, on fake engines", histories=histories, **named(counts))
    assert all(named(counts).values())


@pytest.mark.parametrize("number", range(scale(1, 50)))
def test_on_the_real_clis(world, project, rng, figure, number):
    history = [on_clis.playable(step) for step in draw(rng, rng.randint(4, 9), most_pieces=4)]
    print(listed(history))
    counts = trio.run(play, history, on_clis.Player(world, history))
    figure("The exact dialogue, on the real CLIs", histories=1, **named(counts))


def a_session_that_has_moved_on_is_resumed(plan):
    def faulty(*arguments):
        planned = plan(*arguments)
        return replace(planned, start="resume") if planned.start == "fork" else planned

    return faulty


def partial_text_is_carried(exchange):
    def faulty(turn):
        parts = (replace(part, done=True) if type(part) is Text else part for part in turn.parts)
        return exchange(replace(turn, parts=tuple(parts)))

    return faulty


def a_stopped_turn_that_said_nothing_is_left_out(carry):
    return lambda turns: carry([t for t in turns if t.status != "interrupted" or t.parts])


def with_steps_changed(change):
    def fault(exchange):
        def faulty(turn):
            carried = exchange(turn)
            return carried.with_steps(change(carried.steps))

        return faulty

    fault.__name__ = change.__name__
    return fault


@with_steps_changed
def the_output_of_a_command_that_succeeded_is_dropped(steps):
    return [
        replace(s, result="Exit code 0") if type(s) is Call and not s.failed else s for s in steps
    ]


@with_steps_changed
def two_results_are_swapped(steps):
    results = [step.result for step in steps if type(step) is Call]
    return [replace(step, result=results.pop()) if type(step) is Call else step for step in steps]


@with_steps_changed
def a_note_is_in_the_assistants_voice(steps):
    return [Said(step.labelled) if type(step) is Note else step for step in steps]


@with_steps_changed
def calls_come_after_all_the_text(steps):
    return sorted(steps, key=lambda step: type(step) is not Said)


@with_steps_changed
def a_failure_is_not_flagged(steps):
    return [replace(step, failed=False) if type(step) is Call else step for step in steps]


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("plan", a_session_that_has_moved_on_is_resumed),
        ("exchange", partial_text_is_carried),
        ("_carry", a_stopped_turn_that_said_nothing_is_left_out),
        ("exchange", the_output_of_a_command_that_succeeded_is_dropped),
        ("exchange", two_results_are_swapped),
        ("exchange", a_note_is_in_the_assistants_voice),
        ("exchange", calls_come_after_all_the_text),
        ("exchange", a_failure_is_not_flagged),
    ],
)
def test_a_fault_planted_in_the_rule_is_caught(rig, rng, figure, monkeypatch, name, fault):
    def caught(history):
        return isinstance(fault_in(rig, history), WrongDialogue)

    with monkeypatch.context() as patch:
        patch.setattr(handoff, name, fault(getattr(handoff, name)))
        drawn = ((tries, draw(rng, 4, most_pieces=4)) for tries in range(1, 200))
        tries, history = next(found for found in drawn if caught(found[1]))
        history = shortened(history, caught)
    assert fault_in(rig, history) is None
    what = fault.__name__.replace("_", " ")
    figure(f"Planted fault, {what}: caught by history {tries}, cut down to {len(history)} steps")


def test_the_oracle_needs_nothing_but_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", oracle.__file__], check=True)
