"""The vendors' CLIs as a user runs them, and the import routes as a client calls them."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from tests.support.api import Stream
from tests.support.world import PROGRAMS

_UNATTENDED = {
    "claude": "-p --permission-mode=bypassPermissions",
    "codex": "exec --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox",
}


class Terminal:
    def __init__(self, world, provider, folder):
        self.world, self.provider, self.folder = world, provider, folder
        self.started = False

    def argv(self, prompt, *flags):
        again = {"claude": ["--continue"], "codex": ["resume", "--last"]}[self.provider]
        words = [*_UNATTENDED[self.provider].split(), *(again if self.started else []), *flags]
        self.started = True
        return [PROGRAMS[self.provider], *map(str, words), *(["--", prompt] if prompt else [])]

    def say(self, prompt, *flags, stdin=b"", status=0):
        _run(self.world, self.argv(prompt, *flags), self.folder, stdin, status)

    @contextmanager
    def saying(self, prompt, *flags):
        """With no prompt, the process waits for them on its input."""
        stdin = subprocess.DEVNULL if prompt else subprocess.PIPE
        pipes = {"stdin": stdin, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        place = {"env": self.world.env, "cwd": self.folder}
        process = subprocess.Popen(self.argv(prompt, *flags), bufsize=0, **place, **pipes)
        try:
            yield process
            process.communicate(timeout=60)
        finally:
            process.kill()
            process.wait()

    @property
    def files(self):
        pattern = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/**/*.jsonl"}
        return sorted(self.world.home.glob(pattern[self.provider]))


def resume(world, command, prompt):
    """Run a printed command in a shell, where each CLI's name means its unattended form."""
    functions = (
        f'{name}() {{ "${name.upper()}_PATH" {flags} "$@"; }}; '
        for name, flags in _UNATTENDED.items()
    )
    script = f'{"".join(functions)}{command} -- "$1"'
    _run(world, ["/bin/bash", "-c", script, "bash", prompt], world.root, b"", 0)


def _run(world, argv, folder, stdin, status):
    done = subprocess.run(
        argv, env=world.env, cwd=folder, input=stdin, capture_output=True, timeout=90
    )
    assert done.returncode == status, done


class CodexClient:
    """What Codex's own interface does through its app-server: fork, rewind and interrupt."""

    def __init__(self, world):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        argv = [PROGRAMS["codex"], "app-server"]
        self._process = subprocess.Popen(argv, env=world.env, cwd=world.root, **pipes)
        self._frames = map(json.loads, self._process.stdout)
        self._ids = itertools.count(1)
        client = {"name": "terminal", "version": "0"}
        self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        self._process.stdin.flush()
        return next(f for f in self._frames if f.get("id") == request["id"])["result"]

    def start(self, thread_id, prompt):
        inputs = [{"type": "text", "text": prompt}]
        return self.call("turn/start", threadId=thread_id, input=inputs)["turn"]["id"]

    def wait(self):
        next(frame for frame in self._frames if frame.get("method") == "turn/completed")

    def say(self, thread_id, prompt):
        turn_id = self.start(thread_id, prompt)
        self.wait()
        return turn_id

    def close(self):
        self._process.communicate(timeout=30)


def follow(server, route, **request):
    with server.http.stream("POST", route, **request) as response:
        assert response.status_code == 200, response.read()
        return Stream(response).finish().events


def import_session(server, session=None, **body):
    """The last event of an import, which must have succeeded."""
    body = body or {name: session[name] for name in ("provider", "sessionId")}
    ended = follow(server, "/api/imports", json=body)[-1]
    assert ended["type"] == "import.ended", ended
    return ended


def restore(server, data):
    content = data if isinstance(data, bytes) else json.dumps(data)
    return follow(server, "/api/imports/json", content=content)[-1]


def sessions(server):
    return server.get("/api/sessions")["sessions"]


def terminals(server, chat="c"):
    return server.get(f"/api/chats/{chat}/terminal")["sessions"]


def said(server, chat="c"):
    return [(turn["message"], turn["text"]) for turn in server.turns(chat)]


def actions(turn):
    found = (part for part in turn["parts"] if part["type"] == "action")
    return [(action["kind"], action["title"], action["status"]) for action in found]


def kinds(ended):
    return [warning["kind"] for warning in ended["warnings"]]
