"""The wait for a reply's first text: in a new chat, on a later turn, and after a switch."""

import itertools
import re
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from bench.bare import BareClaude, BareCodex
from bench.figures import spread, target
from tests.support.api import Stream
from tests.support.engines import ENGINES, NAMES
from tests.support.model import Step
from tests.support.world import World

BARE = {"claude": BareClaude, "codex": BareCodex}
EXCHANGES = 50
REPLY = "A reply of about a hundred words. " * 15
WARNING_SECONDS = 5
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
    return target(f"Later turn, {NAMES[provider]}: added", ours - theirs, 25, " ms")


def import_copy(server, exported, source):
    chat, renamed = next(chat_ids), defaultdict(lambda: uuid.uuid4().hex)
    copy = re.sub(r"\b[0-9a-f]{32}\b", lambda found: renamed[found[0]], exported)
    response = server.http.post("/api/imports/json", content=copy.replace(source, chat))
    assert Stream(response).until("import.ended")["added"] == EXCHANGES
    return chat


def switch(world, server, provider, rounds=8):
    """Each switch is in a copy of one chat, which this engine has never seen."""
    source = next(chat_ids)
    for number in range(EXCHANGES):
        world.model.on(f"question {number}", Step([REPLY]))
        server.say(f"question {number}", ENGINES.after(provider), source)
    exported = server.http.get(f"/api/chats/{source}/export", params={"format": "json"}).text

    def after(warning):
        def side(prompt):
            chat = import_copy(server, exported, source)
            if warning:
                assert server.prepare(provider, chat)
                time.sleep(warning)
            seconds = first_text(server, provider, chat, prompt)
            assert len(world.model.last.dialogue) == 2 * EXCHANGES + 1
            return seconds

        return side

    print(f"{NAMES[provider]}: first text after a switch, in ms, {rounds} times a side")
    sides = {
        "new chat": lambda prompt: first_text(server, provider, next(chat_ids), prompt),
        "switch with warning": after(WARNING_SECONDS),
        "switch without": after(0),
    }
    new, warned, sudden = interleaved(sides, rounds, LONG_PAUSE_SECONDS, 1)
    print(f"  Switch to {NAMES[provider]} without warning: {sudden / new:.2f}×")
    return target(f"Switch to {NAMES[provider]}", warned / new, 1.5)


def main():
    met = []
    for provider in NAMES:
        with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
            bare = BARE[provider](world)
            world.env["CLAUDEX_SPARE"] = "on"
            server = world.serve("--live")
            met.append(new_chat(world, server, provider, bare))
            met.append(later_turn(world, server, provider, bare))
            met.append(switch(world, server, provider))
    return all(met)
