"""Importing sessions that the real CLIs wrote."""

import base64
import json
import signal
import time
from contextlib import closing

import pytest
from PIL import Image

from tests.support import tools
from tests.support.model import Step
from tests.support.world import eventually
from tests.transfer.terminal import (
    CodexClient,
    Terminal,
    actions,
    import_session,
    kinds,
    said,
    sessions,
    terminals,
)

STREAMING = ("--input-format=stream-json", "--output-format=stream-json", "--verbose")


@pytest.fixture
def terminal(world, provider, project):
    return Terminal(world, provider, project)


@pytest.fixture
def claude(world, project):
    return Terminal(world, "claude", project)


@pytest.fixture
def codex(world):
    with closing(CodexClient(world)) as client:
        yield client


def frame(content):
    message = {"role": "user", "content": content}
    return json.dumps({"type": "user", "message": message}).encode() + b"\n"


def only_session(server):
    (session,) = sessions(server)
    return session


def test_a_session_comes_with_its_work_and_goes_on(live, model, terminal, project, provider, other):
    (project / "AGENTS.md").write_text("Keep the kettle on.")
    model.on(
        "fix it",
        tools.run(provider, "echo broken; exit 3", text="Looking.", thinking="Hmm."),
        tools.read(provider, project / "AGENTS.md"),
        tools.write(provider, project / "a.txt", "hello"),
        Step(tools=[tools.shell(provider, "echo a"), tools.shell(provider, "echo b")]),
        Step("Fixed."),
    )
    began = time.time()
    terminal.say("fix it")
    terminal.say("ありがとう")
    (file,) = terminal.files
    before, session = file.read_bytes(), only_session(live)
    assert (session["provider"], session["title"]) == (provider, "fix it")
    assert (session["project"], session["bytes"]) == (str(project), len(before))
    assert session["chatId"] is None

    ended = import_session(live, session)
    chat = live.get(f"/api/chats/{ended['chatId']}")
    first, second = chat["turns"]
    assert (ended["added"], ended["warnings"]) == (2, [])
    assert (chat["title"], chat["project"], chat["access"]) == ("fix it", str(project), "ask")
    assert (first["text"], second["text"]) == ("Looking.\n\nFixed.", "re: ありがとう")
    assert (first["origin"], first["status"]) == ("import", "completed")
    assert first["answeredBy"] == model.last.body["model"]
    assert began < first["createdAt"] < second["createdAt"] < time.time()
    assert actions(first)[:3] == [
        ("command", "echo broken; exit 3", "failed"),
        ("read", str(project / "AGENTS.md"), "done"),
        ("edit", str(project / "a.txt"), "done"),
    ]
    assert sorted(actions(first)[3:]) == [("command", f"echo {x}", "done") for x in "ab"]
    thought, _, failed, _, edit, *_ = first["parts"]
    assert (thought["text"], failed["exitCode"], edit["diff"]) == ("Hmm.", 3, "+hello\n")
    assert only_session(live)["chatId"] == chat["chatId"]

    for engine in (other, provider):
        live.say("next", engine, chat["chatId"])
        assert model.last.dialogue[0] == ("user", "fix it")
        assert "echo broken; exit 3" in str(model.last.carried_calls[0].input)
        assert model.last.results[0] == "Exit code 3\nbroken"
    assert file.read_bytes() == before


def test_importing_again_adds_only_what_is_new(demo, terminal):
    terminal.say("one")
    session = only_session(demo)
    chat = import_session(demo, session)["chatId"]
    first = demo.turns(chat)
    assert import_session(demo, session)["added"] == 0
    assert not terminals(demo, chat)[0]["grown"]

    terminal.say("one")
    assert terminals(demo, chat)[0]["grown"]
    assert import_session(demo, session)["added"] == 1
    assert demo.turns(chat)[:1] == first
    assert said(demo, chat) == [("one", "re: one")] * 2


def test_a_reply_that_was_growing_is_finished_and_told_anew(live, model, terminal, provider, other):
    last = model.on("slow", tools.run(provider, "echo a", text="First."), Step("Second.", hold=0))
    with terminal.saying("slow"):
        assert last.reached.wait(60)
        chat = import_session(live, eventually(lambda: sessions(live))[0])["chatId"]
        assert live.turns(chat)[0]["status"] == "interrupted"
        live.say("meanwhile", other, chat)
        last.release.set()
    assert terminals(live, chat)[0]["grown"]
    ended = import_session(live, only_session(live))
    assert (ended["added"], ended["warnings"]) == (1, [])
    assert said(live, chat) == [("slow", "First.\n\nSecond."), ("meanwhile", "re: meanwhile")]
    assert live.turns(chat)[0]["status"] == "completed"

    live.say("after", other, chat)
    assert model.last.dialogue[1:3] == [("assistant", "First."), ("assistant", "Second.")]


def test_a_failed_and_a_stopped_turn_keep_their_endings(demo, model, terminal, project, provider):
    model.on("spent", tools.spent(provider))
    terminal.say("spent", status=1)
    model.on("stop", tools.run(provider, "touch begun; sleep 60"))
    with terminal.saying("stop") as process:
        eventually((project / "begun").exists, 60)
        process.send_signal(signal.SIGINT)
    failed, stopped = demo.turns(import_session(demo, only_session(demo))["chatId"])
    assert (failed["status"], failed["text"], failed["leftOut"]) == ("failed", "", True)
    assert failed["error"]["kind"] == {"claude": "rate_limited", "codex": "usage_limit"}[provider]
    ((_, title, status),) = actions(stopped)
    assert (stopped["status"], status) == ("interrupted", "unknown")
    assert "sleep 60" in title


def test_a_pasted_image_becomes_an_attachment(demo, terminal, project, provider):
    Image.new("RGB", (3, 3), "red").save(picture := project / "red.png")
    if provider == "codex":
        terminal.say("look", "--image", picture)
    else:
        data = base64.b64encode(picture.read_bytes()).decode()
        source = {"type": "base64", "media_type": "image/png", "data": data}
        content = [{"type": "image", "source": source}, {"type": "text", "text": "look"}]
        terminal.say(None, *STREAMING, stdin=frame(content))
    (turn,) = demo.turns(import_session(demo, only_session(demo))["chatId"])
    (attachment,) = turn["attachments"]
    assert (turn["message"], attachment["kind"]) == ("look", "image")
    fetched = demo.http.get(f"/api/attachments/{attachment['attachmentId']}")
    assert fetched.content == picture.read_bytes()


def test_a_sub_agent_is_an_action_and_not_a_session(demo, model, terminal, provider):
    asked = model.on("delegate", tools.delegate(provider, "count sheep"), Step("Asked.", hold=0))
    counted = model.on("count sheep", Step("Three.", hold=0))
    with terminal.saying("delegate"):
        assert counted.reached.wait(60)
        counted.release.set()
        asked.release.set()
    (turn,) = demo.turns(import_session(demo, only_session(demo))["chatId"])
    assert [(kind, status) for kind, _, status in actions(turn)] == [("agent", "done")]


def test_claudes_own_rows_are_not_prompts(demo, model, claude, project):
    (project / ".claude/commands").mkdir(parents=True)
    (project / ".claude/commands/greet.md").write_text("Say hello to $ARGUMENTS")
    model.on("hello to", Step("Hello."))
    for prompt in ("one", "/compact", "/cost", "/greet everyone"):
        claude.say(prompt)
    chat = import_session(demo, only_session(demo))["chatId"]
    assert said(demo, chat) == [("one", "re: one"), ("/greet everyone", "Hello.")]
    assert demo.turns(chat)[0]["parts"][-1]["kind"] == "compaction"


def test_what_claude_was_denied_is_marked(demo, model, claude, world):
    world.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    model.on("try", *tools.todos("claude", "a", "b"), tools.run("claude", "touch x"), Step("No."))
    claude.say("try", "--permission-mode=dontAsk")
    (turn,) = demo.turns(import_session(demo, only_session(demo))["chatId"])
    assert actions(turn) == [("command", "touch x", "denied")]
    assert [(t["text"], t["status"]) for t in turn["todos"]] == [("a", "active"), ("b", "pending")]


def test_claudes_questions_and_unfinished_text_are_kept(world, live, model, project):
    model.on("ask", tools.question("claude", "Which colour?", "Red", "Blue"), Step("Fine."))
    with live.sending("ask", project=str(project)) as stream:
        live.answer(stream.approval(), "allow", answers={"0": ["Blue"]})
        stream.finish()
    model.on("stop", Step("Half a sentence", hold=2))
    with live.sending("stop") as stream:
        stream.until("text.delta")
        live.interrupt()
        stream.finish()
    (file,) = world.home.glob(".claude/projects/*/*.jsonl")
    eventually(lambda: b"Request interrupted" in file.read_bytes())

    asked, stopped = live.turns(import_session(live, path=str(file))["chatId"])
    question = asked["parts"][0]
    assert (question["title"], question["answers"]) == ("Which colour?", {"0": ["Blue"]})
    assert (stopped["status"], stopped["parts"][0]["done"]) == ("interrupted", False)


def test_what_is_typed_during_a_reply_is_a_prompt(demo, terminal, model, project, request):
    provider = terminal.provider
    wait = "touch begun; until [ -e typed ]; do sleep 0.05; done"
    model.on("first", tools.run(provider, wait, text="Working."))
    if provider == "codex":
        codex = request.getfixturevalue("codex")
        access = {"sandbox": "danger-full-access", "approvalPolicy": "never"}
        thread = codex.call("thread/start", cwd=str(project), **access)["thread"]["id"]
        # Codex answers at once and lets the command run on, so the reply could end before it.
        reply = model.on("also this", Step("Noted.", hold=0))
        codex.start(thread, "first")
        eventually((project / "begun").exists, 60)
        codex.start(thread, "also this")
        (project / "typed").touch()
        eventually(lambda: b'"CommandExecution"' in terminal.files[0].read_bytes())
        reply.release.set()
        codex.wait()
    else:
        with terminal.saying(None, *STREAMING) as process:
            process.stdin.write(frame("first"))
            eventually((project / "begun").exists, 60)
            process.stdin.write(frame("also this"))
            eventually(lambda: b"also this" in terminal.files[0].read_bytes())
            (project / "typed").touch()
    turns = demo.turns(import_session(demo, only_session(demo))["chatId"])
    assert [(turn["message"], turn["status"]) for turn in turns] == [
        ("first", "completed"),
        ("also this", "completed"),
    ]
    assert ("command", wait, "done") in actions(turns[0]) + actions(turns[1])


def test_a_rewound_claude_session_gives_its_current_branch(demo, claude):
    claude.say("one")
    rows = map(json.loads, claude.files[0].read_bytes().splitlines())
    (reply,) = (row["uuid"] for row in rows if row["type"] == "assistant")
    claude.say("two")
    session = only_session(demo)
    chat = import_session(demo, session)["chatId"]
    claude.started = False
    claude.say("instead", f"--resume={session['sessionId']}", f"--resume-session-at={reply}")

    assert kinds(import_session(demo, session)) == ["branch"]
    assert said(demo, chat) == [("one", "re: one"), ("instead", "re: instead")]
    assert len(demo.turns(chat)[1]["siblings"]) == 2
    demo.http.delete(f"/api/chats/{chat}")
    assert import_session(demo, session)["added"] == 2


def test_a_rewound_or_forked_codex_thread_is_followed_across_files(demo, world, codex, project):
    thread = codex.call("thread/start", cwd=str(project))["thread"]["id"]
    first, second = codex.say(thread, "one"), codex.say(thread, "two")
    fork = codex.call("thread/fork", threadId=thread, lastTurnId=first)["thread"]["id"]
    codex.say(fork, "forked")
    chat = import_session(demo, provider="codex", sessionId=thread)["chatId"]
    codex.call("thread/revert", threadId=thread, beforeTurnId=second)
    codex.say(thread, "instead")
    third = codex.say(thread, "three")
    codex.call("thread/revert", threadId=thread, beforeTurnId=third)
    codex.say(thread, "again")
    assert sorted(session["sessionId"] for session in sessions(demo)) == sorted([thread, fork])

    assert terminals(demo, chat)[0]["grown"]
    assert import_session(demo, provider="codex", sessionId=thread)["added"] == 2
    assert [prompt for prompt, _ in said(demo, chat)] == ["one", "instead", "again"]
    forked = import_session(demo, provider="codex", sessionId=fork)["chatId"]
    assert said(demo, forked) == [("one", "re: one"), ("forked", "re: forked")]

    demo.http.delete(f"/api/chats/{forked}")
    next(world.home.rglob(f"*{thread}.jsonl")).unlink()
    assert kinds(import_session(demo, provider="codex", sessionId=fork)) == ["incomplete"]
    assert said(demo, forked) == [("forked", "re: forked")]


@pytest.mark.parametrize("history", ["legacy", "paginated"])
def test_both_of_codexs_formats_give_the_same_turns(demo, model, codex, project, history):
    settings = {"sandbox": "danger-full-access", "approvalPolicy": "never", "model": "gpt-5.5"}
    settings |= {"config": {"tools.update_plan.enabled": True}, "cwd": str(project)}
    thread = codex.call("thread/start", historyMode=history, **settings)["thread"]["id"]
    calls = [
        ("exec_command", {"cmd": "echo broken; exit 2"}),
        ("update_plan", {"plan": [{"step": "a", "status": "in_progress"}]}),
        ("apply_patch", "*** Begin Patch\n*** Add File: a.txt\n+hello\n*** End Patch"),
    ]
    model.on("work", Step(tools=calls), Step("Done."))
    codex.say(thread, "work")
    codex.call("thread/compact/start", threadId=thread)
    codex.wait()
    held = model.on("stop", Step("Never finished", hold=1))
    turn_id = codex.start(thread, "stop")
    assert held.reached.wait(60)
    codex.call("turn/interrupt", threadId=thread, turnId=turn_id)
    codex.wait()

    worked, stopped = demo.turns(import_session(demo, only_session(demo))["chatId"])
    assert (worked["text"], worked["answeredBy"]) == ("Done.", "gpt-5.5")
    assert (worked["status"], worked["parts"][-1]["kind"]) == ("completed", "compaction")
    assert actions(worked) == [
        ("command", "echo broken; exit 2", "failed"),
        ("edit", str(project / "a.txt"), "done"),
    ]
    assert (worked["parts"][0]["exitCode"], worked["parts"][0]["output"]) == (2, "broken\n")
    assert [(todo["text"], todo["status"]) for todo in worked["todos"]] == [("a", "active")]
    assert (stopped["message"], stopped["status"]) == ("stop", "interrupted")
