"""What was spent: by day, engine, model and project, and which dollars are a charge."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from claudex.protocol.turns import Turn, Usage
from claudex.store import database, ledger
from claudex.usage.report import read_report
from tests.projects.conftest import home as home
from tests.projects.folders import commit, write
from tests.support import builds, limits
from tests.support.model import Step

TOKENS = ("inputTokens", "cachedTokens", "outputTokens")


def spend(db, when, usage, provider="claude", **fields):
    turn = Turn(turn_id=f"{provider} {when}", parent_id=None, message="", provider=provider,
                created_at=when, usage=usage, **fields)  # fmt: skip
    ledger.record_turn(db, turn)


def test_the_report_is_the_sum_of_the_turns_and_outlasts_their_chat(world, live, project):
    live.say("one", "claude")
    live.say("two", "codex")
    live.say("three", "claude", "work", project=str(project))
    turns = live.turns() + live.turns("work")
    assert live.http.delete("/api/chats/c").status_code == 200

    report = json.loads(world.run("usage", "--json").stdout)
    for key in TOKENS:
        assert report["total"][key] == sum(turn["usage"][key] for turn in turns) > 0
    cost = sum(turn["usage"]["costUsd"] or 0 for turn in turns)
    assert report["total"]["costUsd"] == pytest.approx(cost, abs=1e-6) != 0
    assert {r["provider"]: r["turns"] for r in report["byEngine"]} == {"claude": 2, "codex": 1}
    assert {r["model"] for r in report["byModel"]} == {turn["answeredBy"] for turn in turns}
    assert {r["project"]: r["turns"] for r in report["byProject"]} == {None: 2, str(project): 1}
    printed = world.run("usage", "--days", 7).stdout
    assert all(words in printed for words in ("Est. cost", "Plain chats", str(project), "█"))


def test_a_worktree_and_its_summary_count_under_their_project(live, model, project, home):
    write(project, {"app.py": ""})
    commit(project)
    live.say("one", "codex", project=str(project), worktree=True)
    live.say("two", "codex")
    with closing(database.connect(project.with_name("data") / "live/history.sqlite3")) as db:
        answer = Turn(
            turn_id="s", parent_id=None, message="", provider="codex", usage=Usage(1, 0, 7)
        )
        ledger.record_for_chat(db, "summary", "c", answer)
    (row,) = live.get("/api/usage")["byProject"]
    assert (row["project"], row["turns"]) == (str(project), 2)
    assert row["outputTokens"] == 20 * len(model.received) + 7


def test_a_subscription_and_a_local_model_have_no_cost(world):
    limits.subscribe(world)
    server = world.serve("--live")
    server.say("one")
    server.say("two", chat="local", model="qwen3-coder:30b")
    (covered,), (local,) = server.turns(), server.turns("local")
    assert [turn["usage"]["pricing"] for turn in (covered, local)] == ["plan", "unpriced"]
    total = server.get("/api/usage")["total"]
    assert total["costUsd"] is None
    assert total["listPriceUsd"] == pytest.approx(covered["usage"]["costUsd"], abs=1e-6)
    printed = world.run("usage").stdout
    assert ("It is not a bill" in printed, "Est. cost" in printed) == (True, False)


def test_a_build_counts_with_its_planning(world, live, model):
    build = builds.Build(world, live, provider="codex", template="static")
    model.on("bakery", builds.decision("codex", "Menu"))
    model.on("Menu", builds.commit("codex", "menu.txt", "Add the menu"), Step("It is there."))
    build.post("requests", message="A bakery")
    build.until(lambda now: builds.statuses(now) == ["done"])
    (row,) = live.get("/api/usage")["byProject"]
    assert (row["builds"], row["project"], row["turns"]) == (True, None, 1)
    assert row["outputTokens"] == 20 * len(model.received)


@pytest.mark.parametrize(
    ("zone", "turns"),
    [("UTC", [1, 2, 0]), ("Asia/Kathmandu", [0, 2, 1]), ("America/New_York", [1, 2, 0])],
)
def test_a_day_is_that_of_the_time_zone(tmp_path, zone, turns):
    with closing(database.open_store(tmp_path / "history")) as db:
        for day, hour, minute in ((8, 23, 59), (9, 18, 14), (9, 18, 15), (12, 0, 0)):
            spend(db, datetime(2025, 3, day, hour, minute, tzinfo=UTC).timestamp(), Usage(1, 0, 1))
        report = read_report(db, date(2025, 3, 10), 3, ZoneInfo(zone))
    assert [day["turns"] for day in report["byDay"]] == turns


def test_turns_from_before_the_ledger_are_counted_but_never_as_a_charge(tmp_path):
    sample = Path(__file__).parents[1] / "releases/format-1/history.sql"
    with closing(sqlite3.connect(tmp_path / "history")) as db:
        db.executescript(sample.read_text())
        turns = [
            json.loads(body) for (body,) in db.execute("SELECT body FROM turns WHERE NOT running")
        ]
    own = [turn for turn in turns if turn["origin"] not in ("import", "undo")]
    with closing(database.open_store(tmp_path / "history")) as db:
        last = datetime.fromtimestamp(max(turn["createdAt"] for turn in own), UTC).date()
        total = read_report(db, last, 2, UTC)["total"]
    assert (total["turns"], total["costUsd"]) == (len(own), None)
    assert total["outputTokens"] > sum(t["usage"]["outputTokens"] for t in own if t["usage"])


@pytest.mark.parametrize("query", ["days=0", "days=367", "timeZone=Mars/Base", "timeZone=../x"])
def test_a_bad_period_is_refused(demo, query):
    assert demo.http.get(f"/api/usage?{query}").status_code == 400
