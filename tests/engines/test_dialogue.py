"""What the model server receives from the vendors' own binaries, whatever came before."""

import shutil
import sys

import pytest

from tests.support.api import answered
from tests.support.model import Step
from tests.support.notes import CUT_SHORT
from tests.support.world import PROGRAMS, alive, eventually, write_files


def stop_midway(server, model, prompt, provider):
    model.on(prompt, Step("never to be carried", hold=2))
    with server.sending(prompt, provider) as stream:
        stream.until("text.delta")
        server.interrupt()
        assert stream.finish().status == "interrupted"


def cut_short(prompt):
    return [("user", prompt), CUT_SHORT]


def whole(*prompts):
    return answered(*prompts, "")[:-1]


def test_a_switch_and_a_switch_back(live, model, provider, other):
    assert live.say("one", provider).handoff == ("new", 0)
    assert live.say("two", provider).handoff == ("reused", 0)
    (process,) = live.engines(provider)
    assert live.say("three", other).handoff == ("rebuilt", 2)
    assert (model.last.provider, model.last.dialogue) == (other, answered("one", "two", "three"))
    assert live.say("four", provider).handoff == ("caught_up", 1)
    assert model.last.provider == provider
    assert model.last.dialogue == answered("one", "two", "three", "four")
    assert live.engines(provider) == [process]
    assert len(model.received) == 4


@pytest.mark.parametrize(
    ("provider", "chosen", "sent"),
    [
        ("claude", "haiku", "claude-haiku-5-5"),
        ("claude", "claude-sonnet-5-6", "claude-sonnet-5-6"),
        ("codex", "gpt-6-astra", "gpt-6-astra"),
        ("codex", "gpt-5.5", "gpt-5.5"),  # Another family, for which Codex would compact.
    ],
)
def test_a_change_of_model_and_back_to_the_default(live, model, provider, chosen, sent):
    live.say("one", provider)
    live.say("two", provider, model=chosen)
    assert model.last.dialogue == answered("one", "two")
    live.say("three", provider)
    assert model.last.dialogue == answered("one", "two", "three")
    default = model.received[0].body["model"]
    assert default != sent
    assert [request.body["model"] for request in model.received] == [default, sent, default]
    turns = [(turn["model"], turn["answeredBy"]) for turn in live.turns()]
    assert turns == [(None, default), (chosen, sent), (None, default)]


@pytest.mark.parametrize("next_provider", ["claude", "codex"])
def test_after_stop(live, model, provider, next_provider):
    live.say("one", provider)
    stop_midway(live, model, "two", provider)
    live.say("three", next_provider)
    assert model.last.dialogue == [*whole("one"), *cut_short("two"), ("user", "three")]
    assert live.turns()[1]["text"].startswith("never")


def test_after_stop_with_a_catch_up_before_it(live, model, provider, other):
    live.say("one", provider)
    live.say("two", other)
    stop_midway(live, model, "three", provider)
    live.say("four", provider)
    assert model.last.dialogue == [*whole("one", "two"), *cut_short("three"), ("user", "four")]


def test_after_a_failure_and_its_retry(live, model, provider, other):
    first = live.say("one", provider)
    model.on("poison", Step(status=400, times=30))
    failed = live.say("poison", provider)
    assert (failed.status, failed.ended["leftOut"]) == ("failed", True)
    after = live.say("two", provider)
    assert model.last.dialogue == answered("one", "two")
    assert after.of("handoff.done")[0]["handoff"]["leftOut"] == 1
    live.say("three", other)
    assert model.last.dialogue == answered("one", "two", "three")
    live.say("again", provider, parentId=first.turn_id)
    assert model.last.dialogue == answered("one", "again")


def test_after_an_empty_reply(live, model, provider):
    model.on("", Step(), Step()) if provider == "claude" else model.on("", Step())
    assert live.say("one", provider).ended["empty"]
    live.say("two", provider)
    assert model.last.dialogue == [
        ("user", "one"),
        ("note", "This reply was empty."),
        ("user", "two"),
    ]


def test_a_new_root_starts_with_nothing(live, model, provider):
    live.say("one", provider)
    live.say("two", provider, parentId=None)
    assert model.last.dialogue == answered("two")


def test_after_a_restart(world, live, model, provider):
    """Field case 10."""
    live.say("The code word is QUINCE", provider)
    live.close()
    assert world.serve("--live").say("Which?", provider).handoff == ("reused", 0)
    assert model.last.dialogue == answered("The code word is QUINCE", "Which?")


def test_after_the_engine_idles_out(world, model, provider):
    """Field case 10."""
    world.env["CLAUDEX_IDLE_SECONDS"] = "0.3"
    live = world.serve("--live")
    live.say("The code word is QUINCE", provider)
    eventually(lambda: not live.descendants())
    assert live.say("Which?", provider).handoff == ("reused", 0)
    assert model.last.dialogue == answered("The code word is QUINCE", "Which?")


def test_after_sigkill_mid_reply(world, live, model, provider):
    live.say("one", provider)
    model.on("two", Step("kept for the user, not carried", hold=2))
    with live.sending("two", provider) as stream:
        stream.until("text.delta")
        eventually(lambda: b"kept" in (world.data / "live/history.sqlite3-wal").read_bytes())
        engines = live.descendants()
        live.kill()
    eventually(lambda: not alive(engines))
    again = world.serve("--live")
    assert [(t["status"], t["text"][:4]) for t in again.turns()] == [
        ("completed", "re: "),
        ("interrupted", "kept"),
    ]
    again.say("three", provider)
    assert model.last.dialogue == [*whole("one"), *cut_short("two"), ("user", "three")]


@pytest.mark.parametrize("stopped", [False, True], ids=["resume", "fork"])
def test_after_the_native_sessions_are_deleted(world, live, model, provider, stopped):
    live.say("one", provider)
    if stopped:
        stop_midway(live, model, "two", provider)
    live.close()
    shutil.rmtree(world.home / {"claude": ".claude/projects", "codex": ".codex/sessions"}[provider])
    assert world.serve("--live").say("three", provider).handoff == ("rebuilt", 1 + stopped)
    middle = cut_short("two") if stopped else []
    assert model.last.dialogue == [*whole("one"), *middle, ("user", "three")]


def test_after_a_claude_session_lost_its_last_reply(world, live, model):
    live.say("one")
    live.close()
    (session,) = world.home.glob(".claude/projects/*/*.jsonl")
    rows = session.read_text().splitlines(keepends=True)
    session.write_text("".join(row for row in rows if "re: one" not in row))
    world.serve("--live").say("two")
    assert model.last.dialogue == answered("one", "two")


def test_after_a_claude_session_was_deleted_under_its_process(world, live, model):
    live.say("one")
    (session,) = eventually(lambda: list(world.home.glob(".claude/projects/*/*.jsonl")))
    eventually(lambda: "re: one" in session.read_text())
    session.unlink()
    live.say("two")
    live.close()
    assert "re: two" in session.read_text()
    assert world.serve("--live").say("three").handoff == ("rebuilt", 2)
    assert model.last.dialogue == answered("one", "two", "three")


def test_a_forked_session_is_resumed(world, live, model, provider):
    first = live.say("one", provider)
    live.say("two", provider)
    live.say("instead", provider, parentId=first.turn_id)
    live.close()
    assert world.serve("--live").say("three", provider).handoff == ("reused", 0)
    assert model.last.dialogue == answered("one", "instead", "three")


def without_echo(world):
    mute = world.root / "claude-without-echo"
    mute.write_text(
        f"#!{sys.executable}\nimport os, sys\n"
        "args = [arg for arg in sys.argv if arg != '--replay-user-messages']\n"
        f"os.execv({PROGRAMS['claude']!r}, args)\n"
    )
    mute.chmod(0o755)
    world.env["CLAUDE_PATH"] = str(mute)
    return world.serve("--live")


def test_a_command_still_runs_after_a_transcript(world, model, project):
    write_files(world.home, {".claude/commands/fix.md": "Fix <$ARGUMENTS>", "key": "LEAKED"})
    live = without_echo(world)
    live.say("about @~/key", "codex", project=str(project))
    assert live.say("/fix it", command="fix").events[-1]["status"] == "completed"
    assert "[End of transcript." in model.last.raw
    assert ("Fix <it>" in model.last.raw, "LEAKED" in model.last.raw) == (True, False)


def test_a_claude_that_does_not_echo_gets_a_labelled_transcript(world, model):
    live = without_echo(world)
    live.say("one", "codex")
    stream = live.say("two", "claude")
    ((role, text),) = model.last.dialogue
    assert role == "user"
    assert text.splitlines()[1:] == [
        '{"role":"user","text":"one"}',
        '{"role":"claudex","text":"The next reply is by Codex."}',
        '{"role":"assistant","text":"re: one"}',
        "[End of transcript. The user's new message:]",
        "two",
    ]
    assert stream.of("handoff.done")[0]["handoff"]["transcript"]
    assert stream.of("turn.notice")[0]["notice"]["kind"] == "transcript"
    assert len(model.received) == 2


def test_a_compaction_is_shown_and_the_anchor_before_it_is_not_forked(live, model):
    live.say("one")
    before = live.say("two")
    too_long = {"message": "prompt is too long: 1200000 tokens > 1000000 maximum"}
    model.on("three", Step(status=400, error=too_long))
    compacted = live.say("three")
    assert compacted.status == "completed"
    assert [e["notice"]["kind"] for e in compacted.of("turn.notice")] == ["compaction"]
    live.say("instead", parentId=before.turn_id)
    assert model.last.dialogue == answered("one", "two", "instead")


def test_chats_at_once_keep_to_themselves(live, model, provider):
    held = model.on("slow", Step("a b c d", hold=2))
    with live.sending("slow", provider, "first") as slow:
        slow.until("text.delta")
        live.say("one", provider, "second")
        assert live.say("two", provider, "second").text == "re: two"
        assert model.last.dialogue == answered("one", "two")
        held.release.set()
        assert slow.finish().text == "a b c d"
