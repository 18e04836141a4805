"""In and out: import, export, and the way back to a terminal."""

import os

from playwright.sync_api import expect

from tests.page.browser import NAMES
from tests.support.api import answered
from tests.transfer.terminal import Terminal, resume
from tests.transfer.test_versions import claude


def export(tab, item, path):
    with tab.page.expect_download() as download:
        tab.menu(item)
    download.value.save_as(path)
    return download.value.suggested_filename


def import_file(tab, path):
    with tab.page.expect_file_chooser() as chooser:
        tab.press("From an exported JSON file…")
    chooser.value.set_files(path)


def test_a_terminal_session_is_imported_and_goes_on_with_the_other_engine(
    tab, world, live, model, project
):
    Terminal(world, "codex", project).say("said in a terminal")
    tab.visit(live).press("Import")
    expect(tab.dialog.get_by_role("listitem")).to_contain_text(["said in a terminal"])
    tab.audit()
    held = []
    tab.page.route("**/api/imports", lambda route: held.append(route))
    tab.press("Import", tab.dialog)
    expect(tab.dialog.get_by_role("progressbar", name="Importing")).to_be_visible()
    tab.until(lambda: held)[0].continue_()
    expect(tab.page.get_by_role("alert")).to_contain_text("1 turn was brought in.")
    expect(tab.replies.locator(".tag")).to_have_text("Imported")
    tab.say("and here", "claude")
    assert model.last.dialogue == answered("said in a terminal", "and here")


def test_a_long_list_of_sessions_is_paged_and_filtered(tab, demo, world):
    for number in range(105):
        os.utime(claude(world.home, f"Shed {number:03}"), (number, number))
    tab.visit(demo).press("Import")
    expect(listed := tab.dialog.get_by_role("listitem")).to_have_count(100)
    tab.press("Show more")
    expect(listed).to_have_count(105)
    expect(tab.button("Show more")).to_have_count(0)
    tab.dialog.get_by_role("textbox").fill("shed 001")
    expect(listed).to_have_count(1)


def test_a_chat_is_handed_back_and_its_new_turns_are_brought_in(tab, world, live, provider, other):
    live.say("on the page", other)
    tab.visit(live, "c").menu("Hand back to a terminal")
    tab.press(f"Hand back to {NAMES[provider]}")
    tab.press("Copy command")
    tab.audit()
    tab.press("Close")
    resume(world, tab.clipboard(), "in the terminal")

    tab.page.evaluate("dispatchEvent(new Event('focus'))")
    tab.press("Bring in new turns")
    expect(tab.prompts).to_have_text(["on the page", "in the terminal"])
    expect(tab.button("Bring in new turns")).to_have_count(0)


def test_a_chat_is_exported_and_its_json_imported_again(tab, demo, tmp_path):
    tab.excuse("400 .*/api/imports/json")
    demo.say("keep this")
    tab.visit(demo, "c")
    assert export(tab, "Export as Markdown", tmp_path / "chat.md") == "keep this.md"
    assert "keep this" in (tmp_path / "chat.md").read_text()
    export(tab, "Export as JSON", tmp_path / "chat.json")
    tab.menu("Delete")
    tab.press("Delete", tab.dialog)
    expect(tab.prompts).to_have_count(0)

    tab.press("Import")
    expect(tab.dialog).to_contain_text("No terminal session was found.")
    import_file(tab, tmp_path / "chat.md")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("not a whole JSON export")
    import_file(tab, tmp_path / "chat.json")
    expect(tab.prompts).to_have_text(["keep this"])
