"""Merging: with a conflict, a hook, the user's own work in the way, and a crash at each step."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.review.checkouts import LINES, Checkout, refusal
from tests.support.world import eventually

MERGE = "/api/chats/c/merge"


def diverge(shop, task):
    task.commit({"a.txt": LINES.replace("line 2\n", "task\n"), "new/file.txt": "new\n"})
    shop.commit({"a.txt": LINES.replace("line 19\n", "main\n")})


def test_two_tasks_are_merged_and_the_second_conflicts_until_it_is_resolved(demo, shop, task):
    second = shop.task(demo, "d")
    task.commit({"b.txt": "first\n"})
    second.commit({"b.txt": "second\n"})
    shop.write({"a.txt": "the user's own\n"})
    assert demo.post(MERGE)["commit"] == task.git("rev-parse", "HEAD")
    assert "already has" in refusal(demo, "merge")["message"]
    assert demo.get("/api/chats/c/changes")["diff"] == ""

    before = shop.state(), second.state()
    assert "CONFLICT (content): Merge conflict in b.txt" in refusal(demo, "merge", "d")["detail"]
    assert (shop.state(), second.state()) == before

    with pytest.raises(AssertionError):
        second.git("merge", "main")
    assert "conflict marker" in refusal(demo, "commit", "d", message="Merge")["detail"]
    second.write({"b.txt": "both\n"})
    assert "not committed" in refusal(demo, "merge", "d")["message"]
    made = demo.post("/api/chats/d/commit")
    assert made["message"] == f"Merge branch 'main' into {second.branch}"
    demo.post("/api/chats/d/merge")
    assert (shop.path / "b.txt").read_text() == "both\n"
    assert shop.git("status", "--short") == " M a.txt"


@pytest.mark.parametrize("checked_out", ["main", "elsewhere"])
def test_a_hook_that_refuses_changes_nothing(demo, shop, task, checked_out):
    diverge(shop, task)
    shop.git("checkout", "-B", checked_out)
    shop.write({"b.txt": "the user's own\n"})
    before = shop.state(), shop.git("worktree", "list")
    for name in ("pre-merge-commit", "commit-msg"):
        hook = shop.hook(name, f"echo {name} says no; exit 1")
        assert f"{name} says no" in refusal(demo, "merge")["detail"]
        assert (shop.state(), shop.git("worktree", "list")) == before
        hook.unlink()
    demo.post(MERGE)
    assert shop.git("log", "-1", "--format=%an: %s", "main") == f"Ada: Merge branch '{task.branch}'"
    assert (shop.branch, shop.git("status", "--short")) == (checked_out, " M b.txt")


def test_stop_during_a_hook_takes_the_merge_back(demo, shop, task, world):
    diverge(shop, task)
    shop.hook("pre-merge-commit", f"touch {world.root}/reached; sleep 600")
    before = shop.state()
    with ThreadPoolExecutor() as pool:
        error = pool.submit(refusal, demo, "merge")
        eventually((world.root / "reached").exists)
        assert shop.state() != before
        demo.interrupt()
        assert "stopped" in error.result()["message"]
    assert shop.state() == before


def test_work_of_the_users_that_is_in_the_way_is_named_and_kept(demo, shop, task):
    diverge(shop, task)
    (shop.path / ".git/info/exclude").write_text("new\n")
    for name in ("a.txt", "new/file.txt", "new", "b.txt"):
        shop.write({name: "the user's own\n"})
        shop.git("add", "b.txt")
        before = shop.state()
        assert refusal(demo, "merge")["params"]["files"] == name
        assert shop.state() == before
        shop.git("reset", "--hard")
        shop.git("clean", "-xdf")

    shop.git("merge", "--no-commit", "--no-ff", "--strategy=ours", task.branch)
    before = shop.state()
    assert "in the middle" in refusal(demo, "merge")["message"]
    assert shop.state() == before


def test_a_branch_of_the_users_own_checkout_is_merged_without_leaving_it(demo, shop):
    demo.say("hello", project=str(shop.path))
    assert "no other branch" in refusal(demo, "merge")["message"]
    shop.git("switch", "-c", "topic")
    done = shop.commit({"b.txt": "done\n"})
    assert demo.post(MERGE)["commit"] == done == shop.git("rev-parse", "main")
    assert shop.branch == "topic"


def test_a_worktree_that_was_removed_by_hand_is_named(demo, task):
    shutil.rmtree(task.path)
    assert str(task.path) in refusal(demo, "merge")["message"]


# Git as the server runs it, and as a hook. The call whose number is in `fuse` kills the server and
# what the server started, as a power cut would. Questions that write nothing are not counted.
FUSED = """#!/bin/sh
case " $* " in
*" merge "*|*" read-tree "*|*" update-index "*|*" fetch "*|*" worktree "[ar]*|" hook ")
  if [ -f {root}/fuse ]; then
    read left server < {root}/fuse
    echo $((left - 1)) $server > {root}/fuse
    if [ $left = 0 ]; then rm {root}/fuse; kill -s KILL $server 0; fi
  fi
esac
[ "$1" = hook ] || exec {git} "$@"
"""


@pytest.mark.parametrize("course", ["merges", "refused", "borrows"])
def test_a_crash_at_each_step_loses_nothing(world, course):
    git = world.root / "bin/git"
    git.parent.mkdir()
    git.write_text(FUSED.format(root=world.root, git=shutil.which("git")))
    git.chmod(0o755)
    world.env["PATH"] = f"{git.parent}:{world.env['PATH']}"
    server = world.serve()
    for step in itertools.count():
        shop = Checkout.make(world, chat := f"shop{step}")
        diverge(shop, task := shop.task(server, chat))
        shop.git("checkout", "-B", "elsewhere" if course == "borrows" else "main")
        shop.write({"b.txt": "the user's own\n", "notes.txt": "notes\n"})
        tips = shop.git("rev-parse", "main", task.branch).split()
        shop.hook("pre-merge-commit", f"{git} hook")
        shop.hook("post-merge", f"{git} hook")
        judge = shop.hook("commit-msg", f"{git} hook; exit {int(course == 'refused')}")
        (world.root / "fuse").write_text(f"{step} {server.process.pid}\n")
        with suppress(httpx.TransportError):
            server.http.post(f"/api/chats/{chat}/merge")
        if (world.root / "fuse").exists():
            break
        server.process.wait()
        server = world.serve()
        judge.unlink()
        again = server.http.post(f"/api/chats/{chat}/merge")
        assert again.is_success or "already has" in again.text, (step, again.text)
        assert shop.git("log", "-1", "--format=%P", "main").split() == tips, step
        assert shop.git("status", "--short") == " M b.txt\n?? notes.txt", step
        assert (shop.path / "b.txt").read_text() == "the user's own\n"
        assert not shop.state()[-1], step
        assert len(shop.git("worktree", "list").splitlines()) == 2, step
    assert step >= 4
