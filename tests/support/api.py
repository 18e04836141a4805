"""A blocking client for the HTTP API."""

import json
from contextlib import contextmanager

import httpx


class Stream:
    """The events of one send, read as far as a test asks."""

    def __init__(self, response):
        self.events = []
        self._lines = self._read(response)

    @staticmethod
    def _read(response):
        rest = b""
        for chunk in response.iter_bytes():
            *lines, rest = (rest + chunk).split(b"\n")
            yield from (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))

    def __iter__(self):
        for event in self._lines:
            self.events.append(event)
            yield event

    def until(self, kind):
        for event in self:
            if event["type"] == kind:
                return event
        raise AssertionError(f"no {kind} in {self.events}")

    def finish(self):
        self.events += self._lines
        return self

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def approval(self):
        return self.until("approval.requested")["approval"]

    @property
    def actions(self):
        """Each action as it was last reported."""
        reported = (event["action"] for event in self.of("action.updated"))
        return list({action["actionId"]: action for action in reported}.values())

    @property
    def notices(self):
        return [event["notice"]["kind"] for event in self.of("turn.notice")]

    @property
    def turn_id(self):
        return self.events[0]["turnId"]

    @property
    def ended(self):
        (event,) = self.of("turn.ended")
        return event

    @property
    def status(self):
        return self.ended["status"]

    @property
    def handoff(self):
        (event,) = self.of("handoff.done")
        return event["handoff"]["method"], event["handoff"]["carried"]

    @property
    def text(self):
        gone = {event["blockId"] for event in self.of("text.retracted")}
        return "".join(e["text"] for e in self.of("text.delta") if e["blockId"] not in gone)


class Api:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.port = int(url.rpartition(":")[2])
        headers = {"authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=60, trust_env=False, verify=False
        )

    @contextmanager
    def stream(self, path, body):
        with self.http.stream("POST", path, content=json.dumps(body)) as response:
            assert response.status_code == 200, response.read()
            yield Stream(response)

    def sending(self, message, provider="claude", chat="c", **fields):
        body = {"chatId": chat, "message": message, "provider": provider, **fields}
        return self.stream("/api/chat", body)

    def say(self, message, provider="claude", chat="c", **fields):
        with self.sending(message, provider, chat, **fields) as stream:
            return stream.finish()

    def get(self, path, /, **query):
        response = self.http.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path, /, **body):
        response = self.http.post(path, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def turns(self, chat="c"):
        return self.get(f"/api/chats/{chat}")["turns"]

    def answer(self, approval, decision, chat="c", **fields):
        path = f"/api/chats/{chat}/approvals/{approval['approvalId']}"
        return self.http.post(path, json={"decision": decision, **fields})

    def upload(self, name, data):
        return self.http.post("/api/attachments", params={"name": name}, content=data)

    def prepare(self, provider, chat="c", **fields):
        return self.post(f"/api/chats/{chat}/prepare", provider=provider, **fields)["preparing"]

    def trust(self, project):
        shown = self.get("/api/project", path=str(project))["fingerprint"]
        return self.post("/api/project/trust", path=str(project), fingerprint=shown, trusted=True)

    def interrupt(self, chat="c"):
        return self.post(f"/api/chats/{chat}/interrupt")


def answered(*prompts):
    """The dialogue in which each prompt but the last got the scripted model's usual answer."""
    pairs = [[("user", prompt), ("assistant", f"re: {prompt}")] for prompt in prompts]
    return [message for pair in pairs for message in pair][:-1]
