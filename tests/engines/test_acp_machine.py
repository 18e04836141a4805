"""The Agent Client Protocol's machine, in dialogue with an agent that the test plays by hand."""

import json
import math
import random
import subprocess
import sys

import pytest
from msgspec.structs import replace

from claudex.engines import catalog
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.calls import calls
from claudex.protocol.context import Exchange
from claudex.protocol.handoff import Plan
from claudex.protocol.steps import Call, Said
from claudex.protocol.turns import Attachment
from claudex.protocol.workspace import Workspace
from tests.soak.fuzz.spoiling import spoilt
from tests.support.desk import Followed

EARLIER = Exchange("APPLE", turn_id="t0", steps=(Call("shell", "ls"), Said("A fruit.")))
OPTIONS = [
    {"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")
]
COMMAND = {"toolCallId": "1", "kind": "execute", "title": "make", "status": "pending"}
MODELS = {"id": "m", "category": "model", "currentValue": "small"}
MODELS["options"] = [{"group": "g", "options": [{"value": "small"}, {"value": "large"}]}]


def at(access, **fields):
    return Workspace("/project", "/project", access, **fields)


class Agent:
    def __init__(self, kind="acp"):
        self.engine = catalog.kind(kind)
        self.machine = self.engine.machine(m.Setup(self.engine.identity, kind, "/empty", "/data"))
        self.heard, self.spawned, self.described = [], [], []
        self.running, self.now = False, 0

    def handle(self, message):
        for effect in self.machine.handle(message, self.now):
            if isinstance(effect, m.Write):
                self.heard.append(json.loads(effect.data))
            elif isinstance(effect, m.Report):
                for item in effect.items:
                    self.followed.add(item)
            elif isinstance(effect, m.Described):
                self.described.append(effect.info)
            else:
                self.running = isinstance(effect, m.Spawn)
                self.spawned += [effect] * self.running

    def send(self, prompt="hello", plan=None, **fields):
        plan = plan or Plan("fresh")
        self.followed = Followed(m.Job("c", "t", self.engine.identity, prompt, plan, **fields))
        self.handle(self.followed.job)
        return self.followed

    def begin(self, *arguments, **fields):
        followed = self.send(*arguments, **fields)
        self.initialize()
        self.answer("session/new", sessionId="s", configOptions=[MODELS])
        return followed

    def write(self, **frame):
        self.handle(m.Output([json.dumps(frame).encode()]))

    def request(self, method):
        request = [frame for frame in self.heard if "method" in frame and "id" in frame][-1]
        assert request["method"] == method
        return request

    def answer(self, method, **result):
        self.write(id=self.request(method)["id"], result=result)

    def fail(self, method, **error):
        self.write(id=self.request(method)["id"], error=error)

    def initialize(self):
        self.answer("initialize", protocolVersion=1, agentCapabilities={"loadSession": True})

    def update(self, name, /, **fields):
        asked = (frame.get("params", {}) for frame in reversed(self.heard))
        session = next(params["sessionId"] for params in asked if "sessionId" in params)
        update = {"sessionUpdate": name, **fields}
        self.write(method="session/update", params={"sessionId": session, "update": update})

    def say(self, text, kind="agent_message_chunk"):
        self.update(kind, content={"type": "text", "text": text})

    def ask(self, call=COMMAND):
        params = {"sessionId": "s", "toolCall": call, "options": OPTIONS}
        self.write(id=0, method="session/request_permission", params=params)

    def end(self, reason="end_turn"):
        self.answer("session/prompt", stopReason=reason)

    @property
    def prompt(self):
        return [block["text"] for block in self.request("session/prompt")["params"]["prompt"]]

    @property
    def chosen(self):
        outcome = self.heard[-1].get("result", {}).get("outcome", {})
        return outcome.get("optionId", outcome.get("outcome"))

    @property
    def notices(self):
        return [event.notice.kind for event in self.followed.of(ev.Noticed)]


def test_no_kind_is_imported_until_an_entry_names_it():
    code = "import sys, claudex.app, claudex.cli; from claudex.engines import catalog; "
    code += "catalog.kinds(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "claudex.engines.codex" in loaded
    assert not [kind for kind in ("acp", "gemini", "opencode") if f"engines.{kind}" in loaded]


@pytest.mark.parametrize(
    ("workspace", "call", "chosen"),
    [
        (None, COMMAND, "reject_once"),
        (at("read"), COMMAND, "reject_once"),
        (at("read"), COMMAND | {"kind": "read", "locations": [{"path": "a"}]}, "allow_once"),
        (at("read"), COMMAND | {"kind": "read", "locations": [{"path": "../a"}]}, "reject_once"),
        (at("ask"), COMMAND, None),
        (at("edit"), COMMAND, None),
        (at("full"), COMMAND, "allow_once"),
        (at("full", plan=True), COMMAND, "reject_once"),
    ],
)
def test_what_each_access_answers_for_the_user(workspace, call, chosen):
    agent = Agent()
    followed = agent.begin(workspace=workspace)
    agent.ask(call)
    assert agent.chosen == chosen
    assert bool(followed.of(ev.ApprovalRequested)) == (chosen is None)


def test_words_with_a_refusal_reach_the_agent_through_a_new_session():
    agent = Agent("gemini")
    followed = agent.begin(workspace=at("ask"))
    agent.ask()
    agent.handle(m.Decision("t", replace(followed.turn.approvals[0], status="denied", note="No.")))
    assert (agent.chosen, agent.notices) == ("reject_once", ["note_later"])
    agent.end()
    assert followed.outcome == m.Finished("completed", anchor=None)


def test_stop_answers_what_is_open_and_ends_an_agent_that_ignores_it():
    """Field case 2."""
    agent = Agent()
    followed = agent.begin(workspace=at("ask"))
    agent.say("Half")
    agent.ask()
    assert agent.machine.deadline == math.inf
    agent.handle(m.Stop("t"))
    assert (agent.heard[-2]["method"], agent.chosen) == ("session/cancel", "cancelled")
    agent.update("tool_call_update", toolCallId="1", status="completed")
    agent.now += m.STOP_SECONDS
    agent.handle(m.Tick())
    assert (followed.turn.status, followed.turn.text, agent.running) == (
        "interrupted",
        "Half",
        False,
    )
    assert followed.turn.actions[0].status == "unknown"


def test_an_agent_that_dies_as_it_starts_is_started_once_more():
    agent = Agent()
    followed = agent.send()
    agent.handle(m.Exited("Exit status 1"))
    assert (len(agent.spawned), followed.outcome) == (2, None)
    agent.handle(m.Exited("Exit status 1"))
    assert (len(agent.spawned), followed.turn.error.kind) == (2, "engine_crashed")


def test_a_death_keeps_the_partial_text():
    agent = Agent()
    followed = agent.begin()
    agent.say("Half")
    agent.handle(m.Exited("Exit status 9"))
    assert (followed.turn.error.kind, followed.turn.text) == ("engine_crashed", "Half")


def test_a_search_whose_result_gemini_keeps_back_is_not_carried_as_finding_nothing():
    agent = Agent("gemini")
    followed = agent.begin(workspace=at("ask"))
    search = {"toolCallId": "grep_search__1", "kind": "search", "title": "'needle'"}
    agent.update("tool_call", **search, status="completed")
    (call,) = calls(followed.turn.actions[0])
    assert (call.name, call.notes) == ("grep_search", ("Its result was not kept.",))


def test_a_retry_is_shown_and_its_text_appears_once():
    """Field cases 4 and 5."""
    agent = Agent("gemini")
    followed = agent.begin()
    agent.say("One ")
    agent.say("_[Stream interrupted. Retrying response...]_", "agent_thought_chunk")
    agent.say("[Retry 1/10] Overloaded. Retrying in 4s...", "agent_thought_chunk")
    assert (followed.turn.retry.attempt, followed.turn.retry.reason) == (2, "Overloaded")
    agent.say("One two.")
    agent.end()
    assert [part.text for part in followed.turn.parts] == ["One two."]


@pytest.mark.parametrize(
    ("later", "stored", "kept"),
    [
        ("One two.", ["One ", "One two."], "One two."),
        ("One two.", ["One One two."], "One One two."),
        ("Two.", None, "One Two."),
    ],
)
def test_text_before_a_pause_goes_only_if_it_was_a_false_start(later, stored, kept):
    agent = Agent("opencode")
    followed = agent.begin()
    agent.say("One ")
    agent.now += 5
    agent.say(later)
    agent.end()
    if stored:
        for text in stored:
            agent.say(text)
        agent.answer("session/load")
    assert (followed.turn.status, followed.turn.text) == ("completed", kept)
    assert bool(followed.outcome.anchor) == (kept != later)


@pytest.mark.parametrize(
    ("code", "message", "kind"),
    [
        (-32000, "Authentication required", "auth"),
        (400, "API key not valid.", "auth"),
        (429, "You have exhausted your daily quota on this model.", "usage_limit"),
        (429, "Rate limit exceeded. Try again later.", "rate_limited"),
        (-32603, "Internal error: prompt is too long: 300000 tokens", "context_overflow"),
        (-32603, "Internal error: Overloaded", "overloaded"),
        (500, "terminated", "other"),
    ],
)
def test_a_failure_is_named(code, message, kind):
    agent = Agent()
    followed = agent.begin()
    agent.fail("session/prompt", code=code, message=message)
    assert (followed.turn.error.kind, followed.turn.error.detail) == (kind, message)


@pytest.mark.parametrize("kind", ["gemini", "opencode"])
@pytest.mark.parametrize("how", ["refused", "empty"])
def test_a_seed_that_does_not_load_whole_becomes_a_transcript(kind, how):
    agent = Agent(kind)
    followed = agent.send(plan=Plan("fresh", exchanges=(EARLIER,)))
    agent.initialize()
    agent.fail("session/load", code=-32603) if how == "refused" else agent.answer("session/load")
    agent.answer("session/new", sessionId="s", configOptions=[MODELS])
    assert '{"role":"user","text":"APPLE"}' in agent.prompt[0]
    assert (followed.turn.handoff.form, agent.notices) == ("transcript", ["transcript"])


def test_refused_calls_are_planned_again_as_text():
    agent = Agent("gemini")
    followed = agent.send(plan=Plan("fresh", exchanges=(EARLIER,)), workspace=at("ask"))
    agent.initialize()
    agent.say(f"APPLE {EARLIER.steps[1].text}")
    agent.answer("session/load")
    agent.fail("session/prompt", code=400, message="Invalid argument")
    assert followed.outcome == m.SessionLost(refused=True)


@pytest.mark.parametrize(("replayed", "resumes"), [("hello Hi.", True), ("Hi.", False)])
def test_a_session_is_resumed_only_if_it_replays_all_that_it_held(replayed, resumes):
    before = Agent("gemini")
    first = before.begin()
    before.say("Hi.")
    before.end()
    agent = Agent("gemini")
    followed = agent.send("next", Plan("resume", first.outcome.anchor))
    agent.initialize()
    agent.say(replayed)
    agent.answer("session/load")
    assert followed.outcome == (None if resumes else m.SessionLost())
    assert followed.turn.text == ""


def test_a_prepared_session_takes_the_prompt_at_once():
    agent = Agent()
    assert agent.begin("", task="prepare").outcome == m.Finished("completed")
    agent.send(" /clear", workspace=None)
    assert (len(agent.spawned), agent.prompt[-1]) == (1, " /clear")
    assert agent.prompt[0].startswith("[Note from Claudex: You are a helpful assistant")


def test_a_model_is_set_or_refused():
    agent = Agent()
    agent.begin(model="large")
    assert agent.request("session/set_config_option")["params"]["value"] == "large"
    assert Agent().begin(model="huge").turn.error.kind == "model_not_found"


def test_opencode_with_no_key_is_signed_out_unless_its_own_model_is_named():
    hosted = MODELS | {"currentValue": "opencode/free", "options": [{"value": "opencode/free"}]}
    for model, error in ((None, "auth"), ("opencode/free", None)):
        agent = Agent("opencode")
        followed = agent.send(model=model)
        agent.initialize()
        agent.answer("session/new", sessionId="s", configOptions=[hosted])
        assert (followed.turn.error and followed.turn.error.kind) == error


def test_another_version_of_the_protocol_is_a_problem():
    agent = Agent()
    agent.handle(m.Describe())
    agent.answer("initialize", protocolVersion=2)
    assert "version 1" in agent.described[0].problem.message
    assert not agent.running


def test_a_missing_program_of_no_package_points_at_its_setting():
    agent = Agent()
    followed = agent.send()
    agent.handle(m.Exited("No such file", missing=True))
    assert "could not be started. Check " in followed.turn.error.message


def test_what_it_cannot_do_is_said():
    agent, image = Agent(), Attachment("a", "cat.png", "image", "image/png", 1)
    agent.begin(workspace=at("ask", plan=True), attachments=(image,), blobs={"a": b"x"})
    assert agent.notices == ["attachment", "plan", "unconfined"]
    assert "cannot be shown" in "".join(agent.prompt)
    agent.write(id=7, method="fs/write_text_file", params={})
    assert agent.heard[-1]["error"]["code"] == -32601
    agent.say("Long")
    agent.end("max_tokens")
    assert agent.notices[-1] == "ended_early"


def test_a_plan_is_the_to_do_list_and_a_turn_costs_what_it_added():
    agent = Agent()
    first = agent.begin()
    agent.update("plan", entries=[{"content": "Test", "status": "in_progress"}])
    agent.update("usage_update", used=5, size=9, cost={"amount": 1, "currency": "USD"})
    agent.end()
    assert [(todo.text, todo.status) for todo in first.turn.todos] == [("Test", "active")]
    second = agent.send("more", Plan("resume", first.outcome.anchor))
    agent.update("usage_update", used=7, size=9, cost={"amount": 3, "currency": "USD"})
    assert (second.turn.usage.cost_usd, second.turn.usage.context_tokens) == (2, 7)


@pytest.mark.parametrize("kind", ["acp", "gemini", "opencode"])
def test_whatever_an_agent_writes_its_turn_ends_once(kind):
    diff = {"type": "diff", "path": "/project/a", "oldText": "a", "newText": "b"}
    edit = COMMAND | {"kind": "edit", "status": "completed", "content": [diff]}
    ran = COMMAND | {"status": "completed", "rawOutput": {"metadata": {"exit": 3}}}
    updates = [
        {"sessionUpdate": "agent_message_chunk", "content": {"text": "a"}, "messageId": "m"},
        {"sessionUpdate": "agent_thought_chunk", "content": {"text": "a"}},
        {"sessionUpdate": "tool_call", **edit, "rawInput": {"content": "b"}},
        {"sessionUpdate": "tool_call_update", **ran},
        {"sessionUpdate": "plan", "entries": [{"content": "a", "status": "pending"}]},
        {"sessionUpdate": "usage_update", "used": 1, "cost": {"amount": 1, "currency": "USD"}},
    ]
    frames = [
        {"method": "session/update", "params": {"sessionId": "s", "update": u}} for u in updates
    ]
    asked = {"toolCall": edit, "options": OPTIONS}
    frames += [{"id": 0, "method": "session/request_permission", "params": asked}]
    ends = [{"id": 3, "result": {"stopReason": "end_turn", "usage": {"inputTokens": 1}}}]
    ends += [{"id": 3, "error": {"code": 1, "message": "a", "data": {"details": "b"}}}]
    rng = random.Random(1)
    for _ in range(300):
        agent = Agent(kind)
        followed = agent.begin(workspace=at(rng.choice(["read", "ask", "full"])))
        for frame in [*rng.choices(frames, k=5), rng.choice(ends)]:
            agent.handle(m.Output([spoilt(rng, frame)]))
        agent.handle(m.Exited("Exit status 1"))
        assert isinstance(followed.outcome, m.Finished)
