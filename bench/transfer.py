"""What a large import costs: the gateway's memory, and the delay to a chat that is streaming."""

import json
import re
import statistics
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import psutil

from bench.figures import target
from tests.support import tools
from tests.support.engines import NAMES
from tests.support.model import Step
from tests.support.world import World
from tests.transfer.terminal import Terminal, import_session

MEGABYTES = (10, 100)
MAX_GROWTH = 0.25  # Of the larger file's size.
MAX_GAP_RATIO = 2

GAP_SECONDS = 0.02
DELTAS_ALONE = 200
_ID = re.compile(r"[0-9a-f]{8}(?=(-[0-9a-f]{4}){3}-[0-9a-f]{12})|(?<=\"msg_)\d+|(?<=\"toolu_)\d+")


def sample(world, provider):
    """From a session that the real CLI writes: the row that opens it, and those of one turn."""
    commands = [
        tools.run(provider, f"seq {n}000 {n}400", text="Counting. " * 30) for n in (1, 2, 3)
    ]
    world.model.on("count", *commands, Step("Counted them all. " * 100))
    terminal = Terminal(world, provider, world.root)
    terminal.say("count")
    lines = terminal.files[0].read_text().splitlines(keepends=True)
    if provider == "codex":
        return lines[0], [line for line in lines[1:] if '"role":"developer"' not in line]
    rows = [row for row in map(json.loads, lines) if row["type"] in ("user", "assistant")]
    # A row whose parent is not in the file follows the one before, so the copies form one branch.
    return "", [json.dumps(row | {"parentUuid": "unknown"}) + "\n" for row in rows]


def enlarged(folder, head, lines, megabytes):
    """That turn again and again, with new ids: a session with little in it to skip."""
    name, turn, turns = str(uuid.uuid4()), "".join(lines), 0
    path = folder / f"{name}.jsonl"
    with path.open("w") as file:
        file.write(re.sub(r'"id":"[^"]+"', f'"id":"{name}"', head, count=1))
        while file.tell() < megabytes * 1e6:
            turns += 1
            file.write(
                _ID.sub(lambda old, n=turns: f"{int(old[0], 16) + n * 4096 & 2**32 - 1:08x}", turn)
            )
    return path, turns


def private_megabytes(process):
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e6


def measured_import(server, path, turns):
    """Its seconds, and how far the gateway's memory rose."""
    process, done = psutil.Process(server.process.pid), threading.Event()

    def peak():
        highest = 0
        while not done.wait(0.02):
            highest = max(highest, private_megabytes(process))
        return highest

    before, start = private_megabytes(process), time.perf_counter()
    with ThreadPoolExecutor() as pool:
        highest = pool.submit(peak)
        try:
            ended = import_session(server, path=str(path))
        finally:
            done.set()
    assert (ended["added"], ended["warnings"]) == (turns, [])
    return time.perf_counter() - start, highest.result() - before


def gaps(stream, enough):
    """Milliseconds between one piece of text and the next."""
    times = []
    while not enough(times):
        stream.until("text.delta")
        times.append(time.perf_counter() * 1000)
    return [later - earlier for earlier, later in pairwise(times)]


def beside_a_stream(world, path, turns):
    """On a gateway of its own: the gaps alone, the gaps during the import, and what that took."""
    server = world.serve("--live", "--data-dir", world.root / path.stem)
    world.model.on("stream", Step(["word "] * 100_000, gap=GAP_SECONDS))
    with server.sending("stream") as stream, ThreadPoolExecutor() as pool:
        alone = gaps(stream, lambda times: len(times) > DELTAS_ALONE)
        importing = pool.submit(measured_import, server, path, turns)
        beside = gaps(stream, lambda _: importing.done())
        server.interrupt()
    server.close()
    return alone, beside, *importing.result()


def main():
    """Print the figures, and return whether every target was met."""
    met = True
    print(f"Importing a session while a chat streams a word every {GAP_SECONDS * 1000:.0f} ms")
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        for provider in ("claude", "codex"):
            head, lines = sample(world, provider)
            for megabytes in MEGABYTES:
                path, turns = enlarged(world.root, head, lines, megabytes)
                alone, beside, seconds, growth = beside_a_stream(world, path, turns)
                print(
                    f"  {provider:<7} {megabytes} MB, {turns:,} turns: {seconds:.1f} s, "
                    f"memory +{growth:.1f} MB"
                )
            slow = [statistics.quantiles(side, n=100)[-1] for side in (alone, beside)]
            limit, ratio = MAX_GROWTH * megabytes, slow[1] / slow[0]
            print(
                f"    gap between words in ms, median / 99th percentile / longest:\n"
                f"      alone {statistics.median(alone):.1f} / {slow[0]:.1f} / {max(alone):.1f}, "
                f"importing {statistics.median(beside):.1f} / {slow[1]:.1f} / {max(beside):.1f}"
            )
            met &= target(f"Import from {NAMES[provider]}: memory", growth, limit, " MB")
            met &= target(f"Import from {NAMES[provider]}: a stream's gaps", ratio, MAX_GAP_RATIO)
    return met
