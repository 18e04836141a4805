"""SIGKILL at random moments of chats, builds and start-up, with the real CLIs."""

import json
import shutil
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.soak import scale
from tests.soak.kept import Kept
from tests.soak.users import PATIENCE, Builder, Chatter, working

STORE = "live/history.sqlite3"


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return [value for value, *_ in db.execute(sql)]


def left_open(world):
    """What the store says is running. It is read from a copy, so that the server finds the log."""
    with tempfile.TemporaryDirectory(dir=world.root) as folder:
        for file in world.data.glob(f"{STORE}*"):
            shutil.copy(file, folder)
        copy = Path(folder, Path(STORE).name)
        assert query(copy, "PRAGMA integrity_check") == ["ok"]
        assert not query(copy, "PRAGMA foreign_key_check")
        turns = query(copy, "SELECT id FROM turns WHERE running")
        stored = map(json.loads, query(copy, "SELECT body FROM build_entries WHERE list = 'runs'"))
    runs = {run["runId"] for run in stored if run["status"] == "running"}
    return turns, runs


def kill_while_starting(world, rng):
    """Just after it has taken the data folder, which is when it makes or recovers the store."""
    lock = world.data / "lock"
    before = lock.exists() and lock.stat().st_mtime_ns
    server, deadline = Kept(world, "--live"), time.monotonic() + PATIENCE
    while before == (lock.exists() and lock.stat().st_mtime_ns):
        assert time.monotonic() < deadline, server.log.read_text()
        time.sleep(0.001)
    time.sleep(rng.uniform(0, 0.02))
    server.kill()


def kill_while_working(server, users, rng):
    """The moment is counted in what the first user sees, so a slow machine gets as far."""
    due = users[0].moments + rng.randint(1, 14 if isinstance(users[0], Builder) else 30)
    with working(server, users) as until:
        until(lambda: users[0].moments >= due)
        time.sleep(rng.uniform(0, 0.15))
        processes = len(server.descendants())
        for user in users:
            user.leaving.set()
        server.kill()
    return processes


@pytest.mark.parametrize("shard", range(scale(1, 10)))
def test_a_kill_loses_nothing_and_leaves_nothing_running(world, model, project, rng, figure, shard):
    world.env["CLAUDEX_SPARE"] = ("on", "off")[shard % 2]
    builder = Builder("build", model, rng)
    users = [Chatter("plain", model, rng), builder, Chatter("project", model, rng, project)]
    counts, runs = Counter(), set()

    def restart():
        """At once, while the engines of the server before may still be ending."""
        model.forget_script()
        builder.script()
        server = Kept(world, "--live").ready()
        if builder.path:
            stored = {run["runId"]: run["status"] for run in builder.look(server)["runs"]}
            assert {stored[run] for run in runs} <= {"interrupted"}
        for user in users:
            user.audit(server)
            assert not user.told
        assert not query(world.data / STORE, "SELECT id FROM turns WHERE running")
        return server

    for number in range(scale(4, 20)):
        counts["kills"] += 1
        if number % 10 == 0:
            kill_while_starting(world, rng)
            counts["while_starting"] += 1
            continue
        first = users[number % len(users)]
        others = [user for user in users if user is not first and rng.random() < 0.25]
        counts["processes_orphaned"] += kill_while_working(restart(), [first, *others], rng)
        turns, runs = left_open(world)
        counts.update(turns_cut_short=len(turns), runs_cut_short=len(runs))
    server = restart()
    for user in users:
        user.carry_on(server)
        user.audit(server)
    server.stop()
    assert [line for server in world.servers for line in server.survivors()] == []
    figure("Crashes", **counts, acknowledgements_kept=sum(user.acknowledged for user in users))
