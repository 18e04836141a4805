"""The real Claude Code refreshing its login. A refresh token works once, so none is cut short."""

import pytest

from tests.support.model import Step
from tests.support.token_service import TokenService
from tests.support.world import eventually

SLOW = 5.5  # Longer than the CLI waits by itself: 2 s before its greeting, and 2 s as it exits.


@pytest.fixture
def tokens(world):
    service = TokenService(world)
    yield service
    service.close()


def test_a_401_lets_a_login_be_refreshed_each_time(world, model, tokens):
    model.on("one", Step(status=401), Step(tools=[("Absent", {})]), Step(status=401))
    assert world.serve("--live").say("one").text == "re: one"
    assert tokens.saved == "dummy++"
    assert model.last.headers["authorization"] == "Bearer access-dummy++"


def test_a_second_401_in_a_row_fails_the_turn(world, model, tokens):
    model.on("one", Step(status=401, times=30))
    assert world.serve("--live").say("one").ended["error"]["kind"] == "auth"
    assert len(model.received) == 2
    assert tokens.saved == tokens.valid == "dummy+"


def test_a_process_that_was_only_asked_about_itself_finishes_its_refresh(world, tokens):
    tokens.expire_soon()
    tokens.seconds = SLOW
    live = world.serve("--live")
    assert live.get("/api/engines/claude")["billing"]["kind"] == "subscription"
    assert (tokens.saved, tokens.valid) == ("dummy", "dummy+")  # The answer did not wait for it.
    live.close()
    assert tokens.saved == "dummy+"


def test_stop_does_not_cut_a_refresh_short(world, model, tokens):
    tokens.seconds = SLOW
    model.on("one", Step(status=401))
    live = world.serve("--live")
    with live.sending("one") as stream:
        assert tokens.asked.wait(15)
        live.interrupt()
        assert stream.finish().status == "interrupted"
    eventually(lambda: not live.engines("claude"))
    assert tokens.saved == "dummy+"


def test_the_spare_describes_its_engine_and_still_serves(world, model):
    world.env["CLAUDEX_SPARE"] = "on"
    live = world.serve("--live")
    (spare,) = eventually(lambda: live.engines("claude"))
    assert live.get("/api/engines/claude")["models"]
    assert live.engines("claude") == [spare]
    model.on("one", Step("a b", hold=1))
    with live.sending("one") as stream:
        stream.until("text.delta")
        assert spare in live.engines("claude")
