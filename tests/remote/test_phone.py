"""A browser of a phone's size, through a real TLS proxy."""

import io
import re

import pytest
import zxingcpp
from PIL import Image
from playwright.sync_api import expect

from tests.page.browser import PHONE, Tab, chromium, new_profile
from tests.page.props import make_project
from tests.page.test_attachments import attach
from tests.support import tools
from tests.support.builds import Build, statuses, with_packages
from tests.support.devices import pair
from tests.support.model import Step
from tests.support.outside import picture
from tests.support.proxy import behind_caddy

AS_PHONE = {"viewport": PHONE, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    with chromium("--ignore-certificate-errors", whole=True) as browser:
        yield browser


@pytest.fixture
def new_tab(browser, world):
    tabs = []

    def new_tab(beside=None, **options):
        tabs.append(Tab(beside.page.context if beside else new_profile(browser, **options)))
        return tabs[-1]

    yield new_tab
    for context in {tab.page.context for tab in tabs}:
        context.close()
    assert [error for tab in tabs for error in tab.errors] == []


def open_paired(tab, caddy, path, token=None):
    tab.excuse("WebSocket connection to 'wss:|ERR_CONNECTION|status of 502")  # At the end.
    tab.page.goto(f"{caddy.url}{path}#token={token or pair(caddy.server).token}")
    return tab


def open_preview(tab, caddy, build, token=None):
    open_paired(tab, caddy, f"/build/{build.id}", token).press("Preview")
    return tab.page.frame_locator("iframe.now").locator("body")


def built(world, server, request):
    build = Build(world, server)
    build.post("requests", message=request)
    build.until(lambda state: set(statuses(state)) == {"done"})
    return build


def test_a_phone_is_paired_starts_a_task_drops_out_answers_and_is_revoked(new_tab, world, model):
    project = make_project(world)
    asks = Step("one two three", hold=1, tools=tools.run("claude", "touch made").tools)
    model.on("Make it", asks, Step("Made"))
    with behind_caddy(world, "--live") as caddy:
        desk, phone = new_tab().visit(caddy.server), new_tab(**AS_PHONE)
        desk.press("Settings")
        desk.press("Devices")
        expect(desk.dialog).to_contain_text("A paired device can run commands as you")
        desk.press("Pair a device")
        shown = desk.dialog.get_by_role("img", name="QR code").screenshot()
        desk.audit()

        phone.page.goto(zxingcpp.read_barcode(Image.open(io.BytesIO(shown))).text)
        phone.page.get_by_label("A name for this device").fill("<b>My phone")
        assert phone.violations() == []
        phone.press("Pair")
        row = desk.dialog.get_by_role("group", name="<b>My phone")
        expect(row).to_be_visible()
        expect(desk.dialog.get_by_role("img", name="QR code")).to_have_count(0)
        expect(phone.box).to_be_visible()
        assert phone.page.url == f"{caddy.url}/"

        phone.page.evaluate("(path) => (location.hash = `project=${path}`)", str(project))
        phone.set_access("ask")
        attach(phone, "photo.png", picture((64, 48), "teal", "PNG"))
        expect(phone.dock.locator(".attachment img")).to_be_visible()
        phone.box.fill("Make it")
        phone.press("Send")
        expect(phone.replies.last).to_contain_text("one")
        assert "image/png" in model.last.raw

        phone.excuse("WebSocket connection to 'wss:|ERR_CONNECTION")
        caddy.stop()
        expect(phone.page.get_by_text("Offline. Reconnecting…")).to_be_visible()
        asks.release.set()
        caddy.start()
        expect(phone.replies.last.locator(".prose").first).to_have_text("one two three")

        phone.page.goto(caddy.url)
        inbox = phone.page.get_by_role("main", name="Inbox")
        card = inbox.get_by_role("group", name="Run this command?")
        expect(card).to_contain_text("touch made")
        phone.press("Allow")
        phone.until((project / "made").exists)

        desk.press("Revoke", row)
        desk.press("Revoke now", row)
        expect(phone.main).to_contain_text("This device is no longer paired")
        expect(desk.dialog).to_contain_text("No device is paired.")
        assert "Make it" not in phone.page.content()


def test_a_code_is_typed_in_japanese_and_the_phone_signs_itself_out(new_tab, world):
    with behind_caddy(world) as caddy:
        phone = new_tab(**AS_PHONE, locale="ja")
        phone.excuse("401 .*/api/")
        phone.page.goto(caddy.url)
        code = phone.page.get_by_label("ペアリングコード")
        code.fill("0000-0000-0000")
        code.press("Enter")
        expect(phone.page.get_by_role("alert")).to_contain_text("コードが誤っているか")
        phone.audit()
        code.fill(caddy.server.post("/api/pairings")["code"].lower())
        code.press("Enter")
        phone.press("設定")
        phone.press("デバイス")
        expect(phone.dialog).to_contain_text("このデバイス")
        expect(phone.button("デバイスをペアリング")).to_have_count(0)
        phone.press("解除")
        phone.press("今すぐ解除")
        expect(phone.main).to_contain_text("ペアリングは解除されています")
        assert caddy.server.get("/api/devices")["devices"] == []


def test_a_site_and_its_past_are_shown_and_two_tabs_never_mix_them_up(new_tab, world):
    with behind_caddy(world) as caddy:
        bakery = built(world, caddy.server, "A site for my bakery, with a menu and opening hours")
        other = built(world, caddy.server, "A site for my band")
        (other.workspace / "index.html").write_text("<!doctype html><body>The band")
        token, phone = pair(caddy.server).token, new_tab(**AS_PHONE)
        site = open_preview(phone, caddy, bakery, token)
        expect(site).to_contain_text("Opening hours")
        assert site.evaluate("() => [origin, localStorage.length]") == [caddy.preview_url, 0]
        link = phone.page.get_by_role("link", name="Open in a tab")
        expect(link).to_have_attribute("href", caddy.preview_url)

        slider = phone.page.get_by_role("slider", name="Version")
        slider.fill("1")
        expect(site).not_to_contain_text("Opening hours")
        expect(site.locator("h1")).to_be_visible()
        slider.fill(slider.get_attribute("max"))
        expect(site).to_contain_text("Opening hours")

        second = new_tab(beside=phone)
        expect(open_preview(second, caddy, other, token)).to_have_text("The band")
        expect(phone.page.locator("iframe")).to_have_count(0)
        phone.press("Show it here")
        expect(site).to_contain_text("Opening hours")
        expect(second.button("Show it here")).to_be_visible()

        page = "<!doctype html><body>Edited<script src=/gone.js></script>"
        phone.excuse("gone.js")
        (bakery.workspace / "index.html").write_text(page)
        expect(site).to_contain_text("Edited")
        assert bakery.until(lambda b: b["previewErrors"])["previewErrors"] == [
            "Could not load gone.js"
        ]


def test_vite_updates_a_site_in_place(new_tab, world, model):
    with_packages(world)
    with behind_caddy(world, "--live") as caddy:
        build = Build(world, caddy.server, template="react")
        build.do("Nothing")
        phone = new_tab(**AS_PHONE)
        phone.excuse(re.escape(caddy.preview_url.removeprefix("https://")))  # As it goes away.
        site = open_preview(phone, caddy, build)
        expect(site.locator("h1")).to_be_visible()
        site.evaluate("() => (window.kept = true)")
        home = "export function Home() { return <h1>Changed</h1>; }"
        (build.workspace / "src/pages/Home.tsx").write_text(home)
        expect(site.locator("h1")).to_have_text("Changed")
        assert site.evaluate("() => window.kept")


def test_without_an_address_for_previews_the_phone_says_what_to_set(new_tab, world):
    with behind_caddy(world, previews=False) as caddy:
        phone = new_tab(**AS_PHONE)
        open_preview(phone, caddy, built(world, caddy.server, "A site for my band"))
        expect(phone.page.locator(".screen")).to_contain_text("CLAUDEX_PREVIEW_URL")
        expect(phone.page.locator("iframe")).to_have_count(0)
        phone.audit()
