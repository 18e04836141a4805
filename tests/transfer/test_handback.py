"""Handing a chat back, checked by resuming it in the real CLI and reading what its model gets."""

from contextlib import closing

from tests.support import tools
from tests.support.api import answered
from tests.support.model import Step
from tests.support.outside import picture
from tests.transfer.terminal import (
    CodexClient,
    import_session,
    kinds,
    restore,
    resume,
    said,
    sessions,
    terminals,
)


def hand_back(server, provider):
    return server.post("/api/chats/c/handback", provider=provider)


def test_the_terminal_resumes_a_mixed_chat(world, live, model, provider, other):
    live.say("one", provider)
    live.say("/clear @two", other)
    live.say("three", provider)
    calls = len(model.received)
    session = hand_back(live, provider)
    assert len(model.received) == calls

    resume(world, session["command"], "four")
    assert model.last.dialogue[:6] == answered("one", "/clear @two", "three", "")[:6]
    assert model.last.prompt.endswith("four")
    assert "You have no tools here" not in model.last.raw
    assert {"claude": '"Bash"', "codex": "exec_command"}[provider] in model.last.raw


def test_a_project_is_resumed_in_its_folder_with_its_work(world, live, model, provider, other):
    folder = world.root / "it's a $(project)"
    folder.mkdir()
    (folder / "AGENTS.md").write_text("Keep the kettle on.")
    attachment = live.upload("red.png", picture((3, 3), "red")).json()["attachmentId"]
    model.on("write it", tools.write(other, folder / "a.txt", "hello"), Step("Written."))
    live.say("write it", other, project=str(folder), access="full", attachments=[attachment])

    model.on("where", tools.run(provider, "pwd > where.txt"), Step("There."))
    session = hand_back(live, provider)
    resume(world, session["command"], "where")
    assert (folder / "where.txt").read_text() == f"{folder}\n"
    (call,) = model.last.carried_calls
    assert "a $(project)/a.txt" in str(call.input)
    assert "image/png" in model.last.raw
    assert model.last.raw.count("Keep the kettle on.") == 1
    assert import_session(live, session)["added"] == 1
    assert said(live) == [("write it", "Written."), ("where", "There.")]


def test_codex_asks_in_the_terminal_as_it_usually_does(world, live, project):
    live.say("one", project=str(project))
    thread = hand_back(live, "codex")["sessionId"]
    with closing(CodexClient(world)) as codex:
        resumed = codex.call("thread/resume", threadId=thread, excludeTurns=True)
    assert resumed["approvalPolicy"] == "on-request"


def test_only_the_terminals_new_turns_come_back(world, live, model, provider, other):
    live.say("one", other)
    live.say("two", provider)
    session = hand_back(live, provider)
    assert terminals(live) == [session | {"grown": False}]
    assert [(s["sessionId"], s["chatId"]) for s in sessions(live)] == [(session["sessionId"], "c")]
    assert import_session(live, session)["added"] == 0

    model.on("three", Step("From the terminal."))
    resume(world, session["command"], "three")
    assert terminals(live) == [session | {"grown": True}]
    ended = import_session(live, session)
    assert (ended["chatId"], ended["added"], ended["warnings"]) == ("c", 1, [])
    assert said(live) == [("one", "re: one"), ("two", "re: two"), ("three", "From the terminal.")]
    assert terminals(live) == [session | {"grown": False}]

    (file,) = world.home.rglob(f"*{session['sessionId']}.jsonl")
    before = file.read_bytes()
    live.say("four", provider)
    assert [text for _, text in model.last.dialogue] == [*sum(said(live)[:3], ()), "four"]
    assert file.read_bytes() == before


def test_a_chat_that_went_on_in_both_places_keeps_both(world, live, provider):
    first = live.say("one", provider).turn_id
    session = hand_back(live, provider)
    here = live.say("here", provider).turn_id
    resume(world, session["command"], "there")
    assert kinds(import_session(live, session)) == ["branch"]
    last = live.turns()[-1]
    assert (last["message"], last["parentId"]) == ("there", first)
    assert last["siblings"] == [here, last["turnId"]]


def test_a_session_that_claudex_may_resume_is_not_imported(world, live, provider):
    live.say("one", provider)
    assert sessions(live) == []
    (file,) = (world.home / f".{provider}").glob("*s/**/*-*.jsonl")
    done = world.run("import", file)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Claudex's own, for chat 'c'" in done.stderr


def test_the_command_names_the_clis_folder_if_it_was_moved(world, model, provider):
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}[provider]
    world.env[variable] = str((world.home / f".{provider}").rename(world.root / "moved away"))
    world.run("ask", "--live", "--engine", provider, "--chat", "c", "one")
    done = world.run("handback", "--live", "c", "--engine", provider)
    del world.env[variable]
    resume(world, done.stdout.strip(), "two")
    assert model.last.dialogue[:2] == [("user", "one"), ("assistant", "re: one")]


def test_a_missing_cli_is_named_and_leaves_the_chat_free(world, demo):
    demo.say("one")
    exported = demo.get("/api/chats/c/export", format="json")
    world.env["CODEX_PATH"] = str(world.root / "absent")
    live = world.serve("--live", "--data-dir", world.root / "other")
    restore(live, exported)
    refused = live.http.post("/api/chats/c/handback", json={"provider": "codex"})
    assert refused.json()["error"]["kind"] == "engine_missing"
    assert terminals(live) == []
    assert live.say("two").status == "completed"


def test_the_demo_cannot_hand_back(demo):
    demo.say("one")
    refused = demo.http.post("/api/chats/c/handback", json={"provider": "claude"})
    assert refused.status_code == 409
    assert "--live" in refused.json()["error"]["message"]
