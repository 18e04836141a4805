"""Chats that are too long to draw at once, or to hand over whole."""

from playwright.sync_api import expect

from tests.page.props import open_code_block, store_long_chat
from tests.support import tools
from tests.support.model import Step

TOP = "(element) => element.getBoundingClientRect().top"
FROM_END = "(main) => main.scrollHeight - main.scrollTop - main.clientHeight"
# Scrolls to the top, and says where the first turn then is, before older ones can arrive.
SCROLL_TO_TOP = """(main) => {
  main.scrollTop = 0;
  return main.querySelector(".turn").getBoundingClientRect().top;
}"""


def test_older_turns_load_on_scrolling_without_a_jump(tab, demo, world):
    store_long_chat(world, "long", 120)
    tab.visit(demo, "long")
    expect(tab.prompts.last).to_be_in_viewport()
    for first, count in ((71, 100), (21, 120)):
        top = tab.main.evaluate(SCROLL_TO_TOP)
        expect(tab.prompts).to_have_count(count)
        tab.frames()
        assert abs(tab.page.locator(f"#turn-long-{first}").evaluate(TOP) - top) <= 1
    expect(tab.prompts).to_have_text([f"prompt {number}." for number in range(1, 121)])
    expect(tab.button("Show earlier turns")).to_have_count(0)


def test_the_view_stays_put_while_a_huge_block_streams_and_the_user_types(tab, live, world, model):
    """Field case 19. How smooth the typing is, bench/page.py measures."""
    store_long_chat(world, "long", 1000)
    deltas = open_code_block()
    step = model.on("write", Step(deltas, hold=40, gap=0.002))
    tab.visit(live, "long").use("codex")
    tab.send("write")
    code = tab.replies.last.locator("pre")
    expect(code).to_contain_text("item_500,")
    tab.until(lambda: tab.main.evaluate(FROM_END) <= 1)

    tab.main.hover()
    tab.page.mouse.wheel(0, -3000)
    expect(tab.button("Go to the end")).to_be_visible()
    tab.until(lambda: tab.main.evaluate(FROM_END) >= 3000)
    top = tab.prompts.last.evaluate(TOP)
    step.release.set()
    tab.page.keyboard.type("typed while it streams", delay=20)
    tab.wait_until_idle()
    assert tab.prompts.last.evaluate(TOP) == top
    expect(tab.box).to_have_value("typed while it streams")
    assert code.text_content().strip() == "".join(deltas[1:]).strip()

    tab.press("Go to the end")
    expect(tab.replies.last.locator(".usage")).to_be_in_viewport()


def test_search_finds_two_characters_and_opens_a_turn_far_back(tab, demo, world):
    store_long_chat(world, "long", 120)
    demo.say("東京の天気")
    tab.visit(demo).page.keyboard.press("ControlOrMeta+k")
    field = tab.dialog.get_by_role("combobox")
    field.fill("天気")
    expect(tab.dialog.locator("mark").first).to_have_text("天気")
    tab.audit()
    field.fill("no such words")
    expect(tab.dialog).to_contain_text("Nothing found.")
    field.fill("prompt 33.")
    expect(tab.dialog.get_by_role("option")).to_contain_text(["prompt 33."])
    field.press("Enter")
    expect(tab.page.locator("#turn-long-33")).to_be_in_viewport()


def test_search_offers_the_hits_beyond_its_first_page(tab, demo, world):
    for number in range(105):
        store_long_chat(world, f"chat{number}", 1)
    tab.visit(demo).page.keyboard.press("ControlOrMeta+k")
    field, hits = tab.dialog.get_by_role("combobox"), tab.dialog.get_by_role("option")
    field.fill("prompt")
    expect(hits).to_have_count(50)
    tab.press("Show more")
    expect(hits).to_have_count(100)
    expect(hits.nth(50)).to_have_attribute("aria-selected", "true")
    for key in ["ArrowUp"] * 51 + ["ArrowDown"]:
        field.press(key)
    expect(hits).to_have_count(105)
    expect(tab.dialog.get_by_role("button", name="Show more")).to_have_count(0)


def test_the_handoff_can_be_seen_before_a_switch_and_after_it(tab, live, model):
    tab.visit(live).say("the word is PEAR")
    tab.use("codex")
    tab.press("Preview")
    expect(tab.dialog).to_contain_text("What Codex would be told")
    told = ["the word is PEAR", "The next reply is by Claude.", "re: the word is PEAR"]
    expect(tab.dialog.locator("dd")).to_have_text(told)
    tab.press("Close")
    tab.say("which word?")
    tab.page.locator(".divider button").click()
    expect(tab.dialog.locator("dd")).to_have_text(told)
    assert [text for _, text in model.last.dialogue[:-1]] == told[::2]
    tab.audit()


def test_the_preview_and_the_record_show_the_same_calls_and_results(tab, live, model, project):
    def shown():
        expect(tab.dialog).to_contain_text("work as tool calls")
        expect(tab.dialog.locator(".exchange .tag")).to_have_text(["Cut short"])
        for call in tab.dialog.locator(".action summary").all():
            call.click()
        expect(tab.dialog.locator(".output").first).to_contain_text("Exit code 0\n1 failed")
        expect(tab.dialog.locator(".diff")).to_contain_text("NEW-LINE")
        tab.audit()
        return tab.dialog.locator(".exchange").inner_text()

    steps = [
        tools.run("claude", "echo 1 failed | tail", text="First."),
        tools.write("claude", project / "a.txt", "NEW-LINE"),
    ]
    model.on("work", *steps, Step("UNFINISHED words", hold=1))
    with live.sending("work", project=str(project), access="full") as stream:
        while "UNFINISHED" not in stream.until("text.delta")["text"]:
            pass
        live.interrupt()
        stream.finish()
    tab.visit(live, "c").menu("Preview the handoff")
    preview = shown()
    assert ("UNFINISHED" in preview, "had not finished is not carried" in preview) == (False, True)
    tab.press("Close")
    tab.say("next", "codex")
    tab.page.locator(".divider button").click()
    assert shown() == preview


def test_the_preview_says_that_a_failover_sends_the_refused_prompt_again(tab, live, model):
    live.say("one", "codex")
    model.on("REFUSED", tools.spent("codex"))
    live.say("REFUSED", "codex")
    tab.visit(live, "c").menu("Preview the handoff")
    expect(tab.dialog.locator(".callout")).to_contain_text("is sent again, not left out.REFUSED")


def test_a_summary_is_made_on_request_and_sent_as_edited(tab, live, model):
    model.on("second", Step(["word " * 90_000]))
    for prompt in ("first", "second", "third"):
        live.say(prompt)
    model.on("Write the summary", Step("The model's summary.", times=9))
    tab.visit(live, "c").menu("Preview the handoff")
    expect(tab.dialog.locator(".exchange .tag")).to_have_text(["Summarised"] * 2 + ["Whole"])
    tab.press("Summarise now")
    expect(tab.dialog.locator(".summary")).to_contain_text("The model's summary.")
    tab.press("Edit", tab.dialog)
    tab.dialog.get_by_role("textbox").fill("My own summary.")
    tab.press("Save")
    expect(tab.dialog.locator(".summary")).to_contain_text("edited by you")
    tab.press("Close")

    tab.say("fourth", "codex")
    assert "My own summary." in model.last.raw
    expect(tab.page.locator(".divider")).to_contain_text("2 summarised")


def test_compact_runs_the_engines_own_compaction(tab, live):
    tab.visit(live).say("one", "codex")
    tab.menu("Compact")
    tab.press("Compact", tab.dialog)
    expect(tab.replies.last).to_contain_text("replaced its earlier context with a summary")
