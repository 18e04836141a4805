"""What a long history costs: sending, opening and listing with ten times as much of it."""

import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import trio
from msgspec.structs import replace

from bench.figures import spread, target
from claudex.actors.history import HistoryActor
from claudex.store import database, erasing, rows
from tests.support.model import Step
from tests.support.world import World

MAX_RATIO = 1.5
SIZES = {"small": (1_000, 500), "large": (10_000, 5_000)}  # Turns in the long chat, and chats.
WARM_UP = 5
REPLY = "A reply of ordinary length, with `some code` in it. " * 30
ENGLISH = ("the", "of", "to", "file", "test", "change", "build", "error", "value", "which")
CHINESE = "的一是在不了有和人这中大为上个我以要他时来用们生到作地于出就分对成会可主发年动"
JAPANESE = "あいうえおかきくけこさしすせそたちつてとなにのはまもるをんテストファイル"
# Two turns of one chat each, in the same five chats at either size.
RARE = ("a walrus 北京の天気", "a penguin 企鹅")


def prompt(chance):
    """Different each time, in three languages, so that the index grows as a real one does."""
    names = ("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(5))
    others = ("".join(chance.choices(letters, k=30)) for letters in (CHINESE, JAPANESE))
    return " ".join([*chance.choices(ENGLISH, k=30), *names, *others, "普通 ふつう"])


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
        chance = random.Random(1)
        for number in range(1, turns):
            copy = replace(real, message=prompt(chance), request_id=None)
            if number < chats:
                other = replace(chat, chat_id=f"chat-{number}", head=f"only-{number}")
                rows.put_chat(db, replace(other, updated_at=chat.updated_at - number))
                rows.put_turn(db, other.chat_id, replace(copy, turn_id=other.head))
                for words in RARE if number <= 5 else ():
                    rare = replace(copy, turn_id=f"{words} {number}", message=words)
                    rows.put_turn(db, other.chat_id, rare)
            rows.put_turn(db, "long", replace(copy, turn_id=f"turn-{number}", parent_id=parent_id))
            parent_id = f"turn-{number}"
        rows.put_turn(db, "long", replace(real, parent_id=parent_id))
        db.commit()
        erasing.scrub(db)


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
SEARCHES = {
    "a word that is nowhere": ("nowhere", 0),
    "two Chinese characters": ("北京", 5),
    "a Japanese phrase": ("北京の天気", 5),
    "rare words in different turns": ("walrus 企鹅", 5),
    "a rare word and a common one": ("penguin ordinary", 5),
    "a word that is everywhere": ("ordinary", 50),
    "Chinese and Japanese that are everywhere": ("普通 ふつう", 50),
    "the third page": ("ordinary&offset=100", 50),
}
SEARCH_STEPS = {
    f"search, {label}": fetching(f"/api/search?q={query}", "hits", count)
    for label, (query, count) in SEARCHES.items()
}


def compare(label, step, servers, rounds):
    """The ratio of the medians. The two stores take turns, and take turns to go first."""
    times = {name: [] for name in servers}
    for number in range(WARM_UP + rounds):
        for name in sorted(servers, reverse=bool(number % 2)):
            times[name].append(step(servers[name]) * 1000)
    small, large = (samples[WARM_UP:] for samples in times.values())
    print(f"  {label}: {spread(small)}, then {spread(large)}")
    return statistics.median(large) / statistics.median(small)


def starting(world):
    """All that a start does with the store, after an orderly stop."""
    start = time.perf_counter()
    history = HistoryActor(world.data / "live/history.sqlite3")
    seconds = time.perf_counter() - start
    history.close()
    trio.run(history.run)
    return seconds


def starting_after_a_crash(world):
    """This reads the whole store, and so has no target."""
    database.open_store(world.data / "live/history.sqlite3").close()
    return starting(world)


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
        compare("check the store after a crash", starting_after_a_crash, worlds, rounds // 10)
        label = "check the store at start-up"
        ratios = {label: compare(label, starting, worlds, rounds)}
        servers = {name: world.serve("--live") for name, world in worlds.items()}
        for label, step in (SEARCH_STEPS | STEPS).items():
            ratios[label] = compare(label, step, servers, rounds)
    met = [target(f"10× the history: {label}", ratio, MAX_RATIO) for label, ratio in ratios.items()]
    return all(met)
