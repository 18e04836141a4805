"""Each CLI with nothing in between, configured exactly as Claudex configures it.

A CLI with its tools on would be slower, which would flatter Claudex. So the flags and the thread's
settings are copied from what a running Claudex was seen to use.
"""

import itertools
import json
import subprocess
import time
import uuid
from contextlib import closing
from functools import partial

from tests.support.tee import tee_codex
from tests.support.world import PROGRAMS


class Bare:
    def __init__(self, argv, env, cwd):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._spawn = partial(subprocess.Popen, argv, env=env, cwd=cwd, **pipes)

    def start(self, folder=None):
        self._process = self._spawn(cwd=folder) if folder else self._spawn()
        return self

    def cold(self, prompt):
        """The same as `first_text`, counted from the start of a new process."""
        start = time.perf_counter()
        with closing(self.start()):
            return time.perf_counter() - start + self.first_text(prompt)

    def first_text(self, prompt):
        """Run one turn, and return the seconds until its first text."""
        start = time.perf_counter()
        self.ask(prompt)
        self.until(self.is_text)
        seconds = time.perf_counter() - start
        self.until(self.is_end)
        return seconds

    def write(self, frame):
        self._process.stdin.write(json.dumps(frame).encode() + b"\n")
        self._process.stdin.flush()

    def until(self, wanted):
        return next(filter(wanted, map(json.loads, self._process.stdout)))

    def close(self):
        self._process.communicate(timeout=30)


class BareClaude(Bare):
    """Earlier turns reach it as a session file, which is quicker than any frames."""

    def __init__(self, world, earlier=lambda server: "claude-sample", **place):
        server = world.serve("--live")
        server.say("Hello", "claude", earlier(server), **place)
        (seen,) = server.engines("claude")
        argv = [flag for flag in seen.cmdline() if not flag.startswith("--session-id")]
        env, cwd = seen.environ(), seen.cwd()
        seeds = {path: path.read_bytes() for path in world.data.rglob("*.jsonl")}
        server.close()
        for path, data in seeds.items():
            (kept := world.root / path.name).write_bytes(data)
            argv = [flag.replace(str(path), str(kept)) for flag in argv]
        super().__init__(argv, env, cwd)

    def ask(self, prompt):
        frame = {"type": "user", "uuid": str(uuid.uuid4()), "client_composed": True}
        self.write(frame | {"message": {"role": "user", "content": prompt}})

    def is_text(self, frame):
        return frame["type"] == "stream_event" and "text" in frame["event"].get("delta", {})

    def is_end(self, frame):
        return frame["type"] == "result"


class BareCodex(Bare):
    """Earlier turns reach it in one `thread/inject_items`."""

    def __init__(self, world, earlier=lambda server: "codex-sample", **place):
        sent = tee_codex(world)
        server = world.serve("--live")
        server.say("Hello", "codex", earlier(server), **place)
        server.close()
        world.env["CODEX_PATH"] = PROGRAMS["codex"]
        seen = {frame["method"]: frame.get("params") for frame in sent()}

        super().__init__([PROGRAMS["codex"], "app-server"], world.env, seen["thread/start"]["cwd"])
        self._ids, self._seen = itertools.count(), seen

    def start(self, folder=None):
        super().start(folder)
        self._call("initialize", self._seen["initialize"])
        self.write({"method": "initialized"})
        settings = self._seen["thread/start"]
        if folder:  # The folder is named in several places.
            settings = json.loads(json.dumps(settings).replace(settings["cwd"], str(folder)))
        thread = self._call("thread/start", settings)["thread"]["id"]
        if injected := self._seen.get("thread/inject_items"):
            self._call("thread/inject_items", injected | {"threadId": thread})
        self._turn = self._seen["turn/start"] | {"threadId": thread}
        return self

    def ask(self, prompt):
        params = self._turn | {"input": [{"type": "text", "text": prompt}]}
        self.write({"id": next(self._ids), "method": "turn/start", "params": params})

    def is_text(self, frame):
        return frame.get("method") == "item/agentMessage/delta"

    def is_end(self, frame):
        return frame.get("method") == "turn/completed"

    def _call(self, method, params):
        self.write({"id": next(self._ids), "method": method, "params": params})
        return self.until(lambda frame: "method" not in frame)["result"]
