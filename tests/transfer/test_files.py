"""Session files that are untidy, damaged or large."""

import codecs
import json
import uuid

import pytest

from claudex import app, settings
from claudex.engines import imported_turn
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.transfer import session_import, sessions, terminals
from tests.support import tools
from tests.support.engines import ENGINES, IDENTITIES
from tests.support.model import Step
from tests.transfer import terminal as client
from tests.transfer.terminal import Terminal, import_session, kinds, said


@pytest.fixture
def file(world, model, provider, project):
    model.on("one", tools.run(provider, "echo a"), Step("First."))
    terminal = Terminal(world, provider, project)
    for prompt in ("one", "two 二", "three"):
        terminal.say(prompt)
    return terminal.files[0]


def read(path):
    found = sessions.Sessions(ENGINES, {"HOME": str(path.parent)})
    reader = found.reader(found.describe(path))
    turns = [copied.turn for copied in reader.turns() if copied]
    return turns, [warning.message for rows in reader.files for warning in rows.warnings()]


def write_claude(world, contents):
    """A session of the least that Claude Code needs, whose rows take turns to speak."""
    path = world.home / f".claude/projects/made/{uuid.uuid4()}.jsonl"
    path.parent.mkdir(parents=True)
    with path.open("w") as file:
        for number, content in enumerate(contents):
            role, message = ("user", "assistant")[number % 2], {"content": content, "model": "m"}
            place = {"uuid": f"row{number}", "parentUuid": f"row{number - 1}" if number else None}
            print(json.dumps({"type": role, "message": message} | place), file=file)
    return path


def test_an_untidy_file_gives_what_a_clean_one_does(file):
    clean = file.read_bytes()
    expected = read(file)
    assert ([turn.message for turn in expected[0]], expected[1]) == (["one", "two 二", "three"], [])
    unknown = b'{"type": "novelty", "message": 1, "payload": [], "parentUuid": {}}\n[]\n'
    untidy = {
        "a byte order mark": codecs.BOM_UTF8 + clean,
        "CRLF": clean.replace(b"\n", b"\r\n"),
        "blank lines": b"\n" + clean.replace(b"\n", b"\n \n\n"),
        "unknown rows": unknown + clean.replace(b"\n", b"\n" + unknown),
        "no last newline": clean.rstrip(),
        "a half-written last line": clean + '{"type": "user", "message": "二'.encode()[:-1],
    }
    for cause, data in untidy.items():
        file.write_bytes(data)
        assert read(file) == expected, cause


def test_a_damaged_line_is_named_and_costs_only_itself(file):
    lines = file.read_bytes().splitlines(keepends=True)
    damaged = [n for n, line in enumerate(lines, 1) if b'"First."' in line]
    file.write_bytes(b"".join(x[:40] + b"\n" if b'"First."' in x else x for x in lines))
    turns, (warning,) = read(file)
    assert [turn.text for turn in turns] == ["", "re: two 二", "re: three"]
    assert warning.endswith(f"left out: {', '.join(map(str, damaged))}.")


def test_a_line_that_was_half_written_comes_with_the_next_import(demo, world):
    path = write_claude(world, ["one", "First.", "two"])
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    chat = import_session(demo, path=str(path))["chatId"]
    assert (said(demo, chat), client.terminals(demo, chat)[0]["grown"]) == (
        [("one", "First.")],
        False,
    )
    path.write_bytes(whole)
    assert client.terminals(demo, chat)[0]["grown"]
    assert import_session(demo, path=str(path))["added"] == 1


def test_turns_that_an_older_codex_rolled_back_are_left_out(tmp_path):
    def message(role, text):
        return "response_item", {"type": "message", "role": role, "content": [{"text": text}]}

    rows = [("session_meta", {"id": str(uuid.uuid4())}), message("user", "<environment_context>")]
    for text in ("one", "two", "three"):
        rows += [message("user", text), message("assistant", f"re: {text}")]
    rows += [("event_msg", {"type": "thread_rolled_back", "num_turns": 2}), message("user", "two")]
    lines = (json.dumps({"timestamp": n, "type": t, "payload": p}) for n, (t, p) in enumerate(rows))
    (path := tmp_path / "rollout.jsonl").write_text("\n".join(lines))
    assert [(turn.message, turn.text) for turn in read(path)[0]] == [
        ("one", "re: one"),
        ("two", ""),
    ]


def test_half_a_surrogate_and_a_broken_image_do_not_stop_it(demo, world):
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    prompt = [{"type": "image", "source": source}, {"type": "text", "text": "a\ud83d"}]
    ended = import_session(demo, path=str(write_claude(world, [prompt, "b\udc00"])))
    assert kinds(ended) == ["attachment"]
    assert said(demo, ended["chatId"]) == [("a\ufffd", "b\ufffd")]


def test_the_list_reads_only_the_head_of_a_file(demo, world):
    path = write_claude(world, ["late"])
    path.write_bytes(b'{"type": "other"}\n' * (sessions.HEAD_BYTES // 10) + path.read_bytes())
    (path.parent / f"{uuid.uuid4()}.jsonl").touch()
    (path.parent / f"{uuid.uuid4()}.jsonl").mkdir()
    (session,) = client.sessions(demo)
    assert session["title"] == ""
    assert demo.get(f"/api/chats/{import_session(demo, session)['chatId']}")["title"] == "late"


def test_one_endless_turn_keeps_every_action_but_not_all_their_output(world):
    contents = ["work"]
    for number in range(300):
        call = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": "ls"}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "x" * 8_000}
        contents += [[call], [result]]
    (turn,), _ = read(write_claude(world, contents))
    assert [action.status for action in turn.actions] == ["done"] * 300
    assert sum(action.output.count("x") for action in turn.actions) == imported_turn.MAX_DETAIL
    assert turn.actions[-1].output.strip() == "[… 8,000 characters left out …]"
    assert [part.kind for part in turn.parts if part not in turn.actions] == ["import"]


async def test_an_import_that_was_stopped_is_taken_up(world):
    path = write_claude(world, [f"{number} {'x' * 2_000}" for number in range(600)])
    session, progress = sessions.Sessions(ENGINES, {}).describe(path), []
    (no_settings := world.root / "empty.env").touch()
    chosen = settings.load(world.env, data_dir=world.root, env_file=no_settings)
    async with app.open_gateway(chosen) as gateway:

        async def stop(_):
            for chat in (await gateway.perform(c.ListChats()))["chats"]:
                await gateway.perform(c.Interrupt(chat["chatId"]))

        async def note(event):
            progress.append((event.done, event.total))

        with pytest.raises(Refusal, match="It was stopped"):
            await session_import.run(gateway, session, stop)
        (chat,) = (await gateway.perform(c.ListChats()))["chats"]
        held = len((await gateway.perform(c.GetChat(chat["chatId"], limit=500)))["turns"])
        assert 0 < held < 300
        assert (await terminals.of_chat(gateway.services, chat["chatId"]))[0]["grown"]

        ended = await session_import.run(gateway, session, note)
    assert (ended.chat_id, ended.added, ended.warnings) == (chat["chatId"], 300 - held, [])
    assert progress == sorted(progress)
    assert progress[0] < progress[-1] == (session.bytes, session.bytes)


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00", "9999-12-31T23:59:59-23:59", "1969-01-01"])
def test_a_time_that_an_export_could_not_hold_is_dropped(time):
    assert (
        imported_turn.TurnBuilder(IDENTITIES["claude"], imported_turn.Prompt("k", "Hi"), time)
        .build()
        .turn.created_at
        == 0
    )
