"""What goes wrong with real engines, and what the user is then told."""

import signal
import time

import pytest

from tests.support import tools
from tests.support.api import answered
from tests.support.model import Step
from tests.support.world import alive, eventually

TOO_LONG = {"message": "prompt is too long: 1200000 tokens > 1000000 maximum"}
FAILURES = [
    ("claude", Step(status=401), "auth", "claude auth login"),
    ("claude", tools.spent("claude"), "usage_limit", "Switch to Codex"),
    ("claude", Step(status=429, headers={"retry-after": 0}), "rate_limited", "Wait a minute"),
    ("claude", Step(status=400, error=TOO_LONG), "context_overflow", "Shorten"),
    ("claude", Step(status=529), "overloaded", "Retry in a moment"),
    ("claude", Step(status=404), "model_not_found", "from its list"),
    ("claude", Step(status=400), "other", "Retry"),
    ("codex", Step(status=401), "auth", "codex login"),
    ("codex", Step(status=429, error={"type": "usage_limit_reached"}), "usage_limit", "to Claude"),
    ("codex", Step(status=429), "rate_limited", "Wait a minute"),
    (
        "codex",
        Step(status=400, error={"code": "context_length_exceeded"}),
        "context_overflow",
        "Sh",
    ),
    ("codex", Step(status=503, error={"code": "server_is_overloaded"}), "overloaded", "Retry in"),
    ("codex", Step(status=404, error={"code": "model_not_found"}), "model_not_found", "its list"),
    ("codex", Step(status=400), "other", "Retry"),
]


@pytest.mark.parametrize(
    ("provider", "step", "kind", "advice"), FAILURES, ids=[f"{f[0]}-{f[2]}" for f in FAILURES]
)
def test_each_kind_of_failure_says_what_to_do(world, model, provider, step, kind, advice):
    if kind in ("rate_limited", "overloaded"):  # Or Claude would try for three minutes.
        world.env["CLAUDE_CODE_MAX_RETRIES"] = "1"
    model.on("one", *[step] * 30)
    stream = world.serve("--live").say("one", provider)
    assert (stream.status, stream.ended["error"]["kind"]) == ("failed", kind)
    assert advice in stream.ended["error"]["message"]
    assert stream.text == ""
    if kind == "auth":  # Field case 6: Claude alone would try eleven times.
        assert len(model.received) <= 2


def test_a_spent_subscription_says_when_it_resets(world, model, provider):
    world.subscribe_to_claude()
    del world.env["ANTHROPIC_API_KEY"]
    reset = int(time.time()) + 7200
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": reset,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "x-codex-primary-used-percent": 100,
        "x-codex-primary-window-minutes": 300,
        "x-codex-primary-reset-at": reset,
    }
    kind = {"type": "usage_limit_reached"} if provider == "codex" else {}
    model.on("one", Step(status=429, headers=headers, error=kind))
    error = world.serve("--live").say("one", provider).ended["error"]
    assert (error["kind"], error["resetsAt"]) == ("usage_limit", reset)


def test_the_words_of_an_answer_decide_nothing(live, model, provider):
    model.on("one", Step("You've hit your usage limit. Invalid API key. API Error: 429"))
    assert live.say("one", provider).status == "completed"


def test_claude_signed_out(world):
    del world.env["ANTHROPIC_API_KEY"]
    live = world.serve("--live")
    assert live.get("/api/engines/claude")["problem"]["kind"] == "auth"
    assert live.say("one").ended["error"]["kind"] == "auth"


def test_a_missing_engine_leaves_the_other_working(world, provider, other):
    world.env[f"{provider.upper()}_PATH"] = str(world.root / "nowhere")
    live = world.serve("--live")
    error = live.say("one", provider).ended["error"]
    assert error["kind"] == "engine_missing"
    assert f"{provider.upper()}_PATH" in error["message"]
    assert live.get(f"/api/engines/{provider}")["problem"]["kind"] == "engine_missing"
    assert live.say("two", other).status == "completed"


def test_an_engine_that_dies_mid_reply(live, model, provider, other):
    """Field case 2."""
    bystander = model.on("elsewhere", Step("a b c", hold=1))
    model.on("one", Step("partial text", hold=1))
    with live.sending("elsewhere", other, "b") as far, live.sending("one", provider) as stream:
        stream.until("text.delta")
        live.engines(provider)[0].kill()
        assert stream.finish().ended["error"]["kind"] == "engine_crashed"
        bystander.release.set()
        assert far.finish().text == "a b c"
    assert live.turns()[0]["text"] == "partial"
    assert live.say("two", provider).status == "completed"


def test_an_engine_that_ignores_stop(live, model, provider):
    """Field case 2."""
    model.on("one", Step("partial text", hold=1))
    with live.sending("one", provider) as stream:
        stream.until("text.delta")
        (engine,) = live.engines(provider)
        engine.suspend()
        live.interrupt()
        assert (stream.finish().status, stream.text) == ("interrupted", "partial")
    assert live.say("two", provider).status == "completed"
    assert not alive([engine])


def test_a_cut_stream_is_said_once(live, model, provider):
    """Field cases 4 and 5."""
    model.on("count", Step("one two three", cut=2), Step("one two three"))
    stream = live.say("count", provider)
    assert [event["text"] for event in stream.of("text.retracted")] == ["one two"]
    assert len(stream.of("turn.retrying")) == 1
    assert stream.text == live.turns()[0]["text"] == "one two three"


def test_a_line_of_8_mb(live, model, provider):
    """Field case 1."""
    text = "漢字\u2028😀x" * 600_000
    model.on("one", Step([text]))
    assert live.say("one", provider).text == text
    assert live.turns()[0]["text"] == text


def test_surrogate_halves(live, model, provider):
    """Field case 1."""
    model.on("half", Step(["a\ud83d", "\ude00b"]))
    stream = live.say("half \ud83d of 😀", provider)
    assert model.last.dialogue == answered("half \ufffd of 😀")
    assert stream.text == "a😀b"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_engine_outlives_the_gateway(live, model, how):
    held = [model.on(name, Step("a b", hold=1)) for name in ("claude", "codex")]
    with live.sending("claude", "claude", "a") as a, live.sending("codex", "codex", "b") as b:
        a.until("text.delta")
        b.until("text.delta")
        processes = live.descendants()
        live.process.send_signal(how)
        assert live.process.wait(10) == (-how if how == signal.SIGKILL else 0)
        if how != signal.SIGKILL:
            assert a.finish().status == b.finish().status == "interrupted"
    eventually(lambda: not alive(processes), 10)
    assert all(step.hung_up.wait(5) for step in held)


def test_twenty_switches_then_sigkill(live, model):
    """Field case 8. The wait catches a death signal that follows trio's idle threads out."""
    prompts = [f"prompt {number}" for number in range(21)]
    for number, prompt in enumerate(prompts):
        live.say(prompt, ("claude", "codex")[number % 2])
    assert model.last.dialogue == answered(*prompts)
    processes = live.descendants()
    assert len(live.engines("claude")) == len(live.engines("codex")) == 1
    model.on("last", Step("a b", hold=1))
    with live.sending("last") as stream:
        stream.until("text.delta")
        time.sleep(11)
        assert alive(processes) == processes
        live.kill()
    eventually(lambda: not alive(processes), 10)
