"""Fewer questions, on the real CLIs: prefix rules, and access loosened during a turn."""

import os
import pty
import subprocess

from tests.projects.folders import git
from tests.support import tools
from tests.support.model import Step
from tests.support.world import CLAUDEX


def script(model, provider, *commands):
    model.on("", *(tools.run(provider, command) for command in commands), Step("Done."))


def denying(server, stream, chat="c"):
    """The commands that were asked for."""
    asked = []
    for event in stream:
        if event["type"] == "approval.requested":
            asked.append(event["approval"]["detail"])
            server.answer(event["approval"], "deny", chat)
    return asked


def asks(server, model, provider, chat, **fields):
    script(model, provider, "touch -a z")
    with server.sending("again", provider, chat, **fields) as stream:
        return bool(denying(server, stream, chat))


def settings_in(*folders):
    patterns = ("**/settings*.json", "**/config.toml", "**/*.rules")
    return {f: f.read_bytes() for top in folders for p in patterns for f in top.glob(p)}


def test_a_prefix_for_the_chat_holds_on_both_engines_until_it_is_removed(
    world, live, model, project, provider, other
):
    before = settings_in(world.home, project)
    risky = ["touch -a c && rm a", "touch -a c > d", "touch -a $(rm a)"]
    script(model, provider, "touch -a a", "touch -a 'b b'", *risky)
    with live.sending("work", provider, project=str(project)) as stream:
        approval = stream.approval()
        assert approval["prefixes"] == ["touch *", "touch -a *", "touch -a a *"]
        for decision, prefix in [("allowForChat", "rm *"), ("allowForProject", None)]:
            assert live.answer(approval, decision, prefix=prefix).status_code == 400
        live.answer(approval, "allowForChat", prefix="touch -a *")
        assert denying(live, stream) == risky
    assert sorted(file.name for file in project.iterdir()) == ["a", "b b"]
    assert stream.of("approval.resolved")[1]["approval"]["allowedBy"] == ["touch -a *"]
    assert settings_in(world.home, project) == before

    assert not asks(live, model, other, "c")
    assert asks(live, model, other, "another", project=str(project))
    (rule,) = live.get("/api/rules", chatId="c")["rules"]
    assert live.get("/api/rules", chatId="another") == {"rules": []}
    statuses = [live.http.delete(f"/api/rules/{rule['ruleId']}").status_code for _ in range(2)]
    assert statuses == [200, 404]
    assert asks(live, model, provider, "c")


def test_a_prefix_for_the_project_outlasts_its_chat_and_holds_in_worktrees(
    world, live, model, project
):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "First")
    both = "await Promise.all(['a', 'b'].map((n) => tools.exec_command({cmd: `touch ${n}`})))"
    model.on("", Step(tools=[("exec", both)]), Step("Done."))
    with live.sending("work", "codex", project=str(project)) as stream:
        first, _ = stream.approval(), stream.approval()
        live.answer(first, "allowForProject", prefix="touch *")
        assert stream.finish().status == "completed"  # The other one was covered too.
    live.http.delete("/api/chats/c")
    live.close()
    live = world.serve("--live")
    assert [rule["prefix"] for rule in live.get("/api/rules", project=project)["rules"]] == [
        "touch *"
    ]
    assert not asks(live, model, "claude", "d", project=str(project), worktree=True)
    (elsewhere := world.root / "elsewhere").mkdir()
    assert asks(live, model, "claude", "e", project=str(elsewhere))


def test_ask_offers_the_likeliest_prefix(world, model, project):
    script(model, "claude", "touch -a a", "touch -a b")
    keyboard, terminal = pty.openpty()
    argv = [*CLAUDEX, "ask", "--live", "--project", ".", "do it"]
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, env=world.env, cwd=project, **pipes) as ask:
        shown = b""
        while b"note): " not in shown:
            shown += (more := ask.stderr.read1())
            assert more, shown
        os.write(keyboard, b"p\n")
        assert ask.communicate(timeout=60)[0] == b"Done.\n"
    os.close(keyboard)
    os.close(terminal)
    assert b"`touch *`" in shown
    assert (project / "b").exists()


def test_looser_access_holds_for_the_running_turn(live, model, project, provider):
    def access(level):
        return live.http.patch("/api/chats/c", json={"access": level}).status_code

    writes = [tools.write(provider, project / name, "x") for name in "ab"]
    model.on("", *writes, *(tools.run(provider, f"touch {name}") for name in "cd"), Step("Done."))
    with live.sending("work", provider, project=str(project)) as stream:
        assert stream.approval()["kind"] == "edit"
        assert (access("read"), access("edit")) == (409, 200)
        assert stream.approval()["detail"] == "touch c"
        assert access("full") == 200
        assert denying(live, stream) == []
    assert sorted(file.name for file in project.iterdir()) == [*"abcd"]
    assert len(live.turns()[0]["changes"]["files"]) == 4


def test_a_turn_at_read_cannot_be_loosened(live, model, project):
    model.on("", Step("a b", hold=1))
    with live.sending("look", project=str(project), access="read") as stream:
        stream.until("text.delta")
        assert live.http.patch("/api/chats/c", json={"access": "edit"}).status_code == 409
        live.interrupt()
