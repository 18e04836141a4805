"""Whatever came before, a model receives exactly the dialogue that the rule gives."""

import subprocess
import sys
from collections import Counter

import pytest
import trio

from claudex.store import database
from tests.soak import scale
from tests.soak.dialogue import on_clis, on_fakes, oracle, planted
from tests.soak.dialogue.histories import PROVIDERS, Send, WrongDialogue, draw, play, shortened
from tests.support.agents import AGENTS, add_agents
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
    "steer": "steers_taken",
    "late": "steers_too_late",
    "left": "steers_left_in_the_queue",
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


def relay():
    def send(number, provider, *templates):
        work = [("command", t.format(f"{number}.{index}")) for index, t in enumerate(templates)]
        pieces = (("text", f"text {number}.8"), *work, ("text", f"text {number}.9"))
        return Send("main", provider, True, f"prompt {number}", pieces=pieces)

    work = (*oracle.COMMANDS, oracle.WRITE)
    stopped = send(2, "gemini", oracle.WRITE)
    pieces = (*stopped.pieces[:-1], ("half a text", "text 2.9"))
    stopped = stopped._replace(pieces=pieces, blow="stop", moment="midway")
    return [send(0, "gemini", *work), send(1, "opencode", *work), stopped, send(3, "gemini")]


@pytest.mark.parametrize("number", range(scale(1, 30)))
def test_with_the_real_agents(world, project, rng, figure, number):
    """They are slow to start, so the first history is a short one in which each carries work."""
    add_agents(world, *AGENTS)
    drawn = draw(rng, rng.randint(4, 8), most_pieces=4, providers=(*AGENTS, *AGENTS, *PROVIDERS))
    history = [on_clis.playable(step) for step in (drawn if number else relay())]
    print(listed(history))
    counts = trio.run(play, history, on_clis.Player(world, history))
    figure("The exact dialogue, with Gemini CLI and OpenCode too", histories=1, **named(counts))


@pytest.mark.parametrize("fault", planted.FAULTS)
def test_a_fault_planted_in_the_rule_is_caught(rig, rng, figure, monkeypatch, fault):
    def caught(history):
        return isinstance(fault_in(rig, history), WrongDialogue)

    with monkeypatch.context() as patch:
        planted.plant(fault, patch.setattr)
        drawn = ((tries, draw(rng, 4, most_pieces=4)) for tries in range(1, 200))
        tries, history = next(found for found in drawn if caught(found[1]))
        history = shortened(history, caught)
    assert fault_in(rig, history) is None
    what = fault.replace("_", " ")
    figure(f"Planted fault, {what}: caught by history {tries}, cut down to {len(history)} steps")


def test_a_fault_planted_in_the_rule_is_caught_on_the_real_clis(world, project, provider, other):
    work = [("command", template.format("0.0")) for template in oracle.COMMANDS][:2]
    first = Send("main", provider, True, "prompt 0", pieces=(*work, ("text", "text 0.2")))
    program = [sys.executable, planted.__file__, "two_results_are_swapped"]
    player = on_clis.Player(world, [], program)
    with pytest.raises(WrongDialogue, match=rf"{other} received\n.*0.0 failed.*out 0.0"):
        trio.run(play, [first, Send("main", other, True, "prompt 1")], player)


def test_steers_cross_a_switch_on_the_real_clis(world, project, provider, other):
    """Each model of Codex's, and each way in which Claude Code passes a steer on."""
    command = next(iter(oracle.COMMANDS)).format
    history = []
    for number, (engine, other_model) in enumerate([(provider, False), (other, True)]):
        work = ("command", command(f"{number}.0")), ("steer", oracle.STEER.format(number))
        pieces, late = (*work, ("text", f"text {number}.2")), f"prompt {number} late"
        send = Send("main", engine, True, f"prompt {number}", other_model, pieces=pieces, late=late)
        history.append(on_clis.playable(send))
    history.append(Send("main", provider, True, "the last prompt"))
    counts = trio.run(play, history, on_clis.Player(world, history))
    assert (counts["steer"], counts["late"]) == (2, 1)


def test_a_steer_that_ends_a_stopped_turn_is_in_a_fork_of_it(world, project):
    stopped = Send("main", "codex", True, "prompt 1", blow="stop", moment="midway")
    steered = ("command", oracle.WRITE.format("0.0")), ("steer", oracle.STEER.format(0))
    history = [
        stopped._replace(prompt="prompt 0", pieces=(*steered, ("half a text", "text 0.2"))),
        stopped._replace(pieces=(("half a text", "text 1.0"),)),
        Send("main", "codex", True, "the last prompt"),
    ]
    assert trio.run(play, history, on_clis.Player(world, history))["steer"] == 1


def test_the_oracle_needs_nothing_but_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", oracle.__file__], check=True)
