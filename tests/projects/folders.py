"""Real git as an oracle, and turns that are played in a folder without an engine."""

import os
import stat
import subprocess
import time
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.projects.snapshots import Snapshots, pruning
from claudex.projects.snapshots.undo import JOURNAL, Undo
from claudex.protocol.parts import Action, Approval
from claudex.protocol.turns import Turn


def git(folder, *args, home=None):
    """As the user would run it, with the configuration in `home` or else the tests' own home."""
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    flags = [flag for setting in [*settings, "gc.auto=0"] for flag in ("-c", setting)]
    env = {"PATH": os.environ["PATH"], "HOME": str(home or os.environ["HOME"])}
    done = subprocess.run(["git", *flags, *args], cwd=folder, env=env, capture_output=True)
    assert not done.returncode, done.stderr
    return done.stdout


def commit(folder, *init):
    git(folder, "init", "--initial-branch=main", *init)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", "A commit")


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def tree(folder, skip=(".git",)):
    """Every file, link and folder, with its mode and its bytes."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in skip]
        for path in (Path(parent, name) for name in folders + files if name not in skip):
            mode = path.lstat().st_mode
            data = path.read_bytes() if stat.S_ISREG(mode) else None
            target = path.readlink() if stat.S_ISLNK(mode) else None
            found[str(path.relative_to(folder))] = (oct(mode), target or data)
    return found


def settle():
    """Let the clock tick, so that a scan leans on the index rather than copying a new file."""
    time.sleep(0.03)


class Played:
    """One turn. Unless it says otherwise, a command is running throughout."""

    def __init__(self, snapshots, folder, tracker, turn_id):
        self.snapshots, self.folder, self.tracker = snapshots, folder, tracker
        self.turn = Turn(
            turn_id, None, "", "claude", project=str(folder), created_at=time.time() - 0.02
        )
        self.access = snapshots.store_of(str(folder))
        self.action = Action("a", "command", "script")

    @property
    def paths(self):
        return [file.path for file in self.turn.changes.files] if self.turn.changes else []

    @asynccontextmanager
    async def waiting(self):
        """An approval is open for the next command."""
        self.tracker.saw(replace(self.action, status="done"))
        self.action = replace(self.action, action_id=uuid.uuid4().hex)
        self.tracker.saw(self.action)
        approval = Approval("p", "command", "script")
        await self.tracker.asking(approval)
        yield
        await self.tracker.answering(replace(approval, status="allowed"))

    async def end(self):
        self.turn = replace(self.turn, changes=await self.tracker.finish())
        self.tracker.close()
        return self

    async def diff(self):
        return (await self.snapshots.diff(self.turn, 0))["diff"]

    async def preview(self):
        return (await self._undo()).preview()

    async def undo(self, files=None, keep_head=False):
        aside = (await self._undo()).take_back(files, keep_head)
        self.access.store.remove(JOURNAL)
        return aside

    async def redo(self):
        (await self._undo()).put_back()
        self.access.store.remove(JOURNAL)

    def prune(self):
        self.access.store.mark_unpruned()
        pruning.prune(self.access.store, ())

    async def _undo(self):
        record = await self.snapshots.record(self.turn)
        return Undo(self.access.store, self.turn.turn_id, record, self.folder, self.turn.created_at)


class Player:
    def __init__(self, data):
        self.snapshots = Snapshots(data / "snapshots", data)

    async def begin(self, folder, *, command=True):
        settle()
        turn_id = uuid.uuid4().hex
        tracker = await self.snapshots.track(turn_id, str(folder))
        await tracker.begin(())
        played = Played(self.snapshots, folder, tracker, turn_id)
        if command:
            tracker.saw(played.action)
        return played

    async def run(self, folder, script):
        played = await self.begin(folder)
        identity = {
            f"GIT_{who}_{what}": "t"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        }
        await trio.run_process(["sh", "-ec", script], cwd=folder, env=os.environ | identity)
        return await played.end()
