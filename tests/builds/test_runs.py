"""Runs of both real CLIs inside bubblewrap: the four layers, the hooks and the last save."""

import subprocess
from importlib import resources

import pytest

from tests.support import limits, tools
from tests.support.builds import Build, commit, statuses, subjects
from tests.support.model import Step

AUTOSAVE = "Save unfinished work"


def hook_reports(build):
    return [
        line.split()
        for file in build.folder.rglob("hook-reports")
        for line in file.read_text().splitlines()
    ]


def test_a_run_has_its_layers_and_a_commit_is_seen_while_it_goes_on(build, model, provider):
    held = model.on("WORK", commit(provider, "menu.txt", "Add the menu"), Step("a b", hold=1))
    build.post("items", title="WORK")
    during = build.until(lambda b: subjects(b) == ["Add the menu"])
    assert (statuses(during), during["checkpoints"][1]["files"]) == (["running"], ["menu.txt"])
    held.release.set()
    done = build.settled()
    assert (statuses(done), subjects(done), done["lastGood"]) == (
        ["done"],
        ["Add the menu"],
        done["head"],
    )
    assert done["runs"][0]["prompt"]["name"] == "code-session-foreground"
    request = model.received[0]
    knowledge = (build.workspace / "AGENTS.md").read_text().splitlines()[0]
    assert ["scaffold first" in request.raw, knowledge in request.raw] == [True, True]
    assert "Co-Authored-By" not in request.raw
    assert done["checkpoints"][0]["commit"][:12] in request.prompt
    everything = build.git("log", "--all", "--patch")
    assert ["dummy-key" in everything, "run-settings" in everything] == [False, False]


def test_the_stop_hook_commits_what_was_left(build, model, provider):
    model.on("WORK", commit(provider, "loose.txt"))
    done = build.do("WORK")
    assert subjects(done) == [AUTOSAVE]
    assert hook_reports(build) == [["Stop", done["head"]], ["SessionEnd", done["head"]]]


def test_on_a_clean_tree_the_last_save_does_nothing_and_the_item_says_so(build):
    done = build.do("WORK")
    assert (subjects(done), done["items"][0]["note"]["kind"]) == ([], "unchanged")


@pytest.mark.parametrize("ending", ["stopped", "auth", "engine_crashed"])
def test_the_runner_commits_what_was_left_when_the_stop_hook_does_not_fire(
    live, build, model, provider, ending
):
    last = Step(status=401, times=5) if ending == "auth" else Step("a b", hold=1)
    model.on("WORK", commit(provider, "loose.txt"), last)
    build.post("items", title="WORK")
    if ending != "auth":
        assert last.reached.wait(60)
    if ending == "stopped":
        build.post("stop")
    if ending == "engine_crashed":
        next(p for p in live.descendants() if p.name() == provider).kill()
    paused = build.settled()
    assert (paused["pause"]["kind"], statuses(paused), subjects(paused)) == (
        ending,
        ["pending"],
        [AUTOSAVE],
    )
    assert "Stop" not in [event for event, *_ in hook_reports(build)]
    if ending == "engine_crashed":
        assert hook_reports(build) == []
    model.forget_script()
    build.post("continue")
    assert build.settled()["items"] == [paused["items"][0] | {"status": "done"}]


def test_the_hook_alone(tmp_path):
    def git(*args):
        return subprocess.run(["git", *args], cwd=workspace, check=True, capture_output=True).stdout

    def hook():
        script = resources.files("claudex.builds.checkpoints") / "boundary.sh"
        command = ["sh", script, workspace, tmp_path / "reports", "hook", "Stop"]
        done = subprocess.run(command, input=b"{}", capture_output=True, check=True)
        assert done.stdout == b""  # Either CLI would read it as an instruction.
        return git("log", "--format=%s").decode().splitlines()

    (workspace := tmp_path / "a workspace").mkdir()
    git("init")
    git(
        "-c",
        "user.name=T",
        "-c",
        "user.email=t@example.com",
        "commit",
        "--allow-empty",
        "-m",
        "First",
    )
    assert hook() == ["First"]
    (workspace / "loose.txt").touch()
    assert hook() == hook() == [AUTOSAVE, "First"]
    assert len((tmp_path / "reports").read_text().splitlines()) == 3


def test_a_build_changes_engine_between_runs_and_fails_over_within_one(
    build, model, provider, other
):
    model.on("FIRST", commit(provider, "one.txt", "One"), Step("Made one."))
    build.do("FIRST")
    assert build.patch(provider=other, failover=True).status_code == 200
    model.on("SECOND", commit(other, "two.txt"), tools.spent(other))
    done = build.do("SECOND")
    assert [(run["provider"], run["status"]) for run in done["runs"]] == [
        (provider, "completed"),
        (other, "failed"),
        (provider, "completed"),
    ]
    assert "Made one." in model.received[2].raw
    assert "echo two.txt > two.txt" in str(model.last.carried_calls[-1].input)
    assert model.last.results[-1] == "Exit code 0"
    assert (statuses(done), subjects(done)) == (["done", "done"], ["One", AUTOSAVE])


def test_a_run_never_asks(build, model, provider):
    model.on("WORK", tools.question(provider, "Which?", "a", "b"))
    assert statuses(build.do("WORK")) == ["done"]


def test_on_host_what_would_ask_is_denied(world, model, provider):
    world.configure_codex("sandbox_workspace_write.exclude_slash_tmp = true")
    build = Build(
        world, world.serve("--live"), template="static", provider=provider, sandbox="host"
    )
    inside, outside = build.workspace / "inside.txt", world.root / "outside.txt"
    model.on("WORK", tools.write(provider, outside, "x"), tools.write(provider, inside, "x"))
    done = build.do("WORK")
    assert (statuses(done), done["checkpoints"][-1]["files"]) == (["done"], ["inside.txt"])
    assert not outside.exists()


def test_without_bubblewrap_there_is_no_silent_fallback(world):
    world.env["PATH"] = str(world.home)
    live = world.serve("--live")
    refused = live.http.post("/api/builds", json={})
    assert refused.status_code == 400
    listing = live.get("/api/builds")
    assert (listing["builds"], listing["sandboxes"]["bubblewrap"]["message"]) == (
        [],
        refused.json()["error"]["message"],
    )


def test_no_client_can_send_to_a_builds_chat(live, build):
    body = {"chatId": f"build.{build.id}", "message": "hi", "provider": "claude"}
    assert live.http.post("/api/chat", json=body).status_code == 400


@pytest.mark.parametrize("provider", ["codex"])
def test_a_run_that_goes_past_the_plan_says_so(build, model, provider):
    paid = limits.paid_for(provider, limits.in_seconds(3600))
    model.on("WORK", Step("ok", headers=paid))
    said = [m["words"]["kind"] for m in build.do("WORK")["messages"] if m["role"] == "claudex"]
    assert said == ["overage"]
