"""A chat in a worktree and a race, in the browser, on a desktop and on a phone."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.page.browser import DESKTOP, PHONE
from tests.projects.conftest import home as home
from tests.projects.folders import git, write
from tests.support import tools
from tests.support.model import Step
from tests.worktrees.places import begin, branches, registered, signing

pytestmark = pytest.mark.usefixtures("home")
sizes = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])


def audit(tab, size):
    tab.audit()
    tab.page.set_viewport_size(size)


@sizes
def test_a_worktree_from_its_set_up_to_its_removal(new_tab, world, live, model, project, size):
    write(project, {".git/info/exclude": ".env", ".env": "KEY=1"})
    tab, go = new_tab(viewport=size).visit(live, project=project), world.root / "go"
    tab.excuse("400 .*/api/project")  # It looks for configuration as the folder goes.
    tab.set_access("full")
    tab.press("Worktree")
    expect(tab.dock).to_contain_text("from the last commit of")
    audit(tab, size)
    tab.press("Set-up")
    tab.dialog.get_by_label("Ignored files to copy").fill(".env\n")
    setup = f"cat .env; until [ -e {go} ]; do sleep 0.05; done"
    tab.dialog.get_by_label("Set-up command").fill(setup)
    audit(tab, size)
    tab.press("Save")

    model.on("Sow beans", tools.run("claude", "echo beans >> notes.txt"), Step("Sown."))
    tab.send("Sow beans")
    expect(tab.page.locator(".worktree-setup .output")).to_contain_text("KEY=1")
    audit(tab, size)
    go.touch()
    expect(tab.replies.last).to_contain_text("1 file changed")
    tab.wait_until_idle()
    (folder,) = registered(project)
    expect(tab.button("orchard", tab.dock)).to_be_visible()
    expect(tab.dock.locator(".callout")).to_have_count(0)
    assert git(project, "status", "--short") == b""

    tab.menu("Archive")
    expect(tab.dialog).to_contain_text("1 file is not committed")
    expect(tab.button("Remove", tab.dialog)).to_have_count(0)
    audit(tab, size)
    tab.press("Keep for now")
    git(folder, "commit", "-am", "Sow beans")
    shutil.rmtree(folder)
    tab.page.reload()
    expect(tab.dock).to_contain_text("no longer at")
    tab.press("Restore")
    expect(tab.dock.locator(".callout")).to_have_count(0)
    expect(tab.say("again")).to_contain_text("re: again")

    tab.menu("Delete")
    tab.press("Delete", tab.dialog)
    expect(tab.dialog).to_contain_text("1 commit is neither merged nor pushed")
    tab.press("Remove, and keep the branch")
    expect(tab.dialog).to_have_count(0)
    assert (registered(project), len(branches(project))) == ([], 2)


@sizes
def test_a_race_from_its_models_to_the_choice(new_tab, live, model, project, size):
    model.otherwise = signing("notes.txt")
    tab = new_tab(viewport=size).visit(live, project=project)
    tab.use("Compare")
    tab.press("Race")
    tab.set_access("full")
    (picked,) = tab.page.get_by_label("Codex's model").select_option(index=2)
    audit(tab, size)
    tab.send("Add a note")
    race = tab.page.get_by_role("region", name="Race")
    tab.press("Run the check", race)
    assert {r.body["model"] for r in model.received if r.provider == "codex"} == {picked}
    tab.dialog.get_by_label("Check command").fill("grep codex notes.txt")
    tab.press("Save")
    expect(race.locator(".check")).to_have_text(["Failed with exit 1", "Passed"])
    expect(race.get_by_role("row", name="Time")).to_have_text(re.compile(r"\d s.*\d s"))
    race.get_by_text("Passed").click()
    expect(race.locator(".output")).to_contain_text("by codex")
    audit(tab, size)

    tab.press("Both diffs")
    expect(tab.dialog.locator(".line.added code")).to_have_text(["by claude", "by codex"])
    audit(tab, size)
    tab.press("Close")
    tab.press("Keep Codex's work")
    expect(tab.dialog).to_contain_text("Claude's work was not kept.")
    tab.press("Discard…")
    audit(tab, size)
    tab.press("Discard it")
    expect(tab.dialog).to_have_count(0)
    (folder,) = registered(project)
    assert (folder / "notes.txt").read_text().endswith("by codex\n")
    expect(tab.say("next")).to_contain_text("Done.")
    assert live.turns(tab.chat_id)[-1]["project"] == str(folder)
    audit(tab, size)


def test_an_edited_race_gets_new_worktrees_and_all_are_listed(new_tab, demo, project):
    begin(demo, project, compare=True)
    tab = new_tab(locale="ja-JP").visit(demo, "c")
    tab.prompts.last.hover()
    tab.press("編集")
    tab.press("ブランチとして送信")
    tab.until(lambda: len(registered(project)) == 4)
    tab.wait_until_idle()
    expect(tab.page.get_by_role("region", name="レース")).to_contain_text("秒")
    audit(tab, PHONE)
    tab.press("ワークツリー", tab.dock)
    tab.press("すべてのワークツリー")
    expect(tab.button("削除", tab.dialog)).to_have_count(4)
    audit(tab, PHONE)


def test_a_folder_without_a_repository_says_so_before_the_send(tab, world, demo):
    tab.excuse("409")
    tab.visit(demo, project=world.root / "tmp").press("Worktree")
    expect(tab.dock).to_contain_text("A worktree needs a git repository")
