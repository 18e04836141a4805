"""A local sandbox's processes live as long as the gateway wants, and no longer than it does."""

import subprocess
import sys

import psutil
import pytest
import trio

from tests.sandbox.rig import script
from tests.support.world import alive, eventually

GATEWAY = """
import os, sys, trio
from pathlib import Path
from claudex.protocol.machine import Spawn
from claudex.sandbox import kinds

async def main(kind, text, root=Path.cwd()):
    host_info = kinds.HostInfo(os.environ, {}, root / "data", root / "packages")
    sandbox = kinds.sandbox_for(kind, root / "build", host_info)
    await sandbox.resume()
    async with sandbox.serve(Spawn(("sh", "-c", text), sandbox.workspace)) as served:
        print(await served.process.stdout.receive_some(), flush=True)
        await trio.sleep_forever()

trio.run(main, *sys.argv[1:])
"""


async def test_a_process_outlives_trios_idle_threads(walled):
    """They retire after 10 s, and --die-with-parent would follow one that had spawned bwrap."""
    async with walled.start(script(walled, "cat")) as process:
        await trio.sleep(11)
        await process.stdin.send_all(b"still here")
        assert await process.stdout.receive_some() == b"still here"


# Only a pid namespace can follow a process that leaves its group.
@pytest.mark.parametrize(("kind", "leave"), [("bubblewrap", "setsid"), ("host", "")])
def test_nothing_outlives_a_killed_gateway(world, kind, leave):
    text = f"trap '' TERM; {leave} sh -c 'echo ready; exec sleep 600' & wait"
    argv = [sys.executable, "-c", GATEWAY, kind, text]
    with subprocess.Popen(argv, env=world.env, cwd=world.home, stdout=subprocess.PIPE) as gateway:
        try:
            assert b"ready" in gateway.stdout.readline()
            everyone = psutil.Process(gateway.pid).children(recursive=True)
            eventually(lambda: "sleep" in [process.name() for process in everyone])
        finally:
            gateway.kill()
    eventually(lambda: not alive(everyone))


async def test_a_start_that_is_cancelled_at_any_moment_leaves_nothing(walled):
    def left():
        processes = alive(psutil.process_iter(["cmdline"]))
        return [p for p in processes if mark in " ".join(p.info["cmdline"] or ())]

    mark = str(walled._folder / "workspace")
    for step in range(40):
        with trio.move_on_after(step / 4000):
            async with walled.start(script(walled, "sleep 600")):
                await trio.sleep_forever()
    eventually(lambda: not left())
