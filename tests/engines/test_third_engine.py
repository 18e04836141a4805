"""One more package in claudex/engines/ is one more engine everywhere, with no other change."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.page.browser import Tab, chromium, new_profile
from tests.review.answers import REVIEW, finding, opinion
from tests.review.checkouts import Checkout
from tests.support.api import answered
from tests.support.model import Step
from tests.support.parrot import add_parrot

SPENT = {"status": 429, "error": {"type": "usage_limit_reached"}}


@pytest.fixture(autouse=True)
def package(world):
    return add_parrot(world)


@pytest.fixture
def tab(world):
    with chromium() as browser, new_profile(browser) as profile:
        tab = Tab(profile)
        yield tab
    assert tab.errors == []


def test_the_api_lists_it(live):
    engines = live.get("/api/engines")["engines"]
    assert [engine["provider"] for engine in engines] == ["claude", "codex", "parrot"]
    assert engines[2]["name"] == "Parrot"
    assert not any(engines[2]["abilities"].values())


@pytest.mark.parametrize(("spent", "successor"), [("codex", "parrot"), ("parrot", "claude")])
def test_it_has_its_place_in_failover(live, model, spent, successor):
    live.say("one", spent)
    model.on("two", Step(**SPENT))
    live.say("two", spent, failover=True)
    last = live.turns()[-1]
    assert (last["provider"], last["origin"]) == (successor, "failover")
    assert last["status"] == "completed"
    assert model.last.dialogue[:2] == [("user", "one"), ("assistant", "re: one")]


def test_it_is_compared(live):
    ended = live.say("one", "codex", compare=True).of("turn.ended")
    assert [event["status"] for event in ended] == ["completed", "completed"]
    (turn,) = live.turns()
    assert {turn["provider"], turn["rival"]["provider"]} == {"codex", "parrot"}


def test_the_commands_know_it(world):
    asked = world.run("ask", "--live", "--engine", "parrot", "hello")
    assert (asked.returncode, asked.stdout) == (0, "re: hello\n"), asked.stderr
    assert "Parrot: ready" in world.run("doctor").stdout
    (world.root / "parrot").unlink()
    assert "Parrot: needs attention" in world.run("doctor").stdout


def test_it_is_never_asked_to_fork(live, model):
    one = live.say("one", "parrot")
    live.say("two", "parrot")
    assert live.say("other", "parrot", parentId=one.turn_id).handoff == ("rebuilt", 1)
    assert model.last.dialogue == answered("one", "other")


def test_it_is_never_asked_to_compact(live):
    live.say("one", "parrot")
    refused = live.http.post("/api/chats/c/compact", json={"provider": "parrot"})
    assert refused.json()["error"]["message"] == "Parrot cannot compact a conversation."
    assert len(live.turns()) == 1


def test_the_page_offers_it(tab, live, model):
    tab.visit(live)
    expect(tab.main).to_contain_text("Switch between Claude, Codex and Parrot at any turn.")
    expect(tab.page.get_by_role("radiogroup").locator("label")).to_have_text(
        ["Claude", "Codex", "Parrot", "Compare"]
    )
    expect(tab.sidebar.locator(".engine-status").last).to_contain_text("Other provider")
    for name in ("Codex", "Parrot", "Claude", "Codex"):
        tab.box.press("Control+j")
        expect(tab.box).to_have_attribute("placeholder", f"Write to {name}")

    model.on("one", Step(**SPENT))
    tab.say("one")
    tab.press("Continue with Parrot")
    reply = tab.replies.filter(has_text="re: one")
    expect(reply.locator(".engine-name")).to_have_css("color", "rgb(107, 63, 196)")
    expect(reply.get_by_role("button", name="Try on")).to_have_text(
        ["Try on Claude", "Try on Codex"]
    )
    tab.audit()

    tab.use("codex")
    tab.press("Preview")
    expect(tab.dialog).to_contain_text("What Codex would be told")
    tab.dialog.get_by_label("Engine").select_option("parrot")
    expect(tab.dialog).to_contain_text("What Parrot would be told")
    tab.press("Close", tab.dialog)

    tab.use("Compare")
    expect(tab.box).to_have_attribute("placeholder", "Write to Codex and Parrot")
    tab.send("two")
    expect(tab.page.locator(".compare .engine-name")).to_have_text(["Codex", "Parrot"])
    tab.wait_until_idle()


def test_the_page_does_not_offer_what_it_cannot_do(tab, live):
    tab.visit(live).say("one", "Parrot")
    compact = tab.page.locator("#menu").get_by_text("Compact", exact=True)
    expect(compact).to_have_count(0)
    tab.menu("Hand back to a terminal")
    expect(tab.dialog.get_by_role("button", name="Hand back to")).to_have_text(
        ["Hand back to Claude", "Hand back to Codex"]
    )
    tab.press("Close", tab.dialog)
    tab.press("Build a site")
    builder = tab.page.get_by_label("Engine", exact=True)
    expect(builder.locator("option")).to_have_text(["Claude", "Codex"])
    expect(builder).to_have_value("claude")
    tab.page.go_back()
    tab.use("claude")
    expect(compact).to_have_count(1)


def test_its_turns_and_the_choice_of_it_outlive_it(tab, world, package):
    tab.excuse("ERR_CONNECTION_REFUSED")
    before = world.serve()
    tab.visit(before).say("one", "Parrot")
    before.close()
    shutil.rmtree(package)
    world.serve(port=before.port)
    expect(tab.page.get_by_role("radio", name="Parrot")).to_have_count(0)
    tab.page.reload()
    expect(tab.replies.locator(".engine-name")).to_have_text("parrot")
    expect(tab.button("Retry")).to_have_count(0)
    expect(tab.say("two")).to_contain_text("Simulated Claude")
    expect(tab.replies.last).to_contain_text("1 earlier exchange")
    tab.press("New chat")
    expect(tab.page.get_by_role("radio", name="Claude")).to_be_checked()


def test_it_reviews_though_it_takes_no_schema(live, model, world):
    shop = Checkout.make(world)
    shop.write({"b.txt": "changed\n"})
    live.say("one", project=str(shop.path))
    model.on(REVIEW, opinion("parrot", "One bug.", finding("Wrong.")))
    with live.stream("/api/chats/c/review", {"provider": "parrot"}) as stream:
        assert stream.until("review.done")["findings"] == [finding("Wrong.")]
    assert len(model.last.dialogue) == 1
