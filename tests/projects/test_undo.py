"""Each turn's diff, and Undo."""

import os
import time
from pathlib import Path

import pytest

from tests.projects.folders import commit, git, tree, write
from tests.support import tools
from tests.support.model import Step
from tests.support.world import CLAUDEX, alive, eventually

LINES = "".join(f"line {number}\n" for number in range(20))


def undo(server, turn_id, chat="c", **fields):
    return server.http.post(f"/api/chats/{chat}/turns/{turn_id}/undo", json=fields)


def changed(server, chat="c", number=0):
    return [file["path"] for file in server.turns(chat)[number]["changes"]["files"]]


def work(server, model, project, script, provider="claude", chat="c"):
    model.on(script, tools.run(provider, script))
    return server.say(script, provider, chat, project=str(project), access="full").turn_id


@pytest.fixture
def repository(project, home):
    write(project, {"a.txt": "one\n"})
    commit(project)
    return project


@pytest.fixture
def edited(live, home, model, project, provider):
    """A turn that changed, made and deleted files through the shell, in a user's repository."""
    (project / "kept.txt").write_text(LINES)
    (project / "gone.txt").write_text("old\n")
    commit(project)
    script = "sed -i.bak 's/line 2$/THEIRS/' kept.txt; rm gone.txt *.bak; echo new > 'café 新.txt'"
    model.on("edit", tools.run(provider, script))
    return live.say("edit", provider, project=str(project), access="full")


def test_the_diff_has_shell_writes(live, project, edited):
    files = live.turns()[0]["changes"]["files"]
    assert [tuple(file.values()) for file in files] == [
        ("café 新.txt", 1, 0),
        ("gone.txt", 0, 1),
        ("kept.txt", 1, 1),
    ]
    diff = live.get(f"/api/chats/c/turns/{edited.turn_id}/diff")["diff"]
    assert "-line 2\n+THEIRS\n" in diff
    assert live.get("/api/project/diff", path=str(project))["diff"] == diff


def test_undo_and_redo_keep_a_later_edit_and_tell_the_engine(
    live, model, project, provider, edited
):
    kept = project / "kept.txt"
    kept.write_text(kept.read_text().replace("line 4\n", "MINE\n"))
    (project / "mine.txt").write_text("mine")
    repository = tree(project / ".git")
    assert undo(live, edited.turn_id).status_code == 200
    assert kept.read_text() == LINES.replace("line 4\n", "MINE\n")
    assert {path.name for path in project.iterdir()} == {".git", "kept.txt", "gone.txt", "mine.txt"}
    assert tree(project / ".git") == repository
    assert live.turns()[0]["changes"]["undone"]
    assert undo(live, edited.turn_id).status_code == 409
    assert live.say("next", provider).handoff == ("caught_up", 1)
    assert "The user undid the file changes" in model.last.dialogue[-2][1]

    live.post(f"/api/chats/c/turns/{edited.turn_id}/redo")
    assert kept.read_text() == LINES.replace("line 4\n", "MINE\n").replace("line 2\n", "THEIRS\n")
    assert {path.name for path in project.iterdir()} == {
        ".git",
        "kept.txt",
        "café 新.txt",
        "mine.txt",
    }
    assert live.http.post(f"/api/chats/c/turns/{edited.turn_id}/redo").status_code == 409
    live.say("again", provider)
    assert "The user restored, after undoing them, the file" in model.last.dialogue[-2][1]
    assert undo(live, edited.turn_id).status_code == 200


@pytest.mark.parametrize("provider", ["claude"])
def test_undo_refuses_on_a_conflict_and_changes_nothing(live, project, edited):
    kept = project / "kept.txt"
    kept.write_text(kept.read_text().replace("THEIRS", "MINE"))
    before = tree(project)
    refused = undo(live, edited.turn_id)
    assert (refused.status_code, refused.json()["error"]["params"]) == (409, {"files": "kept.txt"})
    assert tree(project) == before


def test_two_chats_writing_in_one_folder_are_warned(live, model, project):
    model.on("slow", Step("a b", hold=1))
    with live.sending("slow", project=str(project)) as first:
        first.until("text.delta")
        assert live.say("hi", "codex", "d", project=str(project)).notices == ["shared_folder"]
        assert live.say("hi", "codex", "d", access="read").notices == []


def test_without_git_the_turn_says_that_undo_is_off(world, project):
    world.env["PATH"] = str(world.home)
    stream = world.serve().say("hi", project=str(project))
    assert (stream.status, stream.notices) == ("completed", ["undo_off"])


def test_a_branch_that_leaves_before_an_undo_is_still_told_of_it(live, model, provider, edited):
    live.say("two", provider)
    undo(live, edited.turn_id)
    live.say("two, edited", provider, parentId=edited.turn_id)
    assert "The user has since undone these changes." in model.last.raw


def test_another_chats_work_is_not_undone(live, model, repository):
    script = "touch mine.txt; until [ -e ../go ]; do sleep 0.05; done"
    model.on("slow", tools.run("claude", script))
    with live.sending("slow", project=str(repository), access="full") as first:
        eventually((repository / "mine.txt").exists)
        work(live, model, repository, "echo two >> a.txt", "codex", "d")
        (repository.parent / "go").touch()
        turn_id = first.finish().turn_id
    assert live.get(f"/api/chats/c/turns/{turn_id}/undo") == {
        "folder": str(repository),
        "head": None,
        "files": [
            {"path": "a.txt", "unsure": True, "problem": None},
            {"path": "mine.txt", "unsure": False, "problem": None},
        ],
    }
    before, refused = tree(repository), undo(live, turn_id)
    assert (refused.status_code, refused.json()["error"]["params"]) == (409, {"files": "a.txt"})
    assert undo(live, turn_id, files=["../go"]).status_code == 400
    assert tree(repository) == before
    assert undo(live, turn_id, files=["mine.txt"]).status_code == 200
    assert tree(repository) == {"a.txt": before["a.txt"]}
    assert (repository / "a.txt").read_text() == "one\ntwo\n"
    assert live.turns()[0]["changes"]["left"] == ["a.txt"]
    live.say("next", "codex")
    assert "has since undone these changes, except in a.txt." in model.last.raw


def test_a_hand_edit_while_an_approval_waits_is_not_the_turns(live, model, repository, provider):
    model.on("touch", tools.run(provider, "touch new.txt"))
    with live.sending("touch", provider, project=str(repository), access="ask") as stream:
        approval = stream.approval()
        write(repository, {"a.txt": "mine\n"})
        live.answer(approval, "allow")
        stream.finish()
    assert changed(live) == ["new.txt"]
    assert undo(live, stream.turn_id).status_code == 200
    assert (tree(repository).keys(), (repository / "a.txt").read_text()) == ({"a.txt"}, "mine\n")


def test_a_file_that_cannot_be_removed_is_named_and_undo_can_be_tried_again(
    world, model, repository
):
    # Root may write anywhere, unless it gives that up.
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    server = world.serve("--live", program=[*powerless, *CLAUDEX])
    (repository / "sub").mkdir()
    turn_id = work(server, model, repository, "touch sub/new.txt; echo two >> a.txt")
    (repository / "sub").chmod(0o555)
    before, error = tree(repository), undo(server, turn_id).json()["error"]
    assert error["params"] == {"file": "sub/new.txt", "cause": "Permission denied"}
    assert tree(repository) == before
    (repository / "sub").chmod(0o755)
    assert undo(server, turn_id).status_code == 200
    assert tree(repository).keys() == {"a.txt", "sub"}


def test_undo_first_says_that_the_turn_moved_head(live, model, repository):
    git(repository, "checkout", "-b", "other")
    write(repository, {"a.txt": "other\n", "b.txt": ""})
    commit(repository)
    git(repository, "checkout", "main")
    turn_id = work(live, model, repository, "git checkout other")
    error = undo(live, turn_id).json()["error"]
    assert [head.split()[0] for head in error["params"].values()] == ["main", "other"]
    assert (repository / "b.txt").exists()
    assert undo(live, turn_id, keepHead=True).status_code == 200
    assert tree(repository).keys() == {"a.txt"}
    assert "HEAD was not moved back to main" in live.turns()[-1]["message"]


def test_a_moved_project_keeps_its_diffs_and_undo(live, model, repository):
    turn_id = work(live, model, repository, "echo two >> a.txt")
    moved = repository.rename(repository.with_name("moved"))
    assert "+two" in live.get(f"/api/chats/c/turns/{turn_id}/diff")["diff"]
    assert "If it has moved" in undo(live, turn_id).json()["error"]["message"]
    write(repository, {"a.txt": "one\ntwo\n"})  # Another project takes its place.
    live.http.patch("/api/chats/c", json={"project": str(moved)})
    assert undo(live, turn_id).status_code == 200
    assert [(f / "a.txt").read_text() for f in (moved, repository)] == ["one\n", "one\ntwo\n"]


@pytest.fixture
def confined(world):
    """Codex's sandbox leaves its folders wherever it may write, so that is only the project."""
    world.configure_codex("sandbox_workspace_write.exclude_slash_tmp = true")


@pytest.mark.usefixtures("confined")
def test_an_engine_that_is_killed_leaves_no_folders_of_its_sandbox(live, model, project):
    model.on("slow", tools.run("codex", "touch new; sleep 20"))
    with live.sending("slow", "codex", project=str(project), access="edit") as stream:
        eventually((project / "new").exists)
        assert (project / ".codex").is_dir()
        for process in live.engines("codex"):
            process.kill()
        assert stream.finish().status == "failed"
    assert (tree(project, skip=()).keys(), changed(live)) == ({"new"}, ["new"])


@pytest.mark.usefixtures("confined")
@pytest.mark.parametrize("ending", ["kill", "close"])
def test_a_turn_that_a_crash_cut_short_has_its_diff_and_undo(world, live, model, project, ending):
    write(project, {"a.txt": "one\n", "mine.txt": "one\n"})
    before = tree(project)
    model.on("slow", tools.run("codex", "echo two >> a.txt; touch new; sleep 20"))
    with live.sending("slow", "codex", project=str(project), access="edit") as stream:
        turn_id = stream.until("action.updated")["turnId"]
        eventually((project / "new").exists)
        processes = live.descendants()
        getattr(live, ending)()
    eventually(lambda: not alive(processes))
    time.sleep(0.05)
    write(project, {"mine.txt": "after the crash\n"})

    server = world.serve("--live")
    assert "+two" in server.get(f"/api/chats/c/turns/{turn_id}/diff")["diff"]
    assert undo(server, turn_id).json()["error"]["params"] == {"files": "mine.txt"}
    assert undo(server, turn_id, files=["a.txt", "new"]).status_code == 200
    assert (project / "mine.txt").read_text() == "after the crash\n"
    write(project, {"mine.txt": "one\n"})
    assert tree(project, skip=()) == before  # Without the folders of the engine's sandbox, too.


def test_snapshots_expire_and_go_with_their_chat(world, live, model, repository):
    old = work(live, model, repository, "echo two >> a.txt")
    (record,) = world.data.glob(f"live/snapshots/*/turns/{old}")
    os.utime(record, (0, time.time() - 31 * 86_400))
    new = work(live, model, repository, "echo three >> a.txt", chat="d")
    eventually(lambda: not record.exists())
    assert (live.turns()[0]["changes"]["before"], changed(live)) == ("", ["a.txt"])
    assert "over 30 days old" in undo(live, old).json()["error"]["message"]
    assert undo(live, new, "d").status_code == 200
    live.http.delete("/api/chats/d")
    eventually(lambda: not list(world.data.glob("live/snapshots/*")))


def test_a_huge_diff_is_read_a_page_at_a_time(live, model, repository):
    turn_id = work(live, model, repository, "yes $(printf %0999d 0) | head -c 60000000 > huge")
    path = f"/api/chats/c/turns/{turn_id}/diff"
    first = live.get(path)
    assert (first["truncated"], len(first["diff"])) == (True, first["next"])
    assert not live.get(path, offset=59_000_000)["truncated"]
    peak = Path(f"/proc/{live.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    assert int(peak) < 90_000  # In kB.
