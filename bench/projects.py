"""First text in a project, beside the bare CLI in the same folder, as the repository grows."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from bench.bare import BareClaude, BareCodex
from bench.figures import target
from bench.first_text import chat_ids, first_text
from tests.support import tools
from tests.support.engines import NAMES
from tests.support.world import World, eventually

BARE = {"claude": BareClaude, "codex": BareCodex}
ROUNDS = {10: 9, 50_000: 9, 500_000: 1}  # First turns at each size.
LATER_TURNS = 2  # After each of those.
PAUSE_SECONDS = 0.2


def name_of(number):
    return f"pkg{number // 1000:03}/mod{number // 20 % 50:02}/file{number:06}.py"


def make_repository(world, files):
    """Each file has its own content. They are written here, which is quicker than a checkout."""
    folder = world.root / f"files-{files}"

    def git(*args, **options):
        subprocess.run(["git", *args], cwd=folder, env=world.env, check=True, **options)

    stream = [b"commit refs/heads/main\ncommitter Bench <bench@example.com> 0 +0000\ndata 0\n"]
    for number in range(files):
        name, data = name_of(number), b"value = %d\n" % number * 40
        if not number % 20:
            (folder / name).parent.mkdir(parents=True)
        (folder / name).write_bytes(data)
        stream.append(b"M 644 inline %b\ndata %d\n%b\n" % (name.encode(), len(data), data))
    git("init", "--quiet", "--initial-branch=main")
    git("fast-import", "--quiet", input=b"".join(stream))
    time.sleep(2)  # Git rereads a file that is as new as the index.
    git("reset", "--quiet")
    return folder


def git_status(world, folder):
    start = time.perf_counter()
    done = subprocess.run(["git", "status", "-s"], cwd=folder, env=world.env, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
    return time.perf_counter() - start


def kept_bytes(world):
    return sum(path.lstat().st_blocks * 512 for path in world.data.glob("live/snapshots/**/*"))


def one_round(world, server, provider, bare, folder, samples):
    def sample(name, measure, *args, **fields):
        time.sleep(PAUSE_SECONDS)
        samples[name].append(measure(*args, **fields) * 1000)

    chat, place = next(chat_ids), {"project": str(folder), "access": "edit"}
    assert not kept_bytes(world), "a first turn must find no snapshot"
    sample("first", first_text, server, provider, chat, "first", **place)
    samples["kept"].append(kept_bytes(world) / 1e6)
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    with closing(bare.start(folder)):
        samples["bare first"].append(
            (time.perf_counter() - start + bare.first_text("first")) * 1000
        )
        for _ in range(LATER_TURNS):
            sample("status", git_status, world, folder)
            sample("later", first_text, server, provider, chat, "later")
            sample("bare later", bare.first_text, "later")
    assert not any(part["type"] == "notice" for t in server.turns(chat) for part in t["parts"])
    server.http.delete(f"/api/chats/{chat}")
    eventually(lambda: not list(world.data.glob("live/snapshots/*")))


def undo_and_find(world, server, folder, files):
    last, chat = name_of(files - 1), next(chat_ids)
    before, start = (folder / last).read_bytes(), time.perf_counter()
    assert server.get("/api/project/files", path=str(folder), q=last[-13:])["files"][0] == last
    found = time.perf_counter() - start
    world.model.on("edit", tools.run("codex", f"echo more >> {last}"))
    turn = server.say("edit", "codex", chat, project=str(folder), access="edit")
    assert (folder / last).read_bytes() != before
    start = time.perf_counter()
    server.post(f"/api/chats/{chat}/turns/{turn.turn_id}/undo")
    assert (folder / last).read_bytes() == before
    undone = time.perf_counter() - start
    print(f"  `@` finds the last file in {found * 1000:.0f}; Undo takes {undone * 1000:.0f}")
    server.http.delete(f"/api/chats/{chat}")
    eventually(lambda: not list(world.data.glob("live/snapshots/*")))


def main(sizes=tuple(ROUNDS)):
    medians = {}
    with tempfile.TemporaryDirectory() as root, closing(World(Path(root))) as world:
        for files in sizes:
            folder = make_repository(world, files)
            if not medians:
                place = {"project": str(folder), "access": "edit"}
                bare = {provider: BARE[provider](world, **place) for provider in NAMES}
                shutil.rmtree(world.data)
                server = world.serve("--live")
            print(f"First text in a repository of {files:,} files, in ms")
            for provider, name in NAMES.items():
                samples = defaultdict(list)
                for _ in range(ROUNDS[files]):
                    one_round(world, server, provider, bare[provider], folder, samples)
                found = medians[provider, files] = {
                    k: statistics.median(v) for k, v in samples.items()
                }
                print(
                    f"  {name}: first turn {found['first']:.0f}, bare {found['bare first']:.0f}; "
                    f"later turn {found['later']:.0f}, bare {found['bare later']:.0f}; "
                    f"git status {found['status']:.0f}; snapshots {found['kept']:.1f} MB"
                )
            undo_and_find(world, server, folder, files)
    print("At 50,000 files: the wait beyond that at 10, over the time of git status")
    met = []
    for provider, name in NAMES.items():
        tiny, large = medians[provider, 10], medians[provider, 50_000]
        for turn, limit in (("first", 3), ("later", 1.5)):
            added = (large[turn] - tiny[turn]) / large["status"]
            met.append(target(f"Project, {turn} turn, {name}", added, limit))
    kept = max(medians[provider, 50_000]["kept"] for provider in NAMES)
    return all([*met, target("Project snapshots", kept, 20, " MB")])
