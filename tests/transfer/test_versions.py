"""Sessions as other releases and the editors' extensions write them, and the list of them."""

import json
import os
import uuid

import pytest

from claudex.engines.session_file import RowFile
from claudex.transfer.sessions import Sessions
from tests.support.engines import ENGINES

REMINDER = "<system-reminder>\nBe brief.\n</system-reminder>"
COMMAND = "<command-name>/tidy</command-name>\n<command-args>the shed</command-args>"


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def claude(home, *contents, orphans=(), more=()):
    """The user and the model take turns to speak."""
    rows = [
        {
            "type": ("user", "assistant")[number % 2],
            "message": {"content": content, "model": "m"},
            "uuid": f"row{number}",
            "parentUuid": None if number in (0, *orphans) else f"row{number - 1}",
        }
        for number, content in enumerate(contents)
    ]
    return write(home / f".claude/projects/made/{uuid.uuid4()}.jsonl", [*rows, *more])


def codex(home, *items, bare=False):
    meta = {"id": str(uuid.uuid4()), "timestamp": "2025-08-12T09:00:00.000Z", "instructions": None}
    if bare:
        rows = [meta, *(row for item in items for row in ({"record_type": "state"}, item))]
    else:
        rows = [{"type": "session_meta", "payload": meta}]
        rows += [{"type": "response_item", "payload": item} for item in items]
    return write(home / f".codex/sessions/2025/08/12/rollout-{meta['id']}.jsonl", rows)


def message(role, text):
    return {"type": "message", "id": None, "role": role, "content": [{"text": text}]}


def read(home):
    """Its one session, the turns, and the warnings."""
    sessions = Sessions(ENGINES, {"HOME": str(home)})
    ((_, session),) = sessions.heads()
    reader = sessions.reader(session)
    turns = [copied.turn for copied in reader.turns() if copied]
    assert not session.hidden
    return session, turns, [words.message for words in reader.missing]


def said(turns):
    return [(turn.message, turn.text) for turn in turns]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (f"{REMINDER}\ntwo", "two"),
        (f"{REMINDER}{REMINDER}\ntwo\n{REMINDER}\n{REMINDER}\n", "two"),
        ("<ide_opened_file>a.py</ide_opened_file>two", "two"),
        ([{"type": "text", "text": REMINDER}, {"type": "text", "text": "two"}], "two"),
        ("<system-reminder> is what?", "<system-reminder> is what?"),
        ("<bash-input> is what?", "<bash-input> is what?"),
        (f"I saw\n{REMINDER}\nWhy?", f"I saw\n{REMINDER}\nWhy?"),
    ],
)
def test_what_claude_code_adds_goes_and_what_was_typed_stays(tmp_path, written, typed):
    claude(tmp_path, "one", "First.", written, "Second.")
    assert said(read(tmp_path)[1]) == [("one", "First."), (typed, "Second.")]


def test_a_reply_with_no_parent_follows_the_row_before(tmp_path):
    claude(tmp_path, "one", "First.", "two", "Second.", orphans=[1, 3])
    _, turns, warnings = read(tmp_path)
    assert (said(turns), warnings) == ([("one", "First."), ("two", "Second.")], [])


def test_turns_before_a_second_beginning_are_counted(tmp_path):
    claude(tmp_path, "one", "First.", "two", "Second.", "three", "Third.", orphans=[4])
    _, turns, (warning,) = read(tmp_path)
    assert (said(turns), warning[-12:]) == ([("three", "Third.")], "left out: 2.")


def test_a_command_is_a_title(tmp_path):
    claude(tmp_path, COMMAND, "Tidied.")
    session, turns, _ = read(tmp_path)
    assert (session.title, said(turns)) == ("/tidy the shed", [("/tidy the shed", "Tidied.")])


def test_a_session_has_the_name_that_its_user_gave_it(tmp_path):
    named = [{"type": "custom-title", "customTitle": "Shed"}, {"type": "ai-title", "aiTitle": "X"}]
    claude(tmp_path / "a", "one", "x" * 100_000, more=named)
    session_id = codex(tmp_path / "b", message("user", "one")).stem[-36:]
    names = [{"id": session_id, "thread_name": name} for name in ("Old", "Shed")]
    write(tmp_path / "b/.codex/session_index.jsonl", names)
    assert [read(tmp_path / home)[0].title for home in "ab"] == ["Shed", "Shed"]


def test_the_editors_context_is_kept_apart_from_the_request(tmp_path):
    context = "# Context from my IDE setup:\n\n## Active file: shed.py"
    codex(tmp_path, message("user", f"{context}\n\n## My request for Codex:\nPaint the shed\n"))
    session, (turn,), _ = read(tmp_path)
    assert (session.title, turn.message, turn.expansion) == (*["Paint the shed"] * 2, context)


def test_a_rollout_of_bare_items_is_read_with_its_work(tmp_path):
    def shell(key, *command):
        arguments = json.dumps({"command": command})
        return {"type": "function_call", "name": "shell", "call_id": key, "arguments": arguments}

    def output(key, text, code, wrap=lambda content: content):
        content = json.dumps({"output": text, "metadata": {"exit_code": code}})
        return {"type": "function_call_output", "call_id": key, "output": wrap(content)}

    path = codex(
        tmp_path,
        message("user", "<environment_context>\nCurrent working directory: /shed\nSandbox: none"),
        message("user", "go on"),
        shell("a", "ls"),
        output("a", "rake\n", 0),
        {"type": "local_shell_call", "call_id": "b", "action": {"command": ["false"]}},
        output("b", "", 1, lambda content: {"content": content, "success": False}),
        shell("c", "apply_patch", "*** Begin Patch\n*** Add File: paint\n+red\n*** End Patch"),
        output("c", "Success.", 0),
        message("assistant", "First."),
        message("user", "go on"),
        message("assistant", "Second."),
        bare=True,
    )
    session, turns, _ = read(tmp_path)
    assert (session.project, said(turns)) == ("/shed", [("go on", "First."), ("go on", "Second.")])
    assert len({turn.turn_id for turn in turns}) == 2
    assert {(turn.status, turn.created_at) for turn in turns} == {("completed", 1754989200)}
    assert [(part.kind, part.title, part.status, part.output) for part in turns[0].parts[:3]] == [
        ("command", "ls", "done", "rake\n"),
        ("command", "false", "failed", ""),
        ("edit", "paint", "done", "Success."),
    ]
    assert Sessions(ENGINES, {"HOME": str(tmp_path)}).has_grown("codex", "", str(path), 0)


def test_only_the_files_that_are_reached_are_read(tmp_path, monkeypatch):
    for number in range(9):
        os.utime(newest := claude(tmp_path, "one"), (number, number))
    opened, rows = set(), RowFile.__iter__
    monkeypatch.setattr(RowFile, "__iter__", lambda file: opened.add(file.path) or rows(file))
    next(Sessions(ENGINES, {"HOME": str(tmp_path)}).heads())
    assert opened == {newest}


def test_the_list_is_paged_and_filtered(demo, world):
    for number in range(7):  # Pairs of the same age, so that a page ends within one.
        path = claude(world.home, f"{('Paint', 'Tidy')[number % 2]} shed {number}")
        os.utime(path, (number // 2, number // 2))

    def pages(**query):
        page = demo.http.get("/api/sessions", params=query).json()
        rest = pages(**query | {"before": page["next"]}) if page["next"] else []
        return [[session["title"] for session in page["sessions"]], *rest]

    (everything,) = demo.get("/api/sessions").values()
    titles = [session["title"] for session in everything]
    assert pages(limit=2) == [titles[:2], titles[2:4], titles[4:6], titles[6:]]
    assert pages(limit=3, q="SHED tidy") == [["Tidy shed 5", "Tidy shed 3", "Tidy shed 1"]]
