"""Exports, and what becomes of one that is imported again, whole or tampered with."""

import base64
import codecs
import json

import pytest

from tests.support import tools
from tests.support.model import Step
from tests.support.outside import picture
from tests.support.world import eventually
from tests.transfer.terminal import kinds, restore, said


def export(server, chat="c"):
    return server.get(f"/api/chats/{chat}/export", format="json")


def markdown(server, chat="c"):
    return server.http.get(f"/api/chats/{chat}/export").text


@pytest.fixture
def elsewhere(world):
    """Another store."""
    return world.serve("--live", "--data-dir", world.root / "elsewhere")


@pytest.fixture
def document(demo):
    attachment = demo.upload("notes.txt", "メモ".encode()).json()["attachmentId"]
    demo.say("one", attachments=[attachment])
    demo.say("two", "codex")
    return export(demo)


def test_a_whole_chat_comes_back_without_loss(live, elsewhere, model):
    red = picture((3, 3), "red")
    attachment = live.upload("red.png", red).json()["attachmentId"]
    first = live.say("one", attachments=[attachment], requestId="first").turn_id
    live.say("abandoned", "claude")
    model.on("long", Step(["word " * 120_000]))
    live.say("long", "claude", parentId=first)
    told = live.say("three 三", "codex").turn_id
    held = model.on("four", Step("cut short", hold=1))
    with live.sending("four") as stream:
        assert held.reached.wait(60)
        live.post("/api/chats/c/queue", message="later", provider="codex")
        live.interrupt()
        stream.finish()
    exported = export(live)
    assert [len(exported[name]) for name in ("turns", "summaries", "queue")] == [5, 1, 1]

    ended = restore(elsewhere, exported)
    assert (ended["chatId"], ended["added"], kinds(ended)) == ("c", 5, ["queue"])
    assert export(elsewhere) == exported
    for route in ("/api/chats/c", f"/api/chats/c/turns/{told}/handoff", "/api/search?q=abandoned"):
        assert elsewhere.http.get(route).json() == live.http.get(route).json()
    assert elsewhere.http.get(f"/api/attachments/{attachment}").content == red
    assert elsewhere.say("five", "codex").handoff[0] == "rebuilt"


def test_a_store_that_has_the_chat_gains_only_what_it_lacks(live, elsewhere):
    live.say("one")
    old = export(live)
    restore(elsewhere, old)
    elsewhere.say("there")
    here = live.say("here").turn_id
    live.http.patch("/api/chats/c", json={"title": "Renamed"})

    assert restore(live, old)["added"] == 0
    assert said(live)[-1] == ("here", "re: here")
    assert restore(live, export(elsewhere))["added"] == 1
    assert said(live) == [("one", "re: one"), ("there", "re: there")]
    assert live.get("/api/chats/c")["title"] == "Renamed"
    assert live.say("on", parentId=here).handoff == ("reused", 0)


def test_a_reply_that_is_streaming_is_exported_so_far(live, elsewhere, model):
    held = model.on("slow", Step("so far and further", hold=2))
    with live.sending("slow") as stream:
        assert held.reached.wait(60)
        eventually(lambda: "so far" in json.dumps(export(live)))
        early = export(live)
        assert early["turns"][0]["status"] == "interrupted"
        held.release.set()
        stream.finish()
    restore(elsewhere, early)
    assert restore(elsewhere, export(live))["added"] == 1
    assert restore(elsewhere, early)["added"] == 0
    assert said(elsewhere) == [("slow", "so far and further")]


def test_another_chat_with_the_same_id_is_left_alone(document, elsewhere):
    elsewhere.say("unrelated")
    chat = restore(elsewhere, document)["chatId"]
    assert said(elsewhere) == [("unrelated", "re: unrelated")]
    assert [prompt for prompt, _ in said(elsewhere, chat)] == ["one", "two"]
    again = restore(elsewhere, document)
    assert (again["chatId"], again["added"]) == (chat, 0)

    document["turns"].append(export(elsewhere)["turns"][0])
    assert restore(elsewhere, document)["error"]["kind"] == "conflict"


def test_a_file_brings_no_power(world, live, elsewhere, model, project):
    model.on("write", tools.write("claude", project / "a.txt", "hello"), Step("Written."))
    with live.sending("write", project=str(project)) as stream:
        live.answer(stream.approval(), "allowForChat")
        rule, turn_id = stream.of("approval.requested")[0]["approval"]["rule"], stream.turn_id
        stream.finish()
    (session,) = world.home.glob(".claude/projects/*/*.jsonl")
    before, exported = session.read_bytes(), export(live)
    assert session.stem not in json.dumps(exported)
    assert "allowed" not in exported["chat"]

    planted = world.root / "planted"
    exported["chat"] |= {"access": "full", "allowed": [rule]}
    (turn,) = exported["turns"]
    turn["anchor"] = {"provider": "claude", "profile": str(project), "session": session.stem}
    turn["anchor"]["mark"] = "x"
    turn["changes"] |= {"before": f"--output={planted}", "after": f"--output={planted}"}
    queued = {"chatId": "other", "message": "queued", "provider": "claude", "access": "full"}
    exported["queue"] = {"q": queued | {"type": "enqueue", "project": str(world.root)}}
    assert kinds(restore(elsewhere, exported)) == ["access", "queue"]

    changes = elsewhere.turns()[0]["changes"]
    assert (changes["before"], changes["after"], changes["files"][0]["path"]) == ("", "", "a.txt")
    assert elsewhere.http.post(f"/api/chats/c/turns/{turn_id}/undo").is_error
    assert (planted.exists(), (project / "a.txt").exists()) == (False, True)
    (entry,) = export(elsewhere)["queue"].values()
    assert (entry["chatId"], entry["access"], "project" in entry) == ("c", "ask", False)
    model.on("again", tools.write("claude", project / "a.txt", "again"))
    with elsewhere.sending("again") as stream:
        assert stream.approval()["rule"] == rule
        assert stream.handoff == ("rebuilt", 1)
        elsewhere.interrupt()
    assert session.read_bytes() == before


@pytest.mark.parametrize("name", ["gone", "a\0b", "x" * 300], ids=["gone", "NUL", "too long"])
def test_a_missing_folder_leaves_a_plain_chat(document, elsewhere, world, name):
    document["chat"] |= {"project": str(world.root / name), "access": "read"}
    assert kinds(restore(elsewhere, document)) == ["project"]
    assert elsewhere.say("three").status == "completed"


def test_the_way_it_is_saved_makes_no_difference(document, elsewhere):
    text = json.dumps(document | {"novelty": 1}, indent=2, sort_keys=True).replace("\n", "\r\n\r\n")
    restore(elsewhere, codecs.BOM_UTF8 + text.encode())
    assert export(elsewhere) == document


def test_a_bad_file_is_refused_whole_with_its_cause(document, elsewhere):
    first, second = document["turns"]
    (upload,) = document["attachments"]
    binary = base64.b64encode(b"\xff\0").decode()
    changes = {
        "from a newer Claudex": {"version": 2, "turns": "another shape"},
        "`format` is not": {"format": "other"},
        "is missing, or is not before it": {"turns": [second]},
        "is not before it": {"turns": [first | {"parentId": second["turnId"]}, second]},
        "is there twice": {"turns": [first, second, second]},
        f"turn {second['turnId']} is missing": {"turns": [first]},
        "turn nobody is missing": {"turns": [first, second | {"rivalId": "nobody"}]},
        "'../x' is not an id": {"chat": document["chat"] | {"chatId": "../x"}},
        "not a time": {"turns": [first, second | {"createdAt": 1e30}]},
        "$.provider": {"turns": [first, second | {"provider": "Not a key"}]},
        f"{upload['attachment']['attachmentId']} is missing": {"attachments": []},
        "notes.txt is not a PNG": {"attachments": [upload | {"data": binary}]},
    }
    files = {cause: json.dumps(document | change).encode() for cause, change in changes.items()}
    files |= {"truncated": json.dumps(document).encode()[:-9], "not a whole JSON export": b""}
    for cause, file in files.items():
        failed = restore(elsewhere, file)
        assert (failed["type"], failed["error"]["kind"]) == ("import.failed", "bad_request")
        assert cause in failed["error"]["message"]
    assert elsewhere.get("/api/chats")["chats"] == []


def test_markdown_is_the_current_branch(live, model, project):
    first = live.say("# Not a <b>heading\n\nreally", project=str(project), access="full").turn_id
    live.say("abandoned")
    fenced = Step("Look:\n\n```sh\nunclosed")
    model.on("run", tools.run("codex", "echo `date`; exit 3", text="Running."), fenced)
    live.say("run", "codex", parentId=first)
    text = markdown(live)
    assert text.startswith(f"# # Not a \\<b>heading really\n\nProject: `{project}`\n\n## You · 2")
    assert " UTC\n\n> # Not a <b>heading\n>\n> really\n\n## Claude · " in text
    assert text.endswith(
        f"> run\n\n## Codex · {model.last.body['model']}\n\nRunning.\n\n"
        "- Command `` echo `date`; exit 3 `` (exit 3)\n\nLook:\n\n```sh\nunclosed\n```\n"
    )
    assert "abandoned" not in text


def test_the_routes_refuse_what_is_not_there(demo):
    demo.say("one")
    statuses = {
        ("GET", "/api/chats/none/export", None): 404,
        ("GET", "/api/chats/none/terminal", None): 404,
        ("GET", "/api/chats/c/export?format=pdf", None): 400,
        ("POST", "/api/imports", '{"provider": "codex", "sessionId": "../*"}'): 404,
        ("POST", "/api/imports", '{"path": "relative.jsonl"}'): 404,
        ("POST", "/api/imports", '{"provider": "codex"}'): 400,
    }
    for (method, route, body), status in statuses.items():
        assert demo.http.request(method, route, content=body).status_code == status, route
