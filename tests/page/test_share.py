"""The setting that shares tools, and an MCP server's form."""

from playwright.sync_api import expect

from tests.page.browser import PHONE
from tests.support import toolkits, tools
from tests.support.toolkits import FORM, SERVER


def test_a_switch_offers_sharing_and_the_chat_keeps_it(new_tab, world, live, model, project):
    toolkits.skill(world, "claude", "tidy")
    toolkits.instructions(world, "claude", "Always say OTTER.")
    tab = new_tab().visit(live, project=project)
    tab.say("one", "claude")
    remark = tab.say("two", "codex").locator(".callout")
    expect(remark).to_contain_text("Codex lacks Claude's skills: tidy. Codex lacks your personal")
    tab.audit()
    tab.press("Share in this chat")
    expect(tab.button("Share in this chat")).to_have_count(0)

    elsewhere = new_tab().visit(live, tab.chat_id)
    elsewhere.box.press_sequentially("/tid")
    expect(elsewhere.page.get_by_role("option", name="tidy")).to_be_visible()
    elsewhere.say("three")
    assert "OTTER" in model.last.raw
    elsewhere.press("Settings")
    switch = elsewhere.page.get_by_role("switch", name="Share tools between engines")
    expect(switch).to_be_checked()
    switch.click()
    expect(tab.button("Share in this chat")).to_be_visible()

    tab.visit(live, project=project).press("Settings")
    tab.page.get_by_role("switch", name="Share tools between engines").check()
    tab.page.keyboard.press("Escape")
    tab.say("a new chat", "codex")
    assert "OTTER" in model.last.raw


def test_a_form_is_filled_in_by_keyboard_on_a_phone(new_tab, world, live, model, project):
    toolkits.servers(world, "claude", {"diner": SERVER})
    book = tools.mcp("claude", "diner", "book", request=FORM)
    model.on("book", book, book)
    tab = new_tab(viewport=PHONE).visit(live, project=project)
    tab.set_access("full")
    tab.send("book")
    card, keys = tab.page.get_by_role("group", name="diner asks"), tab.page.keyboard
    expect(card).to_contain_text("Book a <b>table</b>?")
    tab.audit()
    tab.page.set_viewport_size(PHONE)
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    tab.excuse("status of 400")
    card.focus()
    for key in ("Tab", "2", "Tab", "Space", "Enter"):
        keys.press(key)
    expect(card.get_by_role("alert")).to_have_text("“Name” needs an answer.")
    for key in ("Backspace", *"Ada", "Tab", "Tab", "c", "Tab", "Tab", "Space", "Tab", "Enter"):
        keys.press(key)
    expect(tab.page.locator(".settled")).to_contain_text("2, Ada, No, Cellar, Kale")
    tab.press("Decline")
    tab.wait_until_idle()
    content = '{"guests": 2, "name": "Ada", "outside": false, "room": "r2", "sides": ["kale"]}'
    assert content in tools.last_result(model.received[-2])
    assert "decline" in tools.last_result(model.last)
