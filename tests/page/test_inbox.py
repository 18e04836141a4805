"""The inbox, on a desktop and a phone at once."""

from playwright.sync_api import expect

from tests.page.browser import PHONE
from tests.support import limits, tools
from tests.support.model import Step


def test_the_first_screen_lists_all_that_waits_and_answers_it(new_tab, live, model, project):
    model.on("Write", tools.write("claude", project / "notes.txt", "<b>new</b>"), Step("Written."))
    model.on("Choose", tools.question("claude", "Which?", "This", "That"), Step("Chosen."))
    model.on("Spent", limits.spent_until("codex", limits.in_seconds(3600)))
    model.on("Broken", Step(status=401, times=9))
    live.say("<img src=x> Hello", chat="done")
    live.say("Broken", "codex", "broken")
    with live.sending("Spent", "codex", "spent", waitForReset=True) as stream:
        stream.until("wait.updated")
    for prompt in ("Write", "Choose"):
        with live.sending(prompt, chat=prompt, project=str(project)) as stream:
            stream.approval()

    desk, phone = new_tab().visit(live), new_tab(viewport=PHONE).visit(live)
    expect(phone.main).to_contain_text("<b>new</b>")
    expect(phone.main).to_contain_text("re: <img src=x> Hello")
    expect(phone.main).to_contain_text("Failed Codex is not signed in")
    expect(phone.main).to_contain_text("Codex carries on at")
    expect(desk.main).to_contain_text("Which?")
    desk.audit()
    phone.press("Allow")
    expect(desk.main).to_contain_text("Finished Written.")
    assert (project / "notes.txt").read_text() == "<b>new</b>\n"
    phone.main.get_by_role("radio", name="That").check()
    phone.press("Answer")
    expect(desk.main).to_contain_text("Finished Chosen.")

    phone.main.get_by_role("link", name="Hello").click()
    expect(phone.replies).to_have_count(1)
    expect(desk.main).not_to_contain_text("Hello")
    desk.sidebar.get_by_role("button", name="Inbox").click()
    desk.press("Cancel")
    expect(desk.main).not_to_contain_text("carries on at")
    desk.press("Mark all as seen")
    expect(desk.main).to_contain_text("Nothing needs you")
    desk.page.reload()
    expect(desk.main).to_contain_text("Nothing needs you")


def test_a_turn_is_seen_where_it_is_watched_but_not_in_a_tab_left_alone(new_tab, demo):
    tab = new_tab()
    tab.page.clock.install()
    tab.visit(demo).say("watched")
    tab.until(lambda: demo.get("/api/inbox")["items"] == [])
    tab.page.clock.set_system_time(tab.page.evaluate("Date.now()") / 1000 + 120)
    demo.say("later", chat=tab.chat_id)
    expect(tab.sidebar.locator("[data-count]")).to_have_attribute("data-count", "1")
    tab.page.mouse.move(600, 300)
    expect(tab.sidebar.locator("[data-count]")).to_have_count(0)
    tab.until(lambda: demo.get("/api/inbox")["items"] == [])
