"""What a build on E2B costs the gateway: 20 at once, with the real SDK and CLIs and the double."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from bench.figures import target
from tests.sandbox.e2b.double.api import Double
from tests.support.builds import Build, commit, statuses, subjects
from tests.support.model import Step
from tests.support.world import World, eventually

MAX_MB = 5
SECONDS = 300


def begin(world, server, number):
    """A build whose engine commits, and is then held in the middle of its answer."""
    provider, title = ("claude", "codex")[number % 2], f"Section {number} of the site"
    build = Build(world, server, sandbox="e2b", template="static", provider=provider)
    held = world.model.on(title, commit(provider, "made.txt", title), Step("a b", hold=1))
    build.post("items", title=title)
    return build, held


def at_once(world, server, count, measure):
    """Gives what `measure` returns while every engine and every preview is running."""
    running = [begin(world, server, number) for number in range(count)]
    for build, held in running:
        assert held.reached.wait(SECONDS), build.get()
        url = build.until(subjects, SECONDS)["previewUrl"] + "made.txt"
        eventually(lambda build=build, url=url: build.page(url) == "made.txt\n", SECONDS)
    assert all(statuses(build.get()) == ["running"] for build, _ in running)
    measured = measure()
    for _, held in running:
        held.release.set()
    for build, _ in running:
        build.until(lambda state: statuses(state) == ["done"], SECONDS)
        assert server.http.delete(build.path).status_code == 200
    return measured


def main(count=20):
    """Print the figures, and return whether every target was met."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Double(Path(folder, "e2b"))) as double,
        closing(World(Path(folder))) as world,
    ):
        world.env |= double.variables
        server = world.serve("--live")
        gateway = psutil.Process(server.process.pid)

        def usage():
            return gateway.memory_info().rss / 1e6, gateway.num_threads()

        def busy():
            assert double.states() == ["running"] * count
            return usage()

        fresh, _ = usage()
        at_once(world, server, 2, usage)
        time.sleep(11)  # trio keeps a thread that it has used for 10 s.
        warm, few = usage()
        loaded, many = at_once(world, server, count, busy)
        assert not double.machines
    print(f"{count} builds at once on the double of E2B, half on each CLI, all in mid-answer")
    print(f"  Gateway: {fresh:.0f} MB new, {warm:.0f} with the SDK loaded, {loaded:.0f} with them")
    print(f"  Threads: {few} before, {many} with them, {(many - few) / count:.1f} a build")
    return all(
        [
            target("Memory for each E2B build", (loaded - warm) / count, MAX_MB, " MB"),
            target("The same with its share of the SDK", (loaded - fresh) / count, MAX_MB, " MB"),
        ]
    )


if __name__ == "__main__":
    raise SystemExit(0 if main() else 1)
