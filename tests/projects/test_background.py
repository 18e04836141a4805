"""A command that outlives its turn is stored as it ended, however that came about."""

import pytest

from claudex.actors.engine_pool import MAX_HELD
from tests.support import tools
from tests.support.world import alive, eventually


@pytest.fixture
def start(live, model, project, provider):
    def start(*commands):
        model.on("serve", *(tools.run(provider, line, background=True) for line in commands))
        live.say("serve", provider, project=str(project), access="full")
        assert fates(live) == [("background", None)] * len(commands)

    return start


def fates(server):
    parts = server.turns()[0]["parts"]
    return [(part["status"], part["exitCode"]) for part in parts if part["type"] == "action"]


def test_the_reply_and_the_handoff_say_how_each_ended(live, model, project, other, start):
    wait = "until [ -e go ]; do sleep 0.1; done"
    start("sleep 100", wait, f"{wait}; exit 3")
    (sleeper,) = (c for c in live.get("/api/chats/c")["background"] if c["title"] == "sleep 100")
    assert live.http.delete(f"/api/chats/c/background/{sleeper['commandId']}").status_code == 200
    (project / "go").touch()
    eventually(lambda: not live.get("/api/chats/c")["background"])
    assert fates(live) == [("stopped", None), ("done", 0), ("failed", 3)]
    live.say("next", other)
    assert "until it was stopped" in model.last.raw
    assert "left running" not in model.last.raw


def test_one_that_goes_with_its_session_is_stopped_and_wakes_no_model(live, model, provider, start):
    start("sleep 100")
    calls = len(model.received)
    assert live.http.patch("/api/chats/c", json={"access": "read"}).status_code == 200
    live.say("next", provider)
    assert fates(live) == [("stopped", None)]
    assert [request.prompt for request in model.received[calls:]] == ["next"]


def test_one_that_goes_with_the_gateway_is_stopped_and_wakes_no_model(world, live, model, start):
    start("sleep 100")
    calls = len(model.received)
    live.close()
    assert fates(world.serve("--live")) == [("stopped", None)]
    assert len(model.received) == calls


def test_engines_kept_for_them_are_capped_and_the_oldest_is_told(live, model, project, provider):
    def serve(chat):
        model.on(f"serve {chat}", tools.run(provider, "sleep 100", background=True))
        live.say(f"serve {chat}", provider, chat, project=str(project), access="full")

    def with_one(chats):
        return [chat for chat in chats if live.get(f"/api/chats/{chat}")["background"]]

    chats = ["first", "c", *(f"later-{number}" for number in range(MAX_HELD - 2))]
    for chat in chats:
        serve(chat)
    live.say("still in use", provider, "first")
    assert with_one(chats) == chats
    serve("last")

    eventually(lambda: len([p for p in live.descendants() if p.name() == "sleep"]) == MAX_HELD)
    eventually(lambda: live.turns()[0]["parts"][-1].get("kind") == "background_stopped")
    assert fates(live) == [("stopped", None)]
    assert with_one([*chats, "last"]) == ["first", *chats[2:], "last"]
    assert live.say("next", provider).status == "completed"


@pytest.mark.parametrize("provider", ["claude"])
def test_after_a_crash_of_its_engine_its_outcome_is_unknown(live, provider, start):
    start("sleep 20")
    (engine,) = live.engines(provider)
    engine.kill()
    eventually(lambda: fates(live) == [("unknown", None)])


def test_one_that_a_sub_agent_of_codexs_leaves_is_listed_and_can_be_stopped(live, model, project):
    model.on("serve", tools.delegate("codex", "SUBTASK"))
    model.on("SUBTASK", tools.run("codex", "sleep 100", background=True))
    live.say("serve", "codex", project=str(project), access="full")
    (listed,) = live.get("/api/chats/c")["background"]
    (sleeper,) = eventually(lambda: [p for p in live.descendants() if p.name() == "sleep"])
    assert live.http.delete(f"/api/chats/c/background/{listed['commandId']}").status_code == 200
    eventually(lambda: not alive([sleeper]) and fates(live) == [("done", None), ("stopped", None)])
