"""SIGKILL before each step of making and of removing a worktree."""

import itertools
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.projects.folders import git, tree, write
from tests.support.world import alive, eventually
from tests.worktrees.places import begin, branches, hold_checkouts, registered, set_recipe


class Crashing:
    def __init__(self, world):
        self._world, self._fuse = world, world.root / "fuse"
        self._start()

    def _start(self):
        program = [sys.executable, "-P", Path(__file__).with_name("dying.py"), self._fuse]
        self.server = self._world.serve(program=program)

    def died_at(self, step, action, *args):
        """False if the action has fewer steps. Otherwise there is a new server."""
        self._fuse.write_text(str(step))
        try:
            action(*args)
        except httpx.TransportError:
            assert self.server.process.wait() == -9
        self._fuse.unlink()
        if died := self.server.process.poll() is not None:
            self._start()
        return died


def test_making_is_finished_by_the_next_send(world, repository):
    write(repository, {".env": "KEY", "app.py": "the user's own edit\n"})
    before, crashing = tree(repository), Crashing(world)
    set_recipe(crashing.server, repository, copy=[".env"], setup="mkdir -p built")
    for step in itertools.count(1):
        if not crashing.died_at(step, begin, crashing.server, repository, f"c{step}"):
            break
        (turn,) = crashing.server.turns(f"c{step}")
        assert (turn["message"], turn["status"]) == ("task", "interrupted")
        assert crashing.server.say("again", chat=f"c{step}").status == "completed"
        folder = Path(turn["project"])
        assert git(folder, "status", "--short", "--ignored") == b"!! .env\n"
        assert ((folder / ".env").read_text(), (folder / "built").is_dir()) == ("KEY", True)
    assert step > 10
    assert len(registered(repository)) == len(branches(repository)) - 1 == step
    assert tree(repository) == before
    git(repository, "fsck")


def test_a_checkout_that_died_with_the_machine_is_made_again(world, demo, repository):
    reached, release = hold_checkouts(world, repository)
    with demo.sending("task", project=str(repository), worktree=True):
        eventually(reached.exists)
        children = demo.descendants()
        demo.kill()
        for process in alive(children):
            with suppress(psutil.Error):
                process.kill()
    release.touch()
    assert world.serve().say("again").status == "completed"
    (folder,) = registered(repository)
    assert (git(folder, "status", "--short"), (folder / "src/lib.py").read_text()) == (b"", "lib\n")


def test_removal_either_has_not_begun_or_is_finished(world, repository):
    crashing, outcomes = Crashing(world), set()
    for step in itertools.count(1):
        _, route, folder = begin(crashing.server, repository, f"c{step}")
        write(folder, {"app.py": f"{step}\n", ".env": "KEY"})
        git(folder, "commit", "-am", "Work")
        branch, before = crashing.server.get(route)["branch"], tree(folder)
        if not crashing.died_at(step, crashing.server.http.delete, route):
            break
        assert git(repository, "show", f"{branch}:app.py") == b"%d\n" % step
        outcomes.add(gone := crashing.server.get(route)["state"] == "removed")
        if not gone:
            assert tree(folder) == before
            assert crashing.server.say("again", chat=f"c{step}").status == "completed"
            assert crashing.server.http.delete(route).json()["state"] == "removed"
        assert (registered(repository), list(folder.parent.iterdir())) == ([], [])
    assert (step > 8, outcomes) == (True, {True, False})
    git(repository, "fsck")
