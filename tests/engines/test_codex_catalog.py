"""Codex's model catalog is printed once for all project chats, until it may have changed."""

import pytest

from claudex.protocol.workspace import Workspace
from tests.support.desk import Desk
from tests.support.fake_codex import FAMILY, HELLO

PROJECT = Workspace("/project", "/project", "edit")


def answer(**fields):
    """A new machine's first turn. Gives what it ran, and what it learned."""
    desk = Desk("codex")
    turn = desk.send("Hello", **fields).turn
    assert (turn.status, turn.anchor.family) == ("completed", FAMILY)
    return [cli.argv[1] for cli in desk.stage.clis], desk.learned


def test_a_project_chat_uses_what_another_learned_and_a_plain_chat_does_not():
    started, (learned,) = answer(workspace=PROJECT)
    assert started == ["debug", "app-server"]
    assert answer(workspace=PROJECT, learned=learned) == (["app-server"], [])
    assert answer(learned=learned)[0] == ["debug", "app-server"]


@pytest.mark.parametrize(
    "change",
    [
        {"initialize": {"userAgent": "claudex/0.200.0"}},
        {"model/list": {"data": [*HELLO["model/list"]["data"], {"id": "newer"}]}},
    ],
)
def test_a_new_version_or_model_has_it_printed_again(monkeypatch, change):
    _, (learned,) = answer(workspace=PROJECT)
    for method, result in change.items():
        monkeypatch.setitem(HELLO, method, result)
    started, (newer,) = answer(workspace=PROJECT, learned=learned)
    assert started == ["app-server", "debug", "app-server"]
    assert answer(workspace=PROJECT, learned=newer)[0] == ["app-server"]


def test_the_gateway_passes_it_from_one_chat_to_the_next(world, project):
    real, log = world.env["CODEX_PATH"], world.root / "started"
    (counting := world.root / "codex").write_text(f'#!/bin/sh\necho $1 >>{log}\nexec {real} "$@"')
    counting.chmod(0o700)
    world.env["CODEX_PATH"] = str(counting)
    server = world.serve("--live")
    server.say("one", "codex", "first", project=str(project), access="edit")
    log.write_text("")
    server.say("two", "codex", "second", project=str(project), access="edit")
    assert log.read_text() == "app-server\n"
