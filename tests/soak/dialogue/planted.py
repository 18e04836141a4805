"""Faults for the oracle to catch. `planted.py FAULT ARGUMENTS...` is `claudex` with one."""

import sys

from msgspec.structs import replace

from claudex.cli import main
from claudex.protocol import handoff
from claudex.protocol.parts import Text
from claudex.protocol.steps import Call, Interjection, Note, Said

FAULTS = {}  # By name: a function of the handoff rule, and what makes a faulty one of it.


def plant(fault, assign=setattr):
    name, spoil = FAULTS[fault]
    assign(handoff, name, spoil(getattr(handoff, name)))


def in_place_of(name):
    return lambda spoil: FAULTS.update({spoil.__name__: (name, spoil)})


def with_steps_changed(change):
    def spoil(exchange):
        return lambda turn: exchange(turn).with_steps(change(exchange(turn).steps))

    FAULTS[change.__name__] = "exchange", spoil


@in_place_of("plan")
def a_session_that_has_moved_on_is_resumed(plan):
    def faulty(*arguments):
        planned = plan(*arguments)
        return replace(planned, start="resume") if planned.start == "fork" else planned

    return faulty


@in_place_of("exchange")
def partial_text_is_carried(exchange):
    def faulty(turn):
        parts = (replace(part, done=True) if type(part) is Text else part for part in turn.parts)
        return exchange(replace(turn, parts=tuple(parts)))

    return faulty


@in_place_of("_carry")
def a_stopped_turn_that_said_nothing_is_left_out(carry):
    return lambda turns: carry([t for t in turns if t.status != "interrupted" or t.parts])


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


@with_steps_changed
def a_change_loses_its_lines(steps):
    return [replace(step, diff="") if type(step) is Call else step for step in steps]


@with_steps_changed
def a_steer_is_dropped(steps):
    return [step for step in steps if type(step) is not Interjection]


@with_steps_changed
def a_steer_comes_before_the_work(steps):
    return sorted(steps, key=lambda step: type(step) is not Interjection)


if __name__ == "__main__":
    plant(sys.argv.pop(1))
    main(prog_name="claudex")
