"""What a long history costs: sending, opening and listing with ten times as much of it."""

import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from bench.figures import spread, target
from claudex.store import database, rows
from tests.support.model import Step
from tests.support.world import World

MAX_RATIO = 1.5
SIZES = {"small": (1_000, 500), "large": (10_000, 5_000)}  # Turns in the long chat, and chats.
WARM_UP = 5
REPLY = "A reply of ordinary length, with `some code` in it. " * 30


def fill(world, turns, chats):
    """Copy a real turn to before itself in one long chat, and into each of the other chats.

    So the engine's own session is as long on both sides, and only the store differs.
    """
    server = world.serve("--live")
    world.model.on("prompt", Step([REPLY]))
    assert server.say("a prompt of ordinary length", chat="long").status == "completed"
    server.close()
    with closing(database.open_store(world.data / "live/history.sqlite3")) as db, db:
        db.execute("BEGIN")
        chat = rows.get_chat(db, "long")
        real, parent_id = rows.get_turn(db, "long", chat.head), None
        db.execute("DELETE FROM turns")
        for number in range(1, turns):
            if number < chats:
                other = replace(chat, chat_id=f"chat-{number}", head=f"only-{number}")
                rows.put_chat(db, replace(other, updated_at=chat.updated_at - number))
                rows.put_turn(db, other.chat_id, replace(real, turn_id=other.head))
            rows.put_turn(db, "long", replace(real, turn_id=f"turn-{number}", parent_id=parent_id))
            parent_id = f"turn-{number}"
        rows.put_turn(db, "long", replace(real, parent_id=parent_id))


def sending(until):
    def send(server):
        start = time.perf_counter()
        with server.sending("one more", chat="long", requestId=str(start)) as stream:
            stream.until(until)
            seconds = time.perf_counter() - start
            assert (stream.finish().status, stream.handoff) == ("completed", ("reused", 0))
        return seconds

    return send


def fetching(path, key, count):
    def fetch(server):
        start = time.perf_counter()
        response = server.http.get(path)
        seconds = time.perf_counter() - start
        assert len(response.json()[key]) == count
        return seconds

    return fetch


STEPS = {
    "open the long chat": fetching("/api/chats/long", "turns", 50),
    "list the chats": fetching("/api/chats", "chats", 100),
    "read the inbox": fetching("/api/inbox", "items", 1),
    "send, until the prompt is stored": sending("turn.started"),
    "send, until the first text": sending("text.delta"),
}
# These read the whole store, and so have no target.
SCANS = {"search for a word that is nowhere": fetching("/api/search?q=nowhere", "hits", 0)}


def compare(label, step, servers, rounds):
    """The ratio of the medians. The two stores take turns, and take turns to go first."""
    times = {name: [] for name in servers}
    for number in range(WARM_UP + rounds):
        for name in sorted(servers, reverse=bool(number % 2)):
            times[name].append(step(servers[name]) * 1000)
    small, large = (samples[WARM_UP:] for samples in times.values())
    print(f"  {label}: {spread(small)}, then {spread(large)}")
    return statistics.median(large) / statistics.median(small)


def checking(world):
    start = time.perf_counter()
    database.open_store(world.data / "live/history.sqlite3").close()
    return time.perf_counter() - start


def main(rounds=60):
    """Print the figures, and return whether every target was met."""
    print(
        "A chat of 1,000 turns among 500 chats, then of 10,000 among 5,000,"
        f" in ms: median (quartiles) of {rounds}"
    )
    with ExitStack() as stack:
        worlds = {}
        for name, size in SIZES.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            worlds[name] = stack.enter_context(closing(World(folder)))
            fill(worlds[name], *size)
        compare("check the store at start-up", checking, worlds, rounds)
        servers = {name: world.serve("--live") for name, world in worlds.items()}
        for label, step in SCANS.items():
            compare(label, step, servers, rounds)
        ratios = {label: compare(label, step, servers, rounds) for label, step in STEPS.items()}
    met = [target(f"10× the history: {label}", ratio, MAX_RATIO) for label, ratio in ratios.items()]
    return all(met)
