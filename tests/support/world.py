"""A user's machine built from nothing: a scratch home, dummy keys, and the CLIs from PyPI."""

import base64
import importlib.util
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from platformdirs import user_cache_path

from tests.support.api import Api
from tests.support.fork_server import Forked
from tests.support.model import ScriptedModel


def _packaged(package, path):
    return str(Path(importlib.util.find_spec(package).origin).parent / path)


# `make canary` names other releases, which it has installed from npm.
PROGRAMS = {
    "claude": os.getenv("CLAUDE_UNDER_TEST") or _packaged("claude_agent_sdk", "_bundled/claude"),
    "codex": os.getenv("CODEX_UNDER_TEST") or _packaged("codex_cli_bin", "bin/codex"),
}
CACHE = user_cache_path("claudex-tests")
# Another Python, with Claudex installed in it, can be put under the same tests.
CLAUDEX = [os.environ.get("PYTHON_UNDER_TEST", sys.executable), "-m", "claudex"]


def eventually(check, seconds=15, pause=0.02):
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)
    return value


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class World:
    def __init__(self, root, *, forks=False):
        self.root = root
        self.forks = forks  # Servers come from the fork server, which is quicker.
        self.home = root / "home"
        self.data = root / "data"
        self.model = ScriptedModel()
        self.servers = []
        for folder in (self.home / ".claude", self.home / ".codex", root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TMPDIR": str(root / "tmp"),
            "HTTPS_PROXY": self.model.url,
            "NO_PROXY": "127.0.0.1",
            "IS_SANDBOX": "1",  # Or Claude Code refuses full access to root.
            "CLAUDE_PATH": PROGRAMS["claude"],
            "CODEX_PATH": PROGRAMS["codex"],
            "CLAUDEX_DATA_DIR": str(self.data),
            "CLAUDEX_SPARE": "off",  # Most tests would start two CLIs for nothing.
            "CLAUDEX_BROWSER": "off",  # And one browser for each commit of a build.
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "SCRIPTED_KEY": "dummy-key",
            "NODE_COMPILE_CACHE": str(CACHE / "compiled"),  # It halves the start of Gemini and npm.
        }
        self.configure_codex()

    def configure_codex(self, top="", tables="", auth='env_key = "SCRIPTED_KEY"'):
        (self.home / ".codex/config.toml").write_text(
            f'{top}\nmodel_provider = "scripted"\nchatgpt_base_url = "{self.model.url}/backend"\n'
            "analytics.enabled = false\nfeatures.plugins = false\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{self.model.url}/v1"\n'
            f'wire_api = "responses"\n{auth}\nrequest_max_retries = 1\nstream_max_retries = 1\n'
            f"{tables}"
        )

    def configure_claude(self, **settings):
        (self.home / ".claude/settings.json").write_text(json.dumps(settings))

    def subscribe_to_claude(self):
        """Write a made-up login, which only the scripted model will ever see."""
        login = {
            "accessToken": "dummy-login",
            "refreshToken": "dummy",
            "expiresAt": 4102444800000,
            "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max",
        }
        (self.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))

    def subscribe_to_codex(self):
        """The same for ChatGPT. Gives the token."""
        account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "dummy"}
        claims = {"email": "user@example.com", "https://api.openai.com/auth": account, "exp": 2**32}
        payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
        token = f"e30.{payload}.c2ln"
        tokens = {
            "id_token": token,
            "access_token": token,
            "refresh_token": "x",
            "account_id": "dummy",
        }
        login = {"tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}
        (self.home / ".codex/auth.json").write_text(json.dumps(login))
        self.configure_codex(
            "features.enable_request_compression = false", auth="requires_openai_auth = true"
        )
        return token

    def run(self, *args, stdin=b"", cwd=None):
        """Run one command to its end."""
        done = subprocess.run(
            [*CLAUDEX, *map(str, args)],
            env=self.env,
            cwd=cwd or self.root,
            input=stdin,
            capture_output=True,
            timeout=90,
            start_new_session=True,  # Away from the terminal of whoever runs the tests.
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def serve(self, *flags, port=0, program=CLAUDEX):
        argv = [*program, "serve", "--no-browser", "--port", str(port), *map(str, flags)]
        self.servers.append(Server(self, argv))
        return self.servers[-1]

    def close(self):
        try:
            logs = [server.close() for server in self.servers]
        finally:
            self.model.close()
        assert "Traceback" not in "".join(logs), "".join(logs)
        assert not self.model.refusals, f"a real service would refuse this: {self.model.refusals}"


class Server(Api):
    """A `claudex serve` in a process of its own, and a client for it."""

    def __init__(self, world, argv):
        self.log = world.root / f"server-{len(world.servers)}.log"
        with self.log.open("w") as log:
            place = {"env": world.env, "cwd": world.root, "stderr": log}
            if world.forks and argv[:3] == [sys.executable, "-m", "claudex"]:
                self.process = Forked(argv[3:], **place)
            else:
                self.process = subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, **place)
        self.printed_url = self.process.stdout.readline().strip()
        assert self.printed_url, self.log.read_text()
        super().__init__(*self.printed_url.split("/#token="))

    def descendants(self):
        return alive(psutil.Process(self.process.pid).children(recursive=True))

    def engines(self, provider):
        found = []
        for process in self.descendants():
            with suppress(psutil.Error):
                if process.exe() == PROGRAMS[provider]:
                    found.append(process)
        return found

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.process.terminate()
        try:
            self.process.wait(15)
        finally:
            self.kill()
            self.process.stdout.close()
            self.http.close()
        return self.log.read_text()
