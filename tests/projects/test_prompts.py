"""What becomes of a prompt on its way: a command is expanded, or the user's hook blocks it."""

import json

import pytest

from tests.support import tools
from tests.support.outside import picture
from tests.support.world import write_files
from tests.transfer.terminal import CodexClient, Terminal, import_session, restore, sessions

GUARD = """\
case "$(tee -a hook.log)" in
  *SECRET-STOP*) echo '{"continue": false, "stopReason": "It holds a key."}' ;;
  *SECRET*) echo "It holds a key." >&2; exit 2 ;;
esac
"""


def guard(world, provider):
    """Give one engine a hook that blocks secrets, and logs into the project as it does."""
    (world.root / "guard.sh").write_text(GUARD)
    hook = {"type": "command", "command": f"sh {world.root}/guard.sh"}
    hooks = {"UserPromptSubmit": [{"hooks": [hook]}]}
    if provider == "claude":
        return world.configure_claude(hooks=hooks)
    (world.home / ".codex/hooks.json").write_text(json.dumps({"hooks": hooks}))
    client = CodexClient(world)
    (listed,) = client.call("hooks/list", cwds=[str(world.root)])["data"][0]["hooks"]
    client.close()
    state = f'[hooks.state."{listed["key"]}"]\ntrusted_hash = "{listed["currentHash"]}"'
    return world.configure_codex(tables=state)


def test_a_blocked_prompt_shows_why_and_reaches_no_engine(world, model, project, provider, other):
    guard(world, provider)
    live = world.serve("--live")
    live.say("one", provider, project=str(project), failover=True)
    notes = live.upload("notes.txt", b"SECRET-FILE").json()["attachmentId"]
    for prompt, files in [("SECRET", []), ("SECRET-STOP", []), ("$5 SECRET", [notes])]:
        ended = live.say(prompt, provider, attachments=files, failover=True).ended
        assert (ended["status"], ended["leftOut"]) == ("failed", True)
        assert (ended["error"]["kind"], ended["error"]["detail"]) == ("blocked", "It holds a key.")

    assert live.say("it costs $5", provider).text == "re: it costs $5"
    assert [text for role, text in model.last.dialogue if role == "user"] == ["one", "it costs $5"]
    assert live.say("two", other).status == "completed"
    live.post("/api/chats/c/handback", provider=other)
    handed_back = Terminal(world, other, project).files
    assert not any("SECRET" in file.read_text() for file in handed_back)
    assert not any("SECRET" in request.raw for request in model.received)


def test_a_compare_does_not_keep_a_blocked_prompt_alive(world, model, project, provider, other):
    guard(world, provider)
    live = world.serve("--live")
    live.say("SECRET", other, project=str(project), compare=True)
    live.post("/api/chats/c/head", turnId=live.turns()[0]["turnId"])
    live.say("next", provider)
    assert model.last.dialogue == [("user", "next")]


def test_a_prompt_that_was_blocked_in_the_terminal_is_not_carried(world, model, project):
    guard(world, "claude")
    terminal = Terminal(world, "claude", project)
    for prompt in ("one", "SECRET", "SECRET-STOP"):
        terminal.say(prompt)
    terminal.say("two")
    live = world.serve("--live")
    chat = import_session(live, *sessions(live))["chatId"]
    live.say("three", "codex", chat)
    assert "re: one" in model.last.raw
    assert not any("SECRET" in text for role, text in model.last.dialogue if role == "user")


@pytest.fixture
def commands(project):
    files = {
        ".claude/commands/fix.md": "Fix <$ARGUMENTS> THE-BODY by @rules.txt",
        ".agents/skills/fix/SKILL.md": "---\nname: fix\ndescription: Fixes.\n---\nTHE-BODY",
        "rules.txt": "THE-RULES",
        "a.txt": "THE-FILE",
    }
    write_files(project, files)
    return {"claude": ["THE-BODY", "THE-RULES"], "codex": ["THE-BODY"]}


def prompts(model):
    return "\n".join(text for role, text in model.last.dialogue if role == "user")


def test_a_commands_body_and_files_cross_a_switch_as_they_were(
    live, model, project, provider, other, commands
):
    live.trust(project)
    live.say("/fix it", provider, project=str(project), command="fix")
    (project / "rules.txt").write_text("changed since")
    restored = restore(live, live.http.get("/api/chats/c/export?format=json").content)["chatId"]
    for chat in ("c", restored):
        live.say("next", other, chat)
        assert [prompts(model).count(word) for word in commands[provider]] == [1] * len(
            commands[provider]
        )


@pytest.mark.usefixtures("commands")
def test_a_command_can_be_tried_on_an_engine_that_lacks_it(live, model, project):
    (project / ".agents/skills/fix/SKILL.md").unlink()
    live.trust(project)
    for engine in ("claude", "codex", "claude"):
        live.say("/fix it", engine, project=str(project), command="fix", parentId=None)
        assert (model.last.provider, model.last.prompt.count("Fix <it>")) == (engine, 1)
        assert "THE-RULES" in model.last.raw


def test_they_cross_a_failover_too(world, model, project, provider, other, commands):
    if provider == "claude":
        del world.env["ANTHROPIC_API_KEY"]
        world.subscribe_to_claude()
    live = world.serve("--live")
    live.trust(project)
    model.on("/fix", tools.spent(provider))
    moved = live.say("/fix it", provider, project=str(project), command="fix", failover=True)
    assert (moved.events[-1]["status"], model.last.provider) == ("completed", other)
    assert all(word in model.last.prompt for word in commands[provider])
    live.say("back", provider)
    assert "THE-BODY" in model.last.dialogue[0][1]


def test_they_cross_from_an_imported_session(
    world, live, model, project, provider, other, commands
):
    terminal = Terminal(world, provider, project)
    (project / "map.png").write_bytes(picture((8, 8), "teal", "PNG"))
    terminal.say("explain @a.txt and @map.png")
    terminal.say("/fix it" if provider == "claude" else "$fix it")
    live.say("next", other, import_session(live, *sessions(live))["chatId"])
    first, second, _ = (text for role, text in model.last.dialogue if role == "user")
    assert ("THE-FILE" in first) == (provider == "claude")  # Codex reads no `@path`.
    assert ("image/png" in model.last.raw) == (provider == "claude")
    assert all(word in second for word in commands[provider])


@pytest.mark.usefixtures("commands")
def test_arguments_fill_a_command_with_or_without_an_at_sign(world, live, model, project):
    live.trust(project)
    for words in ("it", "mail to bob@example.com", "ask @alice about @a.txt"):
        live.say(f"/fix {words}", project=str(project), command="fix")
        assert f"Fix <{words}>" in model.last.prompt
    write_files(world.home, {"key": "LEAKED", "a b/key": "LEAKED"})
    words = f'@~/key @../home/key @{world.home}/key @"../home/a b/key"'
    live.say(f"/fix {words}", command="fix")
    assert f"Fix <{words}>" in model.last.prompt.replace("\u2060", "")
    assert "LEAKED" not in model.last.raw


def test_a_picked_file_that_is_no_attachment_is_named_instead(live, model, project):
    files = {"pkg/__init__.py": b"", "a.out": b"\x7fELF\0", "bad.png": b"\0"}
    (project / "pkg").mkdir()
    for name, data in files.items():
        (project / name).write_bytes(data)
    assert live.say("fill in", project=str(project), files=[*files]).status == "completed"
    for said in ("pkg/__init__.py is empty", "a.out cannot be shown", "bad.png cannot be shown"):
        assert said in model.last.prompt
