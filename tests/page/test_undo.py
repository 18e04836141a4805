"""Undo where the user must choose, and a diff of several pages."""

from playwright.sync_api import expect

from tests.support import tools
from tests.support.model import Step


def test_undo_lets_the_user_choose_and_says_what_will_stay(new_tab, live, model, project):
    script = "git checkout -b other; echo engine | tee theirs.txt > notes.txt"
    model.on("work", tools.run("claude", script), thinking := Step("a b", hold=1))
    with live.sending("work", project=str(project), access="full") as stream:
        stream.until("text.delta")
        tab = new_tab(viewport={"width": 360, "height": 700}).visit(live, "c")
        (project / "mine.txt").write_text("by hand, while the model wrote\n")
        thinking.release.set()
        stream.finish()
    (project / "notes.txt").write_text("the user's own\n")

    tab.press("Undo")
    expect(tab.dialog).to_contain_text("Only the files will go back.")
    mine, notes, theirs = (tab.dialog.get_by_label(name) for name in ("mine", "notes", "theirs"))
    expect(tab.dialog.get_by_label("mine.txt You or another chat may")).not_to_be_checked()
    expect(notes).to_be_disabled()
    theirs.press("Space")
    expect(tab.button("Undo", tab.dialog)).to_be_disabled()
    tab.audit()
    mine.press("Space")
    tab.press("Undo", tab.dialog)
    expect(tab.page.locator(".changes.card")).to_contain_text("Partly undone")
    assert [(project / f"{name}.txt").exists() for name in ("mine", "theirs")] == [False, True]


def test_a_long_diff_is_shown_a_page_at_a_time(tab, live, model, project):
    model.on("work", tools.run("claude", "yes $(printf %0999d 0) | head -n 2500 > a; echo z > z"))
    live.say("work", project=str(project), access="full")
    tab.visit(live, "c").press("View diff")
    expect(tab.dialog.locator("summary")).to_have_count(1)
    tab.press("Show more of this diff")
    expect(tab.dialog.locator("summary .plus")).to_have_text(["+2500", "+1"])
    expect(tab.button("Show more of this diff")).to_have_count(0)
