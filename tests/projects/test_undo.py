"""Each turn's diff, and Undo."""

import subprocess

import pytest
import trio

from claudex.projects import snapshots as module
from claudex.projects.snapshots import Snapshots
from claudex.protocol.failures import Refusal
from tests.support import tools
from tests.support.model import Step

LINES = "".join(f"line {number}\n" for number in range(20))


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def undo(server, turn_id):
    return server.http.post(f"/api/chats/c/turns/{turn_id}/undo")


@pytest.fixture
def edited(live, model, project, provider):
    """A turn that changed, made and deleted files through the shell, in a user's repository."""
    (project / "kept.txt").write_text(LINES)
    (project / "gone.txt").write_text("old\n")
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "First")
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


def test_undo_keeps_a_later_edit_and_tells_the_engine(live, model, project, provider, edited):
    kept = project / "kept.txt"
    kept.write_text(kept.read_text().replace("line 4\n", "MINE\n"))
    (project / "mine.txt").write_text("mine")
    repository = contents(project / ".git")
    assert undo(live, edited.turn_id).status_code == 200
    assert kept.read_text() == LINES.replace("line 4\n", "MINE\n")
    assert {path.name for path in project.iterdir()} == {".git", "kept.txt", "gone.txt", "mine.txt"}
    assert contents(project / ".git") == repository
    assert live.turns()[0]["changes"]["undone"]
    assert undo(live, edited.turn_id).status_code == 409
    assert live.say("next", provider).handoff == ("caught_up", 1)
    assert "The user undid the file changes" in model.last.dialogue[-3][1]


@pytest.mark.parametrize("provider", ["claude"])
def test_undo_refuses_on_a_conflict_and_changes_nothing(live, project, edited):
    kept = project / "kept.txt"
    kept.write_text(kept.read_text().replace("THEIRS", "MINE"))
    before = contents(project)
    refused = undo(live, edited.turn_id)
    assert (refused.status_code, refused.json()["error"]["params"]) == (409, {"files": "kept.txt"})
    assert contents(project) == before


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


@pytest.fixture
def turn(tmp_path, project):
    """Run a shell script between two snapshots; gives the changed paths and a way to undo."""
    (project / "data").mkdir()
    snapshots = Snapshots(project / "data", project / "data")

    async def turn(script):
        before = await snapshots.take(str(project), str(project))
        await trio.run_process(script, shell=True, cwd=project)
        changes = await snapshots.since(before)
        paths = [file.path for file in changes.files] if changes else []
        return paths, lambda: snapshots.undo(str(project), str(project), changes)

    return turn


async def test_undo_never_deletes_a_file_that_merely_stopped_being_ignored(project, turn):
    (project / ".gitignore").write_text(".env\nlocal/\n")
    (project / ".env").write_text("KEY")
    (project / "local").mkdir()
    (project / "local/notes").write_text("mine")
    paths, undo = await turn("rm .gitignore")
    assert paths == [".gitignore"]
    await undo()
    assert (project / ".env").read_text() + (project / "local/notes").read_text() == "KEYmine"


async def test_undo_restores_bytes_modes_and_links_whatever_the_attributes_say(project, turn):
    (project / ".gitattributes").write_text("* text=auto eol=lf ident filter=theirs\n")
    (project / "windows.txt").write_bytes(b"\xef\xbb\xbf$Id$\r\ntwo\r\n")
    (project / "blob").write_bytes(bytes(range(256)))
    (project / "link").symlink_to("blob")
    before = contents(project).copy()
    paths, undo = await turn("echo x >> windows.txt; echo x >> blob; chmod +x blob; rm link")
    assert paths == ["blob", "link", "windows.txt"]
    await undo()
    assert {p: data for p, data in contents(project).items() if "data" not in p.parts} == before
    assert (project / "link").is_symlink()
    assert not (project / "blob").stat().st_mode & 0o100


async def test_a_strangers_repository_runs_nothing_and_those_inside_are_left_out(project, turn):
    git(project, "init")
    for key in ("core.fsmonitor", "filter.theirs.clean"):
        git(project, "config", key, f"touch {project}/ran")
    (project / ".gitattributes").write_text("* filter=theirs\n")
    git(project, "init", "inner")
    paths, _ = await turn("touch new inner/new")
    assert paths == ["new"]
    assert not (project / "ran").exists()


async def test_past_the_stated_size_undo_is_off(project, turn, monkeypatch):
    monkeypatch.setattr(module, "MAX_FILES", 2)
    assert (await turn("touch a b"))[0] == ["a", "b"]
    with pytest.raises(Refusal, match="Undo is off"):
        await turn("touch c")


async def test_undo_does_not_write_over_a_file_that_is_now_ignored(project, turn):
    (project / "config.json").write_text("old")
    _, undo = await turn("mv config.json example.json; echo config.json > .gitignore")
    (project / "config.json").write_text("mine")
    with pytest.raises(Refusal, match=r"config\.json"):
        await undo()
    assert (project / "config.json").read_text() == "mine"


async def test_what_undo_removes_is_kept_since_it_may_have_been_moved_in(project, turn):
    (project.parent / "photo").write_text("the only copy")
    _, undo = await turn("mkdir in; mv ../photo in")
    assert (await undo() / "in/photo").read_text() == "the only copy"
    assert not (project / "in").exists()


async def test_ignoring_follows_the_users_rules_as_they_are_now(project, turn):
    await turn("touch late.db; mkdir pkg; touch pkg/a.pyc; echo '*.pyc' > .gitignore")
    await turn("echo late.db >> .gitignore")
    assert (await turn("echo row > late.db; touch pkg/new.py"))[0] == ["pkg/new.py"]


async def test_a_project_in_a_subfolder_inherits_its_repositorys_rules(tmp_path, project):
    (web := project / "apps/web").mkdir(parents=True)
    git(project, "init")
    (project / ".gitignore").write_text("/lib\napps/web/dist\n*.log\n")
    (project / ".git/info/exclude").write_text("notes\n")
    snapshots = Snapshots(tmp_path, tmp_path / "data")
    before = await snapshots.take(str(web), str(project))
    await trio.run_process("touch lib dist a.log notes", shell=True, cwd=web)
    assert [file.path for file in (await snapshots.since(before)).files] == ["lib"]


def test_a_branch_that_leaves_before_an_undo_is_still_told_of_it(live, model, provider, edited):
    live.say("two", provider)
    undo(live, edited.turn_id)
    live.say("two, edited", provider, parentId=edited.turn_id)
    assert "The user has since undone these changes." in model.last.raw
