"""The plan and the page together, in real repositories: Stop, a crash, restore and undo."""

import random
import sqlite3
from contextlib import closing

import pytest

from tests.support import tools
from tests.support.builds import COORDINATOR, Build, commit, decision, statuses, subjects
from tests.support.model import Step

BAKERY = "A site for my bakery, with a menu, opening hours and contact"
SECTIONS = {"A menu": "menu", "Opening hours": "hours", "Contact": "contact", "Prices": "prices"}


@pytest.fixture
def provider():
    return "claude"


def shown(build):
    page = (build.workspace / "index.html").read_text()
    return {title for title, key in SECTIONS.items() if f'id="{key}"' in page}


def done(state):
    items = (item for item in state["items"] if not item["undoes"])
    return {item["title"] for item in items if item["status"] == "done"} & SECTIONS.keys()


def test_what_was_built_before_a_stop_stays_done_and_can_be_undone_alone(world, demo):
    build = Build(world, demo)
    build.post("requests", message=BAKERY)
    build.until(lambda b: "Add the menu section" in subjects(b))
    build.post("stop")
    assert done(stopped := build.settled()) == shown(build) >= {"A menu"}
    assert statuses(stopped)[-1] == "pending"
    build.post("continue")
    assert len(subjects(build.settled())) == 4
    build.post("items/i2/undo")  # Later sections touch its lines, so the builder does it.
    assert done(build.settled()) == shown(build) == {"Opening hours", "Contact"}
    assert build.patch("items/i2", status="pending").status_code == 200
    assert done(build.settled()) == shown(build) == {"A menu", "Opening hours", "Contact"}


def test_a_random_day_keeps_the_plan_and_the_page_in_agreement(world, demo):
    rng, build = random.Random(16), Build(world, demo)
    build.do("A site for my bakery")
    titles = list(SECTIONS)
    for act in rng.sample(["stop", "crash", "restore", "undo"], 4):
        before = len(build.get()["checkpoints"])
        build.post("items", title=titles.pop())
        state = build.post("continue")
        if act in ("stop", "crash"):
            build.until(lambda b, before=before: len(b["checkpoints"]) > before)
        else:
            state = build.settled()
        if act == "stop":
            build.post("stop")
        elif act == "crash":
            build.server.kill()
            build.server = world.serve()
        elif act == "restore":
            build.post(f"checkpoints/{rng.choice(state['checkpoints'][1:-1])['commit']}/restore")
        else:
            build.post(f"items/{state['items'][-1]['itemId']}/undo")
        assert done(build.settled()) == shown(build), act


def test_an_engine_marks_its_commits_and_an_undo_needs_no_model(build, model, provider):
    def marked(name, mark):
        return tools.run(provider, f"touch {name}; git add -A; git commit -qm x -m 'Step: {mark}'")

    model.on(COORDINATOR, decision(provider, "One", "Two", "Three"))
    steps = marked("a", "i1 done"), marked("b", "i2 done"), marked("c", "i3")
    held = model.on("1. One", *steps, Step("a b", hold=1))
    build.post("requests", message="three things")
    assert held.reached.wait(60)
    assert "2 is i2" in model.last.prompt
    build.server.kill()
    build.server = build.world.serve("--live")
    assert statuses(build.until(lambda b: b["items"][2]["onPage"])) == ["done", "done", "pending"]

    calls = len(model.received)
    cancelled = build.patch("items/i3", status="cancelled").json()["items"][2]
    assert (cancelled["status"], cancelled["onPage"]) == ("cancelled", True)
    for item in ("i3", "i1"):
        build.post(f"items/{item}/undo")
    state = build.until(lambda b: statuses(b) == ["undone", "done", "cancelled", "done", "done"])
    assert [(build.workspace / name).exists() for name in "abc"] == [False, True, False]
    assert [item["onPage"] for item in state["items"][:3]] == [False, True, False]
    assert len(model.received) == calls
    assert build.server.http.post(f"{build.path}/items/i1/undo").status_code == 409


def test_an_edit_by_hand_is_no_part_of_the_next_step(build, model, provider):
    build.until(lambda b: b["head"])
    (build.workspace / "mine.txt").write_text("mine")
    model.on("WORK", commit(provider, "a", "A"))
    build.do("WORK")
    build.post("items/i1/undo")
    assert statuses(build.settled())[0] == "undone"
    assert [(build.workspace / name).exists() for name in ("mine.txt", "a")] == [True, False]


def test_a_step_waits_until_every_editor_has_let_go(build, model):
    held = model.on("FIRST", Step("a b", hold=1))
    build.post("items", title="FIRST")
    build.post("items", title="In dollars")
    for tab in "ab":
        build.post("items/i2/hold", holderId=tab)
    held.release.set()
    build.until(lambda b: statuses(b)[0] == "done")
    assert statuses(build.post("items/i2/hold", holderId="a", held=False))[1] == "pending"
    assert build.patch("items/i2", title="In euros").status_code == 200
    build.post("items/i2/hold", holderId="b", held=False)
    assert statuses(build.settled()) == ["done", "done"]
    assert ["euros" in model.last.prompt, "dollars" in model.last.prompt] == [True, False]


@pytest.mark.parametrize("status", [400, 429])
def test_a_failure_names_the_button_and_keeps_its_raw_words_apart(build, model, provider, status):
    model.on("WORK", tools.spent(provider) if status == 429 else Step(status=400, times=20))
    pause = build.do("WORK")["pause"]
    assert ["Continue" in pause["template"], "Retry" in pause["template"]] == [True, False]
    assert pause["detail"]


def test_a_change_stores_and_sends_only_what_changed(world, demo):
    build = Build(world, demo)
    build.post("items", title="A site")
    build.post("stop")
    for number in range(30):
        state = build.post("items", title=f"Step {number}", detail="x" * 1000)
    state = build.settled()
    with closing(sqlite3.connect(world.data / "demo/history.sqlite3")) as db:
        rows = "SELECT rowid FROM build_entries WHERE list = 'items'"
        before = set(db.execute(rows))
        answer = build.patch("items/i7", title="Other", since=state["revision"])
        assert len(set(db.execute(rows)) - before) == 1
    assert list(answer.json()["changes"]["items"]) == ["6"]
    assert "items" not in answer.json()
    whole = build.get()["items"]
    build.server.close()
    build.server = world.serve()
    assert build.server.get(f"{build.path}?since=1")["items"] == whole
