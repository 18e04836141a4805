"""What every kind of sandbox must do. Each is known only through its interface."""

import sys
from contextlib import suppress
from pathlib import Path

import pytest
import trio

from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import commands, kinds
from tests.sandbox.rig import as_engine, ask, drain, output, put, script, sh, succeeds, workspace_of
from tests.sandbox.test_seatbelt import use_stand_in

ECHO_SERVER = """
import os, socket, sys, threading
def echo(connection):
    with connection:
        while data := connection.recv(65536):
            connection.sendall(data)
print("waiting", flush=True)
sys.stdin.readline()
with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))) as server:
    print("listening", flush=True)
    while True:
        threading.Thread(target=echo, args=server.accept()[:1]).start()
"""
# It ignores TERM, and its child holds a lock for as long as it lives.
STUBBORN = """
import fcntl, os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    fcntl.flock(os.open("lock", os.O_CREAT), fcntl.LOCK_EX)
    print("held", flush=True)
time.sleep(600)
"""
TAKE_LOCK = "import fcntl, os; fcntl.flock(os.open('lock', 0), fcntl.LOCK_EX | fcntl.LOCK_NB)"


@pytest.fixture(params=[*kinds.KINDS, "seatbelt"])
def kind(request, rig, monkeypatch):
    if request.param == "seatbelt":
        use_stand_in(rig, monkeypatch)
    if request.param == "e2b":
        rig.with_e2b()
    return request.param


@pytest.fixture
async def sandbox(rig, kind):
    return await rig.sandbox(kind)


def python(sandbox, source):
    return Spawn((sandbox.python, "-c", source), sandbox.workspace)


async def test_nothing_is_missing_for_it_here(rig, kind):
    assert await kinds.problem(kind, rig.host_info) is None


async def test_a_command_has_three_pipes_a_status_and_its_variables(sandbox):
    data = bytes(range(256)) * 8000
    argv = ["sh", "-c", 'cat; echo "$WORD $1" >&2; exit 7', "sh", "two words"]
    done = await commands.run(sandbox, argv, stdin=data, env={"WORD": "café"})
    assert (done.status, done.stdout == data, done.stderr) == (7, True, "café two words\n")


async def test_a_command_starts_where_it_is_told_with_the_builds_home(sandbox):
    assert await sh(sandbox, 'pwd; echo "$HOME"') == f"{sandbox.workspace}\n{sandbox.home}\n"
    assert await output(sandbox.start, Spawn(("pwd",), sandbox.home)) == f"{sandbox.home}\n"
    assert not Path(sandbox.home).is_relative_to(sandbox.workspace)


async def test_a_closed_pipe_ends_its_writer_quietly(sandbox):
    done = await commands.run(sandbox, ["sh", "-c", "yes | head -n 1"])
    assert (done.stdout, done.stderr) == (b"y\n", "")


@pytest.mark.parametrize(("program", "cwd"), [("no-such-program", "/"), ("true", "/no/such")])
async def test_what_cannot_start_is_an_os_error(sandbox, program, cwd):
    with pytest.raises(FileNotFoundError):
        async with sandbox.start(Spawn((program,), cwd)):
            pass


async def test_the_callers_exception_comes_back_as_it_was(sandbox):
    with pytest.raises(KeyError):
        async with sandbox.serve(script(sandbox, "cat")):
            raise KeyError


@pytest.mark.parametrize("cancelled", [False, True])
async def test_leaving_ends_a_stubborn_process_and_its_child(sandbox, cancelled):
    take_lock = python(sandbox, TAKE_LOCK).argv
    with trio.CancelScope() as scope:
        async with sandbox.start(python(sandbox, STUBBORN)) as process:
            await process.stdout.receive_some()
            assert (await commands.run(sandbox, take_lock)).status == 1
            if cancelled:
                scope.cancel()
                await trio.sleep_forever()
    assert (await commands.run(sandbox, take_lock)).status == 0


async def test_a_process_is_asked_before_it_is_killed(sandbox):
    text = "trap 'echo term >heard; exit' TERM; echo ready; while :; do sleep 1 & wait; done"
    async with sandbox.start(script(sandbox, text)) as process:
        await process.stdout.receive_some()
    assert await sh(sandbox, "cat heard") == "term\n"


async def test_an_engine_has_time_for_its_last_hook_even_when_cancelled(sandbox):
    hook = ("sh", "-c", "cat; sleep 0.6; echo ran >hook")
    with trio.CancelScope() as scope:
        async with (
            sandbox.engine("claude") as site,
            site.launcher(Spawn(hook, workspace_of(site, sandbox))),
        ):
            scope.cancel()
            await trio.sleep_forever()
    assert await sh(sandbox, "cat hook") == "ran\n"


async def test_a_server_is_reached_once_it_listens_by_many_at_once(sandbox):
    echoed = {}

    async def exchange(number):
        async with await served.connect() as stream, trio.open_nursery() as nursery:
            nursery.start_soon(stream.send_all, b"%d" % number * 500_000)
            echoed[number] = b""
            while len(echoed[number]) < 500_000:
                echoed[number] += await stream.receive_some()

    with trio.fail_after(60):
        async with sandbox.serve(python(sandbox, ECHO_SERVER)) as served:
            await served.process.stdout.receive_some()
            with suppress(OSError):
                async with await served.connect() as early:
                    await early.send_all(b"anyone?")
                    assert await drain(early) == ""
            await served.process.stdin.send_all(b"\n")
            while b"listening" not in await served.process.stdout.receive_some():
                pass
            async with trio.open_nursery() as nursery:
                for number in range(8):
                    nursery.start_soon(exchange, number)
    assert echoed == {number: b"%d" % number * 500_000 for number in range(8)}
    with pytest.raises(OSError):
        await served.connect()


async def test_a_provided_file_is_outside_the_workspace_and_can_be_replaced(sandbox):
    await sandbox.provide("hook", b"#!/bin/sh\necho old")
    path = await sandbox.provide("hook", b"#!/bin/sh\necho new")
    assert await sh(sandbox, '"$1"; ls -A', path) == "new\n"
    with pytest.raises(ValueError, match="not a name"):
        await sandbox.provide("../workspace/hook", b"")


async def test_files_outlast_a_pause_and_a_restart_but_not_destruction(rig, sandbox, kind):
    await sh(sandbox, "echo a >a; echo b >~/b; mkdir -p locked/in; chmod 0 locked")
    await sandbox.pause()
    sandbox = await rig.sandbox(kind)
    assert await sh(sandbox, "cat a ~/b") == "a\nb\n"
    assert not await succeeds(await rig.sandbox(kind, "two"), "cat a || cat ~/b")
    kept = put(rig.world.data / "builds/one/checkpoints/kept", "")
    await sh(sandbox, 'ln -s "$1" link', kept.parent)
    await sandbox.destroy()
    await sandbox.destroy()
    await sandbox.resume()
    assert await sh(sandbox, "ls -A . && ls -A ~") == ""
    assert kept.exists()


async def test_node_finds_the_shared_packages_once_they_exist(rig, world, kind):
    sandbox = await rig.sandbox(kind)
    use = """node -p 'require("oven")' && bake"""
    assert not await succeeds(sandbox, use)
    put(rig.packages / "oven/index.js", "module.exports = 'hot'")
    put(rig.packages / ".bin/bake", "#!/usr/bin/env node\nconsole.log('baked')", 0o700)
    assert await sh(sandbox, use) == "hot\nbaked\n"
    assert await as_engine(sandbox, "codex", script(sandbox, use)) == "hot\nbaked\n"


async def test_commands_and_servers_get_no_credential(sandbox):
    async with sandbox.serve(script(sandbox, "env")) as served:
        both = await drain(served.process.stdout) + await sh(sandbox, "env")
    assert both.count("\nHOME=") + both.startswith("HOME=") == 2
    assert "dummy-key" not in both
    assert "ANTHROPIC" not in both


async def test_it_knows_the_secrets_that_must_not_turn_up(rig, world, sandbox):
    world.env |= {"SCRIPTED_KEY": "key-for-codex", "OPENAI_API_KEY": "none"}
    world.configure_claude(env={"ANTHROPIC_AUTH_TOKEN": "token-in-settings"})
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = "a-subscriptions-token"
    rig.subscribe("claude")
    rig.subscribe("codex")
    assert await sandbox.credentials() == {b"dummy-key", b"key-for-codex", b"token-in-settings"}


async def test_a_real_cli_answers_and_a_second_process_resumes(sandbox, model, provider):
    answer, session = await ask(sandbox, provider, "APPLE")
    assert answer.endswith("APPLE")
    assert (await ask(sandbox, provider, "BANANA", session))[1] == session
    assert ("assistant", answer) in model.last.dialogue
    assert model.last.prompt.endswith("BANANA")


async def test_a_missing_cli_comes_with_the_way_to_install_it(rig, kind, provider):
    rig.programs[provider] = f"{sys.prefix}/nowhere"
    way = "claudex e2b template" if kind == "e2b" else "npm install -g"
    with pytest.raises(Refusal, match=way) as refused:
        await ask(await rig.sandbox(kind), provider, "one")
    assert refused.value.kind == "engine_missing"
