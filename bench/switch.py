"""The wait for a reply's first text after a switch, in a long plain chat and after much work."""

import json
import re
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from bench.bare import BareClaude, BareCodex
from bench.figures import target
from bench.first_text import LONG_PAUSE_SECONDS, chat_ids, first_text, interleaved
from tests.support import tools
from tests.support.api import Stream
from tests.support.engines import ENGINES, NAMES
from tests.support.entries import Said
from tests.support.model import Step
from tests.support.world import World

BARE = {"claude": BareClaude, "codex": BareCodex}
EXCHANGES = 50
ACTIONS = 200
REPLY = "A reply of about a hundred words. " * 15
WARNING_SECONDS = 5


def export(server, chat):
    return server.http.get(f"/api/chats/{chat}/export", params={"format": "json"}).text


def import_copy(server, exported, source):
    """A copy of the chat, which no engine has seen."""
    chat, renamed = next(chat_ids), defaultdict(lambda: uuid.uuid4().hex)
    copy = re.sub(r"\b[0-9a-f]{32}\b", lambda found: renamed[found[0]], exported)
    response = server.http.post("/api/imports/json", content=copy.replace(source, chat))
    assert Stream(response).until("import.ended")["added"]
    return chat


def long_chat(world, provider, rounds=8):
    world.env["CLAUDEX_SPARE"] = "on"
    server, source, other = world.serve("--live"), next(chat_ids), ENGINES.after(provider)
    for number in range(EXCHANGES):
        world.model.on(f"question {number}", Step([REPLY]))
        server.say(f"question {number}", other, source)
    exported = export(server, source)

    def warn(chat):
        assert server.prepare(provider, chat)
        time.sleep(WARNING_SECONDS)

    def go_on(chat):
        server.say("one more", other, chat)
        time.sleep(LONG_PAUSE_SECONDS)

    def after(before, exchanges):
        def side(prompt):
            before(chat := import_copy(server, exported, source))
            seconds = first_text(server, provider, chat, prompt)
            assert len(world.model.last.dialogue) == 2 * exchanges + 1
            return seconds

        return side

    name = NAMES[provider]
    print(f"{name}: first text after a switch, in ms, {rounds} times a side")
    sides = {
        "new chat": lambda prompt: first_text(server, provider, next(chat_ids), prompt),
        "with warning": after(warn, EXCHANGES),
        "without": after(go_on, EXCHANGES + 1),
        "without, in a chat just reopened": after(lambda chat: None, EXCHANGES),
    }
    new, warned, sudden, cold = interleaved(sides, rounds, LONG_PAUSE_SECONDS, 1)
    server.close()
    print(f"  Switch to {name} without warning, in a chat just reopened: {cold / new:.2f}×")
    met = target(f"Switch to {name}", warned / new, 1.5)
    return target(f"Switch to {name} without warning", sudden / new, 2) and met


def worked_chat(world, provider, place):
    """The export of a turn of the other engine's, with one real action many times over."""
    server, source, other = world.serve("--live"), next(chat_ids), ENGINES.after(provider)
    world.model.on("work", tools.run(other, "seq 100", text="Counting."), Step("Counted."))
    server.say("work", other, source, **place)
    archive = json.loads(export(server, source))
    server.close()
    (turn,) = archive["turns"]
    first, action, last = turn["parts"]
    turn["parts"] = [first, *(action | {"actionId": f"a{n}"} for n in range(ACTIONS)), last]
    return json.dumps(archive), source


def carried(request):
    """Less the call ids, which differ in each copy of the chat."""
    return [entry if isinstance(entry, Said) else entry[1:] for entry in request.entries]


def much_work(world, provider, rounds=12):
    """Both sides start a process, since no project has a spare."""
    (folder := world.root / "project").mkdir()
    place = {"project": str(folder), "access": "edit"}
    exported, source = worked_chat(world, provider, place)
    bare = BARE[provider](world, lambda server: import_copy(server, exported, source), **place)
    server = world.serve("--live")

    def ours(prompt):
        chat = import_copy(server, exported, source)
        seconds = first_text(server, provider, chat, prompt, **place)
        server.http.delete(f"/api/chats/{chat}")
        return seconds

    def same_items():
        first, second = world.model.received[-2:]
        assert len(first.results) == ACTIONS
        assert carried(first) == carried(second), "the two sides gave different items"

    name = NAMES[provider]
    print(f"{name}: first text after a switch with {ACTIONS} actions, in ms, {rounds} times a side")
    sides = {"bare": bare.cold, "Claudex": ours}
    theirs, ours = interleaved(sides, rounds, LONG_PAUSE_SECONDS, 1, same_items)
    return target(f"Switch to {name} with {ACTIONS} actions", ours / theirs, 1.25)


def main():
    met = []
    for provider in NAMES:
        for measure in (long_chat, much_work):
            with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
                met.append(measure(world, provider))
    return all(met)
