"""The real SDK and the double: streams that drop, sandboxes that pause or go, and the walls."""

import hashlib

import httpx
import pytest
import trio
from e2b import CommandExitException, Sandbox

from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import commands
from claudex.sandbox.e2b import link, service
from tests.sandbox.rig import as_engine, ask, drain, script, sh, succeeds, website
from tests.support import tools
from tests.support.model import Step

# What it writes after the first word is written while nobody listens.
ON_CUE = "echo ready; until [ -e cue ]; do sleep 0.02; done; seq 20000; touch written; cat"
COUNTED = "".join(f"{number}\n" for number in range(1, 20001))


async def until(check):
    with trio.fail_after(60):
        while not check():
            await trio.sleep(0.02)


async def test_a_403_is_a_refusal_with_its_reason_and_no_sign_of_a_template(rig, double):
    await service.check_template(rig.host_info.e2b)
    double.fail("/templates/aliases|POST /v2/sandboxes$", 403, "team is banned")
    for attempt in (lambda: service.check_template(rig.host_info.e2b), lambda: rig.sandbox("e2b")):
        with pytest.raises(Refusal, match=r"refused the request.*team is banned"):
            await attempt()


async def test_a_process_outlives_the_sdks_default_deadline(rig, double):
    double.haste = 600
    sandbox = await rig.sandbox("e2b")
    plain = Sandbox.connect(double.only.id, **service.options(rig.host_info.e2b))
    async with sandbox.start(script(sandbox, "cat")) as process:
        with pytest.raises(CommandExitException, match="code -1"):
            await trio.to_thread.run_sync(plain.commands.run, "sleep 50")
        await process.stdin.send_all(b"still here")
        assert await process.stdout.receive_some() == b"still here"


@pytest.mark.parametrize("answer", [(503, "busy"), (400, "Max instance length exceeded")])
async def test_what_was_written_while_the_stream_was_down_arrives_once(sandbox, double, answer):
    workspace = double.only.root / "workspace"
    async with sandbox.start(script(sandbox, ON_CUE)) as process:
        await process.stdout.receive_some()
        double.fail("/connect", *answer)
        double.seen.clear()
        double.only.cut()
        await until(lambda: sum(request.endswith("/connect") for request in double.seen) > 1)
        assert sandbox.meter.reading.state == "reconnecting"
        (workspace / "cue").touch()
        await process.stdin.send_all(b"sent meanwhile")
        await process.stdin.aclose()
        await until((workspace / "written").exists)
        double.faults.clear()
        assert await drain(process.stdout) == COUNTED + "sent meanwhile"
    assert sandbox.meter.reading.state == "running"


@pytest.mark.parametrize("mishap", ["cut", "paused", "input refused", "input unanswered"])
async def test_bytes_cross_whole_both_ways_through_mishaps(sandbox, double, mishap):
    data, echoed, cues = hashlib.shake_128().digest(2_000_000), bytearray(), [1_200_000, 600_000, 0]
    act = {
        "cut": double.only.cut,
        "paused": double.only.pause,  # As E2B does at the end of the hour that its plan allows.
        "input refused": lambda: double.fail("SendInput", 502, times=1),
        "input unanswered": lambda: double.fail("SendInput", None, times=1),
    }[mishap]

    def sink(piece):
        echoed.extend(piece)
        if cues and len(echoed) > cues[-1]:
            cues.pop()
            act()

    done = await commands.run(sandbox, ["cat"], stdin=data, sink=sink)
    assert (done.status, echoed == data) == (0, True)
    assert "POST /process.Process/Connect" in double.seen


async def test_a_stream_that_goes_silent_is_replaced(sandbox, double, monkeypatch):
    monkeypatch.setattr(link, "QUIET_SECONDS", 0.5)
    await sh(sandbox, "true")
    double.muted |= double.only.streams
    assert await sh(sandbox, "echo heard") == "heard\n"
    assert "POST /process.Process/Connect" in double.seen


@pytest.mark.parametrize(
    ("loss", "words"),
    [("sandbox", "has gone"), ("agent", "program in the E2B sandbox stopped"), ("e2b", "trouble")],
)
async def test_a_command_that_is_cut_short_says_so(sandbox, double, monkeypatch, loss, words):
    def lose(_):
        if loss == "sandbox":
            double.kill(None, double.only.id)
        elif loss == "agent":
            double.only.running("agent.zip")[0].kill()
        else:
            monkeypatch.setattr(link, "REATTACH_SECONDS", 0.1)
            double.fail("/connect", 500)
            double.only.cut()

    with pytest.raises(Refusal, match=words):
        await commands.run(sandbox, ["sh", "-c", "echo half; setsid sleep 600"], sink=lose)
    reading = sandbox.meter.reading
    assert (reading.state, words in reading.problem.message) == ("lost", True)
    with pytest.raises(Refusal, match=words):
        await sh(sandbox, "true")
    double.faults.clear()
    await sandbox.resume()
    assert await sh(sandbox, "echo again") == "again\n"
    assert (len(double.only.running("agent.zip")), double.only.running("sleep 600")) == (1, [])


async def test_what_leaves_its_group_ends_with_the_process(sandbox, double):
    await sh(
        sandbox, "setsid sh -c 'touch left; sleep 600' >&- 2>&- & until [ -e left ]; do :; done"
    )
    await until(lambda: not double.only.running("sleep 600"))


async def test_the_timeout_is_put_off_and_stands_in_for_a_pause_that_fails(rig, world, double):
    world.env["CLAUDEX_E2B_TIMEOUT_SECONDS"] = "12"
    sandbox = await rig.sandbox("e2b")
    first = double.only.ends_at
    await until(lambda: double.only.ends_at > first)
    double.fail("/pause", 500)
    await sandbox.pause()
    assert "trouble" in sandbox.meter.reading.problem.message
    double.only.ends_at -= 12
    await until(lambda: double.states() == ["paused"])


@pytest.mark.parametrize("then", ["resume", "destroy"])
async def test_a_sandbox_whose_id_never_arrived_is_not_left_behind(rig, world, double, then):
    sandbox = await rig.sandbox("e2b")
    await sandbox.destroy()
    double.fail("POST /v2/sandboxes$", None, times=1)
    with pytest.raises(Refusal, match="could not be reached"):
        await sandbox.resume()
    await until(lambda: double.machines)
    await getattr(sandbox, then)()
    assert double.states() == (["running"] if then == "resume" else [])


async def test_one_that_is_paused_as_it_starts_does_not_go_on_running(rig, double):
    sandbox = await rig.sandbox("e2b")
    await sandbox.destroy()
    double.seen.clear()
    async with trio.open_nursery() as nursery:
        with double.lock:  # So the request to create it is still under way.
            nursery.start_soon(sandbox.resume)
            await until(lambda: double.seen)
            nursery.cancel_scope.cancel()
    await sandbox.pause()
    assert (double.states(), sandbox.meter.reading.state) == (["paused"], "paused")


async def test_no_key_is_inside_or_sent_to_e2b(sandbox, double, model, provider):
    look = "env >seen; cat /proc/*/environ /proc/*/cmdline /etc/codex/* >>seen; echo done"
    model.on("look", tools.run(provider, look), Step("I looked."))
    assert (await ask(sandbox, provider, "look"))[0] == "I looked."
    assert "dummy-key" in str(model.last.headers)
    seen = await sh(sandbox, "cat seen") + str(double.only.request)
    assert "HOME=/sandbox" in seen
    assert ["dummy-key" in seen, double.variables["E2B_API_KEY"] in seen] == [False, False]


async def test_the_relay_answers_only_while_an_engine_runs(sandbox):
    fetch = "import http.client as h; c = h.HTTPConnection('127.0.0.2', 61002)\n"
    fetch += "c.request('GET', '/model/x'); print(c.getresponse().status)"
    spawn = Spawn((sandbox.python, "-c", fetch), "/")
    assert await as_engine(sandbox, "claude", spawn) == "404\n"
    assert (await commands.run(sandbox, spawn.argv)).status == 1


async def test_it_has_no_way_out_but_to_the_registry(sandbox, double):
    assert double.only.request["allow_internet_access"] is False
    fetch = 'python3 -c "import sys, urllib.request as r; r.urlopen(sys.argv[1])" "$1" 2>&1'
    with website() as other:
        assert not await succeeds(sandbox, fetch, other.url)
        assert "403" in await sh(sandbox, f"no_proxy= {fetch} || :", other.url)
    assert not other.seen


@pytest.mark.parametrize(("address", "with_token"), [("127.0.0.1", 502), ("0.0.0.0", 200)])
async def test_its_ports_are_closed_to_whoever_knows_its_id(sandbox, double, address, with_token):
    argv = (sandbox.python, "-u", "-m", "http.server", "--bind", address, "8000")
    place = {"e2b-sandbox-id": double.only.id, "e2b-sandbox-port": "8000"}
    token = {"e2b-traffic-access-token": double.only.tokens["traffic"]}
    async with (
        sandbox.start(Spawn(argv, sandbox.workspace)) as server,
        httpx.AsyncClient(trust_env=False, verify=False) as client,
    ):
        await server.stdout.receive_some()
        answers = [await client.get(double.url, headers=place | more) for more in ({}, token)]
    assert [answer.status_code for answer in answers] == [403, with_token]


@pytest.mark.parametrize("subscribed", [False, True])
async def test_a_subscription_is_never_taken_there(rig, sandbox, provider, subscribed):
    rig.drop_keys()
    if subscribed:
        rig.subscribe(provider)
    with pytest.raises(Refusal, match="needs an API key") as refused:
        await ask(sandbox, provider, "one")
    assert refused.value.kind == "auth"
