"""How long a build keeps its user waiting, beside the bare programs that it starts."""

import json
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from functools import partial
from itertools import product
from pathlib import Path

from playwright.sync_api import Error

from bench.bare import Bare
from bench.figures import target
from claudex.builds import packages, prompts, templates
from claudex.engines.codex import permissions
from claudex.protocol.workspace import Walls
from tests.page.browser import chromium
from tests.support.builds import Build, with_packages
from tests.support.engines import NAMES
from tests.support.node import shared_packages
from tests.support.outside import Langfuse
from tests.support.world import PROGRAMS, World, eventually

MAX_RATIO = 1.5
KINDS = ("bubblewrap", "native")
HEADING = "Your page begins here."


def walls_of(world, folder):
    readable = (str(Path(PROGRAMS["codex"]).resolve().parents[1]),)  # Its own helpers are there.
    return Walls(str(folder), (str(world.root / "tmp"),), readable, (str(world.home),), (), ())


def cold_claude(world, folder, walled):
    flags = ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"]
    flags += ['--settings={"sandbox": {"enabled": true, "failIfUnavailable": true}}'] * walled
    cli = Bare(
        [PROGRAMS["claude"], *flags, "--permission-mode=bypassPermissions"], world.env, folder
    ).start()
    cli.write({"type": "user", "message": {"role": "user", "content": "Add a menu"}})
    cli.until(lambda frame: frame["type"] == "result")
    cli.close()


def cold_codex(world, folder, walled):
    def call(number, method, **params):
        cli.write({"id": number, "method": method, "params": params})
        return cli.until(lambda frame: "result" in frame)["result"]

    cli = Bare([PROGRAMS["codex"], "app-server"], world.env, folder).start()
    call(1, "initialize", clientInfo={"name": "bench", "version": "0"})
    access = {"sandbox": "danger-full-access"}
    if walled:
        access = {"config": permissions.walled(walls_of(world, folder))}
    thread = call(2, "thread/start", approvalPolicy="never", **access)["thread"]
    call(3, "turn/start", threadId=thread["id"], input=[{"type": "text", "text": "Add a menu"}])
    cli.until(lambda frame: frame.get("method") == "turn/completed")
    cli.close()


COLD = {"claude": cold_claude, "codex": cold_codex}


def to_first_request(model, act):
    start, seen = time.perf_counter(), len(model.received)
    act()
    return model.received[seen].at - start


def one_item(build, model):
    """Waits on the model first, so that polling the build does not compete with it."""
    seen = len(model.received)
    build.post("items", title="Add a menu")
    eventually(lambda: len(model.received) > seen)
    build.settled()


def rendered(browser, start, url):
    with closing(browser.new_page()) as page:

        def opened():
            with suppress(Error):
                return page.goto(url)

        eventually(opened)
        page.get_by_role("heading", name=HEADING).wait_for()
        return time.perf_counter() - start


def bare_vite(world, browser):
    site = Path(tempfile.mkdtemp(dir=world.root / "bare"))
    for name, content in templates.files("react").items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(content)
    (site / "node_modules").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [site.parent / "node_modules/.bin/vite", "--host", "127.0.0.1", "--port", str(port)]
    start = time.perf_counter()
    with subprocess.Popen(argv, cwd=site, env=world.env, stdout=subprocess.DEVNULL) as vite:
        try:
            eventually(lambda: _listening(port))
            return rendered(browser, start, f"http://127.0.0.1:{port}/")
        finally:
            vite.terminate()


def new_build(world, server, browser, kind):
    start = time.perf_counter()
    build = Build(world, server, template="react", sandbox=kind)
    seconds = rendered(browser, start, build.get()["previewUrl"])
    server.http.delete(build.path)
    return seconds


def compare(label, rounds, bare, ours):
    """The sides take turns, and take turns to go first. The first round is not counted."""
    times = {bare: [], ours: []}
    for number in range(rounds + 1):
        for side in (bare, ours) if number % 2 else (ours, bare):
            time.sleep(0.3)
            times[side].append(side() * 1000)
    theirs, mine = (statistics.median(times[side][1:]) for side in (bare, ours))
    print(f"  {theirs:.1f} against {mine:.1f}")
    return target(label, mine / theirs, MAX_RATIO)


def with_langfuse_hung(rounds):
    """The worst case: the copy is stale, and each run waits anew, on a server just restarted."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(World(Path(folder))) as world,
        Langfuse() as langfuse,
    ):
        langfuse.publish(prompts.RUN_POLICY, "A managed policy")
        world.env |= langfuse.settings
        build, times = Build(world, world.serve("--live"), template="static"), []
        (copy,) = eventually(lambda: list(world.data.glob("live/prompt-copies/*.json")))
        build.pictured()
        copy.write_text(json.dumps(json.loads(copy.read_text()) | {"fetched_at": 0}))
        langfuse.answering.clear()
        for key in ("", langfuse.PUBLIC) * rounds:
            world.env |= {
                "LANGFUSE_PUBLIC_KEY": key,
                "LANGFUSE_SECRET_KEY": key and langfuse.SECRET,
            }
            build.server.close()
            build.server = world.serve("--live")
            times.append(to_first_request(world.model, lambda: one_item(build, world.model)))
            assert ("A managed policy" in world.model.last.raw) == bool(key)
    without, hung = statistics.median(times[::2]), statistics.median(times[1::2])
    print(f"  after a restart: without Langfuse {without * 1000:.0f}, hung {hung * 1000:.0f}")
    return target("Item to first model request, Langfuse hung", hung, 2, " s")


def with_history():
    """One step is edited in a paused build, as the page does it."""

    def filled(steps):
        build = Build(world, server)
        build.post("items", title="A site")
        build.post("stop")
        revision = build.settled()["revision"]
        for number in range(steps):
            fields = {"title": f"Step {number}", "detail": "x" * 1000, "since": revision}
            revision = build.post("items", **fields)["revision"]

        def change():
            nonlocal revision
            start = time.perf_counter()
            for _ in range(20):
                answer = build.patch("items/i50", title=f"At {revision}", since=revision)
                revision = answer.json()["revision"]
            return (time.perf_counter() - start) / 20

        return change

    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        server = world.serve()
        return compare("A change at 1,000 steps, beside 100", 9, filled(100), filled(1000))


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main(rounds=9):
    """Print the figures, and return whether every target was met."""
    print(f"Builds, in ms: median of {rounds} a side")
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        with_packages(world)
        (world.root / "bare").mkdir()
        (world.root / "bare/node_modules").symlink_to(packages.folder(shared_packages()))
        server, model, met = world.serve("--live"), world.model, []
        for kind, (provider, cold) in product(KINDS, COLD.items()):
            build = Build(world, server, template="static", provider=provider, sandbox=kind)

            # In a native build the CLI starts its own sandbox, so the bare one does too.
            def bare(cold=cold, build=build, walled=kind == "native"):
                return to_first_request(model, lambda: cold(world, build.workspace, walled))

            def ours(build=build):
                return to_first_request(model, lambda: one_item(build, model))

            label = f"Item to first model request, {NAMES[provider]}, {kind}"
            met.append(compare(label, rounds, bare, ours))
        with chromium(whole=True) as browser:
            for kind in KINDS:
                ours = partial(new_build, world, server, browser, kind)
                label = f"New React build to first render, {kind}"
                met.append(compare(label, rounds, partial(bare_vite, world, browser), ours))
    return all([*met, with_history(), with_langfuse_hung(rounds)])
