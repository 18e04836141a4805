import json
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import limits, tools
from tests.support.api import answered
from tests.support.model import Step
from tests.support.world import CLAUDEX


@contextmanager
def asking(world, *arguments):
    """An `ask` that has printed "one", the first word of its answer."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*CLAUDEX, "ask", *arguments], env=world.env, **pipes) as ask:
        try:
            assert ask.stdout.read(3) == b"one"
            yield ask
        finally:
            ask.kill()


def test_stdout_holds_the_answer_and_nothing_else(world, demo):
    done = world.run("ask", "Hello", "there")
    (chat,) = re.findall(r"claudex ask --demo --chat (\w+)", done.stderr)
    (turn,) = demo.turns(chat)
    assert (done.returncode, done.stdout) == (0, turn["text"] + "\n")
    assert (turn["message"], turn["provider"]) == ("Hello there", "claude")
    assert "simulated" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ([], "\ufeff漢字\nand more".encode(), "漢字\nand more"),
        (["Explain:", "-"], b"this", "Explain: this"),
        (["Only this"], b"unread", "Only this"),
    ],
)
def test_the_prompt_comes_from_arguments_or_stdin(world, demo, arguments, stdin, message):
    assert world.run("ask", "--chat", "c", *arguments, stdin=stdin).returncode == 0
    assert demo.turns()[0]["message"] == message


def test_with_no_server_a_chat_carries_on_across_commands_and_engines(world, model):
    for prompt, flags in [("one", []), ("two", ["--engine", "codex"]), ("three", [])]:
        done = world.run("ask", "--live", "--chat", "c", *flags, prompt)
        assert (done.returncode, done.stdout, done.stderr) == (0, f"re: {prompt}\n", "")
    assert [request.provider for request in model.received] == ["claude", "codex", "codex"]
    assert model.last.dialogue == answered("one", "two", "three")


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "words"),
    [
        ([], b"", 1, "empty"),
        ([], b"caf\xe9", 1, "not UTF-8"),
        (["--chat", "no/good", "Hello"], b"", 1, "chatId"),
        (["--engine", "another", "Hello"], b"", 2, "--engine"),
        (["--json", "--events", "Hello"], b"", 2, "not both"),
        (["--json", "--chat", "no/good", "Hello"], b"", 1, "chatId"),
        (["--effort", "heroic", "Hello"], b"", 1, "no effort 'heroic'"),
    ],
)
def test_a_mistake_exits_non_zero_with_its_cause(world, arguments, stdin, status, words):
    done = world.run("ask", *arguments, stdin=stdin)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_a_failed_turn_exits_1_with_advice(world, model):
    model.on("one", Step(status=401, times=5))
    done = world.run("ask", "--live", "one")
    assert (done.returncode, done.stdout) == (1, "")
    assert "claude auth login" in done.stderr


def test_a_demo_server_never_answers_for_a_live_one(world, demo):
    done = world.run("ask", "--live", "Hello")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{demo.url} is in demo mode" in done.stderr


@pytest.mark.parametrize("served", [True, False], ids=["a server", "no server"])
def test_ctrl_c_stops_the_turn(world, model, served):
    step = model.on("slow", Step("one two", hold=1))
    server = world.serve("--live") if served else None
    with asking(world, "--live", "--chat", "c", "slow") as ask:
        ask.send_signal(signal.SIGINT)
        assert (ask.communicate(timeout=30), ask.returncode) == ((b"\n", b"Stopped.\n"), 130)
    assert step.hung_up.wait(30)
    (turn,) = (server or world.serve("--live")).turns()
    assert (turn["status"], turn["text"]) == ("interrupted", "one")


def test_a_server_that_dies_mid_answer_is_an_error(world, model, live):
    model.on("slow", Step("one two", hold=1))
    with asking(world, "slow") as ask:
        live.kill()
        _, stderr = ask.communicate(timeout=30)
    assert ask.returncode == 1
    assert stderr.startswith(b"Error: Lost the server")


@pytest.mark.parametrize(
    ("again", "flags", "stdout"),
    [
        ("one two three", [], "one two three\n"),
        ("quite another", [], "one two\nquite another\n"),
        ("quite another", ["--no-stream"], "quite another\n"),
    ],
)
def test_retracted_text_is_not_repeated_or_passed_off(world, model, again, flags, stdout):
    """Field case 5."""
    model.on("count", Step("one two three", cut=2), Step(again))
    done = world.run("ask", "--live", "--engine", "codex", *flags, "count")
    assert (done.returncode, done.stdout) == (0, stdout)
    assert ("withdrew the text above" in done.stderr) == (stdout.count("\n") == 2)


def test_it_waits_for_the_reset_when_asked_to(world, model):
    model.on("one", limits.spent_until("codex", limits.in_seconds(5)))
    done = world.run("ask", "--live", "--engine", "codex", "--wait-for-reset", "one")
    assert (done.returncode, done.stdout) == (0, "re: one\n")
    assert "waiting until" in done.stderr


def test_ctrl_c_cancels_the_wait(world, model, live):
    model.on("one", limits.spent_until("codex", limits.in_seconds(3600)))
    argv = [*CLAUDEX, "ask", "--engine", "codex", "--chat", "c", "--wait-for-reset", "one"]
    with subprocess.Popen(argv, env=world.env, stderr=subprocess.PIPE) as ask:
        assert b"waiting until" in ask.stderr.readline()
        ask.send_signal(signal.SIGINT)
        assert (ask.stderr.read(), ask.wait()) == (b"Stopped.\n", 130)
    assert live.get("/api/chats/c")["wait"] is None


def test_json_is_the_one_turn_that_finished_even_after_a_failover(world, model):
    text = "漢字\u2028\x1b[2J\nend"
    model.on("one", tools.spent("claude"))
    model.on("", Step([text]))
    done = world.run("ask", "--live", "--json", "--failover", "one")
    (turn,) = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, turn["text"], turn["provider"]) == (0, text, "codex")
    assert {"chatId": turn["chatId"], **world.serve("--live").turns(turn["chatId"])[-1]} == turn


def test_json_of_a_failed_turn_holds_its_error(world, model):
    model.on("one", Step(status=401, times=5))
    done = world.run("ask", "--live", "--json", "one")
    turn = json.loads(done.stdout)
    assert (done.returncode, turn["status"], turn["text"]) == (1, "failed", "")
    assert turn["error"]["kind"] == "auth"


def test_events_come_as_they_happen_and_end_with_the_stop(world, model):
    model.on("slow", Step("one two", hold=1))
    argv = [*CLAUDEX, "ask", "--live", "--events", "slow"]
    with subprocess.Popen(argv, env=world.env, stdout=subprocess.PIPE) as ask:
        events = []
        for line in ask.stdout:
            events.append(json.loads(line))
            if events[-1].get("text") == "one":
                ask.send_signal(signal.SIGINT)
    assert (events[0]["type"], events[-1]["type"]) == ("turn.started", "turn.ended")
    assert (events[-1]["status"], ask.returncode) == ("interrupted", 130)
