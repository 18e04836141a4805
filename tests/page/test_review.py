"""From a change to its pull request, in the page."""

import pytest
from playwright.sync_api import expect

from tests.page.browser import DESKTOP, PHONE
from tests.review.answers import MEND, REVIEW, finding, opinion
from tests.review.checkouts import Checkout
from tests.review.forges import Forge
from tests.support import tools
from tests.support.model import Step

CODE = "def total(prices):\n    # <b>Sum</b> them.\n    return sum(prices[1:])\n"


@pytest.fixture
def shop(world):
    return Checkout.make(world)


def open_panel(tab):
    panel = tab.page.get_by_role("complementary")
    if not panel.count():
        tab.press("Changes")
    return panel


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_change_is_reviewed_mended_and_shipped(new_tab, world, model, shop, viewport):
    def audit():
        tab.frames()
        assert tab.overflowing() == []
        assert tab.violations() == []

    def ship(opener, action):
        tab.press(opener, open_panel(tab))
        tab.press(action, tab.dialog)

    forge = Forge(world, shop)
    forge.host("git@github.com:ada/shop.git", gh=["github.com"])
    live = world.serve("--live")
    live.say("Add a total", project=str(shop.path), worktree=True, access="full")
    task = shop.of_chat(live)
    task.write({"cart.py": CODE, "b.txt": "task\n"})
    tab = new_tab(viewport=viewport).visit(live, "c")
    tab.excuse("409")
    panel = open_panel(tab)
    expect(panel.locator(".hljs-keyword").first).to_have_text("def")
    expect(panel.locator(".hljs-comment")).to_have_text("# <b>Sum</b> them.")
    tab.press("Comment on line 2")
    tab.page.keyboard.type("Say why.")

    found = [finding("It skips the <i>first</i> price.", path="cart.py", line=3)]
    found += [finding("No test.", "low", "tests/cart.py", None)]
    model.on(REVIEW, opinion("codex", "One bug, and no test.", *found))
    tab.press("Review with Codex")
    expect(tab.page.locator(".findings")).to_contain_text("cart.py:3")
    audit()
    tab.page.reload()
    expect(tab.page.get_by_role("radio", name="Claude")).to_be_checked()
    tab.press("Show in the diff")
    on_line = panel.locator(".line:has-text('prices[1:]') + .line-notes")
    expect(on_line).to_contain_text("It skips the <i>first</i> price.")
    expect(panel.get_by_label("Your comment on cart.py:2")).to_have_value("Say why.")
    panel.get_by_label("No test.").uncheck()
    expect(panel.locator(".send-bar")).to_contain_text("1 comment · 1 finding")
    audit()
    model.on(MEND, tools.run("claude", r"sed -i 's/\[1:]//' cart.py"), Step("Mended."))
    tab.press("Send to Claude", panel)
    expect(tab.replies.last).to_contain_text("Mended.")
    assert all(text in model.last.prompt for text in ("Say why.", "It skips"))
    assert "No test." not in model.last.raw
    expect(open_panel(tab)).to_contain_text("return sum(prices)")
    expect(panel.locator(".remark")).to_have_count(0)

    hook = shop.hook("pre-commit", "echo 'cart.py:1: missing docstring'; exit 1")
    model.on("Write the git commit message", Step("Add a total"))
    ship("Commit…", "Draft a message")
    expect(tab.dialog.get_by_label("Commit message")).to_have_value("Add a total")
    tab.press("Commit", tab.dialog)
    expect(tab.dialog.locator(".refused")).to_contain_text("missing docstring")
    audit()
    hook.unlink()
    tab.press("Commit", tab.dialog)
    expect(tab.page.locator(".toast")).to_contain_text("Committed: Add a total")

    ship("Pull request…", "Open the pull request")
    expect(tab.dialog.get_by_role("link")).to_have_text("https://github.com/ada/shop/pull/7")
    tab.press("Close", tab.dialog)

    shop.commit({"b.txt": "main\n"})
    ship("Merge…", "Merge")
    expect(tab.dialog.locator(".refused")).to_contain_text("Merge conflict in b.txt")
    audit()
    resolve = tools.run("claude", "git merge main; echo both > b.txt")
    model.on("Merge conflict in b.txt", resolve, Step("Resolved."))
    tab.press("Hand this to Claude")
    expect(tab.replies.last).to_contain_text("Resolved.")
    ship("Commit…", "Commit")
    expect(tab.dialog).to_have_count(0)
    ship("Merge…", "Merge")
    ship("Push main…", "Push")
    expect(tab.page.locator(".toast")).to_contain_text("Pushed main to origin.")
    assert forge.remote.git("show", "main:b.txt") == "both"


def test_a_loop_begins_a_chat_whose_commit_takes_only_what_is_ticked(tab, live, model, shop):
    shop.write({"mine.txt": "the user's own\n"})
    model.on("Write it", tools.run("claude", "echo one > b.txt"))
    model.on(REVIEW, opinion("codex", "Bad.", finding("Wrong.")), opinion("codex", "Good."))
    model.on(MEND, tools.run("claude", "echo two > b.txt"), Step("Mended."))
    tab.visit(live, project=shop.path).set_access("full")
    tab.box.fill("Write it")
    tab.press("Write, review, mend…", open_panel(tab))
    tab.audit()
    tab.press("Start the loop")
    expect(tab.replies.nth(3)).to_contain_text("nothing left to mend")
    expect(tab.box).to_have_value("")

    tab.press("Commit…")
    expect(tab.button("Commit", tab.dialog)).to_be_disabled()
    tab.dialog.get_by_label("b.txt").check()
    tab.dialog.get_by_label("Commit message").fill("Two")
    tab.press("Commit", tab.dialog)
    expect(tab.dialog).to_have_count(0)
    assert shop.git("status", "--short") == "?? mine.txt"


def test_a_commit_waits_for_the_files_of_the_turn_that_has_just_ended(tab, live, model, shop):
    reply = Step("Both.", hold=0)
    model.on("One", tools.run("claude", "echo one > b.txt"))
    model.on("Two", tools.run("claude", "echo two > c.txt"), reply)
    tab.visit(live, project=shop.path).set_access("full")
    tab.press("Worktree")
    tab.send("One")
    expect(tab.button("Commit…", open_panel(tab))).to_be_enabled()

    held, holding = [], True
    tab.page.route("**/changes", lambda read: held.append(read) if holding else read.continue_())
    tab.send("Two")
    expect(tab.button("Review options")).to_be_disabled()
    reply.release.set()
    expect(tab.button("Review options")).to_be_enabled()
    tab.until(lambda: held)
    expect(tab.button("Commit…")).to_be_disabled()
    holding = False
    for read in held:
        read.continue_()
    tab.press("Commit…")
    for name in ("b.txt", "c.txt"):
        expect(tab.dialog.get_by_label(name)).to_be_checked()


def test_a_large_change_draws_only_what_is_in_sight(tab, demo, shop):
    lines = "".join(f"value_{number} = {number}\n" for number in range(250))
    shop.task(demo).write({f"file{number:02}.py": lines for number in range(20)})
    panel = open_panel(tab.visit(demo, "c"))
    expect(panel.locator(".diff-file")).to_have_count(20)
    assert panel.locator(".line").count() < 500
    panel.get_by_text("20 files changed").click()
    panel.locator(".contents button").last.click()
    last = panel.locator(".diff-file").last
    expect(last.locator(".hljs-number").first).to_be_in_viewport()
    for key in ("Tab", "ArrowDown", "Enter"):
        tab.page.keyboard.press(key)
    expect(panel.get_by_label("Your comment on file19.py:2")).to_be_focused()
    tab.page.keyboard.press("Escape")
    expect(tab.button("Comment on line 2", last)).to_be_focused()
