"""The filler in a whole build: beside a real CLI, through a restart, a restore and an export."""

import io
import subprocess
import zipfile
from contextlib import closing

import httpx
import pytest

from tests.sandbox.rig import Rig
from tests.support import tools
from tests.support.builds import Build, add_slots, commit, slots, statuses, subjects
from tests.support.model import Step
from tests.support.outside import ImageEndpoint, Openverse, picture
from tests.support.world import eventually

SAVED = "Update the pictures"


@pytest.fixture
def endpoint(world):
    with ImageEndpoint() as endpoint:
        world.env |= endpoint.settings
        yield endpoint


@pytest.fixture
def openverse(world):
    with Openverse() as openverse:
        world.env |= openverse.settings
        yield openverse


def start(world, source, provider="claude"):
    server = world.serve("--live")
    return Build(world, server, template="static", provider=provider, pictureSource=source)


def standings(state):
    return {name: slot["status"] for name, slot in slots(state).items()}


def saved_files(build, commit):
    return build.git("ls-tree", "--name-only", f"{commit}:pictures").split()


def test_a_slot_is_filled_beside_the_engine_and_saved_after_it(world, model, openverse, provider):
    openverse.add("rye bread")
    build = start(world, "openverse", provider)
    staged = "git commit -qam 'Add a section' && echo draft > staged.txt && git add staged.txt"
    held = model.on("WORK", add_slots(provider, "Rye bread", then=staged), Step("a b", hold=1))
    build.post("items", title="WORK")
    assert held.reached.wait(60)
    during = build.until(lambda b: standings(b) == {"Rye bread": "filled"})
    file = f"{slots(during)['Rye bread']['pictureId']}.webp"
    assert file in build.page(f"{during['previewUrl']}pictures/show.js")
    assert "WEBP" in build.page(f"{during['previewUrl']}pictures/{file}")
    exported = zipfile.ZipFile(io.BytesIO(build.export("zip").content))
    assert b"A photographer" in exported.read("pictures/show.js")
    assert f"pictures/{file}" in exported.namelist()
    status = ["git", "-c", "safe.directory=*", "--no-optional-locks", "status", "--porcelain"]
    assert subprocess.check_output(status, cwd=build.workspace) == b"A  staged.txt\n"

    model.on("NEXT", commit(provider, "next.txt", "Next"))
    build.post("items", title="NEXT")
    held.release.set()
    done = build.pictured()
    assert subjects(done) == ["Add a section", "Save unfinished work", SAVED, "Next"]
    saved = done["checkpoints"][-2]
    assert (saved["files"], saved["request"], saved["good"]) == (
        [f"pictures/{file}", "pictures/show.js"],
        [],
        True,
    )
    assert (len(openverse.searches), "from outside" in model.last.prompt) == (1, False)
    replay = build.post(f"checkpoints/{done['head']}/view")["url"]
    served = httpx.get(f"{replay}pictures/{file}", trust_env=False, verify=False)
    assert served.content == (build.workspace / "pictures" / file).read_bytes()


def test_the_cap_holds_and_a_failure_leaves_the_placeholder(world, model, endpoint):
    world.env["CLAUDEX_IMAGE_CAP"] = "2"
    endpoint.instead = lambda asked: asked.body["prompt"] == "Two" and (500, {"error": "Oops"})
    build = start(world, "generated")
    model.on("WORK", add_slots("claude", "One", "Two", "Three", "One"))
    build.do("WORK")
    done = build.pictured()
    assert (statuses(done), done["state"], done["lastGood"]) == (["done"], "idle", done["head"])
    assert standings(done) == {"One": "filled", "Two": "failed", "Three": "failed"}
    assert [slots(done)[name]["problem"]["kind"] for name in ("Two", "Three")] == ["failing", "cap"]
    build.post(f"slots/{slots(done)['One']['slotId']}/refill")
    again = slots(build.pictured())["One"]
    assert (again["pictureId"], again["problem"]["kind"]) == (
        slots(done)["One"]["pictureId"],
        "cap",
    )
    assert sorted(endpoint.prompts) == ["One", "Two"]


def test_a_crash_loses_no_picture_and_asks_for_none_twice(world, model, endpoint):
    build = start(world, "generated")
    second = add_slots("claude", "Two")
    pause = tools.run("claude", "until [ -e go ]; do sleep 0.05; done; rm go")
    model.on("WORK", add_slots("claude", "One"), pause, second, Step("a b", hold=1))
    build.post("items", title="WORK")
    build.until(lambda b: standings(b) == {"One": "filled"})
    endpoint.answering.clear()
    (build.workspace / "go").touch()
    eventually(lambda: len(endpoint.asked) == 2, 60)
    build.server.kill()
    endpoint.answering.set()
    build.server = world.serve("--live")
    after = build.pictured()
    assert standings(after) == {"One": "filled", "Two": "failed"}
    assert (endpoint.prompts, after["album"]["generated"]) == (["One", "Two"], 2)
    assert len(saved_files(build, after["head"])) == 2
    build.post(f"slots/{slots(after)['Two']['slotId']}/refill")
    assert len(saved_files(build, build.pictured()["head"])) == 3


def test_uploads_are_placed_replaced_restored_and_removed(world, model):
    def shown():
        state = build.pictured()
        names = {f"{p['pictureId']}.webp": p["name"] for p in state["album"]["pictures"]}
        return [names[file] for file in saved_files(build, state["head"]) if file != "show.js"]

    build = start(world, "uploads")
    assert build.upload(picture(), "oven.png").status_code == 200
    model.on("WORK", add_slots("claude", "The door", "The oven"))
    build.do("WORK")
    assert shown() == ["oven.png"]
    first = build.get()
    oven = slots(first)["The oven"]
    assert standings(first) == {"The door": "waiting", "The oven": "filled"}

    build.upload(picture(colour="navy"), "../新しい.png", slotId=oven["slotId"])
    assert shown() == ["../新しい.png"]
    build.post(f"checkpoints/{first['head']}/restore")
    assert (shown(), subjects(build.get())[-1]) == (["oven.png"], f"Restore: {SAVED}")

    path = f"{build.path}/pictures/{oven['pictureId']}"
    assert build.server.http.get(path).headers["content-type"] == "image/webp"
    assert build.server.http.delete(path).status_code == 200
    assert (shown(), build.server.http.get(path).status_code) == ([], 404)


def test_what_the_engine_does_to_the_pictures_is_mended(world, model):
    build = start(world, "uploads")
    build.upload(picture())
    model.on("FIRST", add_slots("claude", "The oven"))
    build.do("FIRST")
    before = saved_files(build, build.pictured()["head"])
    damage = "rm -r pictures; mkdir a; grep -v show.js index.html > a/b.html"
    model.on("SECOND", tools.run("claude", f"{damage}; echo pictures >> .gitignore"))
    build.do("SECOND")
    done = build.pictured()
    assert (saved_files(build, done["head"]), len(before)) == (before, 2)
    assert 'src="../pictures/show.js"' in (build.workspace / "a/b.html").read_text()


def test_an_upload_wakes_a_paused_remote_sandbox_and_is_saved_in_it(world):
    world.env["CLAUDEX_IDLE_SECONDS"] = "1"
    with closing(Rig(world)) as rig:
        double = rig.with_e2b()
        with closing(world.serve("--live")) as server:
            build = Build(world, server, template="static", sandbox="e2b")
            paused = build.until(lambda b: b["head"] and b["remote"]["state"] == "paused")
            build.upload(picture(), slotId=paused["album"]["slots"][0]["slotId"])
            done = build.pictured()
            (file,) = (double.only.root / "workspace/pictures").glob("*.webp")
            assert (subjects(done), file.read_bytes()[8:12]) == ([SAVED], b"WEBP")
            build.until(lambda b: b["remote"]["state"] == "paused")


def test_a_save_that_fails_says_so_and_can_be_tried_again(world, demo):
    build = Build(world, demo, template="static")
    build.upload(picture())
    state = build.pictured()
    (file,) = (build.folder / "pictures").iterdir()
    file.rename(aside := world.root / "aside")
    slot, (photo,) = state["album"]["slots"][0], state["album"]["pictures"]
    build.patch(f"slots/{slot['slotId']}", pictureId=photo["pictureId"])
    failed = build.pictured()
    assert (failed["album"]["problem"]["kind"], failed["state"]) == ("storage", "idle")
    aside.rename(file)
    build.post("pictures/save")
    done = build.pictured()
    assert (done["album"]["problem"], subjects(done)) == (None, [SAVED])


def test_bad_requests_change_nothing(world, demo):
    build = Build(world, demo, template="static")
    before = build.pictured()["album"]
    slot = f"slots/{before['slots'][0]['slotId']}"
    unset = build.patch(pictureSource="generated")
    answers = [
        unset,
        demo.http.post("/api/builds", json={"pictureSource": "generated"}),
        build.patch(pictureSource="elsewhere"),
        build.upload(b"words"),
        build.upload(b""),
        build.upload(picture(), slotId="none"),
        build.patch(slot, pictureId="none"),
        build.patch("slots/none", pictureId=None),
        demo.http.get(f"{build.path}/pictures/none"),
    ]
    assert [answer.status_code for answer in answers] == [400] * 5 + [404] * 4
    assert "CLAUDEX_IMAGE_URL" in unset.text
    assert build.pictured()["album"] == before
