"""`claudex gc` frees what can be made again, and nothing else."""

import os
import random
from contextlib import closing
from pathlib import Path

from claudex.builds import packages
from claudex.data import contents
from claudex.store import database
from tests.projects.conftest import home as home
from tests.projects.folders import commit, git, write
from tests.support import builds
from tests.support.model import Step
from tests.support.world import write_files


def shares(answer, field):
    return {share["kind"]: share[field] for share in answer["kinds"] if share[field]}


def test_the_history_shrinks_beside_a_running_turn(world, live, model):
    notes = live.upload("notes.txt", random.Random(1).randbytes(1_000_000).hex().encode()).json()
    live.say("kept", "codex")
    with closing(database.connect(world.data / "live/history.sqlite3")) as db:
        db.execute("UPDATE attachments SET created_at = 0")
    assert "Can be freed" in world.run("gc", "--dry-run").stdout
    assert shares(live.get("/api/storage"), "freeable")["history"] >= 2_000_000
    step = model.on("slow", Step("one two three", hold=1))
    with live.sending("slow", "codex") as stream:
        stream.until("text.delta")
        after = live.post("/api/storage/gc")
        step.release.set()
        assert stream.finish().status == "completed"
    assert shares(after, "freed")["history"] >= 2_000_000 > shares(after, "bytes")["history"]
    assert live.http.get(f"/api/attachments/{notes['attachmentId']}").status_code == 404
    assert [turn["message"] for turn in live.turns()] == ["kept", "slow"]


def test_only_what_is_old_or_made_again_goes(world, demo):
    build = builds.Build(world, demo, template="static")
    view = f"checkpoints/{build.pictured()['head']}/view"
    build.post(view)
    assert "builds" not in shares(demo.post("/api/storage/gc"), "freed"), "it is open"
    demo.close()
    current = packages.folder(Path("demo/packages"))
    old = ["demo/history.sqlite3.format-1", f"{contents.SCRATCH}old/x"]
    gone = [*old, "demo/packages/0123/node_modules/x"]
    kept = ["demo/history.sqlite3.format-2", f"{contents.SCRATCH}new/x", f"{current}/x"]
    kept += ["demo/builds/orphan/checkpoints.git/HEAD", "live/history.sqlite3.format-1", "mine"]
    write_files(world.data, dict.fromkeys(gone + kept, "x"))
    for name in (*old, f"{contents.SCRATCH}old", *kept[3:]):
        os.utime(world.data / name, (0, 0))

    assert world.run("gc", "--dry-run").returncode == 0
    assert all((world.data / name).exists() for name in gone + kept)
    assert "Freed" in world.run("gc").stdout
    assert [name for name in gone + kept if (world.data / name).exists()] == kept
    assert list(build.folder.glob("sites*")) == []
    build.server = world.serve()
    assert "Your page begins here" in build.page(build.post(view)["url"])


def test_a_worktree_goes_only_if_it_is_unused_and_holds_nothing(world, demo, project, home):
    write(project, {"app.py": "one\n", ".gitignore": ".env\nnode_modules/\n"})
    commit(project)
    write(project, {".env": "same"})
    folders = {}
    for name in ("merged", "deleted", "open", "unmerged", "uncommitted", "ignored", "locked"):
        assert demo.say(name, chat=name, project=str(project), worktree=True).status == "completed"
        folders[name] = Path(demo.get(f"/api/chats/{name}")["project"])
        demo.http.patch(f"/api/chats/{name}", json={"archived": name != "open"})
    for name in ("merged", "unmerged"):
        write(folders[name], {name: name})
        commit(folders[name])
    git(project, "merge", git(folders["merged"], "rev-parse", "HEAD").decode().strip())
    write(folders["merged"], {".env": "same", "node_modules/left-pad/index.js": ""})
    write(folders["uncommitted"], {"new.py": ""})
    write(folders["ignored"], {".env": "its own"})
    git(project, "worktree", "lock", str(folders["locked"]))
    for name in ("deleted", "unmerged"):
        assert demo.http.delete(f"/api/chats/{name}").status_code == 200

    freeable = shares(demo.get("/api/storage"), "freeable")["worktrees"]
    assert shares(demo.post("/api/storage/gc"), "freed")["worktrees"] == freeable
    assert [name for name, path in folders.items() if not path.exists()] == ["merged", "deleted"]
