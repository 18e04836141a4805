"""`claudex doctor --try`, on the real CLIs, with a model that knows only what it is sent."""

import re
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import tools
from tests.support.engines import NAMES
from tests.support.entries import Result
from tests.support.model import Step
from tests.support.world import CLAUDEX, alive

RUN, ASK = "Run exactly", "Which word"
PASSED = "passed. The word crossed as native tool calls"


def word_in(request):
    """The word that a result holds, or the text that stands for one."""
    texts = "\n".join(getattr(entry, "text", "") for entry in request.entries)
    found = re.search(r" ([0-9a-f]{8})(?:\\n|\"|$)", texts, re.MULTILINE)
    return found and found[1]


def command_in(request):
    return re.search("`(.+)`", request.prompt)[1]


def obedient(request):
    if ASK in request.prompt:
        return Step(word_in(request) or "NONE")
    if isinstance(request.entries[-1], Result):
        return Step("Done.")
    return tools.run(request.provider, command_in(request))


@pytest.fixture(autouse=True)
def a_model_that_obeys(model):
    model.otherwise = obedient


def tried(world):
    """The exit status, and the verdict on the switch away from each engine."""
    done = world.run("doctor", "--try")
    assert done.stderr.startswith("This spends a few tokens")
    assert len(done.stderr.splitlines()) == 1, done.stderr
    lines = done.stdout.splitlines()
    assert len(lines) == 5, done.stdout
    assert not re.search(rf"dummy|{world.root}|127\.0", done.stdout)
    assert_nothing_is_left(world)
    verdicts = [line.partition(": ")[2] for line in lines[3:]]
    return done.returncode, dict(zip(NAMES, verdicts, strict=True)), done.stdout


def assert_nothing_is_left(world):
    assert not list((world.root / "tmp").iterdir())
    assert not list(world.home.glob(".*/projects/*")) + list(world.home.glob(".*/sessions/*/*"))
    secrets = [RUN, *filter(None, map(word_in, world.model.received))]
    for file in filter(lambda path: path.is_file(), world.home.rglob("*")):
        assert not [text for text in secrets if text.encode() in file.read_bytes()], file


def test_the_word_crosses_each_switch_in_a_result_alone(world, model):
    status, verdicts, report = tried(world)
    assert status == 0, report
    assert all(verdict.startswith(PASSED) for verdict in verdicts.values())
    assert re.match(r"Claudex \d.*\nClaude \d+\.\d+.*api_key\nCodex \d+\.\d+.*api_key\n", report)
    asked = [request for request in model.received if ASK in request.prompt]
    assert [request.provider for request in asked] == ["codex", "claude"]
    assert len(model.received) == 6
    assert word_in(asked[0]) != word_in(asked[1])
    for request in asked:
        (holder,) = (entry for entry in request.entries if word_in(request) in str(entry))
        assert isinstance(holder, Result)
        assert request.raw.count(word_in(request)) == 1
    assert not world.data.exists()


def test_beside_a_running_server_it_reports_the_fallback_and_adds_no_chat(world, model, demo):
    model.refuses_carried_calls |= set(NAMES)
    status, verdicts, _ = tried(world)
    assert status == 0
    for verdict in verdicts.values():
        assert verdict.startswith("passed. The word crossed as text, since the service refused")
    assert demo.get("/api/chats")["chats"] == []


def test_a_lost_word_is_a_failure_and_a_command_that_was_not_run_is_not(world, model):
    def forgetful(request):
        return Step("0123abcd") if request.provider == "codex" else obedient(request)

    model.otherwise = forgetful
    status, verdicts, _ = tried(world)
    assert status == 1
    assert verdicts["claude"].startswith("FAILED. The work was accepted as native tool calls, but")
    assert verdicts["codex"] == "inconclusive. Codex did not run the command."


def test_a_word_that_is_repeated_proves_nothing(world, model):
    def talkative(request):
        return Step(f"It is {word.upper()}") if (word := word_in(request)) else obedient(request)

    model.otherwise = talkative
    status, verdicts, _ = tried(world)
    assert status == 1
    for provider, name in NAMES.items():
        assert verdicts[provider] == f"inconclusive. {name} repeated the word. Try again."
    assert not [request for request in model.received if ASK in request.prompt]


def test_a_receiver_that_runs_anything_proves_nothing(world, model):
    model.on(ASK, tools.run("codex", "ls"), tools.run("claude", "ls"))
    status, verdicts, _ = tried(world)
    assert status == 1
    assert verdicts["claude"].startswith("inconclusive. Codex used a tool")
    assert verdicts["codex"].startswith("inconclusive. Claude used a tool")


def test_nothing_but_the_one_command_is_allowed(world, model):
    def greedy(request):
        return tools.run(request.provider, f"{command_in(request)}; touch {world.root}/touched")

    model.otherwise = greedy
    status, verdicts, _ = tried(world)
    assert (status, (world.root / "touched").exists()) == (1, False)
    for provider, name in NAMES.items():
        assert verdicts[provider].startswith(f"inconclusive. {name} used a tool")


def test_with_one_engine_signed_out_no_token_is_spent(world, model):
    del world.env["ANTHROPIC_API_KEY"]
    status, verdicts, report = tried(world)
    assert (status, set(verdicts.values()), model.received) == (1, {"not tried."}, [])
    assert "Run `claude auth login`" in report


def test_a_spent_allowance_is_named_without_the_services_words(world, model):
    spent = tools.spent("codex")
    spent.error["message"] = f"dummy-key of {world.home} is spent"
    model.otherwise = lambda request: spent if request.provider == "codex" else obedient(request)
    status, verdicts, _ = tried(world)
    assert status == 1
    for verdict in verdicts.values():
        assert verdict.startswith("FAILED. [usage_limit] Codex's allowance is used up.")


def test_an_engine_that_never_answers_is_given_up_on(world, model):
    model.otherwise = lambda request: Step("Hm", hold=0)
    hasty = "from claudex.cli import main, trial; trial._TURN_SECONDS = 1; main()"
    argv = [sys.executable, "-c", hasty, "doctor", "--try"]
    done = subprocess.run(argv, env=world.env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout.count("did not finish within 1 s")) == (1, 2)
    assert_nothing_is_left(world)


def test_ctrl_c_leaves_nothing_behind_even_if_pressed_twice(world, model):
    held = model.on(ASK, Step("Hm", hold=0))
    argv = [*CLAUDEX, "doctor", "--try"]
    with subprocess.Popen(argv, env=world.env, stderr=subprocess.PIPE, text=True) as process:
        assert held.reached.wait(60)
        engines = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert held.hung_up.wait(30)
        process.send_signal(signal.SIGINT)
        assert len(process.stderr.readlines()) == 1
    assert process.returncode in (130, -signal.SIGINT)  # The second may come after all is done.
    assert not alive(engines)
    assert_nothing_is_left(world)
