"""A backup restores whole and holds no secret, and a restore never costs a history."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import trio

from claudex.data import backup, contents, manifest, restore
from claudex.protocol.failures import Refusal
from claudex.store import database, facts
from tests.support import builds, limits, tools
from tests.support.model import Step
from tests.support.outside import picture
from tests.support.world import eventually, write_files

SAMPLE = Path(__file__).parents[1] / "releases/format-1/history.sql"


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(file, files):
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def blocking(function, *args):
    return trio.run(trio.to_thread.run_sync, function, *args)


@pytest.fixture
def saved(tmp_path):
    """A backup of the store of the first release."""
    (tmp_path / "old/live").mkdir(parents=True)
    with closing(sqlite3.connect(tmp_path / "old/live/history.sqlite3")) as db:
        db.executescript(SAMPLE.read_text())
    blocking(backup.save, tmp_path / "old", contents.MODES, tmp_path / "saved.zip")
    (tmp_path / "new").mkdir()
    return tmp_path / "saved.zip"


def test_a_backup_taken_during_streaming_restores_whole(world, live, model, project):
    image = live.upload("写真.png", picture((2, 2), "teal")).json()["attachmentId"]
    first = live.say("the word is quince", attachments=[image])
    live.say("two", "codex")
    live.say("two, edited", "codex", parentId=first.turn_id)
    model.on("write", tools.run("claude", "echo a > a.txt"), Step("Written."))
    work = live.say("write", chat="work", project=str(project), access="full")
    build = builds.Build(world, live, provider="codex", template="static")
    model.on("Menu", builds.commit("codex", "menu.txt", "Add the menu"), Step("It is there."))
    build.do("Menu")
    assert build.upload(picture((8, 8), "red")).status_code == 200
    built, chats = build.pictured(), [live.turns(), live.turns("work")]

    words = [f"word{number} " for number in range(3000)]
    model.on("count", Step(words, gap=0.02))
    with live.sending("count", chat="long") as stream:
        while "word60 " not in stream.text:
            stream.until("text.delta")
        done = world.run("backup", "saved.zip")
        live.interrupt("long")
        assert stream.finish().status == "interrupted"
    assert done.stdout == "live: 3 chats, 5 turns, 1 attachment, 1 build\n"
    assert (world.root / "saved.zip").stat().st_mode & 0o077 == 0
    live.say("said after the backup", "codex")
    live.close()

    assert world.run("restore", "saved.zip", "--data-dir", "new").stdout == done.stdout
    build.server = again = world.serve("--live", "--data-dir", "new")
    assert [again.turns(), again.turns("work")] == chats
    (cut,) = again.turns("long")
    said = "".join(part["text"] for part in cut["parts"])
    assert (cut["status"], "word10 " in said) == ("interrupted", True)
    assert "".join(words).startswith(said)
    assert again.http.get(f"/api/attachments/{image}").content == picture((2, 2), "teal")
    assert again.say("which word?", "codex").status == "completed"
    assert ("quince" in model.last.raw, "after the backup" in model.last.raw) == (True, False)
    assert again.http.post(f"/api/chats/work/turns/{work.turn_id}/undo").status_code in (404, 409)
    assert (project / "a.txt").exists()

    assert build.settled()["checkpoints"] == built["checkpoints"]
    (shown,) = built["album"]["pictures"]
    assert again.http.get(f"{build.path}/pictures/{shown['pictureId']}").status_code == 200
    model.on("Hours", builds.commit("codex", "hours.txt", "Add the hours"), Step("Done."))
    assert builds.statuses(build.do("Hours")) == ["done", "done"]
    (world.root / "site.zip").write_bytes(build.export("zip").content)
    assert {"menu.txt", "hours.txt"} <= members(world.root / "site.zip").keys()


def test_no_token_or_login_is_in_it(world):
    world.subscribe_to_claude()
    entry = '[engines.glm]\nkind = "claude"\nenv = { ANTHROPIC_API_KEY = "key-of-an-entry" }'
    write_files(world.root, {"engines.toml": entry})
    world.env["CLAUDEX_ENGINES"] = str(world.root / "engines.toml")
    server = world.serve("--live")
    device = server.post("/api/devices", code=server.post("/api/pairings")["code"], name="Phone")
    assert server.say("one", "glm").status == "completed"
    build = builds.Build(world, server, provider="codex", template="static")
    build.pictured()
    keys = {"p256dh": server.get("/api/push")["publicKey"], "auth": "c2VjcmV0LW9mLWEtcHVzaA"}
    server.post("/api/push/subscriptions", endpoint=f"{world.model.url}/push-endpoint", keys=keys)
    push_key = json.loads((world.data / "push.json").read_text())["privateKey"].splitlines()[1]
    planted = {"logins/x/auth.json": "planted", "netlify-token": "planted"}
    write_files(world.data, planted)
    write_files(build.folder, {"home/.netrc": "planted", "workspace/.env": "planted"})
    with closing(database.connect(world.data / "live/history.sqlite3")) as db:
        facts.put_fact(db, "secret of a later feature", "planted")

    (world.root / "saved.zip").write_bytes(server.http.get("/api/backup").content)
    held = members(world.root / "saved.zip")
    secrets = [server.token, device["token"], device["deviceId"], "planted", "key-of-an-entry"]
    secrets += ["dummy-key", "dummy-login", push_key, "push-endpoint", *keys.values()]
    assert b"re: one" in held["live/history.sqlite3"]
    assert [s for s in secrets if any(s.encode() in data for data in held.values())] == []
    assert list(world.data.glob(f"{contents.SCRATCH}*")) == []


def test_a_restored_chat_does_not_carry_on_by_itself(world, live, model):
    model.on("spent", limits.spent_until("codex", limits.in_seconds(7200)))
    live.post("/api/chats/c/wait", turnId=live.say("spent", "codex").turn_id)
    assert eventually(lambda: live.get("/api/chats/c")["wait"])
    world.run("backup", "saved.zip")
    world.run("restore", "saved.zip", "--data-dir", "new")
    assert world.serve("--live", "--data-dir", "new").get("/api/chats/c")["wait"] is None


def test_neither_command_overwrites(world, demo):
    assert "no history" in world.run("backup", "saved.zip", "--live").stderr
    demo.say("one")
    assert world.run("backup", "saved.zip").returncode == 0
    demo.say("two")
    assert "--force" in world.run("backup", "saved.zip").stderr
    assert "Stop it first" in world.run("restore", "saved.zip").stderr
    assert "1 turn," in world.run("restore", "saved.zip", "--check").stdout
    demo.close()
    done = world.run("restore", "saved.zip")
    assert (done.returncode, "already a history" in done.stderr) == (1, True)
    assert len(world.serve().turns()) == 2


def test_an_older_history_is_upgraded_and_takes_the_place_of_an_unused_one(saved):
    new = saved.with_name("new")
    (new / "live").mkdir()
    database.open_store(new / "live/history.sqlite3").close()
    found = blocking(restore.restore, saved, contents.MODES, new)
    with closing(sqlite3.connect(new / "live/history.sqlite3")) as db:
        assert db.execute("SELECT count(*) FROM ledger").fetchone()[0] > 0
        assert db.execute("SELECT count(*) FROM builds").fetchone()[0] == 1
    assert found.modes["live"].builds == 1


def test_one_that_was_unzipped_or_zipped_again_is_the_same(saved, tmp_path):
    expected = blocking(restore.check, saved, contents.MODES)
    shutil.unpack_archive(saved, tmp_path / "claudex")
    write_files(tmp_path / "claudex", {".DS_Store": ""})
    again = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "claudex")
    for form in (tmp_path / "claudex", Path(again)):
        assert blocking(restore.check, form, contents.MODES) == expected


def with_manifest(files, /, **fields):
    return files | {manifest.NAME: json.dumps(json.loads(files[manifest.NAME]) | fields)}


HISTORY = "live/history.sqlite3"
FAULTS = {
    "it has no manifest": lambda files: {HISTORY: files[HISTORY]},
    "is missing": lambda files: {manifest.NAME: files[manifest.NAME]},
    "has changed": lambda files: files | {HISTORY: files[HISTORY][:-1]},
    "newer Claudex": lambda files: with_manifest(files, version=99),
    "does not belong": lambda files: with_manifest(files, files={"live/../../out": ""}),
    "Expected `object`": lambda files: with_manifest(files, modes=3),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_changed_backup_is_refused_by_its_cause(saved, cause):
    rewrite(saved, FAULTS[cause](members(saved)))
    with pytest.raises(Refusal, match=cause):
        blocking(restore.restore, saved, contents.MODES, saved.with_name("new"))
    assert list(saved.with_name("new").iterdir()) == []


def test_a_cut_or_flipped_byte_is_refused_or_harmless(saved):
    whole, refusals = saved.read_bytes(), []
    expected = blocking(restore.check, saved, contents.MODES)
    places = [*range(0, len(whole), 997), *range(60), *range(len(whole) - 220, len(whole))]
    flipped = (whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :] for at in places)
    for damaged in (*flipped, whole[:-1], whole[: len(whole) // 2], b""):
        saved.write_bytes(damaged)
        try:
            assert blocking(restore.check, saved, contents.MODES) == expected
        except Refusal as refusal:
            refusals.append(str(refusal))
    assert len(refusals) > 100
    assert [words for words in refusals if not words.startswith(str(saved))] == []
