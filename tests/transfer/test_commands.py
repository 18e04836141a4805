"""`claudex import`, `export`, `handback` and `chats`."""

import json
import time

import pytest

from claudex.cli.listing import ProgressLine
from tests.transfer.terminal import Terminal


def test_a_session_is_listed_imported_found_and_exported(world, project, provider):
    terminal = Terminal(world, provider, project)
    terminal.say("a needle \x1b[2J\nin hay")
    (row,) = world.run("import").stdout.splitlines()
    session_id, engine, *_ = row.split()
    assert engine == provider
    assert row.endswith("project  a needle [2J in hay")

    done = world.run("import", session_id[:8])
    chat = done.stdout.strip()
    assert "Brought in 1 turn." in done.stderr
    again = world.run("import", terminal.files[0].relative_to(world.root))
    assert (again.stdout.strip(), "Nothing was new." in again.stderr) == (chat, True)
    assert world.run("chats").stdout.startswith(f"{chat}  20")
    assert world.run("chats", "NEEDLE", "hay").stdout.startswith(f"{chat}  a needle")
    assert world.run("chats", "thimble").stdout == world.run("chats", "--archived").stdout == ""
    assert "> in hay\n" in world.run("export", chat).stdout


def test_an_export_imports_into_another_data_folder(world, demo):
    demo.say("one")
    assert world.run("export", "c", "-o", "chat.json").stdout == ""
    assert world.run("import", "chat.json", "--data-dir", "other").stdout == "c\n"
    again = world.run("export", "c", "--format", "json", "--data-dir", "other").stdout
    assert again == (world.root / "chat.json").read_text()
    assert json.loads(again)["turns"][0]["message"] == "one"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["import", "0123"], "begins with '0123': none"),
        (["import", "absent.json"], "Cannot read absent.json"),
        (["import", "kept.jsonl"], "is not a session file"),
        (["import", "kept.md"], "not a whole JSON export"),
        (["export", "absent", "-o", "kept.md"], "There is no chat 'absent'"),
        (["export", "../c"], "chatId"),
        (["export", "c", "-o", "absent/c.md"], "Cannot write absent/c.md"),
        (["handback", "c", "--engine", "codex"], "--live"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(world, demo, args, cause):
    demo.say("one")
    for name in ("kept.md", "kept.jsonl"):
        (world.root / name).write_text("kept")
    done = world.run(*args)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert (world.root / "kept.md").read_text() == "kept"


def test_progress_shows_only_for_long_work_and_does_not_flood_a_log(monkeypatch, capsys):
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    meter = ProgressLine()
    for seconds in (0.1, 1, 2, 3):
        monkeypatch.setattr(time, "monotonic", lambda now=seconds: now)
        meter.show(f"at {seconds}")
    assert capsys.readouterr() == ("", "at 1\nat 3\n")
