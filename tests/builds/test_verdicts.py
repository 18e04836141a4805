"""Every version gets a verdict with nobody watching: from its files, and from a browser."""

import shlex
import shutil

import pytest
from PIL import Image

from claudex.builds.checks import browser, files
from tests.sandbox.rig import website
from tests.support import tools
from tests.support.builds import COORDINATOR, Build, decision, statuses, with_packages
from tests.support.model import Step
from tests.support.world import write_files

SOUND = {
    "index.html": """<a href="./">Home</a><a href="#top"></a><a href="about/?a#b"></a>
        <a href="mailto:a@example.com"></a><a href="//example.com/a"></a><a href="http://["></a>
        <link rel=stylesheet href=css/a.css><img src="caf%C3%A9 1.png" srcset="css/b.png 2x">
        <script type="application/ld+json">{"a": </script><!-- <img src="gone.png"> -->
        <script type=module>import "./a.js"; class A { static #b = 1n; }
        await a?.b ?? /[/]/v;</script>""",
    "about/index.html": '<a href="../index.html">Home</a><a href="/">Home</a>',
    "css/a.css": """/* url(gone.png) */ a { background: url( 'b.png' ), url("data:,url(%23a)") }""",
    "a.js": "\ufeffexport const a = `${1}`;\r\n",
    **dict.fromkeys(("café 1.png", "css/b.png"), ""),
}


def test_a_sound_site_passes(tmp_path):
    write_files(tmp_path, SOUND)
    assert files.errors(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("index.html", None, "The site has no home page, index.html."),
        ("index.html", "<html><body><script>oops(", "index.html: A script is never closed"),
        (
            "index.html",
            "<script>\nif (a {}</script>",
            "index.html: A script has a syntax error near: if",
        ),
        ("about/index.html", None, "index.html: There is no file about."),
        (
            "about/index.html",
            '<img src="a.png">',
            "about/index.html: There is no file about/a.png.",
        ),
        ("css/b.png", None, "css/a.css: There is no file css/b.png."),
        ("css/a.css", '@import "c.css";', "css/a.css: There is no file css/c.css."),
        ("a.js", "let = = 1", "a.js: A script has a syntax error"),
        ("a.js", 'export * from "./b.js"', "a.js: There is no file b.js."),
    ],
)
def test_a_fault_in_its_files_is_found(tmp_path, name, text, error):
    write_files(tmp_path, {n: t for n, t in (SOUND | {name: text}).items() if t is not None})
    assert [found for found in files.errors(tmp_path) if found.startswith(error)]


async def test_a_browser_finds_what_files_cannot_and_reaches_nothing_else(tmp_path):
    with website() as other:
        reach = f"""fetch("{other.url}").catch(() => {{}}); new Image().src = "{other.url}/a";
            new WebSocket("{other.url.replace("http", "ws")}"); alert("Hello")"""
        pages = {
            "index.html": f"<p>Sound</p><script>{reach}</script>",
            "blank.html": "<div></div>",
            "phone.html": "Hi<script>if (innerWidth < 500) nope()</script>",
            "wide.html": '<p style="width: 700px">a</p><script>new Image().src = "a.png"</script>',
        }
        write_files(tmp_path, pages)
        found = await browser.look(shutil.which("chromium"), {}, tmp_path, routed=False)
    assert {error.split("\n")[0] for error in found.errors} == {
        "blank.html: The page is blank.",
        "phone.html: ReferenceError: nope is not defined",
        "wide.html: There is no file a.png.",
        "wide.html: On a phone the page is too wide, and scrolls sideways.",
    }
    assert not other.seen
    (tmp_path / "shot").write_bytes(found.screenshots["phone"])
    assert Image.open(tmp_path / "shot").size == browser.WIDTHS["phone"]


async def test_a_page_that_hangs_is_an_error_and_a_browser_that_fails_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(browser, "_PAGE_SECONDS", 1)
    write_files(tmp_path, {"index.html": "<script>while (true);</script>"})
    for program, errors in {"chromium": 1, "false": 0}.items():
        assert (
            len((await browser.look(shutil.which(program), {}, tmp_path, False)).errors) == errors
        )


def append(provider, markup, message):
    script = f"echo {shlex.quote(markup)} >>index.html; git commit -qa -m Work -m '{message}'"
    return tools.run(provider, script)


def goods(state):
    return [point["good"] for point in state["checkpoints"]]


def test_an_error_is_charged_to_its_commit_and_shown_to_the_repair(world, model, provider):
    del world.env["CLAUDEX_BROWSER"]
    build = Build(world, world.serve("--live"), template="static", provider=provider)
    model.on(COORDINATOR, decision(provider, "One", "Two"))
    model.on(
        "1. One",
        append(provider, "<p>One</p>", "Step: i1 done"),
        append(provider, "<script>nope()</script>", "Step: i2 done"),
    )
    build.post("requests", message="two things")
    failed = build.until(lambda b: b["pause"] and not b["checking"], 120)
    assert (statuses(failed), goods(failed)) == (["done", "failed"], [True, True, False])
    assert "nope is not defined" in model.last.prompt
    assert model.last.raw.count("image/jpeg") == 2
    restored = build.post(f"checkpoints/{failed['lastGood']}/restore")
    assert [(item["status"], item["onPage"]) for item in restored["items"]] == [
        ("done", True),
        ("failed", False),
    ]


@pytest.mark.parametrize("provider", ["claude"])
class TestByFiles:
    def test_a_site_without_its_home_page_is_not_good(self, build, model, provider):
        model.on("WORK", tools.run(provider, "git rm -q index.html; git commit -qm Gone"))
        failed = build.do("WORK")
        assert (statuses(failed), goods(failed)) == (["failed"], [True, False])

        model.forget_script()
        assert build.patch("items/i1", status="pending").json()["state"] == "working"
        assert statuses(build.settled()) == ["failed"]
        model.on("no home page", tools.run(provider, "git revert --no-edit HEAD"))
        build.patch("items/i1", status="pending")
        assert statuses(build.settled()) == ["done"]

    def test_what_a_stop_left_is_checked_and_can_be_repaired(self, build, model, provider):
        spoil = tools.run(provider, "echo '<html><body><script>oops(' >index.html")
        held = model.on("WORK", spoil, Step("a b", hold=1))
        build.post("items", title="WORK")
        assert held.reached.wait(60)
        build.post("stop")
        build.post(f"checkpoints/{build.settled()['head']}/view")
        stopped = build.patch("items/i1", status="cancelled").json()
        assert (goods(stopped), stopped["lastGood"] == stopped["head"]) == ([True, False], False)

        model.forget_script()
        build.post("continue")
        model.on("OTHER", tools.run(provider, "touch other"))
        other = build.do("OTHER")
        assert (statuses(other)[1], len(other["runs"])) == ("done", 2)
        assert [bool(point["brought"]) for point in other["checkpoints"]] == [False, True, False]
        model.on("never closed", tools.run(provider, "echo Mended >index.html"))
        build.post("items", title="Repair", repair=True)
        assert (mended := build.settled())["lastGood"] == mended["head"]

    def test_a_react_site_is_loaded_with_the_pages_that_it_links_to(self, world, model, provider):
        del world.env["CLAUDEX_BROWSER"]
        with_packages(world)
        build = Build(world, world.serve("--live"), template="react")
        source = 'export function Home() { return <a href="/menu">Menu</a>; }'
        model.on("WORK", tools.run(provider, f"echo '{source}' >src/pages/Home.tsx"))
        build.post("items", title="WORK")
        failed = build.until(lambda b: b["pause"], 180)
        assert failed["pause"]["detail"].startswith("menu: A link leads to this address")
        assert goods(failed) == [True, False]
