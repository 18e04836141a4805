"""What a snapshot holds and what Undo gives back, in real repositories but without an engine."""

import hashlib
import os
import time

import pytest
from msgspec.structs import replace

from claudex.projects.snapshots import pruning, restore, scan, store, undo
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Action
from tests.projects.folders import Player, commit, git, tree, write

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def project(tmp_path, home):
    home.mkdir()
    write(folder := tmp_path / "project", {"a.txt": LINES})
    commit(folder)
    return folder


def size(folder):
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))


async def test_private_files_and_folders_come_back_private(project, player):
    write(project, {"diary.txt": "one\n", "keys/id": "key", "run.sh": "ls"})
    for name, mode in {"diary.txt": 0o600, "keys": 0o700, "keys/id": 0o400}.items():
        (project / name).chmod(mode)
    (project / "empty").mkdir()
    commit(project)
    before = tree(project)
    script = "echo two >> diary.txt; rm -rf keys; chmod 640 run.sh; touch empty/x; mkdir -p n/m"
    turn = await player.run(project, script)
    assert turn.paths == ["diary.txt", "empty/x", "keys/id", "run.sh"]
    await turn.undo()
    assert tree(project) == before


async def test_what_git_tracks_is_covered_whatever_rule_ignores_it(project, player):
    write(project, {".gitignore": "*.ini\n", "app.ini": "a\n", "other.ini": "b\n", "hid": "c\n"})
    await player.run(project, "true")
    git(project, "add", "--force", "app.ini", "hid")
    git(project, "update-index", "--assume-unchanged", "hid")
    turn = await player.run(project, "for f in *.ini hid; do echo more >> $f; done")
    assert turn.paths == ["app.ini", "hid"]
    await turn.undo()
    assert (project / "app.ini").read_text() + (project / "hid").read_text() == "a\nc\n"
    git(project, "rm", "--cached", "app.ini")
    assert (await player.run(project, "echo more >> app.ini")).paths == []


async def test_undo_never_deletes_a_file_that_merely_stopped_being_ignored(project, player):
    write(project, {".gitignore": ".env\nlocal/\n", ".env": "KEY", "local/notes": "mine"})
    before = tree(project)
    turn = await player.run(project, "rm .gitignore")
    assert turn.paths == [".gitignore"]
    await turn.undo()
    assert tree(project) == before


async def test_undo_does_not_write_over_a_file_that_is_now_ignored(project, player):
    turn = await player.run(project, "mv a.txt example.txt; echo a.txt > .gitignore")
    write(project, {"a.txt": "mine"})
    with pytest.raises(Refusal, match=r"overlap this turn's in: a\.txt"):
        await turn.undo()
    assert (project / "a.txt").read_text() == "mine"


async def test_what_was_only_moved_in_is_set_aside_since_it_may_be_the_only_copy(project, player):
    write(project.parent, {"photo": "the only copy"})
    turn = await player.run(project, "mkdir in; mv ../photo a.txt in; echo new > in/new")
    aside = await turn.undo()
    assert (tree(aside).keys(), (aside / "in/photo").read_text()) == (
        {"in", "in/photo"},
        "the only copy",
    )
    assert not (project / "in").exists()


async def test_a_project_that_the_repository_above_ignores_still_has_undo(project, player):
    write(project, {".gitignore": "*\n", "scratch/a": "a"})
    assert (await player.run(project / "scratch", "touch b")).paths == ["b"]


async def test_repositories_inside_are_covered_and_nothing_of_theirs_runs(project, player):
    write(project, {"inner/b.txt": "b\n", "inner/.gitattributes": "* filter=theirs\n"})
    write(project, {".gitattributes": "* filter=theirs diff=theirs\n"})
    commit(project / "inner")
    ran = f"touch {project.parent}/ran"
    for folder in (project, project / "inner"):
        write(folder, {".git/hooks/post-index-change": f"#!/bin/sh\n{ran}"})
        (folder / ".git/hooks/post-index-change").chmod(0o755)
        for key in ("core.fsmonitor", "filter.theirs.clean", "filter.theirs.smudge"):
            git(folder, "config", key, ran)
    before = tree(project, skip=())
    turn = await player.run(project, "echo x >> a.txt; echo x >> inner/b.txt; touch inner/new")
    assert turn.paths == ["a.txt", "inner/b.txt", "inner/new"]
    await turn.undo()
    assert tree(project, skip=()) == before
    assert not (project.parent / "ran").exists()


async def test_only_files_that_exist_and_differ_count_towards_the_limit(
    project, player, monkeypatch
):
    monkeypatch.setattr(scan, "MAX_FILES", 12)
    write(project, {f"{folder}/{number}": "x" for number in range(10) for folder in ("src", "doc")})
    commit(project)
    before, moved = tree(project), await player.run(project, "mv src lib")
    assert len(moved.paths) == 20
    assert (await player.run(project, "echo x >> a.txt; git checkout a.txt")).paths == []
    await moved.undo()
    assert tree(project) == before
    with pytest.raises(Refusal, match="Undo is off"):
        await player.run(project, "touch $(seq 13)")


async def test_a_file_too_large_to_keep_is_named_and_can_be_left_out(project, player, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILE_BYTES", 1000)
    write(project, {"video": "x" * 2000})
    turn = await player.run(project, "echo x >> video; echo x >> a.txt")
    assert [file["problem"] for file in (await turn.preview())["files"]] == [None, "no_copy"]
    with pytest.raises(Refusal, match="no copy of: video"):
        await turn.undo()
    await turn.undo(["a.txt"])
    assert (project / "a.txt").read_text() == LINES


async def test_a_clean_repository_is_not_copied_even_if_git_converts_it(project, player, tmp_path):
    git(project, "config", "core.autocrlf", "true")
    write(project, {f"f{number}": os.urandom(5000).hex() + "\r\n" for number in range(200)})
    commit(project)
    before = tree(project)
    time.sleep(1)
    git(project, "status")
    turn = await player.run(project, "rm f7")
    assert size(tmp_path / "kept") < 200_000
    await turn.undo()
    assert tree(project) == before


async def test_a_finished_turn_needs_nothing_of_the_users_repository(project, player):
    await player.run(project, "true")
    # The blob that the baseline leans on leaves the repository, while the file stays.
    git(project, "checkout", "--orphan", "new")
    git(project, "rm", "--cached", "a.txt")
    git(project, "branch", "-D", "main")
    git(project, "reflog", "expire", "--expire=now", "--all")
    git(project, "gc", "--prune=now")
    turn = await player.run(project, "sed -i.bak s/line/LINE/ a.txt; rm a.txt.bak")
    await player.run(project, "rm -rf .git")
    turn.prune()
    assert "-line 0\n" in await turn.diff()
    await turn.undo()
    assert (project / "a.txt").read_text() == LINES


async def test_a_turn_that_destroys_the_only_copy_of_a_file_is_told_so(project, player):
    turn = await player.run(project, "rm -rf .git a.txt")
    with pytest.raises(Refusal, match=r"no copy of: a\.txt"):
        await turn.undo(keep_head=True)


async def test_small_edits_to_a_large_file_cost_little_disk(project, player, tmp_path):
    write(project, {"data.bin": (data := os.urandom(2_000_000))})
    turns = []
    for _ in range(4):
        turns.append(await player.run(project, "echo line >> data.bin"))
        pruning.prune(turns[-1].access.store, ())
        assert size(tmp_path / "kept") < 2_300_000
    for turn in reversed(turns):
        await turn.undo()
    assert (project / "data.bin").read_bytes() == data


async def test_the_data_folder_is_left_out_of_a_project_that_holds_it(project, home):
    assert (await Player(project / "data").run(project, "touch new")).paths == ["new"]


async def test_a_hand_edit_in_the_same_file_during_an_approval_stays(project, player):
    def edit(number, text):
        file = project / "a.txt"
        file.write_text(file.read_text().replace(f"line {number}\n", f"{text}\n"))

    turn = await player.begin(project)
    edit(2, "FIRST")
    async with turn.waiting():
        edit(10, "MINE")
    edit(18, "SECOND")
    assert "MINE" not in await (await turn.end()).diff()
    await turn.undo()
    assert (project / "a.txt").read_text() == LINES.replace("line 10\n", "MINE\n")


async def test_a_change_that_no_action_explains_is_left_to_the_user(project, player):
    turn = await player.begin(project, command=False)
    turn.tracker.saw(action := Action("e", "edit", str(project / "new/data.txt")))
    write(project, {"new/data.txt": "theirs", "a.txt": "mine"})
    turn.tracker.saw(replace(action, status="done"))
    await turn.end()
    with pytest.raises(Refusal, match=r"may have made the changes to: a\.txt\. Choose"):
        await turn.undo()
    await turn.undo(["new/data.txt"])
    assert (tree(project).keys(), (project / "a.txt").read_text()) == ({"a.txt"}, "mine")


async def test_a_hand_edit_after_the_last_command_is_not_taken_for_the_turns(project, player):
    turn = await player.begin(project)
    write(project, {"theirs": "x"})
    turn.tracker.saw(replace(turn.action, status="done"))
    time.sleep(0.1)
    write(project, {"a.txt": "mine"})
    files = (await (await turn.end()).preview())["files"]
    assert {file["path"]: file["unsure"] for file in files} == {"a.txt": True, "theirs": False}


async def test_two_turns_that_edit_their_own_files_are_told_apart(project, player):
    (project / "sub").mkdir()
    turns = [await player.begin(folder, command=False) for folder in (project, project / "sub")]
    for turn, name in zip(turns, "xy", strict=True):
        turn.tracker.saw(Action("e", "edit", str(turn.folder / name)))
    write(project, {"x": "x", "sub/y": "y"})
    assert [(await turn.end()).paths for turn in turns] == [["x"], ["y"]]
    await turns[0].undo()
    assert tree(project).keys() == {"a.txt", "sub", "sub/y"}


async def test_whichever_step_of_an_undo_fails_nothing_is_changed(project, player):
    write(project, {"gone/file": "x", "swap": "x", "mode": "x"})
    before = tree(project)
    script = "rm -r gone swap; mkdir swap new; touch swap/x new/x; echo x >> a.txt; chmod 600 mode"
    turn, calls = await player.run(project, script), []
    after = tree(project)

    def failing(real):
        def call(path, *args, **options):
            calls.append(path)
            if len(calls) == step:
                raise PermissionError(13, "Permission denied")
            return real(path, *args, **options)

        return call

    class Failing(type(project)):
        rename, mkdir, rmdir, chmod = (
            failing(getattr(type(project), name)) for name in ("rename", "mkdir", "rmdir", "chmod")
        )

    turn.folder = Failing(project)
    for step in range(1, 100):  # noqa: B007, as `failing` reads it.
        calls.clear()
        try:
            await turn.undo()
            break
        except Refusal as refusal:
            assert "could not be written or removed: Permission denied" in str(refusal)
            assert tree(project) == after
    assert (step > 10, tree(project)) == (True, before)


async def test_an_undo_that_a_crash_cut_in_half_is_taken_back(project, player, monkeypatch):
    turn = await player.run(project, "echo x >> a.txt; echo new > new")
    after = tree(project)
    with monkeypatch.context() as crashing:
        crashing.setattr(restore._Move, "_fill", lambda *_: os._exit(0))
        if not (child := os.fork()):
            record = turn.access.store.load(f"turns/{turn.turn.turn_id}", undo.TurnRecord)
            undo.Undo(turn.access.store, turn.turn.turn_id, record, project, 0).take_back(
                None, False
            )
        os.waitpid(child, 0)
    assert not (project / "a.txt").exists()
    undo.roll_back(turn.access.store, turn.access.store.load(undo.JOURNAL, undo.Journal))
    assert tree(project) == after


async def test_undo_does_not_reach_through_a_link_that_it_puts_back(project, player):
    write(outside := project.parent / "outside", {"inner/x": "theirs"})
    (project / "link").symlink_to(outside)
    before = tree(outside)
    turn = await player.run(
        project, "rm link; umask 077; mkdir -p link/inner; echo x > link/inner/x"
    )
    await turn.undo()
    assert ((project / "link").readlink(), tree(outside)) == (outside, before)


async def test_a_file_in_git_lfs_comes_back_from_its_store_without_being_copied_first(
    project, player, tmp_path
):
    data = os.urandom(1_000_000)
    name = hashlib.sha256(data).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(data)}\n"
    write(
        project, {f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": data, ".git/pointer": pointer}
    )
    git(project, "config", "filter.lfs.clean", "cat > /dev/null; cat .git/pointer")
    write(project, {".gitattributes": "*.bin filter=lfs\n", "model.bin": data})
    os.utime(project / "model.bin", (0, 1))
    commit(project)
    await player.run(project, "true")
    assert size(tmp_path / "kept") < 200_000
    await (await player.run(project, "rm model.bin")).undo()
    assert (project / "model.bin").read_bytes() == data


async def test_a_damaged_baseline_is_made_again(project, player, tmp_path):
    await player.run(project, "true")
    (index,) = tmp_path.glob("kept/snapshots/*/baselines/*/index")
    index.write_bytes(b"")
    assert (await player.run(project, "echo x >> a.txt")).paths == ["a.txt"]
