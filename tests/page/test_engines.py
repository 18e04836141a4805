"""The page with engines that engines.toml adds."""

import pytest
from playwright.sync_api import expect

from tests.support.accounts import WORK_KEY, add_engines, engines_file, team_entry, work_entry
from tests.support.limits import in_seconds, spent_until


@pytest.fixture
def five(world):
    key = {"kind": "claude", "name": "Claude with the company's own paid key"}
    entries = {"work": work_entry(), "team": team_entry(world), "key": key}
    add_engines(world, ["codex", "team", "claude"], **entries)


def test_an_engine_is_added_ordered_used_and_removed(world, tab, new_tab):
    engines_file(world).write_text("# Mine.\n[engines.bad]\n")
    demo = world.serve()
    tab.visit(demo)
    (other := new_tab(beside=tab)).visit(demo)
    tab.page.locator(".engine-status").first.click()
    expect(tab.dialog).to_contain_text("engines.bad.kind must be one of")
    tab.press("Add an engine")
    variables = tab.dialog.get_by_label("Variables")
    expect(variables).to_have_value("CLAUDE_CONFIG_DIR=~/.claude-work")
    tab.audit()
    variables.fill(WORK_KEY)
    tab.press("Add")
    expect(tab.dialog).to_contain_text("Line 1 of the variables")
    variables.fill(f'export ANTHROPIC_API_KEY="{WORK_KEY}"')
    tab.dialog.get_by_label("Short name").press("Enter")
    expect(tab.dialog).to_contain_text("claudex engines run work auth login")
    tab.press("Done")
    tab.press("Change")
    tab.dialog.get_by_role("switch", name="Claude (work)").check()
    tab.press("Move Claude (work) up")
    tab.audit()
    tab.press("Save")
    expect(tab.dialog).to_contain_text("Claude → Claude (work) → Codex")
    assert f'ANTHROPIC_API_KEY = "{WORK_KEY}"' in engines_file(world).read_text()
    assert WORK_KEY not in tab.page.content()

    other.say("one", "Claude (work)")
    tab.press("Remove Claude (work)")
    tab.press("Remove", tab.dialog)
    expect(other.page.get_by_role("radio", name="Claude (work)")).to_have_count(0)
    other.say("two")
    assert [turn["provider"] for turn in demo.turns(other.chat_id)] == ["work", "claude"]
    assert "# Mine." in engines_file(world).read_text()


def test_five_engines_are_a_menu_and_any_two_are_compared(five, demo, tab):
    asked = []
    tab.page.on("request", lambda request: asked.append(request.url.partition("/api/engines/")[2]))
    tab.visit(demo)
    menu = tab.page.get_by_label("Engine", exact=True)
    expect(tab.button("All 5 engines")).to_be_visible()
    menu.select_option("key")
    tab.say("one")
    assert set(filter(None, asked)) == {"claude", "key"}, "each check starts a process"
    tab.audit()
    tab.press("Another engine…")
    expect(tab.button("Try on Claude")).to_be_focused()
    tab.page.get_by_role("checkbox", name="Compare").check()
    tab.page.get_by_label("First engine").select_option("work")
    tab.page.get_by_label("Second engine").select_option("team")
    tab.audit()
    tab.say("two")
    compared = demo.turns(tab.chat_id)[-1]
    assert {compared["provider"], compared["rival"]["provider"]} == {"work", "team"}
    tab.press("All 5 engines")
    expect(tab.dialog.locator(".facts")).to_have_count(5)
    tab.audit()


def test_a_spent_turn_is_offered_its_successor_first(five, live, model, tab):
    model.on("one", spent_until("codex", in_seconds(600)))
    tab.visit(live)
    tab.page.get_by_label("Engine", exact=True).select_option("codex")
    reply = tab.say("one")
    expect(tab.button("Another engine…", reply)).to_be_visible()
    offers = reply.get_by_role("button", name="Continue with")
    expect(offers).to_have_text(["Continue with Codex (team)"])
    tab.audit()
    tab.press("Another engine…", reply)
    expect(offers).to_have_count(4)
