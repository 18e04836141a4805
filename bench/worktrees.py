"""First text in a new worktree chat, beside `git worktree add` and then the bare CLI, cold."""

import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.figures import target
from bench.first_text import BARE, chat_ids, first_text, interleaved
from bench.projects import make_repository
from tests.support.engines import NAMES
from tests.support.world import World

ROUNDS = {100: 21, 10_000: 11}  # By the number of files.
PAUSE_SECONDS = 1


def by_hand(world, bare, repository, prompt):
    folder = world.root / "by-hand" / next(chat_ids)
    start = time.perf_counter()
    add = ["git", "worktree", "add", "--quiet", "-b", folder.name, folder]
    subprocess.run(add, cwd=repository, env=world.env, check=True)
    with closing(bare.start(folder)):
        return time.perf_counter() - start + bare.first_text(prompt)


def through_claudex(server, provider, repository, prompt):
    chat, place = next(chat_ids), {"project": str(repository), "access": "edit"}
    seconds = first_text(server, provider, chat, prompt, worktree=True, **place)
    assert not any(part["type"] == "notice" for part in server.turns(chat)[0]["parts"])
    server.http.delete(f"/api/chats/{chat}")  # Its engine ends, as the bare one does.
    return seconds


def measure(provider, files):
    with tempfile.TemporaryDirectory() as root, closing(World(Path(root))) as world:
        repository = make_repository(world, files)
        bare = BARE[provider](world, project=str(repository), access="edit")
        server = world.serve("--live")
        print(f"{NAMES[provider]}: first text in a new worktree of {files:,} files, in ms")
        sides = {
            "git and the bare CLI": lambda prompt: by_hand(world, bare, repository, prompt),
            "Claudex": lambda prompt: through_claudex(server, provider, repository, prompt),
        }
        theirs, ours = interleaved(sides, ROUNDS[files], PAUSE_SECONDS, 1)
    return target(f"New worktree, {files:,} files, {NAMES[provider]}", ours / theirs, 1.25)


def main():
    met = [measure(provider, files) for files in ROUNDS for provider in NAMES]
    return all(met)
