"""A real CLI inside bubblewrap, the real Vite, and Chromium looking at the preview."""

import io
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect

from claudex.builds import packages
from tests.page.browser import chromium
from tests.support import tools
from tests.support.builds import COORDINATOR, Build, decision, statuses, subjects, with_packages
from tests.support.model import Step
from tests.support.node import shared_packages

SLOW = {"timeout": 90_000}


@pytest.fixture
def page(world):
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def build(world, provider):
    with_packages(world)
    return Build(world, world.serve("--live"), template="react", provider=provider)


def opened(page, build):
    page.goto(build.get()["previewUrl"])
    expect(page.get_by_role("heading", name="Your page begins here.")).to_be_visible(**SLOW)
    return page


def home(provider, body, subject="Change the page"):
    source = f"export function Home() {{ {body} }}"
    return tools.run(
        provider, f"echo '{source}' > src/pages/Home.tsx && git commit -qam '{subject}'"
    )


def test_from_a_request_to_a_section_without_a_reload(build, model, page, provider):
    opened(page, build).evaluate("window.sameDocument = true")
    model.on(COORDINATOR, decision(provider, "Menu", template=None))
    held = model.on(
        "1. Menu", home(provider, "return <h2>Sourdough</h2>;", "Add the menu"), Step("a b", hold=1)
    )
    build.post("requests", message="a site for my bakery, with a menu")
    expect(page.get_by_role("heading", name="Sourdough")).to_be_visible(**SLOW)
    assert page.evaluate("window.sameDocument")
    assert statuses(build.until(subjects)) == ["running"]
    held.release.set()
    done = build.settled()
    assert (statuses(done), done["lastGood"]) == (["done"], done["head"])
    page.goto(build.post(f"checkpoints/{done['checkpoints'][0]['commit']}/view")["url"])
    expect(page.get_by_role("heading", name="Your page begins here.")).to_be_visible(**SLOW)


@pytest.mark.parametrize("provider", ["claude"])
class TestChecks:
    def test_a_type_error_is_repaired(self, build, model, provider):
        model.on("1. Menu", home(provider, 'const n: number = "one"; return <p>{n}</p>;'))
        model.on("left these errors", home(provider, "return <p>1</p>;"))
        done = build.do("Menu")
        assert (statuses(done), [run["repair"] for run in done["runs"]]) == (["done"], [0, 1])
        assert "Home.tsx" in model.last.prompt
        assert [point["good"] for point in done["checkpoints"]] == [True, False, True]

    def test_a_page_that_throws_is_not_done_and_the_last_good_one_is_offered(
        self, build, model, page, provider
    ):
        """Field cases 23 and 24. The types and the build find nothing wrong with it."""
        opened(page, build)
        model.on("1. Menu", home(provider, 'if (window) throw new Error("KABOOM"); return null;'))
        failed = build.do("Menu")
        assert (statuses(failed), len(failed["runs"])) == (["failed"], 2)
        assert "KABOOM" in model.last.prompt
        assert "KABOOM" in " ".join(failed["previewErrors"])
        expect(page.get_by_text("KABOOM").first).to_be_attached()
        assert failed["lastGood"] == failed["checkpoints"][0]["commit"]
        assert build.post(f"checkpoints/{failed['lastGood']}/restore")["state"] == "idle"
        expect(page.get_by_role("heading", name="Your page begins here.")).to_be_visible(**SLOW)
        build.until(lambda b: not b["previewErrors"])

    def test_an_error_that_was_there_before_does_not_fail_an_item(self, build, model, provider):
        build.until(lambda b: b["head"])
        (build.workspace / "src/old.ts").write_text('export const n: number = "one";')
        model.on("1. Menu", home(provider, "return <p>fine</p>;"))
        done = build.do("Menu")
        assert (statuses(done), len(done["runs"]), done["checkpoints"][-1]["good"]) == (
            ["done"],
            1,
            False,
        )

    def test_the_exported_zip_builds_without_claudex(self, world, build, tmp_path):
        build.until(lambda b: b["head"])
        zipfile.ZipFile(io.BytesIO(build.export("zip").content)).extractall(
            site := tmp_path / "site"
        )
        subprocess.run(["cp", "-R", packages.folder(shared_packages()), site], check=True)
        subprocess.run(
            ["npm", "run", "build"], cwd=site, env=world.env, check=True, capture_output=True
        )
        assert "<script" in (site / "dist/index.html").read_text()
