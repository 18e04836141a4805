"""The real CLIs at their vendors' limits: every kind of exhaustion fails over, and nothing else."""

import itertools

import pytest

from tests.support import limits, tools
from tests.support.model import Step
from tests.support.world import World

RESET = limits.in_seconds(7200)
NEW_YEAR = 4070908800
REGAIN = "You will regain access on 2099-01-01 at 00:00 UTC."
WAIT, CREDIT, PAUSE = "or wait", "Add credit", "Wait a minute"
_chats = (f"c{number}" for number in itertools.count())


def refusal(status, message="scripted", headers=None, **error):
    error = {"message": message, **error}
    return [Step(status=status, headers=headers or {}, error=error, times=30)]


def tier(message):
    return refusal(429, message, details={"error_code": "enforced_spend_limit_reached"})


LATER = {"retry-after": 3600}
NO_CREDITS = {"overage_status": "rejected", "overage_disabled_reason": "out_of_credits"}
POLICY = limits.unified(
    status="rejected",
    overage_status="rejected",
    overage_disabled_reason="org_service_level_disabled",
)
PAID = Step(tools=[("Absent", {})], headers=limits.paid_for("claude", RESET))
# The steps, and then the failure's kind, its advice and its reset.
WITH_A_LOGIN = {
    "window": (refusal(429, headers=limits.rejected(RESET)), "usage_limit", WAIT, RESET),
    "cap on credits": (
        refusal(429, headers=limits.rejected(RESET, **NO_CREDITS)),
        *("usage_limit", WAIT, RESET),
    ),
    "extra usage": (refusal(400, "You're out of extra usage."), "usage_limit", CREDIT, None),
    "credits required": (
        refusal(429, details={"error_code": "credits_required"}),
        *("usage_limit", CREDIT, None),
    ),
    "throttle": (refusal(429, headers=LATER), "rate_limited", PAUSE, None),
    "1M window": (
        refusal(429, "Usage credits are required for long context requests."),
        *("model_not_found", "Choose one from its list", None),
    ),
    "policy": (refusal(429, headers=POLICY), "other", "disabled for your org", None),
    "overage, then overload": ([PAID, *refusal(529)], "overloaded", "in a moment", None),
    "overage, then throttle": ([PAID, *refusal(429, headers=LATER)], "rate_limited", PAUSE, None),
}
WITH_A_KEY = {
    "prepaid credit": (
        refusal(400, "Your credit balance is too low to access the Anthropic API."),
        *("usage_limit", CREDIT, None),
    ),
    "payment": (refusal(402, type="billing_error"), "usage_limit", CREDIT, None),
    "own limit": (
        refusal(400, f"You have reached your specified API usage limits. {REGAIN}"),
        *("usage_limit", CREDIT, NEW_YEAR),
    ),
    "workspace limit": (
        refusal(400, "You have reached your specified workspace API usage limits."),
        *("usage_limit", CREDIT, None),
    ),
    "tier": (
        tier(f"You have reached your API usage limits. {REGAIN}"),
        "usage_limit",
        CREDIT,
        NEW_YEAR,
    ),
    "gateway": (
        refusal(429, "spend limit reached", {"x-should-retry": "false"}),
        *("usage_limit", WAIT, None),
    ),
    "throttle": (refusal(429, headers=LATER), "rate_limited", PAUSE, None),
    "a 400 that quotes a limit": (
        refusal(400, "messages.0: unexpected text: You're out of extra usage"),
        *("other", "Retry", None),
    ),
}


def shared_world(tmp_path_factory, login):
    world = World(tmp_path_factory.mktemp("limits"))
    world.env["CLAUDE_CODE_MAX_RETRIES"] = "1"
    if login:
        limits.subscribe(world)
    world.serve("--live")
    yield world
    world.close()


@pytest.fixture(scope="module")
def with_login(tmp_path_factory):
    yield from shared_world(tmp_path_factory, True)


@pytest.fixture(scope="module")
def with_key(tmp_path_factory):
    yield from shared_world(tmp_path_factory, False)


def check(world, steps, kind, advice, reset):
    (live,), chat = world.servers, next(_chats)
    world.model.forget_script()
    world.model.on("one", *steps)
    live.say("one", chat=chat)
    (turn,) = live.turns(chat)
    error = turn["error"]
    assert (error["kind"], error["resetsAt"]) == (kind, reset)
    assert advice in error["message"]
    assert (turn["usage"] is None) == (steps[0] is not PAID)
    world.model.forget_script()
    moved = live.http.post(f"/api/chats/{chat}/failover", json={"turnId": turn["turnId"]})
    assert moved.status_code == (200 if kind == "usage_limit" else 409)


@pytest.mark.parametrize("case", WITH_A_LOGIN)
def test_claude_with_a_login(with_login, case):
    check(with_login, *WITH_A_LOGIN[case])


@pytest.mark.parametrize("case", WITH_A_KEY)
def test_claude_with_a_key(with_key, case):
    check(with_key, *WITH_A_KEY[case])


def test_a_throttle_leaves_the_meter_alone(with_login):
    (live,), used = with_login.servers, limits.unified(status="allowed", **{"5h_utilization": 0.4})
    used |= limits.unified(**{"5h_reset": RESET})
    with_login.model.on("meter", Step("ok", headers=used), Step(status=429, headers=LATER))
    for _ in range(2):
        live.say("meter", chat="meter")
        assert [each["usedPercent"] for each in live.get("/api/allowances")["claude"]] == [40]


def test_codex_out_of_credit_says_to_add_some(live, model):
    model.on("one", Step(status=429, error={"type": "insufficient_quota"}))
    error = live.say("one", "codex").ended["error"]
    assert (error["kind"], CREDIT in error["message"]) == ("usage_limit", True)


def test_overage_is_announced_once_and_marked_while_it_lasts(world, model, provider):
    limits.subscribe(world)
    live, paid = world.serve("--live"), Step("ok", headers=limits.paid_for(provider, RESET))
    within = limits.window(1, RESET) | limits.unified(status="allowed", overage_status="rejected")
    model.on("one", paid, paid, Step("ok", headers=within), paid)
    heard = []
    for chat in "abbb":
        notices = live.say("one", provider, chat).notices
        marks = [each.get("overage") for each in live.get("/api/allowances")[provider]]
        heard.append((notices, any(marks)))
    assert heard == [(["overage"], True), ([], True), ([], False), (["overage"], True)]


def test_codex_keeps_each_of_its_limits_apart(live, model):
    def own(percent):
        named = {"x-codex-bengalfox-limit-name": "Bengalfox"}
        return limits.window(percent, RESET + 999, "codex-bengalfox") | named

    def reset_of(headers):
        model.on("two", Step(status=429, headers=headers, error={"type": "usage_limit_reached"}))
        return live.say("two", "codex").ended["error"]["resetsAt"]

    def meter():
        return [(a["usedPercent"], a["resetsAt"]) for a in live.get("/api/allowances")["codex"]]

    model.on("one", *(Step("ok", headers=each) for each in (limits.window(40, RESET), own(100))))
    for _ in range(2):
        live.say("one", "codex")
        assert meter() == [(40, RESET)]
    assert reset_of(own(100) | {"x-codex-active-limit": "codex_bengalfox"}) == RESET + 999
    assert meter() == [(40, RESET)]
    assert reset_of(limits.window(100, RESET) | own(100)) == RESET
    assert reset_of({}) == RESET  # An update with no windows clears none.
    assert meter() == [(100, RESET)]


def test_a_refused_turn_has_spent_nothing(world, model, provider):
    """In the session of the turn before, in a fork of that, and in one resumed after a restart."""
    limits.subscribe(world)
    model.on("two", *[limits.spent_until(provider, RESET)] * 3)
    live = world.serve("--live")
    for prompt in ("one", "two", "two", "three"):
        live.say(prompt, provider)
    live.close()
    live = world.serve("--live")
    live.say("two", provider)
    spent = [turn["usage"] and turn["usage"]["inputTokens"] for turn in live.turns()]
    assert spent == [150, None, None, 150, None]


def test_spent_credit_is_not_taken_for_a_refused_handoff(with_key):
    (live,), model, project = with_key.servers, with_key.model, with_key.root / "project"
    project.mkdir()
    model.forget_script()
    model.on("work", tools.run("codex", "echo hello"))
    live.say("work", "codex", "handoff", project=str(project), access="full")
    model.on("two", *WITH_A_KEY["own limit"][0])
    stream = live.say("two", chat="handoff")
    assert stream.ended["error"]["kind"] == "usage_limit"
    assert stream.notices == []
