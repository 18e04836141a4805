"""A scripted model on loopback. It speaks three vendors' APIs and remembers what it was sent.

It refuses what the real services are known to refuse. Claudex may recover from that unseen, so a
World fails its test over any refusal that is left in `refusals`.
"""

import itertools
import json
import re
import select
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import anthropic_api, gemini_api, openai_api
from tests.support.entries import Call, Result

_APIS = {api.PROVIDER: api for api in (anthropic_api, gemini_api, openai_api)}
_OWN_CALL = re.compile(r"(\w+__)?(toolu|call)_\d+_\d+")
_NO_CARRIED_CALLS = {
    "type": "invalid_request_error",
    "message": "The conversation holds a tool call that this service did not make.",
}


@dataclass
class Step:
    """One answer. `text` is split into words unless it is already a list of deltas."""

    text: str | list[str] | None = None
    thinking: str | None = None
    tools: list = field(default_factory=list)  # (name, input) pairs
    gap: float = 0
    hold: int | None = None  # After this many deltas, wait for `release` or for the CLI to hang up.
    cut: int | None = None  # After this many deltas, drop the connection.
    short: int | None = None  # After this many deltas, end the response as if it were whole.
    status: int | None = None
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    times: int = 1
    release: threading.Event = field(default_factory=threading.Event)
    reached: threading.Event = field(default_factory=threading.Event)
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def deltas(self):
        return self.text if isinstance(self.text, list) else re.findall(r"\s*\S+|\s+", self.text)


@dataclass
class Received:
    provider: str
    headers: dict
    body: dict
    dialogue: list  # (role, text) pairs, without the CLI's own system messages
    at: float = field(default_factory=time.perf_counter)
    refused: bool = False

    @property
    def kind(self):
        """The CLI that sent it. `provider` is the API."""
        return "opencode" if "opencode" in self.headers.get("user-agent", "") else self.provider

    @property
    def prompt(self):
        return next((text for role, text in reversed(self.dialogue) if role == "user"), "")

    @property
    def entries(self):
        """Each text, call and result, without the CLI's own system messages."""
        return _APIS[self.provider].entries(self.body)

    @property
    def carried_calls(self):
        """The calls that no scripted model made."""
        calls = (entry for entry in self.entries if isinstance(entry, Call))
        return [call for call in calls if not _OWN_CALL.fullmatch(call.call_id)]

    @property
    def results(self):
        return [entry.text.strip() for entry in self.entries if isinstance(entry, Result)]

    @property
    def raw(self):
        return json.dumps(self.body, ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self):
        if self.path.endswith("/accounts/check"):  # Codex asks this about a ChatGPT login.
            self.reply(200, openai_api.ACCOUNTS)
        elif self.path.endswith("/usage") and self.server.usage:
            self.reply(200, self.server.usage)
        else:
            self.reply(404, {"error": {"message": "not served"}})

    do_CONNECT = do_HEAD = do_GET  # The CLIs have this server as their proxy, so nothing leaves.

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path == "/v1internal:loadCodeAssist":  # Gemini asks this about a Google login.
            self.server.logins.add(self.headers["authorization"])
            return self.reply(200, gemini_api.CODE_ASSIST)
        apis = {"/v1/messages": anthropic_api, "/v1/responses": openai_api}
        in_path = gemini_api.fields_of(self.path)
        if not (api := gemini_api if in_path else apis.get(self.path.split("?")[0])):
            return self.do_GET()
        body = json.loads(raw) | in_path
        headers = {name.lower(): value for name, value in self.headers.items()}
        number, step = self.server.take(Received(api.PROVIDER, headers, body, api.dialogue(body)))
        if step.status:
            return self.reply(step.status, api.error(step), step.headers)
        if not body.get("stream"):
            return self.reply(200, api.whole(step, body, number), step.headers)
        try:
            self.stream(step, api.events(step, body, number))
        except OSError:
            step.hung_up.set()
            self.close_connection = True
        return None

    def reply(self, status, value, headers=None):
        raw = json.dumps(value).encode()
        self.head(status, "application/json", {"content-length": len(raw), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(raw)

    def head(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"content-type": content_type, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def stream(self, step, events):
        self.head(200, "text/event-stream", {"transfer-encoding": "chunked", **step.headers})
        sent = 0
        for event, is_text in events:
            if sent == step.cut:
                time.sleep(0.1)
                raise ConnectionAbortedError
            if sent == step.short:
                break
            if sent == step.hold:
                self.hold(step)
            name = f"event: {event['type']}\n" if "type" in event else ""
            raw = f"{name}data: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(raw), raw))
            if is_text:
                sent += 1
                time.sleep(step.gap)
        self.wfile.write(b"0\r\n\r\n")

    def hold(self, step):
        step.reached.set()
        while not step.release.is_set():
            if select.select([self.connection], [], [], 0.02)[0]:
                raise ConnectionResetError


class ScriptedModel(ThreadingHTTPServer):
    """Unless told otherwise it answers `re: <prompt>`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.logins = set()  # Each Google login that Gemini has presented.
        self.usage = None  # What ChatGPT's backend says of a plan's limits.
        self.refusals = []  # The message of each. A test that expects one takes it out.
        self.refuses_carried_calls = set()  # Of providers. These refusals are expected.
        self.otherwise = lambda request: Step(f"re: {request.prompt[-200:]}")
        self._script = []
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def on(self, prompt, *steps):
        """Use up these steps on requests whose newest prompt contains `prompt`."""
        with self._lock:
            self._script += [(prompt, step) for step in steps for _ in range(step.times)]
        return steps[-1]

    def forget_script(self):
        with self._lock:
            self._script.clear()

    def take(self, request):
        with self._lock:
            self.received.append(request)
            if error := self._error_in(request):
                request.refused = True
                return next(self._numbers), Step(status=400, error=error)
            for index, (prompt, step) in enumerate(self._script):
                if prompt in request.prompt:
                    del self._script[index]
                    return next(self._numbers), step
            return next(self._numbers), self.otherwise(request)

    def _error_in(self, request):
        if error := next(_APIS[request.provider].RULES.errors(request.body), None):
            self.refusals.append(error["message"])
        elif request.provider in self.refuses_carried_calls and request.carried_calls:
            error = _NO_CARRIED_CALLS
        return error

    @property
    def last(self):
        return self.received[-1]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def close(self):
        self.shutdown()
        self.server_close()
