"""`claudex acp`, with the protocol's own SDK as the editor."""

import base64
import io
import json
from itertools import pairwise

import jsonschema
import pytest
from acp import RequestError, schema
from PIL import Image

from tests.support import tools
from tests.support.accounts import engines_file, work_entry
from tests.support.api import answered
from tests.support.editor import Editor, validate
from tests.support.model import Step
from tests.support.world import eventually, write_files


@pytest.fixture
def open_editor(world):
    editors = []

    def open_editor(*flags):
        editors.append(Editor(world, *flags))
        return editors[-1]

    yield open_editor
    for editor in editors:
        editor.close()


@pytest.fixture
def editor(live, open_editor):
    return open_editor()


def dialogue(editor):
    said = []
    for update in editor.updates("user_message_chunk", "agent_message_chunk"):
        role = "user" if update["sessionUpdate"].startswith("user") else "assistant"
        before = said.pop()[1] if said and said[-1][0] == role else ""
        said.append((role, before + update["content"]["text"]))
    return said


def current(editor, option):
    offered = editor.updates("config_option_update")[-1]["configOptions"]
    return next(each["currentValue"] for each in offered if each["id"] == option)


def test_a_session_is_a_chat_that_switches_and_fails_over(editor, live, model, project):
    session = editor.new(project)
    assert (editor.say(session, "one"), editor.text()) == ("end_turn", "re: one")
    eventually(lambda: live.get("/api/inbox")["items"] == [])
    offered = editor.choose(session, "model", "codex")["model"].options
    chosen = [option.value for option in offered if option.value.startswith("codex/")][-1]
    editor.choose(session, "model", chosen)
    editor.say(session, "two")
    assert (model.last.body["model"], model.last.provider) == (chosen.partition("/")[2], "codex")
    assert [said for said in model.last.dialogue if said[1].endswith(("one", "two"))] == answered(
        "one", "two"
    )

    model.on("three", tools.spent("codex"), tools.spent("codex"))
    with pytest.raises(RequestError, match="allowance is used up"):
        editor.say(session, "three")
    editor.choose(session, "failover", "on")
    assert editor.say(session, "three") == "end_turn"
    assert editor.text().endswith("so Claude took over.\n\nre: three")
    assert current(editor, "model") == "claude"
    assert editor.updates("usage_update")

    live.say("from the page", "codex", chat=session)
    eventually(lambda: editor.text().endswith("re: from the page"))
    assert (editor.text("user_message"), current(editor, "model")) == ("from the page", "codex")


def test_work_is_shown_and_approved_in_the_editor(editor, live, model, project, provider):
    session = editor.new(project)
    editor.choose(session, "model", provider)
    write, run = tools.write(provider, project / "a.txt", "new"), tools.run(provider, "touch b.txt")
    model.on("work", write, run, Step("Done."))
    turn = editor.begin(session, "work")
    asked = editor.permission()
    (diff,) = asked.call.content
    assert (diff.path, diff.old_text, diff.new_text) == (str(project / "a.txt"), None, "new\n")
    asked.choose("Allow for this chat")
    asked = editor.permission()
    assert "touch b.txt" in asked.call.content[0].content.text
    asked.choose("Deny")
    assert turn.result(60).stop_reason == "end_turn"
    assert [file.name for file in project.glob("*.txt")] == ["a.txt"]
    edit, command = editor.calls()
    assert (edit["kind"], edit["status"], edit["content"][0]["newText"]) == (
        "edit",
        "completed",
        "new\n",
    )
    assert edit["locations"] == [{"path": str(project / "a.txt")}]
    assert (command["kind"], command["status"]) == ("execute", "failed")


def test_the_page_may_answer_first_and_a_cancel_invents_no_refusal(editor, live, model, project):
    session = editor.new(project)
    model.on("work", *(tools.run("claude", f"touch {name}") for name in "ab"))
    turn = editor.begin(session, "work")
    editor.permission()
    live.answer(live.turns(session)[0]["parts"][-1], "allow", chat=session).raise_for_status()
    second = editor.permission()
    assert "$/cancel_request" in [message.get("method") for message in editor.received]
    with pytest.raises(RequestError, match="still answering"):
        editor.say(session, "meanwhile")
    second.set_result({"outcome": "cancelled"})
    editor.call("cancel", session_id=session)
    assert turn.result(60).stop_reason == "cancelled"
    first, last = (p["status"] for p in live.turns(session)[0]["parts"] if p["type"] == "approval")
    assert (first, last in ("withdrawn", "expired")) == ("allowed", True)
    assert [call["status"] for call in editor.calls()] == ["completed", "failed"]

    model.on("at once", Step("a b", hold=1))
    turn = editor.begin(session, "at once")
    editor.call("cancel", session_id=session)
    assert turn.result(60).stop_reason == "cancelled"
    assert not live.get(f"/api/chats/{session}")["busy"]


def test_questions_commands_and_what_is_attached(editor, live, model, project):
    write_files(project, {".claude/commands/greet.md": "Say GREETING to $ARGUMENTS"})
    live.trust(project)
    server = schema.McpServerStdio(name="tools", command="/bin/false", args=[], env=[])
    session = editor.new(project, mcp_servers=[server])
    editor.say(session, "/greet them")
    assert "Say GREETING to them" in model.last.raw
    assert "MCP servers are not passed on" in editor.text()
    (listed,) = editor.updates("available_commands_update")
    assert "greet" in [command["name"] for command in listed["availableCommands"]]

    Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    selection = schema.TextResourceContents(uri="file:///src/a.py#L1:2", text="UNSAVED = 1")
    picture = base64.b64encode(png.getvalue()).decode()
    blocks = [
        schema.ResourceContentBlock(type="resource_link", name="b", uri="file:///src/my%20b.py"),
        schema.EmbeddedResourceContentBlock(type="resource", resource=selection),
        schema.ImageContentBlock(type="image", data=picture, mime_type="image/png"),
    ]
    model.on("/etc", tools.question("claude", "Which?", "Red", "Blue"), Step("Done."))
    turn = editor.begin(session, "/etc is wrong in", *blocks)
    editor.permission().choose("Blue")
    assert turn.result(60).stop_reason == "end_turn"
    assert live.turns(session)[-1]["message"] == "/etc is wrong in /src/my b.py /src/a.py#L1:2"
    assert ["UNSAVED = 1" in model.last.raw, "image/png" in model.last.raw] == [True, True]
    assert "Blue" in model.last.results[-1]


def test_chats_are_listed_loaded_and_resumed(world, open_editor, project):
    engines_file(world)
    demo = world.serve()
    demo.say("plain", chat="plain")
    demo.say("first", "codex", project=str(project), access="read")
    chat = demo.get("/api/chats/c/export", format="json")
    (first,), chat["chat"]["head"] = chat["turns"], "t59"
    ids = [None, *(f"t{number}" for number in range(60))]
    chat["turns"] = [first | {"turnId": b, "parentId": a, "message": b} for a, b in pairwise(ids)]
    demo.http.delete("/api/chats/c")
    assert "import.ended" in demo.http.post("/api/imports/json", json=chat).text

    editor = open_editor()
    assert len(editor.call("list_sessions").sessions) == 2
    (listed,) = editor.call("list_sessions", cwd=str(project)).sessions
    assert (listed.session_id, listed.title) == ("c", "first")
    loaded = editor.call("load_session", session_id="c", cwd=str(project), mcp_servers=[])
    assert [text for role, text in dialogue(editor) if role == "user"] == ids[1:]
    chosen = {option.id: option.current_value for option in loaded.config_options}
    assert (chosen["model"], chosen["mode"]) == ("codex", "read")
    editor.choose("c", "mode", "edit")
    assert demo.get("/api/chats/c")["access"] == "edit"
    demo.say("edited", parentId="t3")
    eventually(lambda: "another branch" in editor.text())
    demo.post("/api/engines", key="work", **work_entry())
    eventually(lambda: "Claude (work)" in json.dumps(editor.updates("config_option_update")))
    editor.call("close_session", session_id="c")

    before = len(dialogue(editor))
    editor.call("resume_session", session_id="plain", cwd=str(project))
    assert len(dialogue(editor)) == before
    assert editor.say("plain", "again") == "end_turn"
    assert demo.turns("plain")[-1]["project"] is None
    for session in ("c", "unknown"):
        with pytest.raises(RequestError) as raised:
            editor.say(session, "hello")
        assert raised.value.code == -32002


def test_with_no_server_one_editor_serves_and_the_next_takes_over(world, open_editor, project):
    first, second = open_editor(), open_editor()
    first.new(project)
    session = second.new(project)
    second.say(session, "one")
    assert world.run("serve", project, "--no-browser").stdout.startswith("http://127.0.0.1:")
    first.close()
    assert second.say(session, "two") == "end_turn"
    second.close()
    assert [turn["message"] for turn in world.serve().turns(session)] == ["one", "two"]


def test_what_cannot_be_done_gets_an_error_and_the_rest_goes_on(world, demo, open_editor, project):
    with pytest.raises(RequestError, match="in demo mode, not live"):
        open_editor("--live").new(project)
    editor = open_editor()
    with pytest.raises(RequestError, match="missing"):
        editor.new(project / "missing")
    with pytest.raises(RequestError, match="must be one of: claude"):
        editor.choose(editor.new(project), "model", "nobody")

    lines = ["{", "[]", '{"id":1,"method":"session/fork"}', '{"id":2,"method":"session/new"}']
    lines += ['{"id":"3","method":"initialize","params":{"protocolVersion":7}}', ""]
    answers = [
        json.loads(line)
        for line in world.run("acp", stdin="\n".join(lines).encode()).stdout.splitlines()
    ]
    assert sorted(each["error"]["code"] for each in answers[:4]) == [-32700, -32602, -32601, -32600]
    assert (answers[4]["id"], answers[4]["result"]["protocolVersion"]) == ("3", 1)


@pytest.mark.parametrize(
    "wrong", [{"status": "done"}, {"titel": "x"}, {"content": [{"type": "diff"}]}]
)
def test_the_schema_notices_a_wrong_message(wrong):
    def message(**fields):
        update = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "x", **fields}
        return {"method": "session/update", "params": {"sessionId": "s", "update": update}}

    validate(None, message())
    with pytest.raises(jsonschema.ValidationError):
        validate(None, message(**wrong))
