"""What the first page of the terminal's sessions costs, with ten times as many on disk."""

import json
import statistics
import tempfile
import time
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

from bench.figures import spread, target
from bench.transfer import sample
from tests.support.world import World

COUNTS = (500, 5_000)
PAGE = 100  # As the Import dialog asks.
ROUNDS = 40
MAX_RATIO = 1.5


def fill(world, count, files):
    """Copies of a session of each real CLI, spread over projects and days."""
    for number in range(count):
        name, group = uuid.uuid4(), number // 50
        if number % 2:
            path = world.home / f".claude/projects/p{group}/{name}.jsonl"
            text = files["claude"]
        else:
            path = world.home / f".codex/sessions/2026/01/{group}/rollout-{name}.jsonl"
            first, _, rest = files["codex"].partition("\n")
            (meta := json.loads(first))["payload"]["id"] = str(name)
            text = f"{json.dumps(meta)}\n{rest}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def first_page(server):
    start = time.perf_counter()
    assert len(server.http.get("/api/sessions", params={"limit": PAGE}).json()["sessions"]) == PAGE
    return (time.perf_counter() - start) * 1000


def main():
    """Print the figures, and return whether the target was met."""
    print(f"The first {PAGE} terminal sessions, in ms")
    with ExitStack() as stack:

        def new_world():
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            return stack.enter_context(closing(World(Path(folder))))

        source, files, servers = new_world(), {}, []
        for provider in ("claude", "codex"):
            head, lines = sample(source, provider)
            files[provider] = head + "".join(lines)
        for count in COUNTS:
            fill(world := new_world(), count, files)
            servers.append(world.serve())
        few, many = zip(*([*map(first_page, servers)] for _ in range(ROUNDS)), strict=True)
    print(f"  of {COUNTS[0]:,}: {spread(few)}; of {COUNTS[1]:,}: {spread(many)}")
    ratio = statistics.median(many) / statistics.median(few)
    return target("Listing 5,000 terminal sessions beside 500, first page", ratio, MAX_RATIO)
