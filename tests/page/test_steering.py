"""Steering, and allowing a command's prefix, as the page offers them."""

from playwright.sync_api import expect

from tests.support import tools
from tests.support.model import Step


def test_steer_from_the_composer_and_the_queue_then_allow_a_prefix(tab, live, model, project):
    commands = [tools.run("claude", f"git tag {name}") for name in ("v1", "v2")]
    model.on("", *commands, Step("Tagged."))
    tab.visit(live, project=project).send("tag it")
    card = tab.page.get_by_role("group", name="Run this command?")
    expect(card).to_be_visible()
    queue = tab.page.get_by_role("group", name="Queue")
    tab.box.fill("one")
    tab.press("Steer")
    expect(queue).to_contain_text("at the engine's next step")
    tab.send("three")
    tab.box.fill("two")
    tab.box.press("Alt+Enter")
    expect(queue.get_by_text("Steering")).to_have_count(2)
    card.get_by_text("Stop asking for git tag *").click()
    tab.box.fill("a draft")
    tab.audit()
    tab.press("Steer", queue)
    expect(queue.get_by_text("Steering")).to_have_count(3)

    tab.press("In this project")
    expect(tab.replies.last).to_contain_text("Tagged.")
    tab.wait_until_idle()
    tab.page.reload()
    expect(tab.replies.locator(".bubble")).to_have_text(["one", "two", "three"])
    expect(queue).to_have_count(0)
    tab.page.locator(".settled summary").last.click()
    expect(tab.replies.last).to_contain_text("By your rule: git tag *")
    tab.audit()

    tab.press("Allowed commands")
    expect(tab.dialog.get_by_role("listitem")).to_contain_text(["git tag *"])
    tab.audit()
    tab.press("Ask again for git tag *")
    expect(tab.dialog).to_contain_text("None yet.")
    assert live.get("/api/rules") == {"rules": []}
