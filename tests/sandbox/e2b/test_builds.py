"""Whole builds through a gateway of their own, with the real SDK, the double and the real CLIs."""

import sys

import psutil
import pytest

from tests.sandbox.rig import put, website
from tests.sandbox.test_network import publish
from tests.support import tools
from tests.support.accounts import add_engines, key_of, team_entry
from tests.support.builds import COORDINATOR, Build, add_slots, commit, decision, statuses, subjects
from tests.support.model import Step
from tests.support.outside import picture
from tests.support.world import eventually


def on_e2b(world, server, provider="codex", template="static"):
    return Build(world, server, sandbox="e2b", template=template, provider=provider)


def reaches(build, state):
    return build.until(lambda b: b["remote"] and b["remote"]["state"] == state)


def shows(build, path, text):
    url = build.get()["previewUrl"] + path
    return eventually(lambda: text in build.page(url), 60)


def test_a_whole_build_from_a_request_to_its_deletion(world, live, double, model, provider):
    build = on_e2b(world, live, provider, template=None)
    model.on(COORDINATOR, decision(provider, "Menu"))
    steps = commit(provider, "menu.txt", "Add the menu"), commit(provider, "loose.txt")
    held = model.on("1. Menu", *steps, Step("All done here", hold=1))
    build.post("requests", message="a site for my bakery")
    during = build.until(lambda b: subjects(b) == ["Add the menu"])
    assert (statuses(during), during["remote"]["sandboxId"]) == (["running"], double.only.id)
    assert held.reached.wait(60)
    double.only.cut()  # In the middle of the model's answer.
    held.release.set()
    done = build.settled()
    assert (statuses(done), subjects(done)) == (["done"], ["Add the menu", "Save unfinished work"])
    assert (done["messages"][-1]["text"], done["lastGood"]) == ("All done here", done["head"])
    reports = (double.only.root / "sandbox/hook-reports").read_text()
    assert reports == f"Stop {done['head']}\nSessionEnd {done['head']}\n"
    assert (done["previewUrl"][:17], build.workspace.exists()) == ("http://127.0.0.1:", False)
    assert shows(build, "menu.txt", "menu.txt")
    build.post(f"checkpoints/{done['checkpoints'][0]['commit']}/restore")
    assert not (double.only.root / "workspace/menu.txt").exists()
    assert build.export("zip").content.startswith(b"PK")
    assert live.http.delete(build.path).status_code == 200
    assert (double.machines, build.folder.exists()) == ({}, False)


def test_an_added_engine_builds_on_its_own_account(world, double, model):
    add_engines(world, team=team_entry(world))
    assert statuses(on_e2b(world, world.serve("--live"), "team").do("WORK")) == ["done"]
    assert {key_of(request) for request in model.received} == {"dummy-key-for-team"}


def test_an_idle_build_pauses_and_a_visit_or_a_request_resumes_it(world, double, model):
    world.env["CLAUDEX_IDLE_SECONDS"] = "1"
    build = on_e2b(world, world.serve("--live"))
    held = model.on("WORK", commit("codex", "menu.txt", "Add the menu"), Step("a b", hold=1))
    build.post("items", title="WORK")
    assert held.reached.wait(60)
    assert not held.hung_up.wait(1.5)  # A run is not idleness.
    assert double.states() == ["running"]
    held.release.set()
    build.settled()
    first = reaches(build, "paused")["remote"]["sandboxId"]
    assert double.states() == ["paused"]
    assert shows(build, "menu.txt", "menu.txt")
    reaches(build, "paused")
    assert statuses(build.do("MORE")) == ["done", "done"]
    assert list(double.machines) == [first]


def test_a_visit_while_it_is_pausing_resumes_it(world, double):
    world.env["CLAUDEX_IDLE_SECONDS"] = "1"
    double.may_pause.clear()
    build = on_e2b(world, world.serve("--live"))
    eventually(lambda: any(request.endswith("/pause") for request in double.seen), 60)
    assert "Getting your page ready" in build.page()
    double.may_pause.set()
    eventually(lambda: any(request.endswith("/connect") for request in double.seen), 60)


def test_a_shutdown_saves_the_work_and_pauses_and_a_restart_reconnects(world, live, double, model):
    build = on_e2b(world, live)
    held = model.on("WORK", commit("codex", "loose.txt"), Step("a b", hold=1))
    build.post("items", title="WORK")
    assert held.reached.wait(60)
    first = double.only.id
    live.close()
    assert double.states() == ["paused"]
    assert "loose.txt" in build.git("log", "--all", "--stat")
    build.server = world.serve("--live")
    assert build.settled()["state"] == "paused"
    build.post("continue")
    assert (statuses(build.settled()), list(double.machines)) == (["done"], [first])


def test_a_shutdown_does_not_wait_for_e2b_to_come_back(world, live, double, model):
    build = on_e2b(world, live)
    held = model.on("WORK", Step("a b", hold=1))
    build.post("items", title="WORK")
    assert held.reached.wait(60)
    double.fail("/connect", 500)
    double.only.cut()
    reaches(build, "reconnecting")
    live.close()  # It allows far less time than reattaching is given.
    assert (live.process.returncode, double.states()) == (0, ["paused"])


def test_a_crash_leaves_only_what_the_timeout_pauses(world, double, model):
    build = on_e2b(world, world.serve("--live"))
    model.on("WORK", tools.run("codex", "echo kept >loose.txt; sleep 600"))
    build.post("items", title="WORK")
    eventually(lambda: double.machines and double.only.running("sleep 600"), 60)
    build.server.kill()
    assert (double.states(), double.only.request["timeout"]) == (["running"], 300)
    double.only.ends_at -= 300
    eventually(lambda: double.states() == ["paused"])
    build.server = world.serve("--live")
    recovered = build.until(subjects)
    assert (recovered["state"], recovered["checkpoints"][-1]["files"]) == ("paused", ["loose.txt"])
    assert double.only.running("sleep 600") == double.only.running("app-server") == []


def test_a_vanished_sandbox_is_refilled_and_the_conversation_restored(
    world, live, double, model, provider
):
    build = on_e2b(world, live, provider)
    model.on("APPLE", commit(provider, "apple.txt", "Add an apple"), Step("The apple is in."))
    before, first = build.do("APPLE"), double.only.id
    double.kill(None, first)
    assert "has gone" in reaches(build, "lost")["remote"]["problem"]["message"]
    model.on("BANANA", tools.run(provider, "cp apple.txt banana.txt"), Step("So is the banana."))
    done = build.do("BANANA")
    assert (statuses(done), done["remote"]["sandboxId"] != first) == (["done", "done"], True)
    assert done["checkpoints"][:2] == before["checkpoints"]
    assert shows(build, "banana.txt", "apple.txt")
    earlier = [text for role, text in model.last.dialogue if role == "assistant"]
    assert any("The apple is in." in text for text in earlier)


def test_losing_it_in_a_run_fails_visibly_and_keeps_the_plan(world, live, double, model):
    build = on_e2b(world, live, "claude")
    held = model.on("WORK", commit("claude", "menu.txt", "Add the menu"), Step("a b", hold=1))
    build.post("items", title="WORK")
    build.until(subjects)
    assert held.reached.wait(60)
    double.kill(None, double.only.id)
    paused = build.settled()
    assert ("has gone" in paused["pause"]["message"], statuses(paused)) == (True, ["pending"])
    assert held.hung_up.wait(60)
    build.post("continue")
    assert statuses(build.settled()) == ["done"]
    assert shows(build, "menu.txt", "menu.txt")


def test_a_package_that_the_project_added_is_in_the_new_sandbox_too(world, double, model):
    with website() as registry:
        publish(registry, registry.url)
        put(world.home / ".npmrc", f"registry={registry.url}")
        build = on_e2b(world, world.serve("--live"), template="react")
        model.on("WORK", tools.run("codex", "echo {} >package.json; npm i --no-audit oven"))
        build.do("WORK")
        double.kill(None, double.only.id)
        reaches(build, "lost")
        build.page()
        eventually(lambda: double.machines)
        eventually((double.only.root / "workspace/node_modules/oven/index.js").exists, 60)


def test_a_picture_reaches_its_workspace_intact(world, live, double, model):
    build = on_e2b(world, live)
    build.upload(picture(), "oven.png")
    model.on("WORK", add_slots("codex", "The oven"))
    build.do("WORK")
    (kept,) = build.pictured()["album"]["pictures"]
    inside = double.only.root / f"workspace/pictures/{kept['pictureId']}.webp"
    assert inside.read_bytes() == live.http.get(f"{build.path}/pictures/{inside.stem}").content


def test_each_refusal_is_explained_and_the_plan_is_kept(world, live, double):
    double.quota = 0
    build = on_e2b(world, live)
    assert "is at its limit" in build.until(lambda b: b["pause"])["pause"]["message"]
    build.post("items", title="WORK")
    double.quota = 1
    troubles = {401: "refused your key", 404: "claudex e2b template", 429: "too many requests"}
    for status, words in (troubles | {500: "having trouble", 503: "having trouble"}).items():
        double.fail("POST /v2/sandboxes$", status)
        build.post("continue")
        paused = build.until(lambda b, words=words: words in str(b["pause"]))
        assert statuses(paused) == ["pending"]
        build.settled()
        double.faults.clear()
    build.post("continue")
    assert statuses(build.settled()) == ["done"]


def test_a_delete_that_e2b_refuses_keeps_the_build(world, live, double):
    build = on_e2b(world, live)
    head = build.until(lambda b: b["head"])["head"]
    double.fail("DELETE", 500)
    refused = live.http.delete(build.path)
    assert (refused.status_code, "having trouble" in refused.text) == (503, True)
    double.faults.clear()
    assert build.get()["head"] == head
    assert (live.http.delete(build.path).status_code, double.machines) == (200, {})


@pytest.mark.parametrize(("missing", "named"), [("key", "E2B_API_KEY"), ("extra", "'.[e2b]'")])
def test_creating_one_names_what_is_missing(world, double, missing, named):
    hide = "sys.modules['e2b'] = None; " if missing == "extra" else ""
    if missing == "key":
        del world.env["E2B_API_KEY"]
    start = f"import sys; {hide}from claudex.cli import main; main()"
    server = world.serve("--live", program=[sys.executable, "-c", start])
    refused = server.http.post("/api/builds", json={"sandbox": "e2b"})
    assert (refused.status_code, named in refused.json()["error"]["message"]) == (400, True)
    listing = server.get("/api/builds")
    assert (listing["builds"], named in listing["sandboxes"]["e2b"]["message"]) == ([], True)
    assert not double.seen


def test_until_it_is_used_the_sdk_is_not_loaded_and_no_engine_gets_its_key(world, live, double):
    def loaded():
        return any(
            "pyqwest" in part.path for part in psutil.Process(live.process.pid).memory_maps()
        )

    assert live.get("/api/builds")["sandboxes"]["e2b"] is None
    live.say("hello", "codex")
    (engine, *_), key = live.engines("codex"), double.variables["E2B_API_KEY"]
    assert (key in engine.environ().values(), loaded()) == (False, False)
    reaches(on_e2b(world, live), "running")
    assert loaded()
