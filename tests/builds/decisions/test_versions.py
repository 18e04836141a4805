"""The plan, the page and the brief, over a made-up repository whose versions are sets of steps."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from claudex.builds import commands as c
from claudex.builds.checkpoints import marks
from claudex.builds.decisions import coordinator, plan, reconciler, run_text, verdicts, versions
from claudex.builds.decisions.coordinator import CoordinatorResult, Decision, NewItem
from claudex.builds.decisions.reconciler import RunEnded
from claudex.builds.records import Build, Checkpoint
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Usage
from tests.support.engines import ENGINES


class Bench:
    """`trees` is the truth: what each commit's page shows. A step that is begun shows as `i1…`."""

    def __init__(self):
        self.build = Build("b", "", "static", "claude", "bubblewrap", 0, 0)
        self.trees, self.head, self.uncopied = {}, "", []
        self.commit("Start from the template", frozenset())

    @property
    def page(self):
        return self.trees[self.head]

    def commit(self, message, tree, copied=True):
        commit, (subject, _, body) = f"{len(self.trees):040x}", message.partition("\n\n")
        self.uncopied.append(marks.read(Checkpoint(commit, subject, 0, (), parent=self.head), body))
        self.trees[commit], self.head = frozenset(tree), commit
        if copied:
            self.copy_out()

    def copy_out(self):
        found, self.uncopied = self.uncopied, []
        self.build = reconciler.with_checkpoints(self.build, found, self.head, 0)

    def ask(self, intent, *titles):
        self.build = plan.add_request(self.build, 0, c.Say("b", intent))
        self.answer(intent, *titles)

    def answer(self, intent, *titles):
        decision = Decision(intent, "", None, [NewItem(title, "") for title in titles], [], "ok")
        asked = tuple(line.message_id for line in self.build.pending_requests)
        self.build = coordinator.apply(self.build, CoordinatorResult(asked, "claude", decision), 0)

    def start(self):
        if started := reconciler.start_run(self.build):
            self.build = reconciler.begin_work(started, self.head)
        return started and run_text.run_prompt(self.build, self.head, [])

    def work(self, item, copied=True):
        if item.undoes:
            tree = self.page - {item.undoes, f"{item.undoes}…"}
        else:
            tree = self.page - {f"{item.item_id}…"} | {item.item_id}
        self.commit(marks.finishing("Work", item.item_id), tree, copied)

    def end(self, status="completed", **fields):
        self.copy_out()
        outcome = RunEnded(status, changed=True, **fields)
        self.build = reconciler.end_run(replace(self.build, working=()), outcome, 0, ENGINES)

    def run(self):
        prompt = self.start()
        for item in self.build.running_items:
            self.work(item)
        self.end()
        return prompt

    def change(self, item_id, **fields):
        self.build = plan.change_item(self.build, c.ChangeItem("b", item_id, **fields))

    def restore(self, number):
        point = self.build.checkpoints[number]
        self.commit(marks.restoring(point), self.trees[point.commit])

    @property
    def statuses(self):
        return [item.status for item in self.build.items]


@pytest.fixture
def bench():
    return Bench()


ACTS = ["ask", "step", "step", "begin", "stop", "crash", "continue", "cancel", "retry"]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from([*ACTS, "undo", "restore"]), st.integers(0, 99))))
def test_whatever_happens_the_plan_and_the_page_agree(history):
    bench, todo = Bench(), []
    for act, number in [("ask", 0), *history, *history]:
        build = bench.build
        item = build.items[number % len(build.items)] if build.items else None
        with suppress(Refusal):
            if act == "ask":
                bench.ask("A site", *(f"<{len(build.items) + n + 1}>" for n in range(3)))
            elif act == "continue":
                bench.build = plan.resume(build)
            elif act in ("cancel", "retry"):
                bench.change(item.item_id, status="cancelled" if act == "cancel" else "pending")
            elif act == "undo":
                bench.build = plan.undo_item(build, item.item_id)
            elif not build.running:
                if act == "restore":
                    bench.restore(number % len(build.checkpoints))
            elif act == "step":
                bench.work(todo.pop(0), copied=number % 2) if todo else bench.end()
            elif act == "begin" and todo and not todo[0].undoes:
                begun = f"{todo[0].item_id}…"
                bench.commit(f"Work\n\nStep: {todo[0].item_id}", bench.page | {begun}, number % 2)
            elif act == "stop":
                bench.end("interrupted")
            elif act == "crash":
                bench.build = reconciler.after_restart(build)
                bench.copy_out()
                bench.build = replace(bench.build, working=())
        if not bench.build.running:
            for item in (item for item in bench.build.items if not item.undoes):
                whole, shown = item.item_id in bench.page, f"{item.item_id}…" in bench.page
                assert item.on_page == (whole or shown)
                assert (item.status == "done") == whole or item.status == "cancelled"
                assert item.status not in ("cancelled", "undone") or (
                    item.title not in bench.build.intent
                )
            if bench.start():
                todo = bench.build.running_items


def test_a_commit_without_a_mark_goes_by_its_subject_or_else_to_every_step(bench):
    bench.ask("A bakery", "Opening hours", "A menu", "Prices")
    bench.start()
    bench.commit("Add the opening section", {"?"})
    bench.commit("Add the menu\n\nStep: i99 done", {"?"})
    bench.commit(versions.AUTOSAVE, {"?"})
    bench.end("interrupted")
    assert [point.item_ids for point in bench.build.checkpoints] == [
        (),
        ("i1", "i2", "i3"),
        ("i2",),
        ("i1",),
    ]
    assert bench.statuses == ["pending", "done", "pending"]
    assert versions.own_commits(bench.build, "i2") is None


def test_the_brief_drops_what_was_cancelled_and_has_an_edit_in_its_new_form(bench):
    bench.ask("A bakery in Leeds", "The opening")
    bench.start()
    bench.ask("A bakery in Leeds, with dollars and a guestbook", "In dollars", "A guestbook")
    bench.change("i2", title="In euros")
    bench.change("i3", status="cancelled")
    bench.end()
    prompt = bench.run()
    assert [word in prompt for word in ("Leeds", "euros", "dollars", "guestbook")] == [1, 1, 0, 0]


def test_a_step_cancelled_while_the_coordinator_thinks_stays_out_of_the_brief(bench):
    bench.ask("A bakery with a guestbook", "The bakery", "A guestbook")
    bench.build = plan.add_request(bench.build, 0, c.Say("b", "Add prices"))
    bench.change("i2", status="cancelled")
    bench.answer("A bakery with a guestbook and prices", "Prices")
    assert bench.build.intent == "- The bakery\n- Prices"


def test_a_restore_undoes_steps_in_the_plan_the_brief_and_the_conversation(bench):
    bench.ask("A bakery", "The opening")
    bench.run()
    bench.ask("A bakery with prices", "Prices")
    bench.run()
    bench.restore(1)
    assert (bench.statuses, bench.build.intent) == (["done", "undone"], "A bakery")
    told = coordinator.prompt("", bench.build, ["static"])
    assert ['"undone"' in told, "The page went back" in told] == [True, True]
    bench.restore(2)
    assert (bench.statuses, "Prices" in bench.build.intent) == (["done", "done"], True)


def test_an_error_fails_the_step_that_brought_it_in_and_a_retry_owes_it(bench):
    bench.ask("A bakery", "One", "Two", "Three")
    bench.start()
    for item in bench.build.running_items:
        bench.work(item)
    for point, errors in zip(bench.build.checkpoints, [(), (), ("x",), ("x",)], strict=True):
        bench.build = verdicts.with_check(bench.build, point.commit, errors)
    bench.end(errors=("x",))
    bench.start()
    bench.end(errors=("x",))
    assert bench.statuses == ["done", "failed", "done"]
    assert bench.build.last_good == bench.build.checkpoints[1].commit
    bench.change("i2", status="pending")
    assert 'these errors are gone:\n- "x"' in bench.start()
    bench.end("interrupted")
    assert bench.statuses == ["done", "pending", "done"]


def test_an_undo_during_a_pause_runs_alone_and_the_pause_goes_on(bench):
    bench.ask("A bakery", "One", "Two")
    bench.start()
    bench.work(bench.build.items[0])
    bench.end("interrupted")
    bench.build = plan.undo_item(plan.undo_item(bench.build, "i1"), "i1")
    bench.run()
    assert (bench.statuses, bench.build.pause.kind) == (["undone", "pending", "done"], "stopped")
    assert not bench.start()


def test_an_undo_that_changed_nothing_leaves_its_step_done(bench):
    bench.ask("A bakery", "One")
    bench.run()
    bench.build = plan.undo_item(bench.build, "i1")
    bench.start()
    bench.end()
    assert (bench.statuses[0], bench.build.items[1].note.kind) == ("done", "unchanged")


def test_a_step_that_is_being_edited_waits_with_those_after_it(bench):
    bench.ask("A bakery", "One", "Two", "Three")
    assert reconciler.start_run(bench.build, {"i2"}).batch.item_ids == ("i1",)
    assert reconciler.start_run(bench.build, {"i1"}) is None


def test_a_stopped_run_without_words_says_so(bench):
    bench.ask("A bakery", "One")
    bench.start()
    bench.end("interrupted", usage=Usage())
    assert bench.build.messages[-1].text == "This run was stopped."


def test_a_history_of_format_1_is_read_by_its_titles(bench):
    bench.ask("A bakery", "One", "Two")
    old = [("Start", ()), ("A", ("One",)), ("B", ("Two",)), ("Restore: A", ())]
    points = tuple(Checkpoint(f"c{n}", s, 0, (), request) for n, (s, request) in enumerate(old))
    build = plan.set_status(
        replace(bench.build, checkpoints=points, head="c3"), ["i1", "i2"], "done"
    )
    upgraded = versions.upgrade(build)
    assert [item.status for item in upgraded.items] == ["done", "undone"]
    assert versions.upgrade(upgraded) is upgraded
