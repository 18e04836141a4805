"""What every engine must do. The demo stands behind the same interface and takes the same tests."""

import pytest

from claudex.engines import catalog
from tests.engines import parrot
from tests.support.agents import AGENTS, add_agents
from tests.support.engines import ENGINES
from tests.support.model import Step
from tests.support.parrot import add_parrot

DESCRIBED = {"demo": ENGINES[ENGINES.default], **ENGINES, "parrot": parrot.ENGINE}
DESCRIBED |= {kind: catalog.kind(kind) for kind in AGENTS}


@pytest.fixture(params=DESCRIBED)
def engine(request, world):
    if request.param == "parrot":
        add_parrot(world)
    if request.param in AGENTS:
        add_agents(world, request.param)
    return Engine(world, request.param)


class Engine:
    def __init__(self, world, name):
        self.world, self.name = world, name
        self.provider = DESCRIBED[name].identity.provider
        self.abilities = DESCRIBED[name].abilities
        self.restart()

    def restart(self):
        for server in self.world.servers:
            server.close()
        self.server = self.world.serve("--demo" if self.name == "demo" else "--live")

    def say(self, message, **fields):
        return self.server.say(message, self.provider, **fields)

    def sending_slowly(self, chat="c"):
        self.world.model.on("slowly", Step("word " * 100, gap=0.03))
        return self.server.sending("slowly" + " a" * 90, self.provider, chat)

    def context_of(self, stream):
        """All that the model was given: the demo shows it, and the model server keeps it."""
        return stream.text if self.name == "demo" else self.world.model.last.raw


def test_a_turn_starts_streams_and_ends_once(engine):
    stream = engine.say("hello")
    kinds = [event["type"] for event in stream.events]
    assert (kinds[0], kinds[1], kinds[-1]) == ("turn.started", "handoff.done", "turn.ended")
    assert {(e["chatId"], e["turnId"]) for e in stream.events} == {("c", stream.turn_id)}
    numbers = [event["seq"] for event in stream.events]
    assert numbers == sorted(set(numbers))
    (turn,) = engine.server.turns()
    assert (turn["status"], turn["provider"]) == (stream.status, engine.provider)
    assert turn["status"] == "completed"
    assert turn["text"] == stream.text != ""
    assert turn["answeredBy"]
    assert turn["simulated"] == stream.events[0]["turn"]["simulated"] == (engine.name == "demo")


def test_context_survives_a_restart_and_follows_the_branch(engine):
    apple = engine.say("APPLE")
    assert engine.say("BANANA").handoff == ("reused", 0)
    engine.say("CHERRY", parentId=apple.turn_id)
    engine.restart()
    context = engine.context_of(engine.say("and now?"))
    assert ["APPLE" in context, "BANANA" in context, "CHERRY" in context] == [True, False, True]


def test_stop_keeps_the_partial_text_and_the_chat_goes_on(engine):
    engine.say("APPLE")
    with engine.sending_slowly() as stream:
        stream.until("text.delta")
        assert engine.server.interrupt() == {"interrupted": True}
        assert stream.finish().status == "interrupted"
    assert engine.server.turns()[1]["text"] == stream.text != ""
    after = engine.say("next")
    assert after.handoff == (("caught_up", 1) if engine.abilities.fork else ("rebuilt", 2))
    assert "cut short" in engine.context_of(after)


def test_stop_at_once(engine):
    """Field case 2."""
    with engine.sending_slowly() as stream:
        engine.server.interrupt()
        assert stream.finish().status == "interrupted"
    assert engine.say("next").status == "completed"


def test_stopping_one_chat_leaves_another(engine):
    with engine.sending_slowly("a") as a, engine.sending_slowly("b") as b:
        a.until("text.delta")
        engine.server.interrupt("a")
        assert (a.finish().status, b.finish().status) == ("interrupted", "completed")


def test_it_describes_itself_and_refuses_an_effort_that_it_lacks(engine):
    info = engine.server.get(f"/api/engines/{engine.provider}")
    assert info["version"]
    assert info["problem"] is None
    assert info["defaultModel"] in [model["id"] for model in info["models"]]
    assert engine.say("hello", effort="heroic").status == "failed"
    assert not engine.world.model.received
