"""A day's work in the browser: two tasks in one repository, from their worktrees to the remote."""

import pytest
from playwright.sync_api import expect

from tests.page.browser import DESKTOP, PHONE
from tests.page.test_review import open_panel
from tests.review.answers import MEND, REVIEW, finding, opinion
from tests.review.checkouts import Checkout
from tests.support import tools
from tests.support.model import Step


def begin(tab, live, shop, provider, task):
    tab.visit(live, project=shop.path).set_access("full")
    tab.use(provider)
    tab.press("Worktree")
    tab.send(task)


def ship(tab, opener, action):
    tab.press(opener, open_panel(tab))
    tab.press(action, tab.dialog)


def commit(tab, message):
    tab.press("Commit…", open_panel(tab))
    tab.dialog.get_by_label("Commit message").fill(message)
    tab.press("Commit", tab.dialog)
    expect(tab.page.locator(".toast")).to_contain_text(f"Committed: {message}")


def merge(tab):
    ship(tab, "Merge…", "Merge")
    expect(tab.page.locator(".toast")).to_contain_text("Merged into main.")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_two_tasks_are_written_reviewed_merged_and_pushed(new_tab, world, live, model, viewport):
    shop = Checkout.make(world)
    remote = shop.add_remote()
    shop.write({"a.txt": "the user's own edit\n"})
    before, tabs = shop.state()[:2], [new_tab(viewport=viewport) for _ in range(2)]
    prices, taxes = tabs
    taxes.excuse("409")

    held = Step("Priced.", hold=0)
    model.on("Add prices", tools.run("claude", "echo prises > b.txt"), held)
    model.on("Add taxes", tools.run("codex", "echo taxes > b.txt"), Step("Taxed."))
    begin(prices, live, shop, "claude", "Add prices")
    begin(taxes, live, shop, "codex", "Add taxes")
    expect(taxes.replies.last).to_contain_text("1 file changed")
    held.release.set()
    expect(prices.replies.last).to_contain_text("1 file changed")
    assert shop.state()[:2] == before

    model.on(
        REVIEW, opinion("codex", "A typo.", finding("It is spelt prices.", path="b.txt", line=1))
    )
    model.on(MEND, tools.run("claude", "echo prices > b.txt"), Step("Mended."))
    prices.press("Review with Codex", open_panel(prices))
    expect(prices.page.locator(".findings")).to_contain_text("b.txt:1")
    prices.press("Send to Claude", open_panel(prices))
    expect(prices.replies.last).to_contain_text("Mended.")
    commit(prices, "Add prices")
    merge(prices)

    commit(taxes, "Add taxes")
    merged = shop.state()
    ship(taxes, "Merge…", "Merge")
    expect(taxes.dialog).to_contain_text("Merge conflict in b.txt")
    assert shop.state() == merged
    resolve = tools.run("codex", "git merge main; echo prices and taxes > b.txt")
    model.on("Merge conflict in b.txt", resolve, Step("Resolved."))
    taxes.press("Hand this to Codex")
    expect(taxes.replies.last).to_contain_text("Resolved.")
    commit(taxes, "Take in the prices")
    merge(taxes)
    ship(taxes, "Push main…", "Push")
    expect(taxes.page.locator(".toast")).to_contain_text("Pushed main to origin.")
    assert remote.git("show", "main:b.txt") == "prices and taxes"

    for tab in tabs:
        tab.page.reload()
        tab.excuse("400 .*/api/project")  # It looks for configuration as the folder goes.
        tab.menu("Archive")
        expect(tab.dialog).to_contain_text("It holds no work that is not merged or pushed.")
        tab.press("Remove", tab.dialog)
        expect(tab.dock).to_contain_text("This chat's worktree was removed.")
        assert tab.overflowing() == []
    assert shop.git("branch") == "* main"
    assert shop.git("status", "--short") == " M a.txt"
