"""What follows a spent allowance: failover, the queue, and the wait for a reset."""

import time

import pytest
import trio

from claudex.engines.catalog import Engines
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Pick
from tests.support.fake_claude import ClaudeAnswer
from tests.support.rig import Client, settle

START, HOUR = 1_800_000_000, 3600


class Accounts:
    """The wall clock, and both engines' allowances. `resets` holds those that are spent."""

    def __init__(self):
        self.slept = 0
        self.resets = {}
        self.asked = []

    def now(self):
        return START + trio.current_time() + self.slept

    def spend(self, **seconds):
        self.resets |= {key: after and self.now() + after for key, after in seconds.items()}

    def answer(self, answer):
        provider = "claude" if isinstance(answer, ClaudeAnswer) else "codex"
        self.asked.append((provider, answer.dialogue[-1][1]))
        reset = self.resets.get(provider, 0)
        if reset is not None and 0 <= reset <= self.now():
            return answer.finish("done")
        reset = reset and abs(reset)  # A negative one is named, but never comes.
        if provider == "claude":
            info = {"status": "rejected", "rateLimitType": "five_hour", "resetsAt": reset}
            answer.cli.emit({"type": "rate_limit_event", "rate_limit_info": info})
            result = {"type": "result", "is_error": True, "api_error": "usage_limit_reached"}
            return answer.cli.emit(result)
        limit = {"primary": {"usedPercent": 100, "resetsAt": reset}}
        answer.notify("account/rateLimits/updated", rateLimits=limit)
        error = {"codexErrorInfo": "usageLimitExceeded"}
        turn = {"id": answer.id, "status": "failed", "error": error}
        return answer.notify("turn/completed", turn=turn)


@pytest.fixture
def accounts(closed_rig, monkeypatch):
    accounts = Accounts()
    closed_rig.stage.model = accounts.answer
    real = time.time
    monkeypatch.setattr(
        time, "time", lambda: accounts.now() if trio.lowlevel.in_trio_run() else real()
    )
    return accounts


async def chat(rig):
    return await rig.gateway.perform(c.GetChat("c"))


async def last(rig):
    await settle()
    return (await chat(rig))["turns"][-1]


async def queue(rig, message, provider="claude", **fields):
    await rig.gateway.perform(c.Enqueue("c", message, provider, **fields))


def how(turn):
    return turn["provider"], turn["model"], turn["effort"]


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("picked", [False, True])
async def test_a_failover_uses_the_choice_for_its_engine(
    clock, accounts, rig, provider, other, by_hand, picked
):
    await rig.send("one", other, model="last", effort="low")
    accounts.spend(**{provider: HOUR})
    picks = {other: Pick("picked")} if picked else {}
    turn = await rig.send("two", provider, failover=not by_hand, picks=picks, parent_id=None)
    if by_hand:
        await rig.gateway.perform(c.Failover("c", turn, picks=picks))
    assert how(await last(rig)) == ((other, "picked", None) if picked else (other, "last", "low"))


async def test_each_side_of_a_compare_uses_its_own_choice(clock, accounts, rig):
    await rig.send("one", "codex", model="last", effort="low")
    for picks, wanted in [({}, ("last", "low")), ({"codex": Pick("picked")}, ("picked", None))]:
        await rig.send("two", model="mine", compare=True, picks=picks, parent_id=None)
        turn = await last(rig)
        assert (how(turn), how(turn["rival"])) == (("claude", "mine", None), ("codex", *wanted))


@pytest.mark.parametrize("by_hand", [False, True])
async def test_the_queue_follows_the_engine_that_took_over(clock, accounts, rig, by_hand):
    accounts.spend(claude=HOUR)
    rig.stage.hold("answer")
    turn = await rig.send("one", failover=not by_hand, picks={"codex": Pick("picked")})
    await queue(rig, "two", model="fake")
    await queue(rig, "three", picks={"codex": Pick("own")})
    rig.stage.release()
    await settle()
    if by_hand:
        await rig.gateway.perform(c.Failover("c", turn, picks={"codex": Pick("picked")}))
        await settle()
    assert accounts.asked == [("claude", "one"), *(("codex", n) for n in ("one", "two", "three"))]
    assert [turn["model"] for turn in (await chat(rig))["turns"]] == ["picked", "picked", "own"]
    shown = [[e["provider"] for e in news["queue"]] for news in rig.events("queue.updated", None)]
    assert ["codex", "codex"] in shown


async def test_both_are_said_to_be_spent_and_each_is_still_tried(clock, accounts, rig):
    accounts.spend(claude=HOUR, codex=2 * HOUR)
    await rig.gateway.perform(c.Failover("c", await rig.send("one")))
    for _ in range(2):
        error = (await last(rig))["error"]
        assert {each["provider"]: each["resetsAt"] for each in error["spent"]} == accounts.resets
        assert error["message"].startswith("Both Claude and Codex have used up")
        assert error["message"].count("resets at") == 2
        await rig.send("two")
    del accounts.resets["codex"]
    await rig.send("three", "codex")
    await rig.send("four")
    assert "Switch to Codex" in (await last(rig))["error"]["message"]
    assert len(accounts.asked) == 6


async def test_a_turn_waits_for_the_earliest_reset_and_its_queue_follows(clock, accounts, rig):
    accounts.spend(claude=HOUR, codex=2 * HOUR)
    sender = Client()
    send = c.Send("c", "one", "claude", "fake", "low", "r", failover=True, wait_for_reset=True)
    await rig.gateway.perform(send, sender.listener)
    await trio.sleep(HOUR - 10)
    await queue(rig, "two", "codex")
    wait = (await chat(rig))["wait"]
    assert (wait["provider"], wait["until"]) == ("claude", accounts.resets["claude"] + 1)
    assert (len(accounts.asked), sender.of("wait.updated")[0]["wait"]) == (2, wait)
    await trio.sleep(20)
    assert accounts.asked[2:] == [("claude", "one"), ("claude", "two")]
    assert how((await chat(rig))["turns"][0]) == ("claude", "fake", "low")
    assert (await chat(rig))["wait"] is None
    again = Client()
    await rig.gateway.perform(send, again.listener)
    for client in (sender, again):
        assert [e["status"] for e in client.of("turn.ended")] == ["failed", "failed", "completed"]
        assert client.dropped


async def test_a_wait_outlasts_a_restart_and_a_sleep(clock, accounts, closed_rig):
    async with closed_rig.open() as rig:
        accounts.spend(claude=HOUR)
        await rig.gateway.perform(c.WaitForReset("c", await rig.send("one")))
    async with closed_rig.open():
        await trio.sleep(60)
        assert len(accounts.asked) == 1
        accounts.slept = HOUR
        await trio.sleep(6)
        assert accounts.asked == [("claude", "one")] * 2


async def test_a_wait_ends_if_its_engine_leaves_the_failover_order(clock, accounts, rig):
    accounts.spend(claude=HOUR, codex=2 * HOUR)
    await rig.gateway.perform(c.Send("c", "one", "claude", failover=True, wait_for_reset=True))
    await trio.sleep(60)
    assert (await chat(rig))["wait"]["provider"] == "claude"
    engines = rig.gateway.services.engines
    engines.become(Engines(engines.values(), ("codex",)))
    await trio.sleep(HOUR)
    assert (len(accounts.asked), (await chat(rig))["wait"]) == (2, None)


ENDINGS = {
    "cancel": lambda first: c.CancelWait("c"),
    "stop": lambda first: c.Interrupt("c"),
    "delete": lambda first: c.DeleteChat("c"),
    "archive": lambda first: c.ChangeChat("c", archived=True),
    "send": lambda first: c.Send("c", "new", "codex"),
    "move": lambda first: c.MoveHead("c", first),
}


@pytest.mark.parametrize("ending", ENDINGS)
async def test_what_ends_a_wait(clock, accounts, rig, ending):
    first, sender = await rig.send("zero"), Client()
    accounts.spend(claude=HOUR)
    send = c.Send("c", "one", "claude", parent_id=None, wait_for_reset=True)
    await rig.gateway.perform(send, sender.listener)
    await trio.sleep(120)
    await rig.gateway.perform(c.ChangeChat("c", title="A new name changes nothing"))
    assert sender.events[-1]["wait"]
    await rig.gateway.perform(ENDINGS[ending](first))
    await trio.sleep(2 * HOUR)
    assert accounts.asked.count(("claude", "one")) == 1
    assert (sender.events[-1]["wait"], sender.dropped) == (None, True)


async def test_tries_are_bounded(clock, accounts, rig):
    accounts.resets["claude"] = -(accounts.now() + 60)
    await rig.send("one", wait_for_reset=True)
    await trio.sleep(600)
    assert len(accounts.asked) == 4
    await trio.sleep(24 * HOUR)
    assert (len(accounts.asked), (await chat(rig))["wait"]) == (6, None)
    assert "5 times" in (await last(rig))["parts"][-1]["message"]


async def test_with_no_known_reset_there_is_no_wait(clock, accounts, rig):
    accounts.spend(claude=None)
    turn = await rig.send("one", wait_for_reset=True)
    assert (await chat(rig))["wait"] is None
    assert "No reset time is known" in (await last(rig))["parts"][-1]["message"]
    with pytest.raises(Refusal, match="No reset time is known"):
        await rig.gateway.perform(c.WaitForReset("c", turn))


async def test_an_engine_that_is_signed_out_does_not_cost_the_wait(clock, accounts, rig):
    def model(answer):
        if isinstance(answer, ClaudeAnswer):
            return accounts.answer(answer)
        turn = {"id": answer.id, "status": "failed", "error": {"codexErrorInfo": "unauthorized"}}
        return answer.notify("turn/completed", turn=turn)

    rig.stage.model = model
    accounts.spend(claude=HOUR)
    await rig.send("one", failover=True, wait_for_reset=True)
    assert (await last(rig))["error"]["kind"] == "auth"
    await trio.sleep(HOUR + 10)
    assert (await last(rig))["text"] == "done"


async def test_codex_is_asked_for_the_main_limit_that_another_hid(clock, rig):
    rig.stage.hold("answer")
    await rig.send("one", "codex")
    cli, asked = rig.stage.cli, []
    cli.hear = asked.append
    own = {"limitId": "codex_bengalfox", "primary": {"usedPercent": 7}}
    rig.stage.answer.notify("account/rateLimits/updated", rateLimits=own)
    await settle()
    assert [request["method"] for request in asked] == ["account/rateLimits/read"]
    both = {"codex": {"primary": {"usedPercent": 40}}, "codex_bengalfox": own}
    cli.respond(asked[0], {"rateLimitsByLimitId": both})
    await settle()
    (meter,) = (await rig.gateway.perform(c.GetAllowances()))["codex"]
    assert meter["usedPercent"] == 40
