"""Making a worktree: what is refused, what is copied and run, and where the chat then works."""

import json
import os

import pytest

from tests.projects.folders import commit, git, write
from tests.support.world import eventually
from tests.worktrees.places import (
    begin,
    branches,
    checked,
    hold_checkouts,
    refusal,
    refused_send,
    registered,
    route_of,
    set_recipe,
)

RECIPE = ".claudex/worktree.toml"


def test_a_folder_that_can_have_none_says_why_and_nothing_is_stored(world, demo, project, home):
    def why(folder):
        return refused_send(demo, project=folder and str(folder), worktree=True)

    assert "needs a project" in why(None)
    assert "is in none" in why(project)
    git(project, "init")
    assert "has none yet" in why(project)
    commit(project)
    write(project, {"new/file": ""})
    assert "Nothing in" in why(project / "new")
    git(world.root, "init")
    git(world.root, "commit", "--allow-empty", "-m", "Holds the data folder")
    assert "CLAUDEX_WORKTREES_DIR" in why(world.root)
    assert demo.get("/api/chats")["chats"] == demo.get("/api/worktrees")["worktrees"] == []


def test_without_git_it_says_so(world, repository):
    world.env["PATH"] = str(world.root / "tmp")
    message = refused_send(world.serve(), project=str(repository), worktree=True)
    assert message == "A worktree needs git, which is not installed."


def test_odd_repositories_and_titles(world, repository):
    world.env["CLAUDEX_WORKTREES_DIR"] = str(elsewhere := world.root / "my 木 trees")
    demo = world.serve()
    git(repository, "branch", "claudex")
    git(repository, "checkout", "--detach")
    _, route, folder = begin(demo, repository / "src", message="--force ../日本語 $(x) café.lock")
    found = demo.get(route)
    assert folder.parent == elsewhere / "project"
    assert found["branch"].startswith("claudex-force-x-cafe-lock-")
    assert (found["base"], found["project"]) == (None, str(folder / "src"))
    assert (folder / "app.py").exists()


def test_the_repository_runs_nothing_of_its_own(world, demo, repository):
    ran = world.root / "ran"
    write(repository, {".git/hooks/post-checkout": f"#!/bin/sh\ntouch {ran}"})
    (repository / ".git/hooks/post-checkout").chmod(0o755)
    write(repository, {".git/info/attributes": "* filter=theirs\n"})
    git(repository, "config", "core.fsmonitor", f"touch {ran}")
    for key in ("smudge", "clean"):
        git(repository, "config", f"filter.theirs.{key}", f"touch {ran}; cat")
    stream, route, folder = begin(demo, repository)
    assert "filter_off" in stream.notices
    os.utime(folder / "app.py", (0, 0))
    assert demo.http.delete(route).json()["state"] == "removed"
    assert not ran.exists()


def test_named_ignored_files_are_copied_and_the_command_shows_its_progress(world, demo, repository):
    files = {
        ".env": "KEY=1",
        "src/.env.local": "2",
        "built/a/b": "3",
        ".env.other": "4",
        "loose": "",
    }
    write(repository, files)
    go = world.root / "go"
    command = f'cat .env; until [ -e {go} ]; do sleep 0.02; done; echo " $CLAUDEX_ORIGIN"'
    set_recipe(demo, repository, copy=[".env", "**/*.local", "built/", "loose"], setup=command)
    with demo.sending("task", project=str(repository), worktree=True) as stream:
        while (stream.until("worktree.updated")["setup"]["run"] or {}).get("output") != "KEY=1":
            pass
        go.touch()
        assert stream.finish().status == "completed"
    (turn,), (folder,) = demo.turns(), registered(repository)
    assert (turn["setup"]["step"], turn["setup"]["copied"]) == ("ready", 3)
    assert turn["setup"]["run"]["output"] == f"KEY=1 {repository}\n"
    assert {name for name in files if (folder / name).exists()} == set(list(files)[:3])
    assert not demo.say("again").of("worktree.updated")
    for outside in ("../secret", "/etc/passwd"):
        asked = {"path": str(repository), "recipe": {"copy": [outside]}}
        assert "within the project" in refusal(demo.http.post("/api/project/recipe", json=asked))


def test_a_failed_or_stopped_making_is_taken_up_by_the_next_send(world, demo, repository):
    reached, release = hold_checkouts(world, repository)
    with demo.sending("task", project=str(repository), worktree=True) as stream:
        eventually(reached.exists)
        demo.interrupt()
        assert stream.finish().status == "interrupted"
    release.touch()
    set_recipe(demo, repository, setup="echo waiting; sleep 600")
    with demo.sending("task", parentId=None, files=["app.py"]) as stream:
        while not (stream.until("worktree.updated")["setup"]["run"] or {}).get("output"):
            pass
        demo.interrupt()
        assert stream.finish().status == "interrupted"
    assert "sleep" not in [process.name() for process in demo.descendants()]
    set_recipe(demo, repository, setup="echo no such package >&2; exit 3")
    failed = demo.say("task", parentId=None)
    assert (failed.text, failed.status) == ("", "failed")
    assert failed.ended["error"]["message"].endswith("no such package")
    set_recipe(demo, repository)
    assert len(demo.say("task", parentId=None, compare=True).of("turn.ended")) == 2
    assert {demo.turns()[0]["status"], demo.turns()[0]["rival"]["status"]} == {"completed"}
    (folder,) = registered(repository)
    assert git(folder, "status", "--short") == b""


@pytest.mark.parametrize("saved", ["{}", "\ufeff{}\r\n"])
def test_the_repositorys_recipe_needs_trust(demo, repository, saved):
    write(repository, {RECIPE: saved.format('setup = "touch ran"\ncopy = [".env"]'), ".env": ""})
    commit(repository)
    stream, _, folder = begin(demo, repository, "untrusted")
    assert stream.notices == ["recipe_untrusted"]
    assert not (folder / "ran").exists() and not (folder / ".env").exists()
    demo.trust(repository)
    stream, _, folder = begin(demo, repository, "trusted")
    assert (folder / "ran").exists() and (folder / ".env").exists()
    write(repository, {RECIPE: 'setup = "touch changed"'})
    stream, _, folder = begin(demo, repository, "changed")
    assert (stream.notices, (folder / "changed").exists()) == (["recipe_untrusted"], False)
    write(repository, {RECIPE: 'set_up = "typo"'})
    assert "set_up" in begin(demo, repository, "typo")[0].ended["error"]["message"]


def test_ignored_settings_come_along_so_trust_does_until_it_is_withdrawn(demo, repository):
    local = ".claude/settings.local.json"
    write(repository, {local: json.dumps({"permissions": {"deny": ["Read(app.py)"]}})})
    write(repository, {".git/info/exclude": local})
    demo.trust(repository)
    _, _, folder = begin(demo, repository)
    shown = demo.get("/api/project", path=str(folder))
    assert (shown["trusted"], shown["config"]) == (True, [local])
    asked = {"path": str(folder), "fingerprint": shown["fingerprint"], "trusted": False}
    assert not demo.post("/api/project/trust", **asked)["trusted"]
    assert demo.get("/api/project", path=str(repository))["trusted"]


def test_a_chat_leaves_its_worktree_only_when_told_to(demo, repository):
    _, _, folder = begin(demo, repository)
    demo.say("again", project=str(repository), worktree=True)
    assert [turn["project"] for turn in demo.turns()] == [str(folder)] * 2
    chat = demo.http.patch("/api/chats/c", json={"project": str(repository)}).json()
    assert (chat["project"], chat["worktree"]) == (str(repository), None)
    demo.post("/api/chats/c/head", turnId=demo.turns()[0]["turnId"])
    assert demo.get("/api/chats/c")["project"] == str(repository)


def test_an_imported_chat_owns_no_worktree(demo, repository):
    _, _, folder = begin(demo, repository)
    exported = demo.http.get("/api/chats/c/export", params={"format": "json"}).content
    demo.http.delete("/api/chats/c")
    assert "import.ended" in demo.http.post("/api/imports/json", content=exported).text
    chat = demo.get("/api/chats/c")
    assert (chat["project"], chat["worktree"], chat["turns"][0]["worktree"]) == (
        str(folder),
        None,
        None,
    )


def test_a_race_in_a_worktree_goes_on_from_its_commit_and_can_be_run_again(demo, repository):
    _, _, first = begin(demo, repository, compare=True)
    write(first, {"app.py": "two\n"})
    _, _, folder = begin(demo, repository, compare=True, parentId=None)
    assert (folder / "app.py").read_text() == "one\n"
    assert "Choose one" in refused_send(demo)
    demo.post("/api/chats/c/head", turnId=demo.turns()[0]["turnId"])

    write(folder, {"app.py": "three\n"})
    assert "Commit them first" in refused_send(demo, compare=True, worktree=True)
    git(folder, "commit", "-am", "Three")
    _, route, later = begin(demo, repository, compare=True)
    assert ((later / "app.py").read_text(), demo.get(route)["base"]) == ("three\n", "main")
    assert len(branches(repository)) == 7
    assert "`rival` needs" in refused_send(demo, compare=True, rival="claude")
    assert "must be one of" in refused_send(demo, compare=True, rival="nobody")


def test_a_check_can_be_given_stopped_and_cut_short_by_a_restart(world, demo, repository):
    _, route, _ = begin(demo, repository)
    assert "no check command" in refusal(demo.http.post(f"{route}/check"))
    demo.post(f"{route}/check", command=r"printf '\033[31m10%%\r100%%\033[0m\n'; if")
    assert checked(demo, route)["status"] == "failed"
    demo.post(f"{route}/check", command=r"printf '\033[31m10%%\r100%%\033[0m\n'; cat")
    assert checked(demo, route)["output"] == "100%\n"
    demo.post(f"{route}/check", command="sleep 600")
    demo.http.delete(f"{route}/check")
    assert demo.get(route)["check"]["status"] == "stopped"
    demo.post(f"{route}/check", command="sleep 600")
    demo.kill()
    assert world.serve().get(route)["check"]["status"] == "stopped"


def test_many_chats_begin_at_once(demo, repository):
    for number in range(8):
        asked = {"message": "task", "provider": "claude", "project": str(repository)}
        demo.post(f"/api/chats/c{number}/queue", worktree=True, **asked)
    eventually(lambda: not any(chat["busy"] for chat in demo.get("/api/chats")["chats"]), 60)
    found = demo.get("/api/worktrees")["worktrees"]
    assert [demo.get(route_of(each))["state"] for each in found] == ["ready"] * 8
    assert len(registered(repository)) == 8


def test_from_the_terminal(world, demo, repository):
    set_recipe(demo, repository, setup="echo installed")
    asked = world.run("ask", "--worktree", "--project", repository, "--chat", "c", "Mend it")
    assert "[worktree: claudex/mend-it-" in asked.stderr
    assert "[set-up running: " in asked.stderr
    (folder,) = registered(repository)
    write(folder, {"new": ""})
    listed = world.run("worktrees").stdout
    assert listed.split() == [folder.name, "ready", "1", "uncommitted", str(folder)]
    assert world.run("worktrees", "--remove", folder.name).returncode == 1
    assert world.run("worktrees", "--remove", folder.name, "--discard").returncode == 0
    assert not folder.exists()
    assert world.run("worktrees", "--restore", folder.name).stdout == f"{folder}\n"


def test_a_sparse_checkout_with_a_split_index_gives_one_like_it(demo, repository):
    write(repository, {"large/file": ""})
    commit(repository)
    git(repository, "config", "core.splitIndex", "true")
    git(repository, "sparse-checkout", "set", "src")
    _, route, folder = begin(demo, repository)
    assert ((folder / "src").exists(), (folder / "large").exists()) == (True, False)
    assert (git(folder, "status", "--short"), demo.get(route)["work"]["uncommitted"]) == (b"", 0)


def test_gits_refusal_fails_the_turn_in_its_own_words(demo, repository):
    write(repository, {".git/refs/heads/claudex": "damaged"})
    stream, _, _ = begin(demo, repository)
    assert "refs/heads/claudex" in stream.ended["error"]["message"]
    (repository / ".git/refs/heads/claudex").unlink()
    assert demo.say("task", parentId=None).status == "completed"
