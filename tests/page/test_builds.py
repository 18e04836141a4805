"""The build view: from a sentence to a site, its plan, its history, and what goes wrong."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.page.browser import PHONE
from tests.support import tools
from tests.support.builds import COORDINATOR, Build, decision, statuses
from tests.support.model import Step

BAKERY = "A site for my bakery, with a menu and opening hours"


def site(tab, frame="iframe.now"):
    return tab.page.frame_locator(frame).locator("body")


def steps(tab, status=None):
    return tab.page.locator(f".plan li[data-status={status}]" if status else ".plan li")


def write_page(provider, body, subject):
    page = f"<!doctype html><html lang=en><title>Site</title><body>{body}"
    return tools.run(provider, f"echo '{page}' > index.html && git commit -qam '{subject}'")


def open_build(tab, build):
    tab.visit(build.server, path=f"/build/{build.id}")
    expect(tab.box).to_be_visible()
    return tab


@pytest.fixture
def bakery(world, demo):
    build = Build(world, demo)
    build.post("requests", message=BAKERY)
    build.until(lambda state: statuses(state) == ["done"] * 3)
    return build


def test_the_demo_grows_a_site_from_one_sentence(tab, demo):
    tab.visit(demo)
    assert not any("builds" in url for url in tab.requests)
    tab.press("Build a site")
    expect(tab.main).to_contain_text("a script builds the page, not a model")
    tab.audit()
    tab.box.fill(BAKERY)
    tab.box.press("Enter")
    expect(tab.page.locator(".doing").get_by_role("status")).not_to_be_empty()
    frame = tab.page.locator("iframe.now")
    frame.evaluate("(frame) => (frame.dataset.first = 'yes')")
    tab.page.get_by_label("Your name").fill("Owner")
    tab.send("Make it warmer")
    expect(steps(tab, "done")).to_have_count(4)
    expect(site(tab)).to_contain_text("Opening hours")
    expect(frame).to_have_attribute("data-first", "yes")
    assert "top-navigation" not in frame.get_attribute("sandbox")
    expect(tab.page.locator(".prompt").last).to_have_text("OwnerMake it warmer")
    expect(tab.page.locator("header .tag")).to_have_text("Simulated")
    expect(tab.main).to_contain_text("This site's code runs in your browser.")

    tab.press("Phone")
    assert frame.bounding_box()["width"] == 390
    tab.audit()
    tab.page.go_back()
    expect(tab.page.locator(".build-list li")).to_have_count(1)


def test_the_timeline_is_scrubbed_played_and_restored(tab, bakery):
    points = bakery.get()["checkpoints"]
    slider = open_build(tab, bakery).page.get_by_role("slider", name="Version")
    history = tab.page.evaluate("history.length")
    slider.fill("1")
    expect(site(tab, "iframe.past:not(.coming)")).to_be_visible()
    expect(site(tab, "iframe.past")).not_to_contain_text("Opening hours")
    expect(tab.page.locator(".checkpoint")).to_contain_text(points[1]["subject"])
    expect(tab.page.locator(".checkpoint")).to_contain_text(points[1]["request"][0])
    expect(tab.page.locator(".checkpoint")).to_contain_text(points[1]["files"][0])
    tab.audit()

    tab.press("Play the history")
    expect(tab.page.locator(".position")).to_have_text("Now")
    expect(tab.button("Play the history")).to_be_visible()
    viewed = {url.split("/")[-2] for url in tab.requests if url.endswith("/view")}
    assert viewed == {point["commit"] for point in points[1:]}
    assert tab.page.evaluate("history.length") == history

    slider.fill("1")
    tab.press("Restore")
    expect(tab.page.locator(".checkpoint")).to_contain_text(f"Restore: {points[1]['subject']}")
    expect(site(tab)).not_to_contain_text("Opening hours")


def test_a_build_is_exported_and_deleted_on_a_phone_in_japanese(new_tab, bakery, tmp_path):
    tab = open_build(new_tab(viewport=PHONE, locale="ja"), bakery)
    tab.press("プレビュー")
    expect(site(tab)).to_contain_text("Opening hours")
    expect(tab.box).to_be_hidden()
    tab.audit()
    for item, name in (
        ("ファイルをエクスポート（zip）", "zip"),
        ("履歴ごとエクスポート（git）", "git"),
    ):
        with tab.page.expect_download() as download:
            tab.menu(item)
            if name == "git":
                expect(tab.dialog).to_contain_text("あとで削除した文章や画像も含まれます")
                tab.press("エクスポート", tab.dialog)
        download.value.save_as(tmp_path / name)
    assert any(name.endswith("index.html") for name in zipfile.ZipFile(tmp_path / "zip").namelist())
    assert b"git bundle" in (tmp_path / "git").read_bytes()[:20]

    tab.press("すべてのビルド")
    tab.page.locator(".build-list button").click()
    tab.press("削除", tab.dialog)
    expect(tab.page.locator(".build-list")).to_have_count(0)
    assert bakery.server.get("/api/builds")["builds"] == []


def test_the_plan_is_edited_while_stopped_and_then_continued(tab, world, live, model):
    held = model.on("First", Step("a b", hold=1))
    build = Build(world, live, template="static")
    add = open_build(tab, build).page.get_by_label("Add a step")
    for title in ("First", "Second", "Third"):
        add.fill(title)
        add.press("Enter")
        expect(add).to_have_value("")
    tab.until(held.reached.is_set)
    expect(tab.page.locator(".doing")).not_to_contain_text("Getting ready")
    tab.press("Stop")
    expect(tab.dock).to_contain_text("Stopped. What was done so far is saved.")
    expect(steps(tab, "pending")).to_have_count(3)

    tab.press("Do this sooner", steps(tab).last)
    expect(steps(tab).locator(".item-title")).to_have_text(["First", "Third", "Second"])
    tab.press("Cancel this step", steps(tab).first)
    tab.press("Edit", steps(tab).last)
    tab.page.get_by_label("Edit the step").fill("Second, edited\nWith a detail")
    tab.press("Save")
    expect(steps(tab).last).to_contain_text("Second, edited")
    tab.audit()
    tab.menu("Name and engine")
    tab.dialog.get_by_label("Engine", exact=True).select_option("codex")
    tab.audit()
    tab.press("Save")
    tab.press("Continue")
    expect(steps(tab, "done")).to_have_count(2)
    assert model.last.provider == "codex"
    assert "1. Third\n\n2. Second, edited\nWith a detail" in model.last.prompt
    tab.press("Retry")
    expect(steps(tab, "done")).to_have_count(3)


def test_a_live_build_starts_in_the_sandbox_and_fails_over_in_one_click(tab, live, model):
    model.on(COORDINATOR, decision("claude", "Menu"))
    model.on("Do these now", tools.spent("claude"), write_page("codex", "Rye bread", "Add a menu"))
    tab.visit(live, path="/builds").box.fill(BAKERY)
    tab.audit()
    tab.press("Send")
    expect(tab.dock).to_contain_text("Claude's allowance is used up.")
    tab.press("Continue with Codex")
    expect(site(tab)).to_have_text("Rye bread")
    assert [build["sandbox"] for build in live.get("/api/builds")["builds"]] == ["bubblewrap"]
    expect(tab.page.locator("header .tag")).to_have_count(0)


def test_without_a_sandbox_a_build_needs_an_explicit_choice_and_is_labelled(tab, world, model):
    (tools_folder := world.root / "bin").mkdir()
    for name in ("git", "sh", "env"):
        (tools_folder / name).symlink_to(f"/usr/bin/{name}")
    world.env["PATH"] = str(tools_folder)
    model.on(COORDINATOR, decision("claude", reply="What do you bake?"))
    tab.visit(world.serve("--live"), path="/builds").box.fill(BAKERY)
    expect(tab.main).to_contain_text("sudo apt install bubblewrap")
    expect(tab.button("Send")).to_be_disabled()

    tab.page.get_by_label("Sandbox", exact=True).select_option("host")
    expect(tab.dialog).to_contain_text("will run as you")
    tab.press("Use no sandbox")
    tab.press("Send")
    expect(tab.page.locator("[aria-live]")).to_have_text("What do you bake?")
    expect(tab.page.locator("header .tag")).to_have_text("No sandbox")
    tab.press("All builds")
    expect(tab.page.locator(".build-list .tag")).to_have_text("No sandbox")


def test_a_broken_page_shows_its_error_and_the_last_good_version_is_offered(
    tab, world, live, model
):
    """Field cases 23 and 24."""
    tab.excuse("oven is not defined")
    build = Build(world, live, template="static")
    model.on("Good", write_page("claude", "Rye bread", "Add bread"))
    build.do("Good")
    expect(site(open_build(tab, build))).to_have_text("Rye bread")
    model.on("Bad", write_page("claude", "<script>oven.light()</script>", "Break it"))
    build.post("items", title="Bad")
    expect(steps(tab, "failed")).to_contain_text("errors that could not be repaired")
    expect(tab.page.locator(".preview-errors")).to_contain_text("oven is not defined")
    tab.audit()

    tab.press("Go back to what worked")
    expect(site(tab)).to_have_text("Rye bread")
    expect(tab.page.locator(".preview-errors")).to_be_empty()
    expect(tab.button("Go back to what worked")).to_have_count(0)


def test_a_request_that_could_not_be_planned_is_kept_for_continue(tab, world, live, model):
    model.on(COORDINATOR, Step(status=400), decision("codex", reply="Understood now."))
    open_build(tab, Build(world, live, template="static", provider="codex")).send("a shop")
    expect(tab.main).to_contain_text("Codex stopped before it had finished.")
    tab.press("Continue")
    expect(tab.replies).to_contain_text(["Understood now."])


def test_a_build_that_is_gone_says_so(tab, demo):
    tab.excuse("404 .*/api/builds/")
    tab.visit(demo, path="/build/0123456789ab")
    expect(tab.main).to_contain_text("There is no such build.")
    tab.press("All builds")
    expect(tab.box).to_be_focused()
