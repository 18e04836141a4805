"""Allowances before any turn, asked through the real CLIs."""

import json
from contextlib import closing

import pytest

from claudex.engines.claude.limits import of_plan
from tests.support import limits
from tests.support.token_service import TokenService

RESET = limits.in_seconds(7200)
GENERAL = [
    {"minutes": 300, "usedPercent": 40, "resetsAt": RESET},
    {"minutes": 10080, "usedPercent": 12, "resetsAt": RESET + 86_400},
]
OF_A_MODEL = {"minutes": 10080, "usedPercent": 70, "resetsAt": RESET + 86_400}


def refresh(server, provider, **fields):
    (found,) = server.post("/api/allowances/refresh", provider=provider, **fields)["engines"]
    return found["state"], found["allowances"]


def test_every_allowance_is_known_with_no_model_call(world, model):
    with closing(TokenService(world)) as service:
        del world.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]  # It would not ask.
        world.env |= dict.fromkeys(("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"), "1")
        world.env["DISABLE_ERROR_REPORTING"] = "1"
        world.subscribe_to_codex()
        service.usage, model.usage = limits.claude_plan(RESET), limits.codex_plan(RESET)
        server = world.serve("--live")
        standings = json.loads(world.run("usage", "--json").stdout)["allowances"]
    assert standings == [
        {
            "provider": key,
            "state": "current",
            "allowances": [*GENERAL, OF_A_MODEL | {"model": name}],
        }
        for key, name in (("claude", "Sonnet"), ("codex", "Spark"))
    ]
    assert server.get("/api/allowances") == {"claude": GENERAL, "codex": GENERAL}
    assert "Spark 7 days" in world.run("usage").stdout
    assert model.received == []


def test_an_answer_is_reused_and_outlasts_a_vendor_that_is_down(world, model):
    world.subscribe_to_codex()
    server = world.serve("--live")
    assert refresh(server, "codex") == ("last_reported", [])
    model.usage = limits.codex_plan(RESET)
    assert refresh(server, "codex", force=True)[0] == "current"
    model.usage = limits.codex_plan(RESET, percent=90)
    assert refresh(server, "codex")[1][:2] == GENERAL
    model.usage = None
    assert refresh(server, "codex", force=True) == ("last_reported", GENERAL)


def test_a_key_has_no_allowance_and_a_missing_cli_reports_none(world):
    world.env["CODEX_PATH"] = str(world.root / "absent")
    found = world.serve("--live").post("/api/allowances/refresh")["engines"]
    assert [each["state"] for each in found] == ["no_subscription", "last_reported"]


@pytest.mark.parametrize("changed", [None, [], {"five_hour": 3}, {"five_hour": {}}])
def test_an_answer_of_another_shape_is_no_allowance(changed):
    assert of_plan({"rate_limits": changed}) == ()
