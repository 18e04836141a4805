"""Sandboxes in a scratch world, and the shortest ways to talk to what runs in them."""

import base64
import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.protocol.machine import Spawn
from claudex.sandbox import commands, kinds
from claudex.sandbox.e2b import settings
from tests.support.engines import ENGINES
from tests.support.world import PROGRAMS


class Rig:
    def __init__(self, world):
        self.world = world
        world.env["PATH"] = f"{Path(shutil.which('node')).parent}:{world.env['PATH']}"
        self.programs = dict(PROGRAMS)
        self.packages = world.data / "packages/node_modules"
        self.double = None

    def with_e2b(self):
        from tests.sandbox.e2b.double.api import Double

        self.double = Double(self.world.root / "e2b", self.packages)
        self.world.env |= self.double.variables
        return self.double

    def close(self):
        if self.double:
            self.double.close()

    @property
    def host_info(self):
        env = self.world.env
        return kinds.HostInfo(
            env, ENGINES.clis(self.programs), self.world.data, self.packages, settings.read(env)
        )

    async def sandbox(self, kind, name="one"):
        if kind == "e2b":
            self.double.install(self.programs)
        sandbox = kinds.sandbox_for(kind, self.world.data / "builds" / name, self.host_info)
        await sandbox.resume()
        return sandbox

    def drop_keys(self):
        del self.world.env["ANTHROPIC_API_KEY"]
        self.world.configure_codex(auth="requires_openai_auth = true")

    def subscribe(self, provider, token="made-up-login"):
        """Write a made-up login where the CLI keeps it. Gives its file."""
        if provider == "claude":
            name = ".credentials.json"
            tokens = {"accessToken": token, "refreshToken": f"{token}-refresh"}
            plan = {"scopes": ["user:inference"], "subscriptionType": "max"}
            login = {"claudeAiOauth": {**tokens, **plan, "expiresAt": 4102444800000}}
        else:
            name = "auth.json"
            claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}}
            encoded = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
            tokens = {"access_token": token, "refresh_token": f"{token}-refresh"}
            tokens |= {"id_token": f"e30.{encoded}.c2ln", "account_id": "dummy"}
            login = {"tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}
        return put(self.world.home / f".{provider}" / name, json.dumps(login))


def put(path, text, mode=0o600):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def script(sandbox, text, *arguments):
    return Spawn(("sh", "-c", text, "sh", *map(str, arguments)), sandbox.workspace)


async def drain(stream):
    return b"".join([data async for data in stream]).decode()


async def output(launcher, spawn):
    """Its standard output. It must succeed."""
    async with launcher(spawn) as process:
        await process.stdin.aclose()
        said, errors = await drain(process.stdout), await drain(process.stderr)
        assert await process.wait() == 0, said + errors
    return said


async def sh(sandbox, text, *arguments):
    return await output(sandbox.start, script(sandbox, text, *arguments))


async def succeeds(sandbox, text, *arguments):
    return (await commands.run(sandbox, script(sandbox, text, *arguments).argv)).status == 0


async def as_engine(sandbox, provider, spawn):
    """Run something with all that the engine's process has."""
    async with sandbox.engine(provider) as site:
        return await output(site.launcher, replace(spawn, cwd=workspace_of(site, sandbox)))


def workspace_of(site, sandbox):
    return site.walls.workspace if site.walls else sandbox.workspace


async def ask(sandbox, provider, prompt, session=None):
    """One turn of the real CLI in a process of its own. Gives its answer and its session."""
    with trio.fail_after(60):
        async with sandbox.engine(provider) as site:
            turn = _claude if provider == "claude" else _codex
            return await turn(site, workspace_of(site, sandbox), prompt, session)


async def _claude(site, cwd, prompt, session):
    flags = ["--output-format=json", "--permission-mode=bypassPermissions"]
    flags += [f"--resume={session}"] if session else []
    said = await output(site.launcher, Spawn((site.program, *flags, "-p", prompt), cwd))
    return json.loads(said)["result"], json.loads(said)["session_id"]


async def _codex(site, cwd, prompt, session):
    async with site.launcher(Spawn((site.program, "app-server"), cwd)) as process:
        pending = bytearray()

        async def until(wanted):
            while True:
                while b"\n" not in pending:
                    data = await process.stdout.receive_some()
                    assert data, await drain(process.stderr)
                    pending.extend(data)
                line, _, pending[:] = pending.partition(b"\n")
                if wanted in ((frame := json.loads(line)).get("id"), frame.get("method")):
                    assert "error" not in frame, frame
                    return frame.get("result") or frame.get("params")

        async def call(method, **params):
            frame = {"id": method, "method": method, "params": params}
            await process.stdin.send_all(json.dumps(frame).encode() + b"\n")
            return await until(method)

        await call("initialize", clientInfo={"name": "test", "version": "0"})
        access = {"cwd": cwd, "sandbox": "danger-full-access", "approvalPolicy": "never"}
        opening = "thread/resume" if session else "thread/start"
        session = (await call(opening, threadId=session, **access))["thread"]["id"]
        await call("turn/start", threadId=session, input=[{"type": "text", "text": prompt}])
        turn = (await until("turn/completed"))["turn"]
        assert turn["status"] == "completed", turn
        return turn["items"][-1]["text"], session


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.command, self.path, self.headers))
        self.rfile.read(int(self.headers.get("content-length", 0)))
        body = self.server.pages.get(self.path, b"reached")
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *args):
        pass


@contextmanager
def website(tls=None, handler=Recorder):
    """A server on loopback that answers with its `pages` and keeps what it has `seen`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.seen, server.pages = [], {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
