"""The usage view, and allowances before the first turn."""

import sqlite3
import time
from contextlib import closing

from playwright.sync_api import expect

from claudex.protocol.turns import Usage
from tests.support import limits
from tests.usage.test_report import spend

DAY = 86_400


def spend_a_month(world):
    with closing(sqlite3.connect(world.data / "live/history.sqlite3")) as db, db:
        for days in range(1, 26):
            when, size = time.time() - days * DAY, (days * 7 % 11 + 1) * 20_000
            pricing = "metered" if days > 10 else "plan"
            usage = Usage(size, size // 2, size // 20, 1, pricing=pricing)
            spend(db, when, usage, model="claude-opus-4-5", project="/home/user/<b>shop")
            if days % 3:
                spend(db, when, Usage(90_000, 0, 2_000), "codex", model="gpt-5.5")


def test_allowances_come_before_any_turn_and_spending_has_a_chart(tab, world, model):
    world.subscribe_to_codex()
    model.usage = limits.codex_plan(limits.in_seconds(7200))
    server = world.serve("--live")
    spend_a_month(world)
    tab.visit(server)
    expect(tab.sidebar.locator("[data-engine=codex]")).to_contain_text("40% used · resets")
    assert model.received == []

    tab.press("Usage")
    expect(tab.dialog).to_contain_text("Spark · 7 days · 70% used")
    expect(tab.dialog).to_contain_text("No subscription")
    expect(tab.dialog.locator(".day")).to_have_count(30)
    expect(tab.dialog.locator(".day [data-engine=claude]")).to_have_count(25)
    expect(tab.dialog.locator("tfoot td")).to_have_text(["4.8M", "42", "$15.00", "$10.00"])
    expect(tab.dialog).to_contain_text("API value is not a bill")
    tab.dialog.get_by_label("Group by").select_option("project")
    expect(tab.dialog.locator("tbody th")).to_contain_text(["<b>shop", "Plain chats"])
    tab.audit()

    tab.dialog.get_by_role("radio", name="Turns").check()
    tab.dialog.locator(".day").nth(26).hover()
    expect(tab.dialog.locator("figcaption span")).to_have_text(["Claude 1", "Codex 0"])
    tab.dialog.get_by_label("Period").select_option("7")
    expect(tab.dialog.locator(".day")).to_have_count(7)
    model.usage = limits.codex_plan(limits.in_seconds(7200), percent=55)
    tab.press("Check again")
    expect(tab.dialog).to_contain_text("55% used")


def test_a_reply_on_a_subscription_shows_no_dollars(tab, world):
    limits.subscribe(world)
    footer = tab.visit(world.serve("--live")).say("one").locator(".usage")
    expect(footer).to_contain_text("out")
    expect(footer).not_to_contain_text("$")
