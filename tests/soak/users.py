"""Users who work at random over HTTP, note what was acknowledged, and later ask for all of it."""

import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from tests.support import tools
from tests.support.api import Stream
from tests.support.builds import COORDINATOR, commit, decision
from tests.support.model import Step
from tests.support.world import eventually

PATIENCE = 90
PROVIDERS = ("claude", "codex")


class Refused(Exception):
    pass


class User:
    """`told` holds every failure that it was shown, and `moments` counts what it saw happen."""

    def __init__(self, name, model, rng):
        self.name, self.model, self.rng = name, model, random.Random(rng.random())
        self.provider = self.rng.choice(PROVIDERS)
        self.told = []
        self.moments = 0
        self.leaving = threading.Event()
        self._numbers = itertools.count(1)

    def words(self):
        return f"<{self.name}-{next(self._numbers)}>"

    def work(self, api):
        while not self.leaving.is_set():
            try:
                self.act(api)
            except Refused:
                time.sleep(0.05)
            except httpx.TransportError:
                if not self.leaving.is_set():  # Which is set before the server is killed.
                    raise

    def call(self, api, method, path, **options):
        return self.accepted(api.http.request(method, path, **options)).json()

    def accepted(self, response):
        self.moments += 1
        if response.status_code != 200:
            self.told.append(json.loads(response.read())["error"])
            raise Refused(self.told[-1])
        return response


@contextmanager
def working(api, users):
    """Each user works in a thread. Yields a way to wait that ends early if one of them fails."""

    def until(check):
        eventually(lambda: check() or any(thread.done() for thread in threads), PATIENCE)

    with ThreadPoolExecutor(len(users)) as pool:
        for user in users:
            user.leaving.clear()
        threads = [pool.submit(user.work, api) for user in users]
        try:
            yield until
        finally:
            for user in users:
                user.leaving.set()
        for thread in threads:
            thread.result()


class Chatter(User):
    """Sends, switches, queues, attaches, renames and stops, on one branch of one chat."""

    def __init__(self, name, model, rng, project=None):
        super().__init__(name, model, rng)
        self.path = f"/api/chats/{name}"
        self.place = {"project": str(project), "access": "full"} if project else {}
        self.turns = {}  # By id, the fields that were announced.
        self.queued, self.files, self.titles = [], {}, []
        self._unanswered = None

    @property
    def acknowledged(self):
        replies = sum("status" in turn for turn in self.turns.values())
        return len(self.turns) + replies + len(self.queued) + len(self.files)

    def act(self, api):
        self._drain(api)
        if self._unanswered:  # As the page does when it cannot tell whether a send arrived.
            return self._send(api, *self._unanswered)
        if self.rng.random() < 0.3:
            self.provider = self.rng.choice(PROVIDERS)
        acts = [self.say, self.say, self._queue, self._attach, self._stop, self._stop, self._rename]
        return self.rng.choice(acts)(api)

    def say(self, api, meanwhile=None, **fields):
        body = self._prompt(**fields)
        steps = [Step(f"the whole reply to {body['message']}", gap=self.rng.choice([0, 0.02, 0.1]))]
        if self.place:
            steps.insert(0, tools.run(self.provider, f"echo '{body['message']}' >> notes.txt"))
        self.model.on(body["message"], *steps)
        return self._send(api, body, meanwhile)

    def carry_on(self, api):
        self._drain(api)
        assert self.say(api)["status"] == "completed", self.told

    def audit(self, api):
        if not self.turns:
            return
        chat = self._idle(api, limit=500)
        stored = {turn["turnId"]: turn for turn in chat["turns"]}
        assert "running" not in [turn["status"] for turn in stored.values()]
        for turn_id, announced in self.turns.items():
            assert {name: stored[turn_id][name] for name in announced} == announced, stored[turn_id]
        prompts = Counter(entry["message"] for entry in [*chat["turns"], *chat["queue"]])
        assert set(self.queued) <= prompts.keys()
        assert set(prompts.values()) <= {1}
        assert not self.titles or chat["title"] in self.titles
        for attachment_id, data in self.files.items():
            assert api.http.get(f"/api/attachments/{attachment_id}").content == data
        self._audit_dialogue(chat["turns"])

    def _audit_dialogue(self, turns):
        """Whatever befell a session, the model was given each earlier prompt once, in order."""
        prompts = [turn["message"] for turn in turns]
        spared = {turn["message"] for turn in turns if turn["leftOut"]}
        for request in list(self.model.received):
            said = " ".join(text for role, text in request.dialogue if role == "user")
            given = sorted((prompt for prompt in prompts if prompt in said), key=said.index)
            if given and not self.place:
                *earlier, last = prompts[: prompts.index(given[-1]) + 1]
                assert given == [*(p for p in earlier if p not in spared), last]
                assert {said.count(prompt) for prompt in given} == {1}

    def _prompt(self, **fields):
        words = self.words()
        ids = {"chatId": self.name, "requestId": words}
        return ids | {"message": words, "provider": self.provider} | self.place | fields

    def _send(self, api, body, meanwhile=None):
        self._unanswered = body, meanwhile
        with api.http.stream("POST", "/api/chat", json=body) as response:
            stream = Stream(self.accepted(response))
            for event in stream:
                self.moments += 1
                if event["type"] == "turn.started":
                    self._unanswered = None
                    announced = self.turns.setdefault(event["turnId"], {})
                    announced["message"] = body["message"]
                    if meanwhile:
                        with suppress(Refused):
                            meanwhile(api)  # Not its first one, if this send is a repeat.
                elif event["type"] == "turn.ended":
                    announced |= {"status": event["status"], "text": stream.text}
                    if error := event.get("error"):
                        self.told.append(error)
        assert stream.of("turn.ended"), stream.events
        return announced

    def _queue(self, api):
        def enqueue(api):
            body = self._prompt()
            self.call(api, "POST", f"{self.path}/queue", json=body)
            self.queued.append(body["message"])

        self.say(api, enqueue)

    def _idle(self, api, limit=1):
        def idle():
            chat = api.get(self.path, limit=limit)
            return not chat["busy"] and chat

        return eventually(idle, PATIENCE)

    def _drain(self, api):
        while self.turns and self._idle(api)["queue"]:
            self.call(api, "POST", f"{self.path}/queue/resume")

    def _attach(self, api):
        data = self.rng.randbytes(self.rng.randrange(1, 4000)).hex().encode()
        made = self.call(api, "POST", "/api/attachments", params={"name": "a.txt"}, content=data)
        self.files[made["attachmentId"]] = data
        self.say(api, attachments=[made["attachmentId"]])

    def _stop(self, api):
        """Of a reply or a command that would never end by itself."""
        body, held = self._prompt(), Step("this never ends", hold=2)
        if self.place:
            held = tools.run(self.provider, "sleep 600", hold=0)
            held.release.set()
        self.model.on(body["message"], held)

        def stop(api):
            while not held.reached.wait(0.05) and api.get(self.path, limit=1)["busy"]:
                pass
            for _ in range(self.rng.randrange(10)):
                self.moments += 1
                time.sleep(0.08)
            self.call(api, "POST", f"{self.path}/interrupt")

        self._send(api, body, stop)

    def _rename(self, api):
        if self.turns:
            title = f"Title {self.rng.randrange(10**9)}"
            self.titles += [title] if self.titles else []  # Until it is answered, either may stand.
            self.call(api, "PATCH", self.path, json={"title": title})
            self.titles = [title]


class Builder(User):
    """Asks, adds items, stops, continues and restores, in one build."""

    def __init__(self, name, model, rng, **choices):
        super().__init__(name, model, rng)
        self.choices = {"template": "static", "provider": self.provider} | choices
        self.path = None
        self.asked = {"items": set(), "messages": set()}  # By request id.
        self.done, self.commits = set(), set()
        self._seen = None

    @property
    def acknowledged(self):
        return sum(map(len, [*self.asked.values(), self.done, self.commits]))

    def script(self):
        """The Coordinator's answers. They go first, since its prompt names the items too."""
        answer = decision(self.provider, "A part that was planned")
        answer.times = 50
        self.model.on(COORDINATOR, answer)

    def create(self, api):
        if not self.path:
            made = self.call(api, "POST", "/api/builds", json=self.choices)
            self.path = f"/api/builds/{made['buildId']}"

    def act(self, api):
        self.create(api)
        if self.look(api)["pause"] and self.rng.random() < 0.5:
            self.call(api, "POST", f"{self.path}/continue")
        else:
            self.rng.choice([self.add, self.add, self.ask, self._stop, self.restore])(api)
            if self.look(api)["pause"]:
                self.call(api, "POST", f"{self.path}/continue")
        self.settled(api)

    def add(self, api, last=None):
        words = self.words()
        name = words.strip("<>")
        steps = commit(self.provider, f"{name}.txt", name), commit(self.provider, f"{name}.loose")
        self.model.on(name, *steps, last or Step("It is done."))
        self.call(api, "POST", f"{self.path}/items", json={"title": name, "requestId": words})
        self.asked["items"].add(words)

    def ask(self, api):
        words = self.words()
        body = {"message": f"Add a menu {words}", "requestId": words}
        self.call(api, "POST", f"{self.path}/requests", json=body)
        self.asked["messages"].add(words)

    def restore(self, api):
        if points := self.settled(api)["checkpoints"]:
            chosen = self.rng.choice(points)["commit"]
            self.call(api, "POST", f"{self.path}/checkpoints/{chosen}/restore")

    def _stop(self, api):
        held = Step("this never ends", hold=2)
        try:
            self.add(api, held)
            while not held.reached.wait(0.05) and self.look(api)["state"] == "working":
                pass
            for _ in range(self.rng.randrange(4)):
                self.moments += 1
                time.sleep(0.1)
            self.call(api, "POST", f"{self.path}/stop")
        except Refused:
            held.release.set()
            raise
        held.release.set()
        self.settled(api)

    def look(self, api):
        response = api.http.get(self.path)
        build = response.json() if response.is_success else self.accepted(response)
        if build != self._seen:
            self._seen, self.moments = build, self.moments + 1
        if build["pause"] and build["pause"]["kind"] not in ("stopped", "restarted"):
            self.told.append(build["pause"])
        self.told += [line["error"] for line in build["messages"] if line["status"] == "failed"]
        if not build["pause"] or build["pause"]["kind"] != "storage":  # That one promises nothing.
            self.done |= {item["itemId"] for item in build["items"] if item["status"] == "done"}
            self.commits |= {point["commit"] for point in build["checkpoints"]}
        return build

    def settled(self, api):
        def quiet():
            time.sleep(0.03)
            build = self.look(api)
            running = any(run["status"] == "running" for run in build["runs"])
            return not (running or build["listening"] or build["state"] == "working") and build

        return eventually(quiet, PATIENCE)

    def carry_on(self, api):
        self.create(api)
        self.add(api)
        self.call(api, "POST", f"{self.path}/continue")
        build = self.settled(api)
        assert (build["pause"], _built(build)) == (None, {i["itemId"] for i in build["items"]})
        assert {line["status"] for line in build["messages"]} <= {"handled"}
        for checkpoint in self.commits:  # Each is whole in git, and not only listed.
            self.call(api, "POST", f"{self.path}/checkpoints/{checkpoint}/view")

    def audit(self, api):
        if not self.path:
            return
        done, commits = set(self.done), set(self.commits)
        build = self.settled(api)
        assert "running" not in [item["status"] for item in build["items"]]
        for kind, asked in self.asked.items():
            stored = [entry["requestId"] for entry in build[kind] if entry["requestId"] in asked]
            assert sorted(stored) == sorted(asked)
        assert done <= _built(build)
        assert commits <= {point["commit"] for point in build["checkpoints"]}


def _built(build):
    """The steps that were finished. Only a restore of an earlier version takes one off the page."""
    points = build["checkpoints"]
    commits = [point["commit"] for point in points]
    passed_over = {
        item_id
        for index, point in enumerate(points)
        if point["restores"]
        for between in points[commits.index(point["restores"]) + 1 : index]
        for item_id in between["finishes"]
    }
    return {
        item["itemId"]
        for item in build["items"]
        if item["status"] == "done"
        or (item["status"] == "undone" and item["itemId"] in passed_over)
    }
