"""A build on E2B as its user sees it: choosing it, the real Vite through the link, its state."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from claudex.builds import packages
from tests.builds.test_react import SLOW, home
from tests.page.test_builds import site, steps
from tests.sandbox.e2b.double.api import Double
from tests.support.builds import COORDINATOR, decision
from tests.support.node import shared_packages


@pytest.fixture
def double(world):
    with closing(Double(world.root / "e2b", packages.folder(shared_packages()))) as double:
        world.env |= double.variables
        yield double
        for server in world.servers:
            server.close()


def test_a_react_site_grows_on_e2b_and_the_page_shows_its_state(double, tab, world, model):
    tab.excuse(r"WebSocket connection to 'ws://127\.0\.0\.1|status of 503")  # Vite's, once lost.
    model.on(COORDINATOR, decision("claude", "Menu", template="react"))
    model.on("1. Menu", home("claude", "return <h2>Sourdough</h2>;"))
    tab.visit(world.serve("--live"), path="/builds")
    tab.page.get_by_label("Sandbox").select_option(label="E2B")
    tab.box.fill("A site for my bakery")
    tab.box.press("Enter")
    expect(site(tab)).to_contain_text("Sourdough", **SLOW)
    expect(steps(tab, "done")).to_have_count(1, **SLOW)
    expect(tab.main).to_contain_text("E2B: running, and billed until it is idle")
    tab.audit()

    double.kill(None, double.only.id)
    expect(tab.main).to_contain_text("The sandbox at E2B has gone.", **SLOW)
    tab.press("Resume the sandbox")
    expect(tab.main).to_contain_text("E2B: running", **SLOW)
    source = double.only.root / "workspace/src/pages/Home.tsx"
    tab.until(source.exists)
    source.write_text(source.read_text().replace("Sourdough", "Sourdough and rye"))
    expect(site(tab)).to_contain_text("Sourdough and rye", **SLOW)


def test_without_a_key_the_choice_says_what_to_do(new_tab, live):
    tab = new_tab(locale="ja-JP").visit(live, path="/builds")
    tab.page.get_by_label("サンドボックス").select_option("e2b")
    expect(tab.main).to_contain_text("E2B でのビルドにはキーが必要です")
