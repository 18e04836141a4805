"""Publishing a build from the page."""

from playwright.sync_api import expect

from tests.builds.publish.conftest import netlify as netlify
from tests.builds.publish.conftest import remote as remote
from tests.builds.publish.hosts import TOKEN
from tests.page.test_builds import BAKERY, open_build
from tests.support.builds import Build, statuses


def test_from_a_token_to_an_address_and_back_to_an_earlier_version(tab, world, netlify, remote):
    build = Build(world, world.serve(), template="static")
    build.pictured()
    open_build(tab, build).press("Publish")
    tab.excuse("502")
    tab.dialog.get_by_label("Your Netlify token").fill("expired")
    tab.press("Publish", tab.dialog)
    expect(tab.dialog.locator(".callout")).to_contain_text("did not accept the token")
    tab.audit()
    tab.dialog.get_by_label("Your Netlify token").fill(f" {TOKEN} ")
    tab.page.keyboard.press("Enter")
    expect(tab.dialog).to_contain_text("The newest version is online")
    (site,) = netlify.sites.values()
    expect(tab.dialog.get_by_role("link")).to_have_attribute("href", site["url"])
    expect(tab.page.locator(".timeline")).to_contain_text("Online")

    build.post("requests", message=BAKERY)
    build.until(lambda now: statuses(now) == ["done"] * 3)
    expect(tab.dialog).to_contain_text("An earlier version is online")
    tab.press("Publish the newest version")
    tab.dialog.get_by_text("Published before").click()
    assert b"Your page begins here" not in netlify.files()["index.html"]
    tab.audit()
    tab.press("Put back")
    expect(tab.dialog).to_contain_text("An earlier version is online")
    assert b"Your page begins here" in netlify.files()["index.html"]

    tab.press("Change where…")
    tab.dialog.get_by_label("Where to publish").select_option("git")
    tab.dialog.get_by_label("Repository").fill(remote.path)
    tab.press("Publish", tab.dialog)
    expect(tab.dialog).to_contain_text("turn on Pages")
    assert "index.html" in remote.files()
