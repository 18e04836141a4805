"""Checkpoints only grow, whatever the engine does; and replay, restore and export."""

import io
import socket
import subprocess
import zipfile
from contextlib import suppress

import httpx
import pytest

from claudex.builds.checks.leaks import Scanner
from claudex.protocol.failures import Refusal
from tests.support import tools
from tests.support.builds import Build, commit, statuses, subjects
from tests.support.world import eventually

BAKERY = "a site for my bakery, with a menu and opening hours"


@pytest.fixture
def provider():
    return "claude"


@pytest.fixture
def bakery(world, demo):
    build = Build(world, demo)
    build.post("requests", message=BAKERY)
    build.until(lambda b: statuses(b) == ["done"] * 3)
    return build


def test_they_survive_a_reset_and_the_removal_of_git(build, model, provider):
    quick = "echo b > b.txt && git add -A && git commit -qm Two && git reset -q --hard HEAD~2"
    model.on("RESET", commit(provider, "a.txt", "One"), tools.run(provider, quick))
    reset = build.do("RESET")
    assert (subjects(reset), reset["head"]) == (["One", "Two"], reset["checkpoints"][0]["commit"])
    assert build.git("show", f"{reset['checkpoints'][2]['commit']}:b.txt") == "b\n"

    model.on("REMOVE", tools.run(provider, "rm -rf .git; echo c > loose.txt"))
    removed = build.do("REMOVE")
    assert (statuses(removed), removed["checkpoints"][-1]["files"]) == (
        ["done", "done"],
        ["loose.txt"],
    )

    build.post(f"checkpoints/{reset['checkpoints'][2]['commit']}/restore")
    assert (build.workspace / "b.txt").exists()
    build.do("NEXT")
    assert "changed from outside" in model.last.prompt
    assert "a.txt, b.txt, loose.txt" in model.last.prompt


def test_a_lost_workspace_is_filled_again(world, demo, bakery):
    page = (bakery.workspace / "index.html").read_text()
    before = bakery.get()
    demo.close()
    subprocess.run(["rm", "-rf", bakery.workspace], check=True)
    bakery.server = world.serve()
    eventually(lambda: "Opening hours" in bakery.page())
    assert (bakery.workspace / "index.html").read_text() == page
    assert (bakery.get()["previewUrl"], bakery.get()["head"]) == (
        before["previewUrl"],
        before["head"],
    )


def test_a_checkpoint_is_viewed_without_moving_the_workspace(bakery):
    build = bakery.get()
    assert build["simulated"]
    assert len(build["checkpoints"]) >= 4
    first, last = (
        bakery.post(f"checkpoints/{build['checkpoints'][n]['commit']}/view") for n in (1, -1)
    )
    assert ["Opening hours" in bakery.page(url["url"]) for url in (first, last)] == [False, True]
    assert "Opening hours" in bakery.page()
    assert bakery.get()["head"] == build["head"]
    assert bakery.server.http.post(f"{bakery.path}/checkpoints/--help/view").status_code == 404


def test_restore_saves_a_loose_edit_and_is_always_a_new_commit(bakery):
    """Field case 22."""
    points = bakery.get()["checkpoints"]
    (bakery.workspace / "mine.txt").write_text("mine")
    restored = bakery.post(f"checkpoints/{points[1]['commit']}/restore")
    saved, back = restored["checkpoints"][len(points) :]
    assert (saved["files"], back["subject"]) == (["mine.txt"], f"Restore: {points[1]['subject']}")
    assert bakery.git("diff", points[1]["commit"], restored["head"]) == ""
    again = bakery.post(f"checkpoints/{back['commit']}/restore")
    assert (len(again["checkpoints"]), again["checkpoints"][-1]["files"]) == (len(points) + 3, [])


def test_both_exports_stand_without_claudex(bakery, tmp_path):
    page = (bakery.workspace / "index.html").read_bytes()
    assert zipfile.ZipFile(io.BytesIO(bakery.export("zip").content)).read("index.html") == page
    (tmp_path / "site.bundle").write_bytes(bakery.export("git").content)
    subprocess.run(["git", "clone", "-q", "site.bundle", "site"], cwd=tmp_path, check=True)
    log = subprocess.run(
        ["git", "log", "--format=%s"], cwd=tmp_path / "site", capture_output=True, text=True
    )
    assert log.stdout.splitlines()[-2::-1] == subjects(bakery.get())
    assert (tmp_path / "site/index.html").read_bytes() == page


@pytest.mark.parametrize("name", ["key.txt", ".env"])
def test_a_known_credential_fails_the_run_and_blocks_export(build, model, provider, name):
    model.on("LEAK", tools.run(provider, f"echo dummy-key > {name}"))
    leaked = build.do("LEAK")
    assert "API keys" in leaked["pause"]["message"]
    assert "dummy-key" not in leaked["pause"]["message"]
    assert [build.export(kind).status_code for kind in ("zip", "git")] == [409, 409]
    if name == "key.txt":
        build.post(f"checkpoints/{leaked['checkpoints'][0]['commit']}/restore")
        assert [build.export(kind).status_code for kind in ("zip", "git")] == [200, 409]


def test_a_credential_split_between_reads_is_found():
    scanner = Scanner([b"secret-token"])
    for piece in (b"...sec", b"ret", b"-token..."):
        scanner.check()
        scanner.feed(piece)
    with pytest.raises(Refusal):
        scanner.check()


def test_a_taken_port_is_left_to_its_holder_and_each_build_shows_its_own_page(world, demo, bakery):
    """Field case 21."""
    port = int(bakery.get()["previewUrl"].rstrip("/").rpartition(":")[2])
    demo.close()
    with socket.create_server(("127.0.0.1", port)) as holder:
        bakery.server = world.serve()
        second = Build(world, bakery.server)
        second.do("Our kites")
        eventually(lambda: "Opening hours" in bakery.page())
        eventually(lambda: "kites" in second.page())
        assert "kites" not in bakery.page()
        with socket.create_connection(("127.0.0.1", port)), holder.accept()[0]:
            assert f":{port}" not in bakery.get()["previewUrl"]


def test_delete_stops_a_build_and_leaves_nothing(world, demo):
    build = Build(world, demo)
    build.post("requests", message=BAKERY)
    build.until(lambda b: subjects(b))
    assert demo.http.delete(build.path).status_code == 200
    assert (build.folder.exists(), demo.descendants(), demo.get("/api/builds")["builds"]) == (
        False,
        [],
        [],
    )
    assert demo.http.get(build.path).status_code == 404


def test_an_idle_build_lets_go_of_its_processes_and_wakes_on_a_visit(world):
    def visit():
        with suppress(httpx.TransportError):  # A second is enough for it to fall asleep again.
            return "menu" in build.page().lower()

    world.env["CLAUDEX_IDLE_SECONDS"] = "1"
    build = Build(world, world.serve())
    url = build.do("A menu")["previewUrl"]
    eventually(lambda: not build.server.descendants())
    eventually(visit)
    assert build.get()["previewUrl"] == url


def test_the_files_of_a_repository_inside_the_workspace_are_saved(build, model, provider):
    theme = "git init -q theme && touch theme/a && git -C theme add a"
    theme += " && git -C theme -c user.name=T -c user.email=t@example.com commit -qm x"
    script = f"{theme} && git add -A && git commit -qm Theme; git init -q new; touch new/b"
    model.on("CLONE", tools.run(provider, script))
    done = build.do("CLONE")
    assert statuses(done) == ["done"]
    assert {"theme/a", "new/b"} <= set(
        build.git("ls-tree", "-r", "--name-only", done["head"]).split()
    )
