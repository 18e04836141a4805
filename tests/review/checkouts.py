"""Repositories of a user who has an identity, and git as that user runs it."""

import subprocess
from pathlib import Path

from tests.support.world import write_files

LINES = "".join(f"line {number}\n" for number in range(1, 21))


class Checkout:
    def __init__(self, world, path):
        self.world, self.path = world, path

    @classmethod
    def make(cls, world, name="shop"):
        (world.home / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
        made = cls(world, (world.home / name).resolve())
        made.path.mkdir()
        made.git("init", "--initial-branch=main")
        made.commit({"a.txt": LINES, "b.txt": "b\n", ".gitignore": ".env\n"}, "Begin")
        return made

    def git(self, *args, date=None):
        env = self.world.env | ({"GIT_COMMITTER_DATE": date} if date else {})
        done = subprocess.run(["git", *args], cwd=self.path, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().rstrip()

    def write(self, files):
        write_files(self.path, files)

    def commit(self, files, message="Work", date="2020-01-01T00:00:00Z"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-m", message, date=date)
        return self.git("rev-parse", "HEAD")

    def hook(self, name, script):
        file = self.path / self.git("rev-parse", "--git-path", f"hooks/{name}")
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    def add_remote(self, name="origin"):
        """A bare repository that has `main`."""
        remote = Checkout(self.world, self.path.with_name(f"{self.path.name}-{name}.git"))
        self.git("init", "--bare", "--initial-branch=main", str(remote.path))
        self.git("remote", "add", name, str(remote.path))
        self.git("push", "--set-upstream", name, "main")
        return remote

    def state(self):
        """All that a failure must leave as it was."""
        files = (f for f in self.path.rglob("*") if f.is_file() and ".git" not in f.parts)
        merging = self.path / self.git("rev-parse", "--git-path", "MERGE_HEAD")
        return (
            {file: file.read_bytes() for file in files},
            self.git("ls-files", "--stage"),
            self.git("for-each-ref"),
            merging.exists(),
        )

    def task(self, server, chat="c"):
        """The worktree of a new chat."""
        server.say(f"Task {chat}", chat=chat, project=str(self.path), worktree=True)
        return self.of_chat(server, chat)

    def of_chat(self, server, chat="c"):
        return Checkout(self.world, Path(server.get(f"/api/chats/{chat}")["project"]))

    @property
    def branch(self):
        return self.git("branch", "--show-current")


def refusal(server, step, chat="c", status=409, **body):
    response = server.http.post(f"/api/chats/{chat}/{step}", json=body)
    assert response.status_code == status, response.text
    return response.json()["error"]
