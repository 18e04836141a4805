"""Who takes over, and what is said, when there are more than two engines."""

import dataclasses

import pytest
from msgspec.structs import replace

from claudex.engines.catalog import Engines
from claudex.protocol import failover
from claudex.protocol.failures import failure
from claudex.protocol.records import Spent
from tests.support.engines import ENGINES

LAST = ENGINES["codex"]
THIRD = replace(LAST.identity, provider="third", name="Third")
THREE = Engines([*ENGINES.values(), dataclasses.replace(LAST, identity=THIRD, position=99)])


def test_each_engine_is_tried_once_and_those_known_to_be_spent_come_last():
    assert failover.successor("claude", THREE, ["claude"], []) == "codex"
    assert failover.successor("claude", THREE, ["claude"], [Spent("codex")]) == "third"
    assert failover.successor("third", THREE, ["claude", "third"], [Spent("codex")]) == "codex"
    assert failover.successor("third", THREE, list(THREE), []) is None


def test_the_advice_names_no_engine_that_is_spent():
    error = failure(THREE["claude"].identity, "usage_limit")
    spent = (Spent("claude"), Spent("codex", 86400))
    assert "Switch to Third" in failover.advised(error, "claude", spent, THREE).message
    message = failover.advised(error, "claude", (*spent, Spent("third")), THREE).message
    assert message.startswith("Every engine's allowance is used up.")
    assert message.endswith("Codex resets at 1970-01-02 00:00 UTC.")


@pytest.mark.parametrize(
    ("order", "successors"),
    [
        (None, {"claude": ["codex"], "codex": ["claude"], "third": []}),
        (("third", "claude"), {"claude": ["third"], "codex": [], "third": ["claude"]}),
        ((), {"claude": [], "codex": [], "third": []}),
    ],
)
def test_only_those_in_the_order_take_over_from_each_other(order, successors):
    added = dataclasses.replace(LAST, identity=replace(THIRD, kind="codex"), position=99)
    engines = Engines([*ENGINES.values(), added], order)
    assert {key: engines.successors(key) for key in engines} == successors
    spent = failure(engines["third"].identity, "usage_limit")
    assert (
        "Switch to Claude" in failover.advised(spent, "third", (Spent("third"),), engines).message
    )
