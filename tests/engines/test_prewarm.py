"""Work done before a prompt is sent: it calls no model, and a wrong guess changes nothing."""

import pytest

from tests.support.api import answered
from tests.support.model import Step
from tests.support.world import alive, eventually


def sessions(world, provider):
    pattern = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/**/*.jsonl"}
    return {path: path.read_text() for path in world.home.glob(pattern[provider])}


def until_told(world, provider, prompt):
    """The sessions that hold this prompt, once one does."""
    return eventually(
        lambda: [p for p, text in sessions(world, provider).items() if prompt in text]
    )


@pytest.fixture
def spared(world):
    world.env["CLAUDEX_SPARE"] = "on"
    server = world.serve("--live")
    eventually(lambda: server.engines("claude") and server.engines("codex"))
    return server


@pytest.mark.parametrize("place", ["plain", "project"])
def test_a_switch_and_a_switch_back_are_done_ahead(
    world, live, model, project, provider, other, place
):
    (project / "AGENTS.md").write_text("Mind the gap.")
    where = {"project": str(project)} if place == "project" else {}
    live.say("quince", other, **where)
    assert live.prepare(provider)
    (session,) = until_told(world, provider, "quince")
    assert len(model.received) == 1
    assert live.say("two", provider).handoff == ("rebuilt", 1)
    live.say("medlar", other)
    assert live.prepare(provider)
    assert until_told(world, provider, "medlar") == [session]
    assert live.say("four", provider).handoff == ("caught_up", 1)
    said = [(role, text) for role, text in model.last.dialogue if "<" not in text]
    assert [text for role, text in said if role == "user"] == ["quince", "two", "medlar", "four"]
    assert model.last.raw.count("Mind the gap.") == len(where)
    assert (len(model.received), list(sessions(world, provider))) == (4, [session])


def test_a_prompt_that_comes_at_once_takes_the_work_over(world, live, model, provider, other):
    live.say("one", other)
    live.say("two", other)
    assert live.prepare(provider)
    live.say("three", provider)
    assert model.last.dialogue == answered("one", "two", "three")
    assert len(sessions(world, provider)) == 1


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
def test_what_was_told_ahead_stays_off_another_branch(world, live, model, provider, other, restart):
    first = live.say("one", provider)
    live.say("quince", other)
    live.prepare(provider)
    until_told(world, provider, "quince")
    if restart:
        live.close()
        live = world.serve("--live")
    live.say("instead", provider, parentId=first.turn_id)
    assert model.last.dialogue == answered("one", "instead")


def test_a_guess_that_was_not_followed_is_caught_up_later(world, live, model, provider, other):
    live.say("one", provider)
    live.say("quince", other)
    live.prepare(provider)
    until_told(world, provider, "quince")
    live.say("three", other)
    assert live.say("four", provider).handoff == ("caught_up", 2)
    assert model.last.dialogue == answered("one", "quince", "three", "four")


def test_the_last_choice_counts(live, model, provider, other):
    chosen = {"claude": "claude-sonnet-5-6", "codex": "gpt-5.5"}[provider]
    live.say("one", other)
    for name in (chosen, None, chosen):
        live.prepare(provider, model=name)
    live.say("two", provider)
    assert model.last.body["model"] != chosen
    assert (model.last.dialogue, len(model.received)) == (answered("one", "two"), 2)


def test_nothing_is_prepared_during_a_turn_or_if_it_would_take_a_summary(live, model):
    held = model.on("one", Step("a b", hold=1))
    with live.sending("one") as stream:
        stream.until("text.delta")
        assert not live.prepare("codex")
        held.release.set()
        stream.finish()
    live.say("word " * 100_000)
    assert not live.prepare("codex")
    assert not live.engines("codex")


def test_an_engine_that_cannot_start_is_reported_by_the_turn_alone(world):
    world.env["CODEX_PATH"] = str(world.root / "absent")
    live = world.serve("--live")
    live.say("one")
    live.prepare("codex")
    assert live.say("two", "codex").ended["error"]["kind"] == "engine_missing"
    assert [turn["message"] for turn in live.turns()] == ["one", "two"]


def test_a_new_chat_takes_the_spare_and_another_is_started(spared, model):
    (spare,) = spared.engines("claude")
    assert not model.received
    held = model.on("one", Step("re: one", hold=1))
    with spared.sending("one") as stream:
        stream.until("text.delta")
        assert spared.engines("claude") == [spare]
        held.release.set()
        stream.finish()
    eventually(lambda: len(spared.engines("claude")) == 2)
    assert alive([spare])


def test_chats_that_began_on_spares_keep_to_themselves(spared, model, provider, other):
    for chat in "abc":
        spared.prepare(provider, chat)
        spared.say(f"{chat}1", provider, chat)
    for chat in "abc":
        spared.say(f"{chat}2", other, chat)
        assert spared.say(f"{chat}3", provider, chat).handoff == ("caught_up", 1)
        assert model.last.dialogue == answered(f"{chat}1", f"{chat}2", f"{chat}3")
    assert len(model.received) == 9


def test_a_spare_is_not_used_once_its_settings_have_changed(world, spared, model, provider):
    spared.say("one", provider, "a")
    spared.prepare(provider, "b")
    world.configure_claude(model="claude-sonnet-5-6")
    world.configure_codex('model = "gpt-5.5"')
    spared.say("two", provider, "b")
    assert model.last.body["model"] == {"claude": "claude-sonnet-5-6", "codex": "gpt-5.5"}[provider]


@pytest.mark.parametrize("cause", ["idle", "signed out"])
def test_a_spare_is_let_go(world, cause):
    world.env["CLAUDEX_SPARE"] = "on"
    if cause == "idle":
        world.env["CLAUDEX_IDLE_SECONDS"] = "2"
    else:
        del world.env["ANTHROPIC_API_KEY"]
        world.configure_codex(auth="requires_openai_auth = true")
    live = world.serve("--live")
    eventually(live.descendants)
    eventually(lambda: not live.descendants(), 30)
