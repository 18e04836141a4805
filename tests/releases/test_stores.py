"""What users stored with any release opens, whole, in this one."""

import io
import json
import re
import zipfile
from typing import get_args

import pytest

from claudex.protocol.parts import Part
from claudex.protocol.turns import Turn
from claudex.store.schema import MIGRATIONS
from tests.releases import sample
from tests.support.api import answered
from tests.support.world import eventually

SAMPLES = [sample.HERE / f"format-{number + 1}" for number in range(len(MIGRATIONS))]


def within(now, then):
    """`now`, less the fields that it has gained since `then`."""
    match now, then:
        case dict(), dict():
            return {key: within(now[key], then[key]) for key in then if key in now}
        case list(), list() if len(now) == len(then):
            return list(map(within, now, then))
    return now


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda folder: folder.name)
def test_it_opens_whole_and_can_be_carried_on(world, model, folder):
    sample.restore(folder, world)
    server = world.serve("--live")
    then = json.loads((folder / "answers.json").read_text())
    assert within(sample.everything(world, server), then) == then

    (build,) = server.get("/api/builds")["builds"]
    exported = server.http.get(f"/api/builds/{build['buildId']}/export").content
    assert zipfile.ZipFile(io.BytesIO(exported)).read("menu.txt") == b"menu.txt\n"
    assert server.say("Go on", "codex", "crashed").status == "completed"
    assert model.received[0].dialogue[:3] == answered("one", "two")


def test_an_upgraded_history_brings_only_what_its_crash_cut_short(world):
    sample.restore(SAMPLES[0], world)
    server = world.serve("--live")
    eventually(lambda: server.get("/api/builds")["builds"][0]["state"] == "paused")
    items = server.get("/api/inbox")["items"]
    found = {(item["chatId"] or "the build", item["kind"]) for item in items}
    assert found == {("crashed", "interrupted"), ("the build", "interrupted")}


def test_work_that_format_1_stored_crosses_as_calls(world, model):
    sample.restore(SAMPLES[0], world)
    assert world.serve("--live").say("Go on", "codex", "work").status == "completed"
    (call,) = model.last.carried_calls
    assert "a.txt\\n+hello" in call.input
    assert [text for role, text in model.last.dialogue if role == "assistant"] == ["Done."]
    assert ("note", "The user was asked: Which? Answer: This") in model.last.dialogue


def test_the_newest_sample_holds_every_kind_of_record():
    script = (SAMPLES[-1] / "history.sql").read_text()
    tables = set(re.findall(r"CREATE TABLE (\w+)", script))
    assert set(re.findall(r'INSERT INTO "(\w+)"', script)) == tables != set()
    parts = {part.__struct_config__.tag for part in get_args(Part)}
    assert set(re.findall(r'"type":"(\w+)"', script)) >= parts
    for field in ("origin", "status"):
        wanted = set(get_args(Turn.__annotations__[field])) - {"interrupted"}  # Made on opening.
        assert set(re.findall(rf'"{field}":"(\w+)"', script)) >= wanted != set()
