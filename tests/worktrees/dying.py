"""`claudex`, which kills itself just before its Nth change to a worktree or to its entry.

The first argument names a file. Once that exists it holds N, and the counting begins.
"""

import itertools
import os
import signal
import sys
import traceback
from pathlib import Path

from claudex.cli import main
from claudex.worktrees import store

_ON_DISK = {"os.mkdir", "os.rename", "os.rmdir", "os.chmod", "shutil.copyfile", "shutil.rmtree"}
_WRITING = {"worktree", "read-tree", "branch"}

fuse, steps, put = Path(sys.argv.pop(1)), itertools.count(1), store.put


def step():
    if fuse.exists() and next(steps) == int(fuse.read_text()):
        os.kill(os.getpid(), signal.SIGKILL)


def hear(event, args):
    if event in _ON_DISK or (event == "subprocess.Popen" and _WRITING & set(args[1])):
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        if any("/claudex/worktrees/" in file for file in files):
            step()


def put_after_a_step(db, entry):
    step()
    put(db, entry)


store.put = put_after_a_step
sys.addaudithook(hear)
main()
