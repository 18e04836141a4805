"""Codex's side of the app-server wire, in the shapes of the recordings."""

from tests.support import openai_api
from tests.support.fake_cli import FakeAnswer, FakeCli

FAMILY = "fake-family"
SCRIPTED = "another"  # A model that is offered only scripts.
EFFORTS = [{"reasoningEffort": "low"}]
HELLO = {
    "initialize": {"userAgent": "claudex/0.169.0"},
    "model/list": {
        "data": [{"id": "fake", "isDefault": True, "supportedReasoningEfforts": EFFORTS}]
    },
    "config/read": {"config": {}},
    "account/read": {"account": {"type": "apiKey"}},
}


class FakeCodex(FakeCli):
    def start(self):
        self.answers = {}  # The newest of each thread.
        self.threads = {}  # Those in memory, which outlast their files.
        if "app-server" not in self.argv:
            scripted = {"slug": SCRIPTED, "tool_mode": "code_mode_only"}
            self.emit({"models": [{"slug": "fake", "comp_hash": FAMILY}, scripted]})
            self.exit(0)

    def hear(self, frame):
        if "id" not in frame or "method" not in frame:
            return
        params = frame["params"]
        match frame["method"]:
            case "initialize":
                self.stage.at("start", lambda: self.respond(frame, HELLO["initialize"]))
            case "thread/start" | "thread/resume" | "thread/fork":
                self.stage.at("open", lambda: self.open(frame))
            case "thread/inject_items" | "turn/start" if params["threadId"] not in self.threads:
                self.refuse(frame, "thread not found")
            case "thread/inject_items":
                for item in params["items"]:
                    self.remember(params, item)
                self.stage.at("injection", lambda: self.respond(frame, {}))
            case "turn/start":
                self.remember(params, {"role": "user", "content": params["input"]})
                answer = self.answers[params["threadId"]] = CodexAnswer(self, params["threadId"])
                self.stage.at("accept", lambda: self.respond(frame, {"turn": {"id": answer.id}}))
                answer.notify("turn/started", turn={"id": answer.id})
                answer.notify("item/started", item={"type": "userMessage", "id": "prompt"})
                answer.speak_unless_held()
            case "turn/steer" if (answer := self.answers[params["threadId"]]).open:
                answer.steers.append(params)
                self.respond(frame, {"turnId": answer.id})
                answer.step()
            case "turn/steer":
                self.refuse(frame, "no active turn to steer")
            case "thread/compact/start":
                self.respond(frame, {})
                answer = CodexAnswer(self, params["threadId"])
                answer.notify("turn/started", turn={"id": answer.id})
                answer.finish()
            case "turn/interrupt" if params["threadId"] in self.answers:
                answer = self.answers[params["threadId"]]
                self.stage.at("stop", lambda: (self.respond(frame, {}), answer.stop()))
            case method:
                self.respond(frame, HELLO.get(method, {}))

    def open(self, request):
        old = request["params"].get("threadId")
        match request["method"]:
            case "thread/resume":
                thread, messages = old, self.stage.sessions.get(old)
            case "thread/fork":
                thread = self.stage.name("thread")
                messages = self.stage.branch(old, request["params"]["lastTurnId"])
            case _:
                thread, messages = self.stage.name("thread"), []
        if messages is None:
            self.refuse(request, "no rollout")
        else:
            self.stage.sessions[thread] = self.threads[thread] = messages
            self.respond(request, {"thread": {"id": thread}})

    def respond(self, request, result):
        self.emit({"id": request["id"], "result": result})

    def refuse(self, request, message):
        self.emit({"id": request["id"], "error": {"code": -32600, "message": message}})

    def remember(self, params, item, turn=None):
        self.threads[params["threadId"]].append((turn, openai_api.entries({"input": [item]})))

    def requests(self, method):
        return [frame["params"] for frame in self.heard if frame.get("method") == method]


class CodexAnswer(FakeAnswer):
    def __init__(self, cli, thread):
        super().__init__(cli, cli.threads[thread])
        self.thread = thread
        self.item = cli.stage.name("item")

    def notify(self, method, **params):
        place = {"threadId": self.thread, "turnId": self.id}
        self.cli.emit({"method": method, "params": place | params})

    def step(self):
        """It waits for a steer, as a model that is slow to answer would."""
        if not (self.steers and self.stepped):
            return
        while self.steers and self.open:
            params = self.steers.pop(0)
            self.cli.remember(params, {"role": "user", "content": params["input"]}, self.id)
            item = {"type": "userMessage", "id": "steer", "clientId": params["clientUserMessageId"]}
            self.notify("item/started", item=item)
            self.notify("item/completed", item=item)
        then, self.stepped = self.stepped, None
        then()

    def delta(self, text):
        self.notify("item/agentMessage/delta", itemId=self.item, delta=text)

    def text_ended(self):
        item = {"type": "agentMessage", "id": self.item, "text": self.said}
        self.notify("item/completed", item=item)
        self.item = self.cli.stage.name("item")

    def spelt(self, command):
        return "exec_command", {"cmd": command}

    def command_begun(self, command):
        self.command = {"type": "commandExecution", "id": self.call.call_id, "command": command}
        self.notify("item/started", item=self.command)

    def command_ended(self, output, exit_code):
        status = "failed" if exit_code else "completed"
        outcome = {"status": status, "exitCode": exit_code, "aggregatedOutput": output}
        self.notify("item/completed", item=self.command | outcome)

    def spelt_write(self, path, line):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"

    def file_written(self, path, content):
        change = {"path": path, "kind": {"type": "add"}, "diff": content}
        item = {"type": "fileChange", "id": self.call.call_id, "changes": [change]}
        self.notify("item/started", item=item)
        self.keep_result("Success")
        self.notify("item/completed", item=item | {"status": "completed"})

    def retry(self):
        self.notify("error", error={"message": "Reconnecting"}, willRetry=True)
        self.said, self.item = "", self.cli.stage.name("item")

    def completed(self):
        self.notify("turn/completed", turn={"id": self.id, "status": "completed"})

    def failed(self):
        self.notify("turn/completed", turn={"id": self.id, "status": "failed"})

    def refused(self):
        error = {"message": "invalid_request_error", "codexErrorInfo": "other"}
        self.notify("turn/completed", turn={"id": self.id, "status": "failed", "error": error})

    def interrupted(self):
        self.notify("turn/completed", turn={"id": self.id, "status": "interrupted"})
