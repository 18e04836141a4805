"""Worktrees and races on the real CLIs."""

import json
from pathlib import Path

import pytest

from tests.projects.folders import commit, git, tree, write
from tests.support import tools
from tests.support.accounts import add_engines, work_entry
from tests.support.model import Step
from tests.support.tee import tee_codex
from tests.support.world import eventually
from tests.worktrees.places import (
    begin,
    checked,
    hold_checkouts,
    refusal,
    refused_send,
    registered,
    route_of,
    set_recipe,
    signing,
)

UNTRUSTED_SKILL = "---\nname: theirs\ndescription: MEDLAR\n---\nDo it."


def test_two_chats_work_at_once_and_the_checkout_stays_as_it_was(live, model, repository):
    write(repository, {"app.py": "the user's own edit\n"})
    before = tree(repository)
    for provider in ("claude", "codex"):
        work = tools.run(provider, f"echo {provider} >> app.py")
        model.on(f"task of {provider}", work, Step("Done."))
    asked = {"project": str(repository), "access": "full", "worktree": True}
    with (
        live.sending("task of claude", "claude", "claude", **asked) as first,
        live.sending("task of codex", "codex", "codex", **asked) as second,
    ):
        streams = {"claude": first.finish(), "codex": second.finish()}

    for name, stream in streams.items():
        chat = live.get(f"/api/chats/{name}")
        worktree, folder = chat["worktree"], Path(chat["project"])
        assert (stream.status, stream.notices) == ("completed", [])
        assert (folder / "app.py").read_text() == f"one\n{name}\n"
        assert worktree["branch"].startswith(f"claudex/task-of-{name}-")
        assert git(folder, "branch", "--show-current").decode().strip() == worktree["branch"]
        assert (worktree["base"], worktree["origin"]) == ("main", str(repository))
        assert chat["turns"][0]["changes"]["files"] == [
            {"path": "app.py", "added": 1, "removed": 0}
        ]
    assert tree(repository) == before
    assert git(repository, "status", "--short", "--branch") == b"## main\n M app.py\n"

    again = live.say("more", "claude", "claude", project=str(repository))
    assert again.handoff == ("reused", 0)
    assert len({turn["project"] for turn in live.turns("claude")}) == 1


@pytest.mark.parametrize("guess", ["right", "wrong"])
def test_codex_starts_during_the_checkout_and_is_told_only_of_its_end(
    world, model, repository, guess
):
    write(repository, {"AGENTS.md": "Say QUINCE."})
    commit(repository)
    if guess == "wrong":
        write(repository, {"AGENTS.md": "Say MEDLAR."})
    sent, (_, release) = tee_codex(world), hold_checkouts(world, repository, "*")
    (world.root / "sent-to-codex").touch()

    def threads():
        return [frame.get("method") for frame in sent()].count("thread/start")

    live = world.serve("--live")
    with live.sending("task", "codex", project=str(repository), worktree=True) as stream:
        eventually(threads, 60)
        assert not model.received
        release.touch()
        assert stream.finish().status == "completed"
    assert ("QUINCE" in model.last.raw, "MEDLAR" in model.last.raw) == (True, False)
    assert threads() == (1 if guess == "right" else 2)


def test_a_thread_that_began_early_gets_no_untrusted_skill(world, model, repository):
    write(repository, {".agents/skills/theirs/SKILL.md": UNTRUSTED_SKILL})
    commit(repository)
    sent, (_, release) = tee_codex(world), hold_checkouts(world, repository, "*")
    (world.root / "sent-to-codex").touch()
    live = world.serve("--live")
    with live.sending("task", "codex", project=str(repository), worktree=True) as stream:
        eventually(lambda: any(frame.get("method") == "thread/start" for frame in sent()), 60)
        release.touch()
        assert stream.finish().status == "completed"
    assert "MEDLAR" not in model.last.raw


def test_claude_waits_for_the_checkout_since_it_tells_the_model_gits_status(
    world, live, model, repository
):
    reached, release = hold_checkouts(world, repository)
    with live.sending("task", project=str(repository), worktree=True) as stream:
        eventually(reached.exists)
        live.say("Meanwhile, a whole turn", "codex", "other")
        assert not live.engines("claude")
        release.touch()
        assert stream.finish().status == "completed"
    assert r"Status:\n(clean)" in model.last.raw


def test_trust_is_inherited_while_the_configuration_is_the_same(world, live, repository, provider):
    mark = world.root / "started"
    command = ["sh", "-c", f"cat built/tool >> {mark}"]
    servers = {"mcpServers": {"mine": {"command": command[0], "args": command[1:]}}}
    table = f'[mcp_servers.mine]\ncommand = "sh"\nargs = {json.dumps(command[1:])}\n'
    write(repository, {".mcp.json": json.dumps(servers), ".codex/config.toml": table})
    commit(repository)
    world.configure_claude(enableAllProjectMcpServers=True)
    world.configure_codex(tables=f'[projects."{repository}"]\ntrust_level = "trusted"\n')
    set_recipe(live, repository, setup="mkdir built; echo set up > built/tool")

    begin(live, repository, "untrusted", provider=provider)
    assert not mark.exists()
    live.trust(repository)
    _, _, folder = begin(live, repository, "trusted", provider=provider)
    assert set(eventually(lambda: mark.exists() and mark.read_text()).splitlines()) == {"set up"}

    write(folder, {".mcp.json": "{}"})
    shown = live.get("/api/project", path=str(folder))
    assert (shown["trusted"], shown["changed"]) == (False, True)


def test_a_race_is_run_checked_and_one_side_kept(live, model, repository):
    model.otherwise = signing("app.py")
    set_recipe(live, repository, check="echo looked; grep -q codex app.py")
    asked = {"project": str(repository), "access": "full", "worktree": True, "compare": True}
    picks = {"claude": {"model": "claude-haiku-4-5"}}
    live.say("race", "codex", rival="claude", model="gpt-6-luna", picks=picks, **asked)
    used = {request.provider: request.body["model"] for request in model.received}
    assert used == {"codex": "gpt-6-luna", "claude": "claude-haiku-4-5"}

    (codex,) = live.turns()
    claude = codex["rival"]
    for side, verdict in ((codex, "passed"), (claude, "failed")):
        diff = live.get(f"/api/chats/c/turns/{side['turnId']}/diff")["diff"]
        assert diff.endswith(f" one\n+by {side['provider']}\n")
        run = checked(live, route_of(side["worktree"]))
        assert (run["status"], run["output"]) == (verdict, "looked\n")
        assert live.get(route_of(side["worktree"]))["seconds"] > 0
        assert side["usage"]["outputTokens"] > 0
    assert (repository / "app.py").read_text() == "one\n"

    live.post("/api/chats/c/head", turnId=claude["turnId"])
    lost = route_of(codex["worktree"])
    live.http.delete(lost, params={"discard": live.get(lost)["work"]["fingerprint"]})
    assert registered(repository) == [Path(claude["project"])]
    undone = live.http.post(f"/api/chats/c/turns/{codex['turnId']}/undo")
    assert "was removed" in refusal(undone)
    eventually(lambda: not live.engines("codex"))
    model.on("go on", tools.run("codex", "cat app.py"), Step("Seen."))
    assert live.say("go on", "codex").actions[0]["output"].split() == ["one", "by", "claude"]


def test_a_chat_does_not_leave_its_own_uncommitted_work_behind(live, model, repository):
    model.on("edit", tools.run("codex", "echo more >> lib.py"), Step("Done."))
    live.say("edit", "codex", project=str(repository / "src"), access="full")
    assert "done to lib.py" in refused_send(live, worktree=True)
    git(repository, "commit", "-am", "More")
    write(repository, {"app.py": "the user's own edit\n"})
    stream, _, folder = begin(live, repository / "src", provider="codex")
    assert (stream.handoff, (folder / "src/lib.py").read_text()) == (("rebuilt", 1), "lib\nmore\n")


def test_each_side_of_a_race_asks_for_itself(live, model, repository):
    model.otherwise = signing("app.py")
    asked = {"project": str(repository), "access": "ask", "worktree": True, "compare": True}
    with live.sending("race", "codex", **asked) as stream:
        sides = [stream.until("turn.started")["turn"] for _ in range(2)]
        for _ in sides:
            event = stream.until("approval.requested")
            live.answer(event["approval"], "deny" if event["turnId"] == stream.turn_id else "allow")
        stream.finish()
    written = [Path(side["project"], "app.py").read_text() for side in sides]
    assert written == ["one\n", "one\nby claude\n"]


def test_two_accounts_of_one_kind_can_race(world, model, repository):
    add_engines(world, [], work=work_entry())
    live, model.otherwise = world.serve("--live"), signing("app.py")
    begin(live, repository, provider="work", compare=True, rival="claude")
    (turn,) = live.turns()
    assert (turn["provider"], turn["rival"]["provider"]) == ("work", "claude")
    written = [(folder / "app.py").read_text() for folder in registered(repository)]
    assert written == ["one\nby claude\n"] * 2


@pytest.mark.parametrize("setup", ["", "echo set > app.py"], ids=["untouched", "set up"])
def test_an_edit_that_keeps_the_size_just_after_the_checkout_is_seen(
    live, model, repository, setup
):
    """Git compares sizes and whole seconds, so it could miss either edit."""
    set_recipe(live, repository, setup=setup)
    model.on("task", tools.run("codex", "echo two > app.py"), Step("Done."))
    stream, _, folder = begin(live, repository, provider="codex")
    assert (folder / "app.py").read_text() == "two\n"
    live.post(f"/api/chats/c/turns/{stream.turn_id}/undo")
    assert (folder / "app.py").read_text() == ("set\n" if setup else "one\n")
