"""Nothing that was typed is lost, or sent half edited."""

import pytest
from playwright.sync_api import expect

from tests.page.test_composer import pick
from tests.support.model import Step


def test_a_queued_message_waits_for_its_edit_and_the_words_outlast_it(tab, live, model):
    held = model.on("one", Step("a b", hold=1))
    tab.visit(live).send("one")
    expect(tab.button("Stop")).to_be_visible()
    queue = tab.page.get_by_role("group", name="Queue")
    for text in ("typo", "three"):
        tab.send(text)
    for place, words in enumerate(["two", "three, and more"]):
        tab.press("Edit", queue.get_by_role("listitem").nth(place))
        queue.get_by_role("textbox").nth(place).fill(words)
    held.release.set()
    expect(queue).to_contain_text("The queue waits for the edit.")
    tab.audit()
    queue.get_by_role("textbox").first.press("Enter")
    expect(tab.prompts).to_have_text(["one", "two"])
    tab.wait_until_idle()
    expect(tab.box).to_have_value("")

    live.post(f"/api/chats/{tab.chat_id}/queue/resume")  # As from another tab.
    expect(tab.prompts).to_have_text(["one", "two", "three"])
    expect(tab.box).to_have_value("three, and more")


@pytest.mark.parametrize("chat", [None, "c"])
def test_each_tab_keeps_its_own_draft(new_tab, demo, chat):
    demo.say("one")
    first = new_tab().visit(demo, chat)
    second = new_tab(beside=first).visit(demo, chat)
    first.box.fill("the first tab's")
    second.send("the second tab's")
    expect(second.prompts.last).to_have_text("the second tab's")
    second.box.fill("and more")
    for tab, text in [(first, "the first tab's"), (second, "and more")]:
        tab.page.reload()
        expect(tab.box).to_have_value(text)
    first.box.fill("left behind")
    first.page.close()
    second.use("codex")
    expect(new_tab(beside=second).visit(demo, chat).box).to_have_value("left behind")


def test_editing_a_prompt_drops_a_file_with_its_name_and_outlasts_a_reload(tab, demo, project):
    tab.visit(demo, project=project)
    pick(tab, "see @notes", "@notes.txt")
    tab.press("Send")
    expect(tab.replies).to_have_count(1)
    tab.wait_until_idle()
    assert demo.turns(tab.chat_id)[0]["attachments"]
    editor = tab.page.get_by_label("Edit the prompt")
    tab.press("Edit")
    editor.fill("see nothing")
    editor.press("Enter")
    expect(tab.prompts).to_have_text(["see nothing"])
    tab.wait_until_idle()
    assert not demo.turns(tab.chat_id)[0]["attachments"]

    tab.press("Edit")
    editor.fill("half an edit")
    tab.frames()
    tab.page.reload()
    expect(tab.box).to_have_value("half an edit")
