"""What a second account and an editor cost, beside the first account and the API."""

import tempfile
from contextlib import closing
from pathlib import Path

from bench.figures import target
from bench.first_text import PAUSE_SECONDS, first_text, interleaved, timed
from tests.support.accounts import add_engines, work_entry
from tests.support.editor import Editor
from tests.support.world import World

ROUNDS = 20


def second_account(server):
    print(f"First text on a later turn, in ms, {ROUNDS} times a side")
    sides = {
        name: lambda prompt, key=key: first_text(server, key, key, prompt)
        for name, key in {"built in": "claude", "added": "work"}.items()
    }
    built_in, added = interleaved(sides, ROUNDS, PAUSE_SECONDS, 3)
    return target("An added account", added / built_in, 1.2)


def through_an_editor(world, server):
    print(f"A whole later turn in a project, in ms, {ROUNDS} times a side")
    for name in ("api", "editor"):
        (world.root / name).mkdir()
    with closing(Editor(world)) as editor:
        session, project = editor.new(world.root / "editor"), str(world.root / "api")
        sides = {
            "the API": timed(lambda prompt: server.say(prompt, chat="api", project=project)),
            "claudex acp": timed(lambda prompt: editor.say(session, prompt)),
        }
        direct, bridged = interleaved(sides, ROUNDS, PAUSE_SECONDS, 3)
    return target("A turn through claudex acp", bridged / direct, 1.3)


def main():
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        add_engines(world, work=work_entry())
        server = world.serve("--live")
        return all([second_account(server), through_an_editor(world, server)])
