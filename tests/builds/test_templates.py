import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from claudex.builds import templates
from tests.page.browser import DESKTOP, PHONE

ROOT = Path(__file__).parents[2]


def test_the_wheel_has_every_file(tmp_path):
    """By way of the sdist, as a release is made."""
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    data = (path for path in (ROOT / "claudex/builds").rglob("*") if path.suffix != ".pyc")
    wanted = {path.relative_to(ROOT).as_posix() for path in data if path.is_file()}
    assert "claudex/builds/templates/react/.gitignore" in wanted
    with zipfile.ZipFile(wheel) as archive:
        assert wanted - set(archive.namelist()) == set()


@pytest.mark.parametrize("template", ["react", "static"])
def test_both_engines_are_told_the_same(template):
    files = templates.files(template)
    assert files["CLAUDE.md"] == b"@AGENTS.md\n"
    assert {"AGENTS.md", "README.md", ".gitignore", "index.html"} <= files.keys()


def test_an_unknown_template_is_an_error():
    with pytest.raises(LookupError):
        templates.files("vue")


def test_the_first_page_is_accessible_fits_and_loads_nothing_from_elsewhere(stage, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    stage.open(page)
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        assert Axe().run(page).response["violations"] == []
    assert [url for url in requests if not url.startswith(stage.url)] == []
    slot = page.get_by_role("img", name="A place for your first picture").bounding_box()
    assert slot["width"] / slot["height"] == pytest.approx(4 / 3, abs=0.01)


def test_the_dials_change_the_mood_and_keep_it_legible(stage, page):
    stage.open(page)
    theme = "theme.css" if stage.template == "static" else "src/theme.css"
    for old, new in [("--paper-hue: 255", "--paper-hue: 80"), ("scheme: light", "scheme: dark")]:
        before = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
        stage.edit(theme, old, new)
        expect(page.locator("body")).not_to_have_css("background-color", before)
        assert stage.call(stage.preview.home_errors) == []
        assert Axe().run(page).response["violations"] == []


def test_the_router_answers_a_path_that_it_does_not_know(react, page):
    react.open(page)
    page.goto(f"{react.url}no/such/page")
    page.get_by_role("link", name="Go to the home page").click()
    expect(page).to_have_url(react.url)
