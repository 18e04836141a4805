"""The wait for a reply's first text: in a new chat, and on a later turn."""

import itertools
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.bare import BareClaude, BareCodex
from bench.figures import out_of_reach, spread, target
from tests.support.engines import NAMES
from tests.support.world import World

BARE = {"claude": BareClaude, "codex": BareCodex}
# A CLI tidies up after a turn, and Claudex replaces its spare. Neither may land in another's time.
PAUSE_SECONDS = 0.1
LONG_PAUSE_SECONDS = 2

chat_ids = map("chat-{}".format, itertools.count())


def first_text(server, provider, chat, prompt, **fields):
    start = time.perf_counter()
    with server.sending(prompt, provider, chat, **fields) as stream:
        stream.until("text.delta")
        seconds = time.perf_counter() - start
        assert stream.finish().status == "completed"
    return seconds


def interleaved(sides, rounds, pause, warm_up, check=lambda: None):
    """Each side's median, in ms. They take turns, and take turns to go first."""
    times = {name: [] for name in sides}
    for number in range(warm_up + rounds):
        for name in sorted(sides, reverse=bool(number % 2)):
            time.sleep(pause)
            times[name].append(sides[name](f"prompt {number}") * 1000)
        check()
    print("  " + ", ".join(f"{name} {spread(times[name][warm_up:])}" for name in sides))
    return [statistics.median(samples[warm_up:]) for samples in times.values()]


def same_work(model):
    first, second = model.received[-2:]
    assert first.dialogue == second.dialogue, "the two sides did different work"


def new_chat(world, server, provider, bare, rounds=12):
    print(f"{NAMES[provider]}: first text in a new chat, in ms, {rounds} times a side")
    sides = {
        "bare and cold": bare.cold,
        "Claudex": lambda prompt: first_text(server, provider, next(chat_ids), prompt),
    }
    theirs, ours = interleaved(sides, rounds, LONG_PAUSE_SECONDS, 1, lambda: same_work(world.model))
    return target(f"New chat, {NAMES[provider]}", ours / theirs, 0.4)


def later_turn(world, server, provider, bare, rounds=60):
    print(f"{NAMES[provider]}: first text on a later turn, in ms, {rounds} times a side")
    chat = next(chat_ids)
    with closing(bare.start()):
        sides = {
            "bare and warm": bare.first_text,
            "Claudex": lambda prompt: first_text(server, provider, chat, prompt),
        }
        theirs, ours = interleaved(sides, rounds, PAUSE_SECONDS, 5, lambda: same_work(world.model))
    out_of_reach(f"Later turn, {NAMES[provider]}", ours / theirs, 1.2)
    return target(f"Later turn, {NAMES[provider]}: added", ours - theirs, 25, " ms")


def floor(world, server, rounds=30):
    """What any gateway adds if it is asked by HTTP, and stores a prompt before passing it on."""
    print(f"The least that a turn can cost, in ms, {rounds} times each")
    with closing(sqlite3.connect(world.root / "floor.sqlite3", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (x)")
        sides = {
            "an empty request": timed(lambda _: server.get("/api/health")),
            "a synchronous commit": timed(
                lambda text: db.execute("INSERT INTO t VALUES (?)", [text])
            ),
        }
        interleaved(sides, rounds, PAUSE_SECONDS, 2)


def timed(say):
    def side(prompt):
        start = time.perf_counter()
        say(prompt)
        return time.perf_counter() - start

    return side


def main():
    met = []
    for provider in NAMES:
        with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
            bare = BARE[provider](world)
            world.env["CLAUDEX_SPARE"] = "on"
            server = world.serve("--live")
            met.append(new_chat(world, server, provider, bare))
            met.append(later_turn(world, server, provider, bare))
            floor(world, server)
    return all(met)
