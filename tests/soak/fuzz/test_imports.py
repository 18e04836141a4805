"""Whatever a file holds, it is refused in words or becomes a sound chat, and no other notices."""

import json
import uuid
from collections import Counter

import msgspec
import pytest
import trio

from claudex.actors import projects
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import START_SECONDS
from claudex.store.attachments import read_upload
from claudex.transfer import archive_import, export, session_import, terminals
from claudex.transfer.formats.archive import Archive
from claudex.transfer.store import read_outline
from tests.soak import scale
from tests.soak.fuzz.spoiling import each_spoilt, garbled, spoilt
from tests.support import tools
from tests.support.model import Step
from tests.support.world import World
from tests.transfer.terminal import Terminal

_PLACES = {"claude": ".claude/projects/p/{}.jsonl", "codex": ".codex/sessions/rollout-0-{}.jsonl"}
_SESSION = "00000000-0000-4000-8000-000000000000"


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """The rows of a session that each real CLI wrote, less what is only long."""
    world, rows = World(root := tmp_path_factory.mktemp("terminals")), {}
    try:
        for provider in _PLACES:
            work = [tools.run(provider, "echo a; exit 3"), tools.write(provider, root / "a", "b")]
            done = Step("Done.", thinking="Hm.")
            world.model.on("one", *work, *tools.todos(provider, "This", "That"), done)
            terminal = Terminal(world, provider, root)
            terminal.say("one")
            terminal.say("two")
            (file,) = terminal.files
            text = file.read_text().replace(file.stem[-36:], _SESSION)
            text = text.replace(str(root), "/gone")
            rows[provider] = [json.loads(row, object_hook=_short) for row in text.split("\n")[:-1]]
    finally:
        world.close()
    return rows


def _short(fields):
    return {name: value for name, value in fields.items() if len(str(value)) < 2000}


async def nobody(progress):
    pass


def write_session(home, provider, lines):
    name = str(uuid.uuid4())
    (path := home / _PLACES[provider].format(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\n".join(lines).replace(_SESSION.encode(), name.encode()))
    return path


def spoilt_rows(rng, rows):
    lines = [json.dumps(row).encode() for row in rows]
    for _ in range(rng.choice([1, 3, 10, 30])):
        place = rng.randrange(len(rows))
        match rng.randrange(10):
            case 0:
                lines[place] = garbled(rng, lines[place])
            case 1:
                lines[place] = rng.choice(lines)
            case _:
                lines[place] = spoilt(rng, rows[place])
        print(place, lines[place])
    return lines


async def import_session(rig, path):
    return await session_import.run(
        rig.gateway, await session_import.by_path(rig.gateway.services, str(path)), nobody
    )


async def exported(rig, chat, spell=export.as_json):
    services, pieces = rig.gateway.services, []

    async def write(data):
        pieces.append(data)

    await spell(services, await services.history.browse(read_outline, chat), write)
    return b"".join(pieces)


async def outcome_of(rig, rng, attempt):
    """What came in can be shown, exported in a form that could come in again, and carried on."""
    try:
        ended = await attempt
    except Refusal as refusal:
        assert refusal.kind in ("bad_request", "conflict", "too_large"), refusal
        return "refused"
    chat, provider = ended.chat_id, rng.choice(["claude", "codex"])
    msgspec.json.encode(ended)
    for command in (c.GetChat(chat), c.ListChats(limit=3), c.PreviewHandoff(chat, provider)):
        msgspec.json.encode(await rig.gateway.perform(command))
    await exported(rig, chat, export.as_markdown)
    Archive(await exported(rig, chat))
    head = (await rig.gateway.perform(c.GetChat(chat)))["head"]
    turn = await rig.send("after", provider, chat, parent_id=head, project=None)
    await trio.sleep(START_SECONDS)
    assert rig.end_of(turn) == ("completed", "re: after")
    await rig.gateway.perform(c.DeleteChat(chat))
    del rig.watchers[chat]
    return "imported"


async def test_sessions(clock, rig, rng, figure, bystander, sessions, home, provider):
    outcomes = Counter()
    for _ in range(scale(2, 40)):
        async with bystander(provider):
            for _ in range(10):
                path = write_session(home, provider, spoilt_rows(rng, sessions[provider]))
                msgspec.json.encode(await terminals.listed(rig.gateway.services))
                outcomes[await outcome_of(rig, rng, import_session(rig, path))] += 1
                path.unlink()
    assert outcomes["imported"]
    figure("Fuzzed, session files of both CLIs", **outcomes)


async def rich_export(rig, home, rows):
    """One with every kind of record, whose ids the store no longer holds."""
    path = write_session(home, "claude", [json.dumps(row).encode() for row in rows])
    chat = (await import_session(rig, path)).chat_id
    file = await projects.upload(rig.gateway.services, "notes.txt", b"Notes")
    await rig.send("both", "codex", chat, attachments=(file.attachment_id,), compare=True)
    document = json.loads(await exported(rig, chat))
    await rig.gateway.perform(c.DeleteChat(chat))
    document["chat"] |= {"project": "~/project", "access": "full"}
    first, *_, last = (turn["turnId"] for turn in document["turns"])
    summary = {"summaryId": "s", "firstId": first, "lastId": last, "text": "In short", "turns": 2}
    queued = {"type": "enqueue", "chatId": chat, "message": "later", "provider": "claude"}
    return document | {"summaries": [summary | {"provider": "codex"}], "queue": {"q": queued}}


async def test_exports(clock, rig, rng, figure, bystander, sessions, home):
    """The file's attachment has the id of the other chat's, and other content."""
    services, outcomes = rig.gateway.services, Counter()
    document = await rich_export(rig, home, sessions["claude"])
    theirs = (await projects.upload(services, "theirs.txt", b"Theirs")).attachment_id
    ours = document["attachments"][0]["attachment"]["attachmentId"]
    document = json.loads(json.dumps(document).replace(ours, theirs))
    cases = list(each_spoilt(document))
    cases = rng.sample(cases, scale(20, len(cases)))
    cases += [spoilt(rng, document) for _ in range(scale(30, 1000))]
    cases += [garbled(rng, json.dumps(document).encode()) for _ in range(scale(10, 200))]
    async with bystander("codex", attachments=(theirs,)):
        for data in cases:
            print(data)
            outcomes[
                await outcome_of(rig, rng, archive_import.restore(rig.gateway, data, nobody))
            ] += 1
    assert (await services.history.ask(read_upload, theirs)).data == b"Theirs"
    assert outcomes["imported"] and outcomes["refused"]
    figure("Fuzzed, JSON exports", **outcomes)
