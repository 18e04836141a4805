"""Real children that will not go quietly."""

import os
import subprocess
import sys

import psutil
import pytest
import trio

from claudex.protocol.machine import Spawn
from claudex.sandbox import host
from tests.support.world import alive, eventually

ENVIRONMENT = {"PATH": os.defpath}
# It and its child ignore both the end of their input and TERM.
STUBBORN = "trap '' TERM; sleep 600 & echo $$ $!; wait"
PARENT = """
import os, sys, trio
from claudex.protocol.machine import Spawn
from claudex.sandbox import host

async def main():
    spawn = Spawn(argv=("sh", "-c", sys.argv[1]), cwd="/")
    async with host.start({"PATH": os.defpath}, spawn) as child:
        print((await child.stdout.receive_some()).decode(), flush=True)
        await trio.sleep_forever()

trio.run(main)
"""


def shell(script, folder):
    return host.start(ENVIRONMENT, Spawn(argv=("sh", "-c", script), cwd=str(folder)))


def processes(line):
    return [psutil.Process(int(pid)) for pid in line.split()]


@pytest.mark.parametrize("cancelled", [False, True])
async def test_a_stubborn_child_is_killed_with_its_own(autojump_clock, tmp_path, cancelled):
    before = psutil.Process().children()
    with trio.CancelScope() as scope:
        async with shell(STUBBORN, tmp_path) as child:
            family = processes(await child.stdout.receive_some())
            assert len(alive(family)) == 2
            if cancelled:
                scope.cancel()
    eventually(lambda: not alive(family))
    assert psutil.Process().children() == before


async def test_a_child_is_asked_before_it_is_killed(tmp_path):
    script = "trap 'echo term >heard; exit' TERM; echo ready; while :; do sleep 1 & wait; done"
    async with shell(script, tmp_path) as child:
        await child.stdout.receive_some()
    assert (tmp_path / "heard").read_text() == "term\n"


def test_a_stubborn_child_does_not_outlive_a_killed_parent():
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, STUBBORN], stdout=subprocess.PIPE
    ) as parent:
        family = processes(parent.stdout.readline())
        everyone = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) == 2
    eventually(lambda: not alive(everyone))


async def test_a_program_that_is_not_there_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        async with host.start(ENVIRONMENT, Spawn(argv=(str(tmp_path / "none"),), cwd="/")):
            pass


async def test_an_idle_child_is_left_to_exit_by_itself(tmp_path):
    script = "echo ready; cat; sleep 1; echo saved >heard"
    async with shell(script, tmp_path) as child:
        await child.stdout.receive_some()
        await child.dismiss()
    assert (tmp_path / "heard").read_text() == "saved\n"


async def test_an_idle_child_has_five_seconds_after_each_request(autojump_clock, tmp_path):
    async with shell(STUBBORN, tmp_path) as child:
        family, began = processes(await child.stdout.receive_some()), trio.current_time()
        await child.dismiss()
        assert trio.current_time() - began == 10
    eventually(lambda: not alive(family))
