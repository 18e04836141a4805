"""Removing a worktree never loses work unasked, and one that has gone can be restored."""

import shutil

from tests.projects.folders import git, write
from tests.support.world import eventually
from tests.worktrees.places import (
    begin,
    branches,
    refusal,
    refused_send,
    registered,
    set_recipe,
)


def test_a_branch_goes_only_once_its_commits_are_merged_or_pushed(world, demo, repository):
    git(world.root, "init", "--bare", "remote.git")
    git(repository, "remote", "add", "origin", str(world.root / "remote.git"))
    kept = []
    for fate in ("merged", "pushed", "unmerged"):
        _, route, folder = begin(demo, repository, fate)
        git(folder, "commit", "--allow-empty", "-m", fate)
        branch = demo.get(route)["branch"]
        if fate == "merged":
            git(repository, "merge", branch)
        elif fate == "pushed":
            git(folder, "push", "origin", branch)
        else:
            kept.append(branch)
        assert demo.get(route)["work"]["unmerged"] == len(kept)
        assert demo.http.delete(route).json()["state"] == "removed"
        assert not folder.exists()
    assert (branches(repository), registered(repository)) == ([*kept, "main"], [])


def test_other_work_is_discarded_only_as_it_was_seen(demo, repository):
    _, route, folder = begin(demo, repository)
    git(repository, "config", "status.showUntrackedFiles", "no")
    write(folder, {"new/file": "1", "built/cache": ""})
    (folder / "built").chmod(0o500)
    assert "on no branch" in refusal(demo.http.delete(route))
    seen = demo.get(route)["work"]
    assert (seen["files"], seen["ignored"]) == (["new/file"], ["built/"])
    write(folder, {"new/file": "written since"})
    assert "Look again" in refusal(demo.http.delete(route, params={"discard": seen["fingerprint"]}))

    git(folder, "checkout", "--detach")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "On no branch")
    assert "on no branch" in refusal(demo.http.delete(route))
    agreed = {"discard": demo.get(route)["work"]["fingerprint"]}
    git(repository, "worktree", "lock", str(folder))
    assert "locked" in refusal(demo.http.delete(route, params=agreed))
    git(repository, "worktree", "unlock", str(folder))
    assert demo.http.delete(route, params=agreed).json()["state"] == "removed"
    assert (list(folder.parent.iterdir()), branches(repository)) == ([], ["main"])


def test_it_outlives_its_chat_and_is_not_removed_under_a_turn(demo, repository):
    set_recipe(demo, repository, setup="sleep 600")
    with demo.sending("task", project=str(repository), worktree=True) as stream:
        (found,) = eventually(lambda: demo.get("/api/worktrees")["worktrees"])
        route = f"/api/worktrees/{found['worktreeId']}"
        eventually(lambda: "sleep" in [process.name() for process in demo.descendants()])
        assert demo.http.delete(route).json()["error"]["kind"] == "busy"
        demo.interrupt()
        stream.finish()
    demo.http.delete("/api/chats/c")
    demo.say("another chat with the same id")
    assert (demo.get(route)["chatId"], len(registered(repository))) == (None, 1)
    assert demo.http.delete(route).json()["state"] == "removed"


def test_one_that_has_gone_says_so_and_is_restored_from_its_branch(demo, repository):
    write(repository, {".env": "KEY"})
    set_recipe(demo, repository, copy=[".env"])
    _, route, folder = begin(demo, repository)
    write(folder, {"app.py": "two\n"})
    git(folder, "commit", "-am", "Two")
    ways = [
        (lambda: shutil.rmtree(folder), f"no longer at {folder}"),
        (lambda: git(repository, "worktree", "remove", str(folder)), f"no longer at {folder}"),
        (lambda: demo.http.delete(route), "was removed"),
    ]
    for remove, words in ways:
        remove()
        assert words in refused_send(demo)
        assert demo.post(f"{route}/restore")["state"] == "making"
        assert demo.say("again").status == "completed"
        assert [(folder / name).read_text() for name in ("app.py", ".env")] == ["two\n", "KEY"]


def test_files_that_git_has_forgotten_are_neither_overwritten_nor_removed(demo, repository):
    _, route, folder = begin(demo, repository)
    write(folder, {"app.py": "precious\n"})
    shutil.rmtree(repository / ".git/worktrees")
    assert demo.get(route)["state"] == "missing"
    assert "nothing was restored" in refusal(demo.http.post(f"{route}/restore"))
    assert demo.get(route)["state"] == "missing"
    assert "on no branch" in refusal(demo.http.delete(route))
    assert (folder / "app.py").read_text() == "precious\n"
