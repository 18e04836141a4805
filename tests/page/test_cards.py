"""An edit's card on the page, and what a plan's turn says of its changes."""

import pytest
from playwright.sync_api import expect

from tests.support import tools
from tests.support.model import Step

VERBS = {
    "en": ["Overwrite file", "Delete file", "Move file", "Create file", "Overwrite file"],
    "zh-CN": ["覆盖", "删除", "移动", "新建", "覆盖"],
    "ja": ["上書き", "削除", "移動", "新規作成", "上書き"],
}
LONG = "new/" + "a-long-name-" * 8 + "<b>.txt"


@pytest.mark.parametrize("locale", VERBS)
def test_a_patch_is_read_and_allowed_by_keyboard_on_a_phone(new_tab, live, model, project, locale):
    (project / "data.bin").write_bytes(b"\0" * 2000)
    for name in ("gone.txt", "here.txt", "old.txt"):
        (project / name).write_text(f"was {name}\n")
    patch = tools.patch(
        "*** Add File: data.bin\n+text",
        "*** Delete File: gone.txt",
        "*** Update File: here.txt\n*** Move to: there.txt\n@@\n-was here.txt\n+is there",
        f"*** Add File: {LONG}\n+hello",
        "*** Add File: old.txt\n+replaced",
    )
    model.on("do it", patch)
    with live.sending("do it", "codex", project=str(project)) as stream:
        stream.approval()
        tab = new_tab(locale=locale, viewport={"width": 375, "height": 740}).visit(live, "c")
        card = tab.page.locator(".approval.open")
        expect(card.locator(".verb")).to_have_text(VERBS[locale])
        names = ["data.bin", "gone.txt", "here.txt → there.txt", LONG, "old.txt"]
        expect(card.locator("code")).to_have_text(names)
        expect(card.locator("li").first.locator("p")).to_contain_text("2")
        assert card.evaluate("card => card.scrollWidth <= card.clientWidth")
        for key in ["Control+i", *["Tab"] * 5, "Enter"]:
            tab.page.keyboard.press(key)
        expect(card.locator(".removed")).to_have_text(["-was old.txt"])
        if locale == "en":
            tab.audit()
        for key in ["Tab", "Tab", "Enter"]:
            tab.page.keyboard.press(key)
        assert stream.finish().status == "completed"
    assert not (project / "gone.txt").exists()


def test_a_replace_all_says_how_many_and_shows_them(tab, live, model, project):
    path = project / "pets.txt"
    path.write_text("cat\n" + "filler\n" * 20 + "a cat\n")
    edit = {"file_path": str(path), "old_string": "cat", "new_string": "dog", "replace_all": True}
    model.on("do it", tools.read("claude", path), Step(tools=[("Edit", edit)]))
    tab.visit(live, project=project).send("do it")
    card = tab.page.get_by_role("group", name="Make this change?")
    expect(card.locator(".added")).to_have_text(["+dog", "+a dog"])
    expect(card).to_contain_text("Every occurrence is replaced: 2 in all.")
    tab.audit()


def test_a_plan_says_that_nothing_changed_only_when_nothing_did(tab, live, model, project):
    tab.visit(live, project=project).press("Plan")
    for command, said in [
        ("echo two >> a.txt", "That was a plan, but files were changed on the way."),
        ("touch ../outside", "That was a plan. It is not carried out yet."),
    ]:
        model.on("plan it", tools.run("claude", command))
        tab.send("plan it")
        tab.press("Allow")
        expect(tab.replies.last).to_contain_text(said)
        expect(tab.page.get_by_text("nothing has been changed")).to_have_count(0)
    tab.send("only think")
    expect(tab.replies.last).to_contain_text("That was only a plan: nothing has been changed.")
