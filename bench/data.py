"""The usage report as the past grows, and the delay that a backup causes to a streaming chat."""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from bench.figures import target
from bench.history import MAX_RATIO, SIZES, compare, fetching, fill
from bench.transfer import DELTAS_ALONE, GAP_SECONDS, MAX_GAP_RATIO, gaps
from claudex.protocol.turns import Turn, Usage
from claudex.store import database, ledger
from tests.support.model import Step
from tests.support.world import World

TURNS_A_DAY = 100
DAYS = {"small": 40, "large": 400}
BACKUPS = 3


def spend(world, days):
    with closing(database.connect(world.data / "live/history.sqlite3")) as db, db:
        db.execute("BEGIN")
        for number in range(days * TURNS_A_DAY):
            when, usage = time.time() - number * 86_400 / TURNS_A_DAY, Usage(9000, 5000, 400, 0.05)
            fields = {"parent_id": None, "message": "", "provider": "claude", "usage": usage}
            ledger.record_turn(db, Turn(turn_id=f"spent-{number}", created_at=when, **fields))


def back_up(server):
    start = time.perf_counter()
    for _ in range(BACKUPS):
        assert server.http.get("/api/backup").status_code == 200
    return (time.perf_counter() - start) / BACKUPS


def beside_a_stream(world, server):
    world.model.on("stream", Step(["word "] * 100_000, gap=GAP_SECONDS))
    with server.sending("stream") as stream, ThreadPoolExecutor() as pool:
        alone = gaps(stream, lambda times: len(times) > DELTAS_ALONE)
        saving = pool.submit(back_up, server)
        beside = gaps(stream, lambda times: saving.done() and len(times) > 2)
        server.interrupt()
    slow = [statistics.quantiles(side, n=20)[-1] for side in (alone, beside)]
    megabytes = (world.data / "live/history.sqlite3").stat().st_size / 1e6
    print(
        f"  back up {megabytes:.0f} MB: {saving.result():.1f} s; 95th percentile of the gaps"
        f" between words: {slow[0]:.1f} ms alone, {slow[1]:.1f} ms meanwhile"
    )
    return slow[1] / slow[0]


def main(rounds=40):
    """Print the figures, and return whether every target was met."""
    print(f"{TURNS_A_DAY} turns a day for 40 days, then for 400, in ms: median (quartiles)")
    with ExitStack() as stack:
        worlds = {}
        for name, days in DAYS.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            worlds[name] = stack.enter_context(closing(World(folder)))
            fill(worlds[name], *SIZES[name])
            spend(worlds[name], days)
        servers = {name: world.serve("--live") for name, world in worlds.items()}
        report = compare("usage of 30 days", fetching("/api/usage", "byDay", 30), servers, rounds)
        delay = beside_a_stream(worlds["large"], servers["large"])
    met = target("10× the past: the usage report", report, MAX_RATIO)
    return target("During a backup: a stream's gaps", delay, MAX_GAP_RATIO) and met
