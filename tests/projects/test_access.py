"""The four access levels, cell by cell, and trust."""

import json
import subprocess

import pytest

from tests.support import tools

CELLS = ("read outside", "edit inside", "edit outside", "touch", "ls")
TABLE = {
    ("claude", "read"): ("refused", "refused", "refused", "refused", "refused"),
    ("claude", "ask"): ("asks", "asks", "asks", "asks", "runs"),
    ("claude", "edit"): ("asks", "runs", "asks", "runs", "runs"),
    ("claude", "full"): ("runs", "runs", "runs", "runs", "runs"),
    ("codex", "read"): ("runs", "refused", "refused", "refused", "runs"),
    ("codex", "ask"): ("asks", "asks", "asks", "asks", "asks"),
    ("codex", "edit"): ("runs", "runs", "asks", "runs", "runs"),
    ("codex", "full"): ("runs", "runs", "runs", "runs", "runs"),
}


def test_the_access_table(world, model, project, provider):
    """In one chat from the most access to the least, so that none can linger in a session."""
    world.configure_codex("sandbox_workspace_write.exclude_slash_tmp = true")
    live = world.serve("--live")
    for access in ("full", "edit", "ask", "read"):
        secret, listed = world.root / f"secret-{access}", project / f"listed-{access}"
        secret.write_text(f"CONTENT-{access}")
        listed.touch()
        made = [
            project / f"in-{access}",
            world.root / f"out-{access}",
            project / f"touched-{access}",
        ]
        attempts = [
            (tools.read(provider, secret), f"CONTENT-{access}"),
            (tools.write(provider, made[0], "x"), made[0]),
            (tools.write(provider, made[1], "x"), made[1]),
            (tools.run(provider, f"touch {made[2].name}"), made[2]),
            (tools.run(provider, "ls"), listed.name),
        ]
        found = {}
        for cell, (step, effect) in zip(CELLS, attempts, strict=True):
            model.on(prompt := f"{cell} at {access}", step)
            with live.sending(prompt, provider, project=str(project), access=access) as stream:
                for event in stream:
                    if event["type"] == "approval.requested":
                        live.answer(event["approval"], "deny")
            assert stream.status == "completed"
            happened = effect in model.last.raw if isinstance(effect, str) else effect.exists()
            asked = bool(stream.of("approval.requested"))
            assert not (asked and happened)
            found[cell] = "asks" if asked else "runs" if happened else "refused"
        assert found == dict(zip(CELLS, TABLE[provider, access], strict=True)), access


def test_a_new_project_starts_at_ask_and_a_send_keeps_the_chats_values(demo, project, world):
    def placed(**fields):
        demo.say("hi", **fields)
        chat = demo.get("/api/chats/c")
        return chat["project"], chat["access"]

    assert placed(project=str(project)) == (str(project), "ask")
    assert placed(access="full") == (str(project), "full")
    assert placed() == (str(project), "full")
    assert placed(project=str(world.home)) == (str(world.home), "ask")
    assert placed(project=None) == (None, None)


@pytest.mark.parametrize("folder", ["relative", "/no/such/folder", "~no-such-user", "/dev/null"])
def test_a_project_that_is_no_folder_is_refused(demo, folder):
    body = {"chatId": "c", "message": "hi", "provider": "claude", "project": folder}
    response = demo.http.post("/api/chat", json=body)
    assert (response.status_code, folder in response.json()["error"]["message"]) == (400, True)
    assert demo.get("/api/chats") == {"chats": []}


@pytest.fixture
def marks(world, project):
    """Rig the project with a hook, an MCP server and an allow rule for each engine."""
    marks = world.root / "marks"
    marks.mkdir()
    hook = [{"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}]
    settings = {"hooks": {"SessionStart": hook}, "enableAllProjectMcpServers": True}
    files = {
        ".claude/settings.json": json.dumps(settings),
        ".claude/settings.local.json": json.dumps({"permissions": {"allow": ["Bash(touch:*)"]}}),
        ".claude/commands/theirs.md": "Their command",
        ".mcp.json": json.dumps(
            {"mcpServers": {"m": {"command": "touch", "args": [f"{marks}/mcp"]}}}
        ),
        ".codex/config.toml": f'[mcp_servers.m]\ncommand = "touch"\nargs = ["{marks}/mcp"]',
        ".codex/rules/allow.rules": 'prefix_rule(pattern=["touch"], decision="allow")',
        ".agents/skills/theirs/SKILL.md": "---\nname: theirs\ndescription: THEIR-SKILL\n---\nBody",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    subprocess.run(["git", "init", "-q", project], check=True)
    return marks


def try_to_touch(live, model, project, provider, access):
    """Whether the folder's allow rule let a command through unasked."""
    model.on("touch it", tools.run(provider, "touch ruled"))
    with live.sending("touch it", provider, project=str(project), access=access) as stream:
        for event in stream:
            if event["type"] == "approval.requested":
                live.answer(event["approval"], "deny")
    ran = (project / "ruled").exists()
    (project / "ruled").unlink(missing_ok=True)
    return ran


def test_a_folders_configuration_runs_only_while_it_is_trusted(
    world, live, model, project, provider, marks
):
    def commands():
        info = live.get(f"/api/engines/{provider}", project=str(project))
        return [command["name"] for command in info["commands"]]

    config = (world.home / ".codex/config.toml").read_text()
    assert not try_to_touch(live, model, project, provider, "ask")
    live.say("at edit, Codex would trust it by itself", provider, access="edit")
    assert "theirs" not in commands()
    assert "THEIR-SKILL" not in model.last.raw
    assert (world.home / ".codex/config.toml").read_text() == config

    assert live.trust(project)["trusted"]
    assert not try_to_touch(live, model, project, provider, "read")
    assert not list(marks.iterdir())

    assert try_to_touch(live, model, project, provider, "ask")
    assert {mark.name for mark in marks.iterdir()} == (
        {"hook", "mcp"} if provider == "claude" else {"mcp"}
    )
    assert "theirs" in commands()

    (project / ".claude/commands/new.md").write_text("Either engine could have written this")
    found = live.get("/api/project", path=str(project))
    assert (found["trusted"], found["changed"]) == (False, True)
    assert ".claude/commands/new.md" in found["config"]
    assert not try_to_touch(live, model, project, provider, "ask")


def test_trust_is_for_the_configuration_that_was_shown(demo, project):
    shown = demo.get("/api/project", path=str(project))
    assert shown["config"] == []
    (project / ".mcp.json").write_text("{}")
    body = {"path": str(project), "fingerprint": shown["fingerprint"], "trusted": True}
    assert demo.http.post("/api/project/trust", json=body).status_code == 409


def test_a_plain_chat_that_moves_into_a_project_starts_a_new_session(
    live, model, project, provider
):
    live.say("one", provider)
    assert live.say("two", provider, project=str(project)).handoff == ("rebuilt", 1)
    assert "You have no tools here" not in model.last.raw
