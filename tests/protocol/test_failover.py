"""Who takes over, and what is said, when there are more than two engines."""

import dataclasses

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
