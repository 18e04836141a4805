"""E2B's daemon, inside a sandbox of the double. It runs as a script, on the standard library.

As E2B's does, it ends a command at its request's deadline but not when its stream drops, and it
forgets what a command writes while no stream is attached.
"""

import base64
import json
import os
import queue
import shutil
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PORT = "49983"
COMMANDS = {}


class Command:
    def __init__(self, request):
        config = request["process"]
        self.listeners = []
        self.writing = threading.Lock()
        self.process = subprocess.Popen(
            [config["cmd"], *config.get("args", [])],
            env={**os.environ, **config.get("envs", {})},
            cwd=config.get("cwd", "/"),
            stdin=subprocess.PIPE if request.get("stdin") else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        COMMANDS[self.process.pid] = self

    def run(self):
        readers = [beside(self.read, name) for name in ("stdout", "stderr")]
        status = self.process.wait()
        for reader in readers:
            reader.join()
        del COMMANDS[self.process.pid]
        self.announce({"end": {"exitCode": max(status, -1), "exited": status >= 0}})

    def read(self, name):
        while data := getattr(self.process, name).read1(32 * 1024):
            self.announce({"data": {name: base64.b64encode(data).decode()}})

    def announce(self, event):
        for listener in list(self.listeners):
            listener.put(event)


class Handler(BaseHTTPRequestHandler):
    """One request a connection. The proxy has checked its token, and sends a whole body."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.close_connection, url = True, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["content-length"]))
        if len(body) < int(self.headers["content-length"]):
            raise ConnectionResetError
        if self.headers["e2b-sandbox-port"] != PORT:
            return self.pass_on(body)
        if url.path == "/health":
            return self.answer(200, {})
        if url.path == "/files":
            path = Path(parse_qs(url.query)["path"][0])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(body)
            return self.answer(200, [{"name": path.name, "type": "file", "path": str(path)}])
        verb = url.path.removeprefix("/process.Process/")
        if verb in ("Start", "Connect"):
            return self.stream(verb, json.loads(body[5:]))
        request = json.loads(body)
        if not (command := COMMANDS.get(request["process"]["pid"])):
            return self.answer(404, {"code": "not_found", "message": "process not found"})
        with command.writing:
            if verb == "SendInput":
                command.process.stdin.write(base64.b64decode(request["input"]["stdin"]))
                command.process.stdin.flush()
            elif verb == "CloseStdin":
                command.process.stdin.close()
            elif verb == "SendSignal":
                command.process.kill()
        return self.answer(200, {})

    do_GET = do_POST

    def stream(self, verb, request):
        events = queue.SimpleQueue()
        self.begin(200, "application/connect+json", "transfer-encoding", "chunked")
        command = Command(request) if verb == "Start" else COMMANDS.get(request["process"]["pid"])
        if not command:
            return self.finish_stream({"error": {"code": "not_found", "message": "no process"}})
        command.listeners.append(events)
        if verb == "Start":
            beside(command.run)
            if deadline := self.headers["connect-timeout-ms"]:
                threading.Timer(int(deadline) / 1000, command.process.kill).start()
        try:
            self.envelope(0, {"event": (event := {"start": {"pid": command.process.pid}})})
            while "end" not in event:
                self.envelope(0, {"event": (event := events.get())})
        finally:
            command.listeners.remove(events)
        return self.finish_stream({})

    def pass_on(self, body):
        """To a port. Only a server that listens on every address hears the second of these."""
        host = "127.0.0.1" if self.headers["x-expose-localhost"] == "True" else "127.0.0.9"
        try:
            server = socket.create_connection((host, int(self.headers["e2b-sandbox-port"])))
        except OSError:
            message = "The sandbox is running but port is not open"
            return self.answer(502, {"code": 502, "message": message})
        with server:
            head = f"{self.requestline}\n{self.headers}".replace("\n", "\r\n")
            server.sendall(head.encode() + body)
            return shutil.copyfileobj(server.makefile("rb", 0), self.wfile)

    def answer(self, status, value):
        body = json.dumps(value).encode()
        self.begin(status, "application/json", "content-length", len(body))
        self.wfile.write(body)

    def begin(self, status, kind, *framing):
        self.send_response(status)
        for name, value in (("content-type", kind), ("connection", "close"), framing):
            self.send_header(name, value)
        self.end_headers()

    def envelope(self, flag, value):
        body = json.dumps(value).encode()
        data = struct.pack(">BI", flag, len(body)) + body
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def finish_stream(self, value):
        self.envelope(2, value)
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *args):
        pass


def beside(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def attend(connection):
    with connection, suppress(OSError):
        Handler(connection, ("", 0), None)


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    listener.set_inheritable(False)
    while True:
        beside(attend, listener.accept()[0])
