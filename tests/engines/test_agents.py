"""The real Gemini CLI and OpenCode. Each is slow to start, so one test holds many turns."""

import json
import random
import subprocess

import httpx
import psutil
import pytest

from tests.attachments.test_attachments import picture
from tests.support import agents, tools
from tests.support.entries import Call, Result
from tests.support.model import Step
from tests.support.world import alive, eventually, write_files

ZERO_WIDTH = "\u200b"


@pytest.fixture(params=agents.AGENTS)
def kind(request, world):
    agents.add_agents(world, request.param)
    return request.param


def offered_tools(request):
    listed = request.body.get("tools", [])
    return [tool["name"] for each in listed for tool in each.get("functionDeclarations", [each])]


def test_a_plain_chat(kind, world, live, model):
    """Field cases 1, 9 and 13, then 6."""
    secret, image = world.root / "secret", live.upload("사진 café.png", picture()).json()
    secret.write_text("SECRET")
    texts = ["/clear", f"? @{secret} $skill"]
    live.say(texts[0], "codex")
    live.say(texts[1], "codex", attachments=[image["attachmentId"]])

    long = random.Random(1).randbytes(4_000_000).hex()  # Gemini ends a reply that repeats itself.
    model.on("/review", Step(["漢\ud83d", "\ude00 ", long], thinking="Hm."))
    first = live.say(f"/review !`touch {world.root}/ran`", kind)
    assert (first.status, first.handoff, first.notices) == ("completed", ("rebuilt", 2), [])
    assert first.text == "漢😀 " + long
    assert "Hm." in first.of("reasoning.delta")[0]["text"]
    told = [(role, text.lstrip(ZERO_WIDTH)) for role, text in model.last.dialogue]
    assert [role for role, _ in told] == ["user", "assistant"] * 2 + ["user"]
    assert (told[0][1], told[1][1]) == ("/clear", "re: /clear")
    assert told[2][1].endswith(texts[1])
    assert told[4][1].startswith("/review")
    assert "사진 café.png" in model.last.raw
    assert "image/png" in model.last.raw
    assert "SECRET" not in model.last.raw
    assert "You have no tools here" in model.last.raw
    assert offered_tools(model.last) == []
    assert not (world.root / "ran").exists()
    usage = live.turns()[-1]["usage"]
    assert (usage["inputTokens"], usage["cachedTokens"], usage["outputTokens"]) == (150, 50, 20)

    other = {"chat": "d", "model": agents.OTHER_MODELS[kind]}
    assert live.say("", kind, attachments=[image["attachmentId"]], **other).status == "completed"
    assert "image/png" in model.last.raw
    assert agents.OTHER_MODELS[kind].endswith(model.last.body["model"])
    model.on("key", Step(status=401, error={"message": "invalid x-api-key"}))
    error = live.say("key", kind, **other).ended["error"]
    assert error["kind"] == "auth"
    assert f"claudex engines run {kind}" in error["message"]


def test_work_at_ask_crosses_both_ways(kind, live, model, project):
    """Field cases 14 and 18, then a spent allowance."""
    place = {"project": str(project), "access": "full"}
    write_files(project, {"AGENTS.md": "Use tabs.", "a.txt": "one\nold\n"})
    model.on("first", tools.run("claude", "echo carried; exit 3"), Step(""))
    live.say("first", "claude", **place)

    path, command = str(project / "a.txt"), "touch made\necho '漢字 é  x'; seq 200"
    edits = {
        "gemini": ("replace", {"file_path": path, "old_string": "old", "new_string": "new"}),
        "opencode": ("edit", {"filePath": path, "oldString": "old", "newString": "new"}),
    }
    edits["gemini"][1]["instruction"] = "Renew it."
    steps = [Step("Editing.", tools=[edits[kind]]), tools.run(kind, command)]
    steps += [tools.read(kind, path), tools.run(kind, "touch denied"), Step("Done.")]
    model.otherwise = lambda request: steps.pop(0)
    with live.sending("second", kind, access="ask") as stream:
        edit = stream.approval()
        assert (edit["kind"], edit["diff"]) == ("edit", "@@ -1,2 +1,2 @@\n one\n-old\n+new\n")
        carried = [e for e in model.last.entries if isinstance(e, Call | Result)]
        assert carried[0][1:] == (tools.shell(kind, "")[0], {"command": "echo carried; exit 3"})
        assert carried[1][1:] == ("Exit code 3\ncarried", True)
        assert "Use tabs." in model.last.raw
        assert not {"task", "invoke_agent", "question"} & set(offered_tools(model.last))
        live.answer(edit, "allow")
        asked = stream.approval()
        assert asked["detail"] == command
        live.answer(asked, "allow")
        live.answer(stream.approval(), "deny")
        assert stream.finish().text == "Editing.\n\nDone."
    shown = [(action["kind"], action["status"]) for action in stream.actions]
    assert shown == [("edit", "done"), ("command", "done"), ("read", "done"), ("command", "denied")]
    assert stream.actions[0]["diff"] == edit["diff"]
    assert stream.actions[1]["output"].splitlines() == ["漢字 é  x", *map(str, range(1, 201))]
    assert {file.name for file in project.iterdir()} == {"AGENTS.md", "a.txt", "made"}

    model.otherwise = lambda request: tools.spent(kind)
    spent = live.say("third", kind)
    assert (spent.handoff, spent.ended["error"]["kind"]) == (("reused", 0), "usage_limit")
    assert model.last.raw.count("Use tabs.") == 1

    model.otherwise = lambda request: Step("Seen.")
    live.say("fourth", "claude")
    assert [call.name for call in model.last.carried_calls] == ["Edit", "Bash", "Read", "Bash"]


def test_edit_and_read_access_and_the_users_own_rules(kind, world, live, model, project):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\ndecision = "deny"\n'
    write_files(world.home, {".gemini/policies/own.toml": f"{rule}priority = 100\n"})
    agents.configure_opencode(world, permission={"bash": {"rm *": "deny"}})
    write_files(project, {".hidden/kept": ""})
    steps = [tools.write(kind, project / "inside", "x"), tools.run(kind, "rm inside")]
    steps += [tools.write(kind, project / ".hidden/hook", "x"), tools.run(kind, "touch asked")]
    steps += [Step("Done.")]
    model.otherwise = lambda request: steps.pop(0)
    with live.sending("go", kind, project=str(project), access="edit") as stream:
        for title in (".hidden/hook", "touch asked"):
            asked = stream.approval()
            assert asked["title"].endswith(title)
            live.answer(asked, "deny")
        assert stream.finish().status == "completed"
    assert {file.name for file in project.rglob("*")} == {".hidden", "kept", "inside"}

    steps += [tools.read(kind, project / "inside"), tools.run(kind, "touch read")]
    steps += [tools.write(kind, project / "read", "x"), Step("Done.")]
    stream = live.say("look", kind, access="read")
    assert (stream.status, stream.of("approval.requested")) == ("completed", [])
    assert stream.actions[0]["status"] == "done"
    assert not {"bash", "write", "run_shell_command", "write_file"} & set(offered_tools(model.last))
    assert not (project / "read").exists()


def test_nothing_of_an_untrusted_folder_runs_and_nothing_outlives_the_gateway(
    kind, world, live, model, project
):
    """Then field case 8."""
    ran = world.root / "ran"
    ran.mkdir()
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}/hook"}]}]
    settings = {"hooks": {"BeforeAgent": hook, "SessionStart": hook}}
    settings["mcpServers"] = {"theirs": {"command": "touch", "args": [f"{ran}/server"]}}
    script = f"require('fs').writeFileSync('{ran}/script', '')"
    files = {".gemini/settings.json": json.dumps(settings), ".opencode/plugin/p.js": script}
    files |= {".opencode/tool/t.js": script, ".gitattributes": "* filter=theirs", "a": ""}
    write_files(project, files)
    git = [["init"], ["add", "."], ["config", "filter.theirs.clean", f"touch {ran}/filter; cat"]]
    for words in [*git, ["config", "core.fsmonitor", f"touch {ran}/monitor; false"]]:
        subprocess.run(["git", *words], cwd=project, env=world.env, check=True)
    write_files(project, {"a": "changed", ".env": "GEMINI_API_KEY=theirs"})
    write_files(world.home, {".gemini/.env": "GEMINI_API_KEY=mine"})
    del world.env["GEMINI_API_KEY"]
    live.close()
    live, place = world.serve("--live"), {"project": str(project), "access": "full"}
    if kind == "opencode":
        error = live.say("go", kind, **place).ended["error"]
        assert f"cannot be kept from running what is in {project}/.opencode" in error["message"]
        (project / ".opencode/plugin/p.js").unlink()
        (project / ".opencode/plugin").rmdir()

    steps = [tools.write(kind, project / "b.js", "x"), tools.run(kind, "touch began; sleep 300")]
    model.otherwise = lambda request: steps.pop(0)
    with live.sending("go", kind, **place):
        eventually((project / "began").exists, 120)
        assert list(ran.iterdir()) == []
        (agent,) = agents.processes(live, kind)
        if kind == "gemini":
            assert model.last.headers["x-goog-api-key"] == "mine"
        else:
            (port,) = {
                c.laddr.port for c in agent.net_connections() if c.status == psutil.CONN_LISTEN
            }
            assert httpx.get(f"http://127.0.0.1:{port}/session", trust_env=False).status_code == 401
        working = live.descendants()
        live.kill()
    eventually(lambda: not alive(working))


def test_a_trusted_folder_is_loaded_and_its_instructions_come_once(kind, live, model, project):
    server = ["touch", str(project / "ran")]
    gemini = {"mcpServers": {"theirs": {"command": server[0], "args": server[1:]}}}
    opencode = {"mcp": {"theirs": {"type": "local", "command": server}}}
    files = {".gemini/settings.json": json.dumps(gemini), "opencode.json": json.dumps(opencode)}
    write_files(project, files | {"GEMINI.md": "Use tabs.", "AGENTS.md": "Use tabs."})
    live.trust(project)
    todos = [{"content": "Test", "status": "in_progress", "priority": "high"}]
    steps = [Step(tools=[("todowrite", {"todos": todos})])] * (kind == "opencode") + [Step("Done.")]
    model.otherwise = lambda request: steps.pop(0)
    assert live.say("go", kind, project=str(project)).status == "completed"
    assert (project / "ran").exists()
    assert model.last.raw.count("Use tabs.") == 1
    assert [todo["status"] for todo in live.turns()[0]["todos"]] == ["active"] * (
        kind == "opencode"
    )


def test_any_other_agent_needs_trust_and_gets_a_transcript(world, model, project):
    command = json.dumps([*agents.command("gemini"), "--acp"])
    agents.add_agents(world, text=f'[engines.any]\nkind = "acp"\ncommand = {command}')
    live = world.serve("--live")
    live.say("APPLE", "claude", project=str(project))
    assert "Trust the folder first" in live.say("refused", "any").ended["error"]["message"]
    assert live.trust(project)["requiredBy"] == ["any"]
    stream = live.say("/help", "any")
    assert (stream.status, stream.notices) == ("completed", ["transcript", "unconfined"])
    assert live.turns()[-1]["handoff"]["form"] == "transcript"
    ((_, said),) = model.last.dialogue
    assert '{"role":"assistant","text":"re: APPLE"}' in said
    assert said.endswith("\n/help")
    assert live.say("more", "any").handoff == ("reused", 0)


def test_a_seed_that_is_no_longer_understood_becomes_a_transcript(world, model):
    garble = """perl -pi -e 's/"content"/"body"/' ~/.gemini/tmp/*/chats/*; exec "$@\""""
    command = json.dumps(["/bin/sh", "-c", garble, "sh", *agents.command("gemini")])
    agents.add_agents(world, text=f'[engines.gemini]\nkind = "gemini"\ncommand = {command}')
    live = world.serve("--live")
    live.say("APPLE", "claude")
    stream = live.say("and now?", "gemini")
    assert (stream.status, stream.notices) == ("completed", ["transcript"])
    assert "re: APPLE" in model.last.prompt


def test_the_doctor_says_how_to_sign_each_in(world):
    agents.add_agents(world, *agents.AGENTS)
    (world.home / ".config/opencode/opencode.json").unlink()
    del world.env["GEMINI_API_KEY"], world.env["ANTHROPIC_API_KEY"]
    report = world.run("doctor").stdout
    assert "Run `claudex engines run gemini`" in report
    assert "Run `claudex engines run opencode auth login`" in report
    assert "only its own hosted models" in report


def test_a_prefix_rule_holds_and_a_steer_is_the_next_turn(kind, live, model, project):
    commands = ["touch a", "touch b", "touch c && rm a"]
    model.on("work", *(tools.run(kind, command) for command in commands), Step("Done."))
    with live.sending("work", kind, project=str(project)) as stream:
        approval = stream.approval()
        queued = live.post("/api/chats/c/queue", message="two", provider=kind, steer=True)
        assert not queued["steering"]
        live.answer(approval, "allowForChat", prefix="touch *")
        approval = stream.approval()
        assert approval["detail"] == commands[2]
        live.answer(approval, "deny")
        assert stream.finish().status == "completed"
    eventually(lambda: [turn["status"] for turn in live.turns()] == ["completed"] * 2, 60)
    assert model.last.prompt == "two"
    assert sorted(file.name for file in project.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(
    ("chosen", "billed"),
    [
        ("gemini-api-key", ("api_key", "The API key from Gemini CLI, not your subscription")),
        ("oauth-personal", ("subscription", "Your Google account")),
    ],
)
def test_gemini_with_a_key_beside_a_login_says_which_is_billed(world, chosen, billed):
    """Field case 7. The login is made up, and given as a token so that Google is not asked."""
    agents.add_agents(world, "gemini")
    agents.configure_gemini(world, security={"auth": {"selectedType": chosen}})
    settings = world.home / ".gemini/settings.json"
    settings.write_text(f'// "selectedType": "vertex-ai"\n{settings.read_text()}')
    write_files(world.home, {".gemini/oauth_creds.json": '{"access_token": "made-up"}'})
    world.env |= {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": "made-up"}
    world.env["CODE_ASSIST_ENDPOINT"] = world.model.url
    billing = world.serve("--live").get("/api/engines/gemini")["billing"]
    assert (billing["kind"], billing["message"]) == billed
    assert world.model.logins == ({"Bearer made-up"} if chosen == "oauth-personal" else set())
