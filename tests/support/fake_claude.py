"""Claude Code's side of the stream-json wire, in the shapes of the recordings."""

import json
from pathlib import Path

from tests.support import anthropic_api
from tests.support.fake_cli import FakeAnswer, FakeCli

HELLO = {
    "initialize": {
        "account": {"apiKeySource": "ANTHROPIC_API_KEY"},
        "models": [{"value": "fake", "displayName": "Fake", "supportedEffortLevels": ["low"]}],
    },
    "get_settings": {"applied": {"model": "fake"}},
}


class FakeClaude(FakeCli):
    answer = None

    def start(self):
        flags = dict(flag.partition("=")[::2] for flag in self.argv)
        self.session, self.messages = flags.get("--session-id") or self.stage.name("session"), []
        if resumed := flags.get("--resume"):
            if resumed.endswith(".jsonl") and Path(resumed).exists():
                rows = map(json.loads, Path(resumed).read_bytes().splitlines())
                self.stage.sessions[resumed] = list(map(_remembered, rows))
            self.messages = self.stage.branch(resumed, flags["--resume-session-at"])
            if self.messages is None:
                self.emit({"type": "result", "is_error": True, "errors": ["No conversation"]})
                return self.exit(1)
            if "--fork-session" not in flags:
                self.session = resumed
        self.stage.sessions[self.session] = self.messages
        return None

    def hear(self, frame):
        match frame:
            case {"type": "control_request", "request": {"subtype": "interrupt"}}:
                self.stage.at("stop", lambda: (self.respond(frame), self.answer.stop()))
            case {"type": "control_request"}:
                self.stage.at("start", lambda: self.respond(frame))
            case {"type": "user", "shouldQuery": False}:
                self.remember(frame)
                self.stage.at("injection", lambda: self.emit({"type": "result", "num_turns": 0}))
            case {"type": "assistant"}:
                self.remember(frame)
                self.stage.at("echo", lambda: self.emit(frame))
            case {"type": "control_response", "response": {"request_id": "step"}}:
                self.answer.take_steers()
            case {"type": "user"} if self.answer and self.answer.open:
                self.answer.steers.append(frame)
            case {"type": "user"}:
                self.remember(frame)
                self.answer = ClaudeAnswer(self, self.messages)
                self.answer.speak_unless_held()

    def respond(self, request):
        result = HELLO.get(request["request"]["subtype"], {})
        response = {"subtype": "success", "request_id": request["request_id"], "response": result}
        self.emit({"type": "control_response", "response": response})

    def remember(self, frame):
        self.messages.append(_remembered(frame))


def _remembered(frame):
    return frame["uuid"], anthropic_api.entries({"messages": [frame["message"]]})


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)


class ClaudeAnswer(FakeAnswer):
    def step(self):
        request = {"subtype": "hook_callback", "callback_id": "step", "input": {}}
        self.cli.emit({"type": "control_request", "request_id": "step", "request": request})

    def take_steers(self):
        while self.steers and self.open:
            frame = self.steers.pop(0)
            self.cli.remember(frame)
            self.cli.emit(frame | {"isReplay": True})
            self.cli.emit(
                {"type": "command_lifecycle", "command_uuid": frame["uuid"], "state": "started"}
            )
        self.stepped()

    def delta(self, text):
        if not self.said:
            self._stream("message_start", message={"id": self.id, "model": "fake"})
            self._stream("content_block_start", index=0, content_block={"type": "text"})
        self._stream("content_block_delta", index=0, delta={"type": "text_delta", "text": text})

    def text_ended(self):
        self._assistant({"type": "text", "text": self.said})

    def spelt(self, command):
        return "Bash", {"command": command}

    def command_begun(self, command):
        call_id, name, arguments = self.call
        self._assistant({"type": "tool_use", "id": call_id, "name": name, "input": arguments})

    def command_ended(self, output, exit_code, **details):
        result = {"type": "tool_result", "tool_use_id": self.call.call_id, "content": output}
        if exit_code:
            result |= {"content": f"Exit code {exit_code}\n{output}", "is_error": True}
        place = {"uuid": self.id, "session_id": self.cli.session}
        self.cli.emit({"type": "user", "message": {"content": [result]}, **place, **details})
        self.id = self.cli.stage.name("answer")

    def spelt_write(self, path, line):
        return "Write", {"file_path": path, "content": f"{line}\n"}

    def file_written(self, path, content):
        self.command_begun(path)
        self.keep_result("Created")
        self.command_ended("Created", 0, tool_use_result={"type": "create", "content": content})

    def retry(self):
        abandoned = {"api_message_id": self.id, "from_block_index": 0}
        stop = {"type": "message_stop"}
        self.cli.emit({"type": "stream_event", "event": stop, "abandoned_blocks": abandoned})
        self.cli.emit({"type": "system", "subtype": "api_retry", "attempt": 1, "error": "unknown"})
        self.said = ""

    def completed(self):
        self.cli.emit({"type": "result", "subtype": "success", "is_error": False})

    def failed(self):
        self.cli.emit({"type": "result", "is_error": True, "api_error_status": 500})

    def refused(self):
        self.cli.emit({"type": "result", "is_error": True, "api_error_status": 400})

    def interrupted(self):
        self.cli.emit({"type": "result", "is_error": True, "terminal_reason": "aborted_streaming"})

    def _stream(self, kind, **fields):
        self.cli.emit({"type": "stream_event", "event": {"type": kind, **fields}})

    def _assistant(self, block):
        message = {"id": self.id, "model": "fake", "content": [block]}
        place = {"uuid": self.id, "session_id": self.cli.session}
        self.cli.emit({"type": "assistant", "message": message, **place})
        self.id = self.cli.stage.name("answer")
