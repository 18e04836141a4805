"""The page's main flows in Firefox and WebKit. All else is tested in Chromium, in tests/page/."""

import sys
from contextlib import closing

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from tests.browsers import drivers
from tests.browsers.window import Window
from tests.page.props import make_project
from tests.support import tools
from tests.support.api import answered
from tests.support.model import ScriptedModel, Step
from tests.support.outside import picture

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="WebKitGTK needs Linux")


@pytest.fixture(scope="module", params=[drivers.firefox, drivers.webkit])
def driver(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("browser")
    with closing(ScriptedModel()) as dead_end, request.param(home, dead_end.url) as driver:
        yield driver


@pytest.fixture
def window(driver, world):
    """It asks for `world` so that the page closes before the server does."""
    driver.set_window_size(1280, 900)
    yield (window := Window(driver))
    errors = window.errors
    driver.execute_script("localStorage.clear(); sessionStorage.clear()")
    driver.get("about:blank")
    assert errors == []


def test_a_chat_crosses_engines_and_outlasts_a_reload_and_a_stop(window, live, model):
    model.on("code", Step("```python\ndef walrus(): pass\n```"))
    window.visit(live)
    window.say("one", "Claude")
    window.say("two", "Codex")
    assert (model.last.provider, model.last.dialogue) == ("codex", answered("one", "two"))
    window.expect(".divider", "Switched to Codex · 1 turn carried")
    window.say("code")
    window.expect(".reply .hljs-title", "walrus")

    step = model.on("count", Step("one two three four", hold=2))
    window.send("count")
    window.expect(".reply[data-status=running]", "one two")
    window.type("#message", "a draft")
    window.reload()
    window.expect(".reply[data-status=running]", "one two")
    window.expect_property("#message", "value", "a draft")
    window.press("Stop")
    window.expect(".reply[data-status=interrupted]", "Stopped before the reply was finished.")
    assert step.hung_up.wait(15)
    window.expect_to_fit()


def test_a_command_is_approved_and_its_change_is_shown_and_undone(window, world, live, model):
    project = make_project(world)
    model.on("work", tools.run("claude", "echo 'reap in June' | tee notes.txt"), Step("Done."))
    window.visit(live, project=project)
    window.send("work")
    window.expect(".approval", "tee notes.txt")
    window.press("Allow")
    window.press("View diff")
    window.expect("dialog", "reap in June")
    window.press("Close")
    window.press("Changes")
    window.expect("aside", "sow in March")
    window.expect_to_fit()
    window.press("Undo")
    window.expect("dialog", "notes.txt")
    window.press("Undo")
    window.expect(".changes.card", "Undone")
    assert (project / "notes.txt").read_text() == "sow in March\n"


def test_a_picture_is_attached(window, world, live, model):
    (file := world.root / "teal.png").write_bytes(picture((64, 48), "teal", "PNG"))
    window.visit(live)
    window.driver.find_element(By.CSS_SELECTOR, ".dock [type=file]").send_keys(str(file))
    window.expect_property(".dock .attachment .clip", "textContent", "teal.png")
    window.say("look")
    window.expect_property("main img", "naturalWidth", 64)
    assert "image/png" in model.last.raw


def test_a_chat_is_found_and_deleted_in_japanese_in_a_narrow_window(window, demo):
    demo.say("about a walrus")
    window.visit(demo)
    window.press("Search")
    window.type("dialog input", "walrus")
    window.click("dialog [role=option]:has(mark)")
    window.expect(".bubble", "about a walrus")
    window.press("Settings")
    window.choose("dialog select:has([value=ja])", "ja")
    window.press("閉じる")
    window.driver.set_window_size(500, 800)  # Firefox's narrowest.
    window.expect_count("nav", 0)
    window.expect_to_fit()
    window.click("[popovertarget=menu]")
    window.press("削除")
    window.expect("dialog", "about a walrus")
    window.press("削除")
    window.expect_count(".bubble", 0)
    assert demo.get("/api/chats")["chats"] == []


def test_a_site_grows_in_the_preview_and_an_earlier_version_can_be_seen(window, demo):
    window.visit(demo)
    window.press("Build a site")
    window.press("Use the example")
    window.press("Send")
    window.expect_count(".plan li[data-status=done]", 3)
    window.expect_in_frame("iframe.now", "Opening hours")
    window.type("[type=range]", Keys.LEFT)
    window.find("iframe.past:not(.coming)")
    window.expect_to_fit()
