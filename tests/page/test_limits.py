"""Spent allowances as a user meets them, with both real CLIs."""

from playwright.sync_api import expect

from tests.support import limits
from tests.support.model import Step


def clock(tab, at):
    spell = "(at) => new Date(at * 1000).toLocaleTimeString('en', {timeStyle: 'short'})"
    return tab.page.evaluate(spell, at)


def test_both_spent_then_a_wait_that_a_second_tab_cancels(tab, new_tab, world, model):
    limits.subscribe(world)
    live, resets = world.serve("--live"), [limits.in_seconds(3600), limits.in_seconds(7200)]
    model.on("one", *map(limits.spent_until, ("claude", "codex"), resets))
    tab.visit(live).say("one", "claude")
    tab.audit()
    tab.press("Continue with Codex")
    reply = tab.replies.last
    expect(reply).to_contain_text("Both Claude and Codex have used up their allowances.")
    for reset in resets:
        expect(reply.locator("strong")).to_contain_text(clock(tab, reset))
    expect(reply.get_by_role("button")).to_have_text(["Wait for the reset", "Retry"])
    tab.audit()

    second = new_tab(beside=tab).visit(live, tab.chat_id)
    tab.press("Wait for the reset")
    for each in (tab, second):
        expect(each.replies.last).to_contain_text("Claude carries on at")
        expect(each.replies.last.get_by_role("status")).to_contain_text(clock(tab, resets[0] + 1))
    tab.audit()
    second.press("Cancel")
    expect(tab.button("Wait for the reset")).to_be_visible()


def test_a_wait_ends_in_the_answer_and_extra_usage_is_marked(tab, world, model):
    limits.subscribe(world)
    tab.visit(world.serve("--live")).say("zero", "claude")
    paid = Step("at last", headers=limits.paid_for("claude", limits.in_seconds(3600)))
    model.on("one", limits.spent_until("claude", limits.in_seconds(8)), paid)
    tab.say("one")
    tab.press("Wait for the reset")
    expect(tab.replies.last.locator(".prose")).to_have_text("at last", timeout=30_000)
    expect(tab.replies.last).to_contain_text("Claudex waited for the reset, then asked Claude.")
    expect(tab.replies.last).to_contain_text("Further use costs extra.")
    expect(tab.sidebar).to_contain_text("Extra usage is being billed")


def test_a_compare_uses_the_model_picked_for_the_other_engine(tab, demo):
    tab.visit(demo).use("codex")
    tab.page.get_by_role("combobox", name="Model").select_option("demo-mini")
    tab.use("claude")
    tab.use("Compare")
    tab.send("one")
    expect(tab.page.get_by_text("demo-mini (simulated)")).to_be_visible()
