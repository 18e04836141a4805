"""The page without a mouse, without sight, through an input method, and from a hidden tab."""

from playwright.sync_api import expect

from tests.page.browser import PHONE
from tests.support import tools
from tests.support.model import Step

SAFARI_ENTER = """(box) => {
  box.dispatchEvent(new CompositionEvent("compositionend", { data: "日本語", bubbles: true }));
  const key = { key: "Enter", keyCode: 229, bubbles: true, cancelable: true };
  box.dispatchEvent(new KeyboardEvent("keydown", key));
}"""
RECORD_ANNOUNCEMENTS = """(region) => {
  window.heard = [];
  const hear = () => heard.push(region.textContent);
  const anything = { childList: true, characterData: true, subtree: true };
  new MutationObserver(hear).observe(region, anything);
}"""
# Headless Chromium has no hidden tabs and shows no notifications, so both are stood in for.
HIDEABLE = """
delete window.PushManager;
window.notified = [];
window.Notification = class {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title, { body }) { notified.push([title, body]); }
};
window.hide = (hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
};
"""


def tab_to(tab, target, key="Tab"):
    for _ in range(40):
        tab.page.keyboard.press(key)
        if target.evaluate("(element) => element === document.activeElement"):
            assert target.evaluate("(element) => getComputedStyle(element).outlineStyle") == "solid"
            return
    raise AssertionError("the keyboard never reached it")


def test_the_enter_that_confirms_a_composition_sends_nothing(tab, demo):
    """Field case 15."""
    tab.visit(demo)
    browser = tab.page.context.new_cdp_session(tab.page)
    browser.send(
        "Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3}
    )
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    browser.send("Input.dispatchKeyEvent", enter)
    browser.send("Input.insertText", {"text": "日本語"})
    tab.box.evaluate(SAFARI_ENTER)
    tab.page.keyboard.press("Shift+Enter")
    tab.page.keyboard.type("end")
    tab.page.keyboard.press("Enter")
    expect(tab.box).to_have_value("")
    assert [turn["message"] for turn in demo.turns(tab.chat_id)] == ["日本語\nend"]


def test_a_reply_is_announced_once_from_outside_the_thread(tab, demo):
    region = tab.visit(demo).page.locator("[aria-live]")
    region.evaluate(RECORD_ANNOUNCEMENTS)
    tab.say("hello")
    (heard,) = tab.page.evaluate("heard")
    assert heard.startswith("Claude replied:")
    assert heard.endswith("I was given 0 earlier exchanges.")
    expect(tab.main.locator("[aria-live], [role=status], [role=alert], [role=log]")).to_have_count(
        0
    )


def test_a_whole_task_needs_no_mouse(tab, live, model, project):
    model.on("make", tools.run("codex", "touch made"), Step("Made it, and more", hold=2))
    keyboard = tab.visit(live, project=project).page.keyboard
    keyboard.press("ControlOrMeta+j")
    keyboard.type("make it")
    keyboard.press("Enter")
    expect(tab.page.locator("[aria-live]")).to_have_text("Waiting for your answer: touch made")
    keyboard.press("ControlOrMeta+i")
    tab_to(tab, tab.button("Allow"))
    keyboard.press("Enter")
    expect(tab.main).to_contain_text("Made it,")
    assert (project / "made").exists()
    expect(tab.box).to_be_focused()
    keyboard.press("ControlOrMeta+.")
    expect(tab.main).to_contain_text("Stopped before")

    keyboard.press("ControlOrMeta+/")
    expect(tab.dialog).to_contain_text("Switch engine")
    tab.audit()
    keyboard.press("Escape")
    expect(tab.box).to_be_focused()
    keyboard.press("ControlOrMeta+Shift+o")
    expect(tab.replies).to_have_count(0)
    expect(tab.box).to_be_focused()
    tab_to(tab, tab.sidebar.get_by_role("link", name="make it"), "Shift+Tab")
    keyboard.press("Enter")
    expect(tab.prompts).to_have_text(["make it"])


def test_on_a_phone_the_sidebar_covers_the_chat_and_gives_the_focus_back(new_tab, demo):
    demo.say("an earlier chat")
    tab = new_tab(viewport=PHONE).visit(demo)
    expect(tab.sidebar).to_have_count(0)
    tab.press("Sidebar")
    expect(tab.sidebar).to_be_focused()
    assert tab.violations() == []
    tab.page.keyboard.press("Escape")
    expect(tab.button("Sidebar")).to_be_focused()
    tab.press("Sidebar")
    tab.sidebar.get_by_role("link").click()
    expect(tab.prompts).to_have_text(["an earlier chat"])
    expect(tab.sidebar).to_have_count(0)


def test_enter_can_be_set_to_start_a_new_line(tab, demo):
    tab.visit(demo).press("Settings")
    tab.dialog.get_by_role("switch", name="Enter sends").uncheck()
    tab.press("Close")
    tab.box.press_sequentially("a\nb")
    tab.box.press("ControlOrMeta+Enter")
    expect(tab.box).to_have_value("")
    assert demo.turns(tab.chat_id)[0]["message"] == "a\nb"


def test_reduced_motion_stops_every_animation(tab, live, model):
    model.on("wait", Step("a b", hold=1))
    tab.visit(live).send("wait")
    expect(tab.main).to_contain_text("Working…")
    assert tab.page.evaluate("document.getAnimations().length") > 0
    tab.page.emulate_media(reduced_motion="reduce")
    assert tab.page.evaluate("document.getAnimations().length") == 0


def test_a_hidden_tab_tells_of_an_approval_and_of_the_end(tab, live, model, project):
    model.on("job", tools.run("claude", "touch made"), Step("Done"))
    tab.page.add_init_script(HIDEABLE)
    tab.visit(live, project=project).press("Settings")
    tab.dialog.get_by_role("switch", name="Notify me").check()
    expect(tab.dialog).to_contain_text("This browser has no push")
    tab.press("Close")
    tab.page.evaluate("hide(true)")
    tab.send("job")
    expect(tab.page).to_have_title("● Needs your answer · job · Claudex")
    tab.press("Allow")
    expect(tab.page).to_have_title("● Turn ended · job · Claudex")
    assert tab.page.evaluate("notified") == [["job", "Needs your answer"], ["job", "Turn ended"]]
    tab.page.evaluate("hide(false)")
    expect(tab.page).to_have_title("job · Claudex")
