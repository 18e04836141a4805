"""Working in a folder: picking it, access, trust, actions, diffs, Undo and completion."""

from playwright.sync_api import expect

from tests.page.props import make_project
from tests.support import tools


def test_a_folder_is_picked_by_browsing_and_full_access_comes_with_a_warning(tab, demo, project):
    tab.visit(demo).press("Open a folder")
    tab.press("orchard", tab.dialog)
    expect(tab.dialog.get_by_label("Path")).to_have_value(str(project))
    tab.audit()
    tab.press("Use this folder")
    expect(tab.main).to_contain_text("Work in orchard")

    access = tab.page.get_by_label("Access", exact=True)
    access.select_option("full")
    expect(tab.dialog).to_contain_text("Nothing will ask first.")
    tab.press("Cancel")
    expect(access).to_have_value("ask")
    tab.set_access("full")
    tab.say("one")
    tab.set_access("read")
    tab.say("two")
    sent = [(turn["project"], turn["access"]) for turn in demo.turns(tab.chat_id)]
    assert sent == [(str(project), "full"), (str(project), "read")]
    expect(tab.button("Review")).to_have_count(0)


def test_a_path_that_is_no_folder_is_refused_in_the_picker(tab, demo, world):
    tab.excuse("400 .*/api/folders")
    tab.visit(demo).press("Open a folder")
    tab.dialog.get_by_label("Path").fill(str(world.root / "absent"))
    tab.press("Use this folder")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("There is no folder")


def test_trust_is_offered_with_its_files_and_asked_again_when_they_change(tab, demo, world):
    project = make_project(world, "a b&c", {".mcp.json": "{}", ".claude/settings.json": "{}"})
    tab.visit(demo, project=project).press("Review")
    expect(tab.dialog.get_by_role("listitem")).to_have_text([".claude/settings.json", ".mcp.json"])
    tab.audit()
    tab.press("Trust this folder")
    expect(tab.button("Review")).to_have_count(0)
    assert demo.get("/api/project", path=str(project))["trusted"]

    (project / ".mcp.json").write_text('{"mcpServers": {}}')
    tab.say("anything")
    expect(tab.dock).to_contain_text("has changed since you trusted it")
    tab.press("Not now")
    expect(tab.button("Review")).to_have_count(0)


def test_actions_open_to_their_output_and_a_turn_can_be_undone(tab, live, model, project, provider):
    made = project / "made.txt"
    model.on(
        "work",
        *tools.todos(provider, "Plant", "Water"),
        tools.write(provider, made, "a new line"),
        tools.run(provider, "echo no$((1 + 1))such; exit 3"),
    )
    tab.visit(live, project=project).set_access("full")
    reply = tab.say("work", provider)
    expect(reply.locator(".todos li")).to_have_text(["Plant", "Water"])
    edit, command = (reply.locator(".action").filter(has_text=s) for s in ("made.txt", "echo"))
    expect(command.locator(".standing")).to_have_text("Exit 3")
    command.locator("summary").click()
    expect(command).to_contain_text("no2such")
    edit.locator("summary").click()
    expect(edit.locator(".added")).to_have_text("+a new line")
    tab.press("Changes")
    panel = tab.page.get_by_role("complementary")
    expect(panel.locator(".added code")).to_have_text("a new line")
    tab.audit()

    expect(reply.locator(".changes")).to_contain_text("1 file changed")
    tab.press("View diff")
    expect(tab.dialog.locator("summary")).to_contain_text("made.txt")
    tab.press("Close", tab.dialog)
    tab.press("Undo")
    tab.press("Undo", tab.dialog)
    expect(reply).to_contain_text("Undone")
    expect(panel).to_contain_text("There is no change here.")
    assert not made.exists()
    tab.press("Redo")
    expect(panel.locator(".added code")).to_have_text("a new line")
    expect(tab.page.get_by_text("You restored a turn's changes")).to_be_visible()


def test_without_git_the_page_says_that_undo_is_off(tab, world, project):
    world.env["PATH"] = str(world.root / "tmp")
    reply = tab.visit(world.serve("--live"), project=project).say("work", "codex")
    expect(reply.locator(".callout.warning")).to_have_text(
        "Undo is off, because git is not installed."
    )


def test_a_sub_agents_actions_show_under_it(tab, live, model, project):
    model.on("delegate", tools.delegate("claude", "look around"))
    model.on("look around", tools.read("claude", project / "notes.txt"))
    tab.visit(live, project=project).set_access("full")
    tab.send("delegate")
    expect(tab.page.locator(".action + .nested .action code")).to_have_text("notes.txt")


def test_a_background_command_is_listed_and_can_be_stopped(tab, live, model, project):
    model.on("serve", tools.run("claude", "sleep 600", background=True))
    tab.visit(live, project=project).set_access("full")
    tab.send("serve")
    stop = tab.button("Stop sleep 600")
    expect(stop).to_be_visible()
    (sleeper,) = tab.until(lambda: [p for p in live.descendants() if p.name() == "sleep"])
    tab.audit()
    stop.click()
    expect(stop).to_have_count(0)
    expect(tab.page.locator(".action .standing")).to_have_text("Stopped")
    tab.until(lambda: sleeper not in live.descendants())


def test_only_a_picked_file_or_command_is_expanded(tab, live, model, project):
    tab.visit(live, project=project).say("typed @notes.txt stays text")
    assert "sow in March" not in model.last.raw

    tab.box.press_sequentially("read @not")
    expect(tab.page.get_by_role("listbox", name="Files")).to_have_attribute("aria-busy", "false")
    expect(tab.page.locator("#completion li")).to_have_text(["@notes.txt"])
    tab.audit()
    tab.box.press("Enter")
    expect(tab.box).to_have_value("read @notes.txt ")
    tab.say("read @notes.txt please")
    assert "sow in March" in model.last.raw

    tab.say("/init typed")
    tab.box.press_sequentially("/ini")
    tab.page.get_by_role("option", name="/init").first.click()
    tab.say("/init picked")
    assert [turn["command"] for turn in live.turns(tab.chat_id)] == [None, None, None, "init"]
