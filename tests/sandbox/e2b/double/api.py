"""The double's one port: E2B's REST API, and its proxy to the ports of each sandbox."""

import json
import re
import secrets
import shutil
import socket
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from e2b import Template

from claudex.sandbox.e2b import image
from tests.sandbox.e2b.double import envd
from tests.sandbox.e2b.double.machine import STAND_INS, Machine, build_image
from tests.support.engines import CLIS

KEY = "e2b_made_up_key"
WHEN = "2026-01-01T00:00:00Z"
ROUTES = {
    r"POST /v2/sandboxes": "create",
    r"GET /v2/sandboxes": "listing",
    r"POST /v2/sandboxes/(\w+)/connect": "connect",
    r"POST /sandboxes/(\w+)/timeout": "set_timeout",
    r"POST /sandboxes/(\w+)/pause": "pause",
    r"DELETE /sandboxes/(\w+)": "kill",
    r"POST /v3/templates": "request_build",
    r"POST /v2/templates/([\w-]+)/builds/(\w+)": "start_build",
    r"GET /templates/([\w-]+)/builds/(\w+)/status": "build_status",
    r"GET /templates/aliases/([\w-]+)": "alias",
}


class Refused(Exception):
    """A status and a message."""


@dataclass
class Fault:
    """A status of None hangs up instead of answering, after the request has been carried out."""

    request: str
    status: int | None
    message: str
    times: float


@cache
def ready_image():
    """What `claudex e2b template` would build, made once for all of a process's tests."""
    folder, log = tempfile.TemporaryDirectory(prefix="e2b-image-"), []
    steps = json.loads(Template.to_json(image.describe(b"{}", CLIS)))["steps"]
    assert not build_image(Path(folder.name, "root"), steps, log.append), log
    return folder


class Double(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder, packages=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.variables = {"E2B_API_KEY": KEY, "E2B_API_URL": self.url, "E2B_SANDBOX_URL": self.url}
        self.folder, self.packages = folder, packages or folder / "node_modules"
        self.packages.mkdir(parents=True, exist_ok=True)
        self.templates = {
            "claudex": shutil.copytree(
                Path(ready_image().name, "root"), folder / "image", symlinks=True
            )
        }
        self.machines, self.builds, self.faults, self.seen = {}, {}, [], []
        self.stand_ins = dict(STAND_INS)
        self.quota = 20  # Of sandboxes that run at once, as on E2B's smallest plan.
        self.haste = 1  # A command's deadline comes so many times sooner.
        self.muted = set()  # Streams that stay open and carry nothing.
        self.may_pause = threading.Event()  # A request to pause waits for it.
        self.may_pause.set()
        self.lock = threading.RLock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def only(self):
        (machine,) = self.machines.values()
        return machine

    def states(self):
        return [machine.state for machine in list(self.machines.values())]

    def install(self, programs):
        """Put these in the image, in place of the CLIs."""
        for name, program in programs.items():
            link = self.templates["claudex"] / image.PROGRAMS[1:] / name
            link.unlink()
            link.symlink_to(program)

    def fail(self, request, status, message="made-up trouble", times=float("inf")):
        self.faults.append(Fault(request, status, message, times))

    def close(self):
        self.shutdown()
        self.server_close()
        with self.lock:
            for sandbox_id in list(self.machines):
                self.kill(None, sandbox_id)

    def service_actions(self):
        with self.lock:
            for machine in list(self.machines.values()):
                if machine.state == "running" and time.monotonic() > machine.ends_at:
                    (self.pause if machine.request.get("autoPause") else self.kill)(
                        None, machine.id
                    )

    def create(self, request):
        if request["templateID"] not in self.templates:
            raise Refused(404, f"template '{request['templateID']}' not found")
        key = request["idempotency-key"]
        for machine in self.machines.values():
            if key and key == machine.request["idempotency-key"]:
                return 201, self._described(machine)
        self._make_room()
        machine = Machine(
            self.folder, self.templates[request["templateID"]], self.packages, request
        )
        self.machines[machine.id] = machine
        return 201, self._described(machine)

    def listing(self, request):
        wanted = dict(parse_qsl(request["metadata"]))
        sizes = {"cpuCount": 2, "memoryMB": 2048, "diskSizeMB": 1024}
        times = {
            "startedAt": WHEN,
            "endAt": WHEN,
            "expiresAt": None,
            "pausedRetentionSeconds": None,
        }
        return 200, [
            {**self._described(machine), **sizes, **times, "state": machine.state}
            for machine in self.machines.values()
            if wanted.items() <= machine.request["metadata"].items()
        ]

    def connect(self, request, sandbox_id):
        machine = self._machine(sandbox_id)
        if paused := machine.state == "paused":
            self._make_room()
        machine.resume(request.get("timeout", 300))
        return 201 if paused else 200, self._described(machine)

    def set_timeout(self, request, sandbox_id):
        if (machine := self._machine(sandbox_id)).state != "running":
            raise Refused(404, "sandbox is not running")
        machine.ends_at = time.monotonic() + request["timeout"]
        return 204, None

    def pause(self, request, sandbox_id):
        if (machine := self._machine(sandbox_id)).state == "paused":
            raise Refused(409, "sandbox is already paused")
        machine.pause()
        return 204, None

    def kill(self, request, sandbox_id):
        with self.lock:
            self._machine(sandbox_id).kill()
            del self.machines[sandbox_id]
        return 204, None

    def request_build(self, request):
        name, build_id = request["name"], secrets.token_hex(8)
        ids = {"templateID": name, "buildID": build_id}
        self.builds[build_id] = {**ids, "status": "waiting", "logEntries": [], "request": request}
        return 202, {**ids, "public": False, "names": [name], "aliases": [name], "tags": []}

    def start_build(self, request, name, build_id):
        build, root = self.builds[build_id], self.folder / build_id

        def log(line):
            build["logEntries"].append({"timestamp": WHEN, "level": "info", "message": line})

        def run():
            if reason := build_image(root, request["steps"], log, self.stand_ins):
                build.update(reason={"message": reason}, status="error")
            else:
                self.templates[name], build["status"] = root, "ready"

        build["status"] = "building"
        envd.beside(run)
        return 202, None

    def build_status(self, request, name, build_id):
        build = dict(self.builds[build_id])
        entries = build["logEntries"][int(request.get("logsOffset", 0)) :]
        return 200, {**build, "logs": [], "logEntries": entries}

    def alias(self, request, name):
        if name not in self.templates:
            raise Refused(404, "template not found")
        return 200, {"templateID": name, "public": False}

    def _machine(self, sandbox_id):
        if sandbox_id not in self.machines:
            raise Refused(404, f"sandbox {sandbox_id} not found")
        return self.machines[sandbox_id]

    def _make_room(self):
        if self.states().count("running") >= self.quota:
            words = (
                f"you have reached the maximum number of concurrent E2B sandboxes ({self.quota})"
            )
            raise Refused(429, words)

    def _described(self, machine):
        return {
            "templateID": machine.request["templateID"],
            "sandboxID": machine.id,
            "clientID": "double",
            "envdVersion": "0.12.0",
            "envdAccessToken": machine.tokens["envd"],
            "trafficAccessToken": machine.tokens["traffic"],
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body, url = self.body(), urlsplit(self.path)
        request = f"{self.command} {url.path}"
        self.server.seen.append(request)
        try:
            if fault := self.fault_for(request):
                if fault.status:
                    raise Refused(fault.status, fault.message)
                self.connection.shutdown(socket.SHUT_RDWR)
            if "e2b-sandbox-id" in self.headers:
                return self.proxy(body)
            if self.headers["x-api-key"] != KEY:
                raise Refused(401, "Invalid API key")
            fields = {**json.loads(body or "{}"), **dict(parse_qsl(url.query))}
            status, value = self.route(request, fields)
        except Refused as refused:
            status, message = refused.args
            value = {"code": status, "message": message}
        data = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(data))
        self.end_headers()
        return self.wfile.write(data)

    do_GET = do_DELETE = do_POST

    def handle(self):
        with suppress(OSError):
            super().handle()

    def body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def fault_for(self, request):
        with self.server.lock:
            for fault in self.server.faults:
                if fault.times and re.search(fault.request, request):
                    fault.times -= 1
                    return fault
        return None

    def route(self, request, fields):
        fields["idempotency-key"] = self.headers["idempotency-key"]
        for pattern, name in ROUTES.items():
            if found := re.fullmatch(pattern, request):
                if name == "pause":
                    self.server.may_pause.wait(60)
                with self.server.lock:
                    return getattr(self.server, name)(fields, *found.groups())
        raise Refused(404, f"the double has no {request}")

    def proxy(self, body):
        with self.server.lock:
            machine = self.server.machines.get(self.headers["e2b-sandbox-id"])
            if not machine or machine.state != "running":
                raise Refused(502, "The sandbox was not found")
            self.admit(machine)
            inside = machine.dial()
            machine.streams.add(inside)
        exposed = machine.request.get("network", {}).get("exposeLocalhostPorts", True)
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers.pop("transfer-encoding", None)
        headers |= {"content-length": len(body), "connection": "close"}
        headers["x-expose-localhost"] = exposed
        if "connect-timeout-ms" in headers:
            headers["connect-timeout-ms"] = int(headers["connect-timeout-ms"]) // self.server.haste
        lines = [self.requestline, *(f"{name}: {value}" for name, value in headers.items())]
        self.close_connection = True
        with inside:
            try:
                inside.sendall("\r\n".join([*lines, "", ""]).encode() + body)
                while data := inside.recv(65536):
                    if inside not in self.server.muted:
                        self.wfile.write(data)
            finally:
                machine.streams.discard(inside)

    def admit(self, machine):
        if self.headers["e2b-sandbox-port"] == envd.PORT:
            if self.headers["x-access-token"] != machine.tokens["envd"]:
                raise Refused(401, "unauthorized access")
            return
        public = machine.request.get("network", {}).get("allowPublicTraffic", True)
        if not public and self.headers["e2b-traffic-access-token"] != machine.tokens["traffic"]:
            raise Refused(403, "Sandbox is secured with traffic access token")

    def log_message(self, *args):
        pass
