"""What the composer offers, takes and refuses in a project, and what becomes of a prompt."""

from playwright.sync_api import expect

from claudex.projects.configuration import MAX_BYTES
from tests.page.props import make_project


def pick(tab, typed, name):
    tab.box.press_sequentially(typed)
    tab.page.get_by_role("option", name=name).click()


def test_the_commands_follow_trust_and_access(tab, live, world):
    project = make_project(world, files={".claude/commands/fixit.md": "Mend <$ARGUMENTS>"})
    tab.visit(live, project=project).box.press_sequentially("/fixi")
    expect(tab.dock).to_contain_text("No match.", timeout=20_000)
    tab.box.press("Escape")
    tab.press("Review")
    tab.press("Trust this folder")
    expect(tab.dialog).to_have_count(0)
    tab.box.fill("")
    pick(tab, "/fixi", "/fixit")
    tab.say("/fixit the gate")
    tab.page.get_by_text("Expanded").click()
    expect(tab.page.locator(".prompt details")).to_contain_text("Mend <the gate>")
    tab.audit()

    tab.set_access("read")
    tab.box.press_sequentially("/fixi")
    expect(tab.dock).to_contain_text("No match.", timeout=20_000)


def test_a_picked_file_is_attached_before_punctuation_but_not_in_a_longer_name(tab, demo, project):
    tab.visit(demo, project=project)
    after = {",": True, "?": True, ". Then": True, "を読んで": True, ".bak": False, "2": False}
    for ending in after:
        pick(tab, "see @notes", "@notes.txt")
        tab.box.press("Backspace")
        tab.box.press_sequentially(ending)
        expect(tab.page.locator(".completion")).to_have_count(0 if after[ending] else 1)
        tab.press("Send")
        expect(tab.box).to_have_value("")
        tab.wait_until_idle()
    assert [bool(turn["attachments"]) for turn in demo.turns(tab.chat_id)] == [*after.values()]


def test_every_refused_file_is_named_with_its_reason(tab, demo):
    tab.excuse("400 .*/api/attachments")
    files = {"one.zip": b"PK\0\0", "good.txt": b"good", "two.txt": b""}
    with tab.visit(demo).page.expect_file_chooser() as chooser:
        tab.press("Attach files")
    chooser.value.set_files([{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()])
    expect(tab.dock.get_by_role("alert")).to_contain_text(["one.zip is not a", "two.txt is empty."])
    expect(tab.dock.locator(".attachment .clip")).to_have_text(["good.txt"])
    tab.audit()


def test_a_folder_that_cannot_be_checked_is_not_offered_trust(tab, demo, project):
    with (project / ".mcp.json").open("w") as file:
        file.truncate(MAX_BYTES + 1)
    tab.visit(demo, project=project)
    expect(tab.dock).to_contain_text("cannot be trusted")
    expect(tab.button("Review")).to_have_count(0)


def test_settings_that_cannot_be_parsed_are_named(tab, demo, world):
    files = {
        ".claude/settings.json": '{"permissions": {"deny": ["Read(.env)",]}}',
        ".claude/settings.local.json": "\ufeff{}\r\n",
        ".codex/config.toml": "```toml",
    }
    tab.visit(demo, project=make_project(world, files=files))
    said = [".claude/settings.json is not valid", ".codex/config.toml is not valid"]
    expect(tab.dock.locator(".callout.warning")).to_contain_text(said)
    expect(tab.dock).not_to_contain_text("settings.local.json")


def test_a_blocked_prompt_shows_the_reason_and_no_way_around_it(tab, world, project):
    hook = {"type": "command", "command": "echo '<b>No keys</b>' >&2; exit 2"}
    world.configure_claude(hooks={"UserPromptSubmit": [{"hooks": [hook]}]})
    tab.visit(world.serve("--live"), project=project).send("my key is 123")
    expect(tab.main.locator(".callout-detail")).to_have_text("<b>No keys</b>", timeout=20_000)
    expect(tab.main).to_contain_text("no engine will be told of it")
    expect(tab.button("Try on Codex")).to_have_count(0)
