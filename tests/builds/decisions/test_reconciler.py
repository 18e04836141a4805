"""The Reconciler, as the pure function that it is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from claudex.builds.commands import ChangeItem, Say
from claudex.builds.decisions import coordinator, plan
from claudex.builds.decisions.reconciler import RunEnded, after_restart, end_run, start_run
from claudex.builds.records import Build
from claudex.protocol.failures import Refusal, failure
from tests.support.engines import ENGINES, IDENTITIES

DONE = RunEnded("completed", changed=True)
SPENT = RunEnded("failed", failure(IDENTITIES["claude"], "usage_limit"))


def planned(*titles, **fields):
    build = Build("b", "", "static", "claude", "bubblewrap", 0, 0, **fields)
    for title in titles:
        build = plan.add_item(build, title, "")
    return build


def after(build, *outcomes):
    for outcome in outcomes:
        build = end_run(start_run(build), outcome, 0, ENGINES)
    return build


def statuses(build):
    return [item.status for item in build.items]


def broken(*errors):
    return replace(DONE, errors=errors)


def test_what_is_added_during_a_run_waits_and_is_the_next_batch():
    running = plan.add_item(start_run(planned("a", "b")), "c", "")
    assert (statuses(running), start_run(running)) == (["running", "running", "pending"], None)
    assert start_run(end_run(running, DONE, 0, ENGINES)).runs[-1].item_ids == ("i3",)
    assert start_run(planned()) is None


@pytest.mark.parametrize("ending", [RunEnded("interrupted"), SPENT])
def test_a_stop_or_a_failure_pauses_with_a_way_to_go_on(ending):
    build = after(planned("a"), ending)
    assert (statuses(build), start_run(build)) == (["pending"], None)
    assert statuses(after(plan.resume(build), DONE)) == ["done"]


def test_repairs_stop_after_two_or_as_soon_as_one_changes_nothing():
    """Field case 23."""
    assert statuses(after(planned("a"), broken("x"), broken("y"), DONE)) == ["done"]
    for errors in (["x", "y", "z"], ["x", "x"]):
        build = after(planned("a"), *map(broken, errors))
        assert (statuses(build), build.pause.kind) == (["failed"], "broken")
        assert [run.repair for run in build.runs] == list(range(len(errors)))


def test_failover_moves_a_batch_once_and_only_if_asked():
    moved = after(planned("a", failover=True, model="opus"), SPENT)
    assert (moved.provider, moved.model, moved.pause) == ("codex", None, None)
    assert after(moved, SPENT).pause.kind == "usage_limit"
    assert after(planned("a"), SPENT).provider == "claude"


def test_a_run_that_changed_nothing_says_so():
    (item,) = after(planned("a"), RunEnded("completed")).items
    assert (item.status, item.note.kind) == ("done", "unchanged")


def test_only_waiting_items_are_edited_moved_or_cancelled():
    build = plan.add_item(plan.add_item(start_run(planned("a")), "b", ""), "c", "")
    build = plan.change_item(build, ChangeItem("b", "i3", title="C", before="i2"))
    build = plan.change_item(build, ChangeItem("b", "i2", status="cancelled"))
    assert [(i.title, i.status) for i in build.items[1:]] == [("C", "pending"), ("b", "cancelled")]
    with pytest.raises(Refusal, match="still waiting"):
        plan.change_item(build, ChangeItem("b", "i1", status="cancelled"))


OUTCOMES = [DONE, SPENT, RunEnded("interrupted"), broken("x"), broken("y"), broken("z")]


@given(st.lists(st.sampled_from(["add", "continue", "restart", *OUTCOMES]), max_size=40))
def test_no_item_is_lost_and_nothing_runs_in_a_loop(history):
    build, added, unasked = planned(failover=True), 0, 0
    for step in history:
        if step == "add":
            build, added, unasked = plan.add_item(build, "item", ""), added + 1, 0
        elif step == "continue":
            build, unasked = plan.resume(build), 0
        elif step == "restart":
            build = after_restart(build)
            assert not build.running_items
            assert not build.running
        elif build.running:
            build = end_run(build, step, 0, ENGINES)
        if begun := start_run(build):
            build, unasked = begun, unasked + 1
        assert len(build.items) == added
        assert bool(build.running_items) == build.running
        assert unasked <= 8  # Two batches, each with a failover and two repairs.


@pytest.mark.parametrize(
    ("request_text", "titles"),
    [
        (
            "a site for my bakery, with a menu and opening hours",
            ["A site for my bakery", "A menu", "Opening hours"],
        ),
        ("make it warmer!", ["Make it warmer"]),
        ("パン屋のサイト、メニュー。", ["パン屋のサイト", "メニュー"]),
    ],
)
def test_the_demos_coordinator_makes_an_item_of_each_part(request_text, titles):
    build = plan.add_request(planned(), 0, Say("b", request_text))
    assert [item.title for item in coordinator.scripted(build).add] == titles
