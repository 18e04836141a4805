"""What code inside bubblewrap cannot read, write or reach."""

import json
import resource
import shutil
import subprocess
from functools import partial
from pathlib import Path

import psutil
import pytest
import trio

from claudex.protocol.machine import Spawn
from claudex.sandbox.bubblewrap import view
from tests.sandbox.rig import as_engine, drain, output, put, script, sh, succeeds, website
from tests.support.world import eventually

# Prints the names of the things that it could get at.
PROBE = """
import http.client, json, os, socket
from urllib.parse import urlsplit
files, ports, key = json.load(open("targets"))
proxy = urlsplit(os.environ["http_proxy"]).netloc

def in_environments():
    for path in ["/proc/self/environ", f"/proc/{os.getppid()}/environ"]:  # Its own, then bwrap's.
        if key.encode() in open(path, "rb").read():
            return True

def fetch(port, tunnel):
    connection = http.client.HTTPConnection(proxy, timeout=10)
    if tunnel:
        connection.set_tunnel("127.0.0.1", port)
    connection.request("GET", "/" if tunnel else f"http://127.0.0.1:{port}/")
    return connection.getresponse().status == 200

probes = {"key": in_environments}
for name, path in files.items():
    probes[name] = lambda path=path: open(path).read()
for name, port in ports.items():
    probes[name] = lambda port=port: socket.create_connection(("127.0.0.1", port), 10)
    probes[f"{name} by proxy"] = lambda port=port: fetch(port, False)
    probes[f"{name} by tunnel"] = lambda port=port: fetch(port, True)
for name, probe in probes.items():
    try:
        if probe():
            print(name)
    except OSError:
        pass
"""


@pytest.mark.parametrize("role", ["command", "server", "claude", "codex"])
async def test_the_users_files_key_gateway_and_servers_are_out_of_reach(rig, world, demo, role):
    async def reached(kind, role):
        sandbox = await rig.sandbox(kind, kind)
        await sh(sandbox, 'printf %s "$1" >targets', json.dumps([files, ports, "dummy-key"]))
        variables = {"http_proxy": listed.url} if kind == "host" else {}
        spawn = Spawn((sandbox.python, "-c", PROBE), sandbox.workspace, variables)
        if role == "server":
            async with sandbox.serve(spawn) as served:
                said = await drain(served.process.stdout)
        elif role == "command":
            said = await output(sandbox.start, spawn)
        else:
            said = await as_engine(sandbox, role, spawn)
        return set(said.splitlines())

    files = {
        "home": str(put(world.home / "marker", "private")),
        "settings": str(world.home / ".codex/config.toml"),
        "data": str(put(world.data / "marker", "private")),
        "token": str(world.data / "token"),
        "login": str(rig.subscribe("claude")),
        "another build": str(put(world.data / "builds/other/workspace/marker", "private")),
    }
    with website() as listed, website() as unlisted:
        world.env["npm_config_registry"] = listed.url
        ports = {"gateway": int(demo.printed_url.split(":")[2].partition("/")[0])}
        ports |= {"unlisted": unlisted.server_port, "listed": listed.server_port}
        # The controls: the proxy's one admitted server, and all the rest when there is no wall.
        assert await reached("bubblewrap", role) == {"listed by proxy", "listed by tunnel"}
        if role in ("command", "server"):  # Its engines are in test_native.py.
            assert await reached("native", role) == {"listed by proxy", "listed by tunnel"}
        assert not unlisted.seen
        assert await reached("host", "claude") >= {"key", *files, *ports}


async def test_bwraps_own_environment_is_empty(walled):
    assert await sh(walled, "cat /proc/1/comm /proc/1/environ") == "bwrap\n"


async def test_only_the_workspace_the_home_and_a_private_tmp_are_writable(rig, walled):
    put(rig.packages / "oven/index.js", "")
    await walled.provide("settings.json", b"{}")
    writable = """awk '$6 ~ /^rw/ && $5 !~ "^/(dev/|proc$)" {print $5}' /proc/self/mountinfo"""
    own = {"/workspace", walled.home, "/tmp"}
    assert set((await sh(walled, writable)).split()) == own
    engines = await as_engine(walled, "codex", script(walled, writable))
    assert set(engines.split()) == {*own, "/engine"}
    for folder in own:
        assert await succeeds(walled, 'touch "$1/new"', folder)
    for folder in ("/", "/etc", "/node_modules", "/run/claudex/provided"):
        assert "Read-only" in await sh(walled, '! touch "$1/new" 2>&1', folder)
    assert not await succeeds(walled, "test -e /tmp/new")


async def test_programs_in_the_users_home_come_without_their_neighbours(rig, world):
    local, real = world.home / ".local", Path(shutil.which("node")).resolve()
    for neighbour in ("bin/script", "lib/notes", "lib/node_modules/other/x", "share/keyring"):
        put(local / neighbour, "private")
    shutil.copy(real, local / "bin/node")
    npm = put(local / "lib/node_modules/npm/bin/npm-cli.js", "", 0o700)
    npm.write_text("""#!/usr/bin/env node\nconsole.log('{"registry": "http://127.0.0.1:1/"}')""")
    (local / "bin/npm").symlink_to(npm)
    (local / "bin/claude").symlink_to(put(local / "share/claude/2", "#!/bin/sh\necho hi", 0o700))
    rig.programs["claude"] = "claude"
    world.env["PATH"] = f"{local}/bin:{world.env['PATH']}"
    sandbox = await rig.sandbox("bubblewrap")
    async with sandbox.engine("claude") as site:
        assert await output(site.launcher, Spawn((site.program,), "/")) == "hi\n"
        seen = await output(site.launcher, script(sandbox, 'find "$1" -type f', world.home))
    assert set(map(Path, seen.split())) == {local / "bin/node", npm, local / "share/claude/2"}
    assert await sh(sandbox, "node -p process.execPath") == f"{local}/bin/node\n"


async def test_a_home_and_data_under_a_system_folder_are_covered(rig, world, monkeypatch):
    monkeypatch.setattr(view, "_SYSTEM", [*view._SYSTEM, world.root])
    markers = [put(folder / "marker", "") for folder in (world.root, world.home, world.data)]
    sandbox = await rig.sandbox("bubblewrap")
    assert await sh(sandbox, 'find "$1" -name marker', world.root) == f"{markers[0]}\n"


async def test_a_bwrap_that_dies_halfway_fails_the_start_and_leaves_no_child(walled, monkeypatch):
    """With no room to report its child, it dies and leaves that waiting for its word."""
    started = []

    def without_room(argv, **options):
        no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
        started.append(popen(argv, **options, preexec_fn=no_room))
        return started[-1]

    def command_lines():
        return [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]

    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", without_room)
    with trio.fail_after(15), pytest.raises(OSError, match="bwrap"):
        await output(walled.start, script(walled, "true"))
    eventually(lambda: started[0].args not in command_lines())
