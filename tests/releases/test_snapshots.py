"""Snapshots that format 1 made still give their diffs and Undo.

The sample is what that release left after two turns in one project, the second of them undone.
"""

import hashlib
import json
import tarfile

import pytest

from tests.projects.folders import tree
from tests.releases import sample, scenario
from tests.support.world import eventually

SAMPLE = sample.HERE / "format-1-snapshots"
LINES = "".join(f"line {number}\n" for number in range(9))


@pytest.mark.parametrize("pruned", [False, True], ids=["at once", "once pruned"])
def test_its_turns_keep_their_diffs_undo_and_redo(world, pruned):
    project, home = world.root / "project", world.data / "live"
    store = home / "snapshots" / hashlib.sha256(bytes(project)).hexdigest()[:24]
    with tarfile.open(SAMPLE / "folders.tar.gz") as folders:
        folders.extractall(world.root, filter="data")
    store.parent.mkdir(parents=True)
    (world.root / "store").rename(store)
    with scenario.store(world) as db:
        script = (SAMPLE / "history.sql").read_text()
        db.executescript(script.replace(sample.PLACEHOLDER, str(world.root)))
    (project / "kept.txt").chmod(0o600)
    server, diffs = world.serve("--live"), json.loads((SAMPLE / "diffs.json").read_text())
    if pruned:
        eventually(lambda: not list(store.glob("objects/??")))
    first, second = (f"/api/chats/c/turns/{turn_id}" for turn_id in diffs)
    assert [server.get(f"{turn}/diff") for turn in (first, second)] == list(diffs.values())

    server.post(f"{second}/redo")
    server.post(f"{first}/undo")
    assert tree(project) == {
        "gone.txt": ("0o100644", b"old\r\n"),
        "kept.txt": ("0o100600", f"{LINES}more\n".encode()),
        "same.txt": ("0o100644", b"never changed\n"),
    }
    server.http.delete("/api/chats/c")
    eventually(lambda: not store.exists())
