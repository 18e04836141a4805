"""Attachments: picked, pasted and dropped; refused; and limited by the engine."""

from playwright.sync_api import expect

from tests.attachments.test_cost import slow_pdf
from tests.support.outside import picture

HAND_OVER = """(target, [type, name]) => {
  const data = new DataTransfer();
  data.items.add(new File([`inside ${name}`], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  target.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""


def attach(tab, name, data):
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Attach files")
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def test_files_arrive_by_picker_paste_and_drop_and_survive_a_reload(tab, live, model):
    attach(tab.visit(live), "사진 café.png", picture((64, 48), "teal", "PNG"))
    chips = tab.dock.locator(".attachment .clip")
    expect(chips).to_have_count(1)
    tab.box.evaluate(HAND_OVER, ["paste", "pasted.txt"])
    expect(chips).to_have_count(2)
    tab.main.evaluate(HAND_OVER, ["drop", "dropped.txt"])
    expect(chips).to_have_count(3)
    tab.page.reload()
    expect(chips).to_have_text(["사진 café.png", "pasted.txt", "dropped.txt"])
    tab.press("Remove dropped.txt")

    tab.press("Send")
    expect(tab.main.locator("img")).to_have_js_property("naturalWidth", 64)
    tab.wait_until_idle()
    assert "inside pasted.txt" in model.last.raw and "image/png" in model.last.raw
    assert "dropped" not in model.last.raw
    expect(chips).to_have_count(0)
    tab.audit()


def test_an_upload_can_be_removed_before_it_is_done(tab, demo):
    tab.visit(demo).box.fill("Words")
    attach(tab, "slow.pdf", slow_pdf())
    expect(tab.dock).to_contain_text("Attaching slow.pdf…")
    tab.audit()
    with tab.page.expect_event("requestfailed"):
        tab.press("Remove slow.pdf")
    expect(tab.button("Send")).to_be_enabled()
    expect(tab.dock).not_to_contain_text("slow.pdf")


def test_a_refused_file_and_an_engines_limit_are_said_before_sending(tab, demo):
    tab.excuse("400 .*/api/attachments")
    attach(tab.visit(demo), "scan.png", picture((64, 48), "teal", "PDF"))
    expect(tab.dock.get_by_role("alert")).to_contain_text("scan.png is a PDF, not an image.")
    attach(tab, "scan.pdf", picture((64, 48), "teal", "PDF"))
    expect(tab.dock.locator(".attachment")).to_contain_text("scan.pdf")
    expect(tab.dock.locator(".callout")).to_have_count(0)
    tab.use("codex")
    expect(tab.dock).to_contain_text("Codex cannot take scan.pdf.")
    tab.audit()
