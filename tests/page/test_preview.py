"""Working in the preview: its links, pointing at things, and a plan that follows the page."""

import io
import shlex

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.page.browser import PHONE
from tests.page.test_builds import open_build, site, steps
from tests.sandbox.rig import website
from tests.support import tools
from tests.support.builds import COORDINATOR, Build, decision, slots, statuses, with_packages
from tests.support.model import Step


@pytest.fixture
def build(world, live):
    return Build(world, live, template="static")


def written(build, model, body):
    page = shlex.quote(f"<!doctype html><html lang=en><title>Site</title><body>{body}")
    model.on("WRITE", tools.run("claude", f"echo {page} >index.html"))
    return build.do("WRITE")


def test_links_and_dialogs_work_and_the_frame_can_always_come_home(tab, build, model):
    tab.excuse("404")
    with website() as other:
        written(
            build,
            model,
            f"""<a href="{other.url}">Map</a> <a href="./" target=_blank>New</a>
            <a href="styles.css" download>File</a> <button onclick="alert('Hi')">Alert</button>
            <button onclick="location = 'about.html'">Dead</button>
            <button onclick="window.open('./')">Window</button>""",
        )
        open_build(tab, build)
        for name in ("Map", "New", "Window"):
            with tab.page.context.expect_page() as opened:
                site(tab).get_by_text(name).click()
            opened.value.wait_for_load_state()
            assert opened.value.evaluate("window.opener") is None
            opened.value.close()
        assert other.seen
    with tab.page.expect_download():
        site(tab).get_by_text("File").click()
    said = []
    tab.page.once("dialog", lambda dialog: (said.append(dialog.message), dialog.accept()))
    site(tab).get_by_text("Alert").click()
    tab.until(lambda: said == ["Hi"])

    for way_back in ("Back", "Home page"):
        site(tab).get_by_text("Dead").click()
        expect(site(tab).get_by_role("link", name="Home")).to_be_visible()
        if way_back == "Back":
            model.on("MENU", tools.run("claude", "touch menu"))
            assert statuses(build.do("MENU")) == ["done", "done"]
        tab.press(way_back)
        expect(site(tab)).to_contain_text("Map")


def test_an_error_that_only_the_open_page_meets_is_offered_a_repair(tab, build, model):
    tab.excuse("nope")
    before = written(build, model, "Shop<script>nope()</script>")
    open_build(tab, build)
    expect(tab.main).to_contain_text("This version of the page has errors.")
    expect(tab.button("Go back to what worked")).to_be_visible()
    assert build.get()["lastGood"] == before["checkpoints"][0]["commit"]
    tab.audit()
    model.on("nope is not", tools.run("claude", "sed -i 's/nope()//' index.html"))
    tab.press("Repair it")
    expect(steps(tab, "done")).to_have_count(2)
    expect(tab.main).not_to_contain_text("has errors")


def test_a_step_being_edited_waits_and_any_words_make_a_step(tab, build, model):
    held = model.on("FIRST", Step("a b", hold=1))
    build.post("items", title="FIRST")
    add = open_build(tab, build).page.get_by_label("Add a step")
    add.fill("long " * 60)
    add.press("Enter")
    steps(tab, "pending").hover()
    with tab.page.expect_response("**/hold"):
        tab.press("Edit")
    held.release.set()
    expect(steps(tab, "done")).to_have_count(1)
    editor = tab.page.get_by_label("Edit the step")
    editor.fill(" ")
    tab.press("Save")
    expect(tab.page.get_by_text("A step needs some words.")).to_be_visible()
    editor.fill("Prices in euros")
    tab.press("Save")
    expect(steps(tab, "done")).to_have_count(2)
    assert "Prices in euros" in model.last.prompt


def test_words_are_retyped_in_place_with_no_model_and_undone(tab, build, model):
    written(build, model, "<h1>Fish</h1><p>Same</p><p>Same</p>")
    calls = len(model.received)
    open_build(tab, build).press("Point and change")
    site(tab).get_by_text("Same").last.click()
    tab.audit()
    tab.press("Retype it")
    expect(site(tab).locator("[contenteditable]")).to_be_focused()
    tab.page.keyboard.type("Chips <b> & peas")
    expect(tab.page.get_by_label("The new words")).to_have_value("Chips <b> & peas")
    tab.page.keyboard.press("Enter")
    expect(steps(tab, "done")).to_have_count(2)
    expect(site(tab).locator("p")).to_have_text(["Same", "Chips <b> & peas"])
    steps(tab, "done").last.hover()
    tab.press("Undo this step", steps(tab, "done").last)
    expect(steps(tab, "undone")).to_contain_text("Undone")
    expect(site(tab).locator("p")).to_have_text(["Same", "Same"])
    assert len(model.received) == calls


def test_pointing_by_keyboard_on_a_phone_gives_the_engine_a_component(new_tab, world, model):
    with_packages(world)
    build = Build(world, world.serve("--live"), template="react")
    tab = open_build(new_tab(viewport=PHONE), build)
    tab.press("Preview")
    expect(site(tab)).to_contain_text("Your page begins here.", timeout=90_000)
    tab.press("Point and change")
    expect(tab.page.locator("iframe.now")).to_be_focused()
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab.page.locator(".pointing strong")).to_have_text("Your page begins here.")
    tab.audit()
    model.on(COORDINATOR, decision("claude", "Bigger", template=None))
    tab.page.keyboard.type("Make it bigger\n")
    build.until(lambda b: statuses(b) == ["done"])
    assert '"source": "src/pages/Home.tsx:' in model.last.prompt
    assert "Your page begins here.</h1>" in model.last.prompt


def png(shade):
    Image.new("RGB", (80, 80), (shade, 0, 0)).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def test_pictures_chosen_together_go_by_their_names_and_a_deleted_one_is_explained(
    tab, world, demo
):
    build = Build(world, demo)
    build.post("requests", message="A site for my bakery, with a gallery")
    build.until(lambda b: len(slots(b)) == 3)
    open_build(tab, build).press("Pictures")
    names = ("cat.png", "entrance.png", "finished-result.png")
    files = [
        {"name": n, "mimeType": "image/png", "buffer": png(i * 99)} for i, n in enumerate(names)
    ]
    tab.dialog.locator("input[multiple]").set_input_files(files)
    build.until(lambda b: all(slot["pictureId"] for slot in slots(b).values()))
    state = build.pictured()
    named = {picture["pictureId"]: picture["name"] for picture in state["album"]["pictures"]}
    placed = list(slots(state).values())
    assert [named[slot["pictureId"]] for slot in placed] == [names[1], names[0], names[2]]

    build.patch(f"slots/{placed[1]['slotId']}", pictureId=None)
    tab.press("Delete", tab.dialog.locator(".spare"))
    expect(tab.dialog).to_contain_text("Earlier versions of the site still hold that picture")
