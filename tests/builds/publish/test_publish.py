"""Publishing at Netlify and into a branch: what goes, what stays, and what is never overwritten."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from claudex.builds.publish import branch, portable
from tests.builds.publish.hosts import TOKEN, Site
from tests.support import tools
from tests.support.builds import Build, with_packages
from tests.support.model import Step

ADDED = {"404.html", "claudex-site.json"}
STATIC = {"index.html", "styles.css", "theme.css", "favicon.svg", "pictures/show.js", *ADDED}
DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


def started(world, template="static"):
    build = Build(world, world.serve("--live"), provider="codex", template=template)
    build.pictured()
    return build


def change(build, files, then="true"):
    """The engine writes these files, and the new head is given."""
    writes = (
        f'mkdir -p "$(dirname {name})" && printf %s {shlex.quote(text)} > {name}'
        for name, text in ((shlex.quote(name), text) for name, text in files.items())
    )
    script = " && ".join([*writes, then, "git add -A", "git commit -qm Change"])
    build.world.model.on("Edit it", tools.run("codex", script), Step("Done."))
    before = build.get()["head"]
    assert build.do("Edit it")["head"] != before
    return build.pictured()["head"]


def refused(build, **body):
    response = build.server.http.post(f"{build.path}/publish", json=body)
    assert response.is_error, response.text
    return response.json()["error"]["message"]


def test_netlify_keeps_its_address_and_an_earlier_version_can_be_put_back(world, netlify):
    build = started(world)
    assert "needs your token" in refused(build, to="netlify")
    assert "did not accept" in refused(build, to="netlify", token="expired")
    assert build.server.get("/api/netlify/token") == {"source": None}
    netlify.failing_uploads = 1
    first = build.post("publish", to="netlify", token=TOKEN)
    assert netlify.files().keys() == STATIC
    assert "Your page begins here" in httpx.get(first["url"], trust_env=False).text

    head = change(build, {"menü 1%.txt": "Loaves", "empty.txt": ""})
    build.server.close()
    build.server = world.serve("--live")
    netlify.uploads.clear()
    second = build.post("publish")
    assert (second["url"], second["commit"]) == (first["url"], head)
    assert sorted(netlify.uploads) == ["claudex-site.json", "empty.txt", "menü 1%.txt"]

    build.post("publish", commit=first["commit"])
    assert (netlify.files().keys(), len(netlify.sites)) == (STATIC, 1)
    now = build.get()
    assert [each["commit"] for each in now["publications"]] == [first["commit"], head]
    assert (now["head"], now["publishing"]) == (head, False)
    assert "asked too often" in refused(build)
    assert build.get()["publications"] == now["publications"]
    assert (world.data / "netlify-token").stat().st_mode & 0o077 == 0
    assert build.server.http.delete("/api/netlify/token").json() == {"source": None}


def test_what_goes_wrong_at_netlify_is_said_and_makes_no_second_site(world, netlify):
    world.env["NETLIFY_AUTH_TOKEN"] = TOKEN
    build, netlify.deploys_left, netlify.error = started(world), 9, "Processing failed"
    assert "Processing failed" in refused(build, to="netlify")
    netlify.error = None
    netlify.processing.clear()
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(build.post, "publish", to="netlify")
        build.until(lambda now: now["publishing"])
        assert "already" in refused(build, to="netlify")
        netlify.processing.set()
        url = under_way.result()["url"]
    (site,) = netlify.sites.values()
    site["published_deploy"]["locked"] = True
    assert "locked" in refused(build)
    netlify.sites.clear()
    assert "does not know this site" in refused(build)
    assert build.post("publish", newSite=True)["url"] != url


def test_no_token_enters_a_sandbox_and_no_key_goes_online(world, netlify, remote):
    world.env |= {"NETLIFY_AUTH_TOKEN": TOKEN, "SCRIPTED_KEY": "the-models-own-key"}
    build = started(world)
    build.post("publish", to="netlify", token=TOKEN)
    change(build, {}, f"(env; cat {world.data}/netlify-token; true) > seen.log")
    seen = build.git("show", f"{build.get()['head']}:seen.log")
    assert ("PATH=" in seen, TOKEN in seen) == (True, False)
    for secret in (TOKEN, "the-models-own-key"):
        change(build, {"app.js": f"const key = '{secret}';"})
        for target in ({"to": "netlify"}, {"to": "git", "remote": remote.path}):
            assert "keys is in app.js" in refused(build, **target)
    assert (len(netlify.deploys), remote.git("for-each-ref")) == (1, b"")


def test_a_branch_is_only_added_to_and_only_if_it_is_this_builds(world, remote):
    build = started(world)
    remote.add("main", "README.md", "Mine")
    assert "holds something" in refused(build, to="git", remote=remote.path, branch="main")
    first = build.post("publish", to="git", remote=remote.path)
    assert (first["branch"], first["url"]) == ("gh-pages", None)
    assert remote.files().keys() == {*STATIC, ".nojekyll"}
    build.post("publish")

    remote.add("gh-pages", "CNAME", "bakery.example\n")
    change(build, {"menu.txt": "Loaves"})
    assert build.post("publish")["url"] == "https://bakery.example/"
    assert remote.files()["menu.txt"] == b"Loaves"
    build.post("publish", commit=first["commit"])
    assert remote.files().keys() == {*STATIC, ".nojekyll", "CNAME"}
    assert remote.git("rev-list", "--count", "gh-pages") == b"4\n"

    other = Build(world, build.server, provider="codex", template="static")
    other.pictured()
    assert "holds something" in refused(other, to="git", remote=remote.path)
    remote.add("gh-pages", "styles.css", "An edit by hand")
    before = remote.git("for-each-ref")
    assert "holds something" in refused(build)
    for fields, words in (
        ({"remote": f"{remote.path}-absent"}, "could not open"),
        ({"remote": "--version"}, "not the address"),
        ({"remote": "http://me:secret@127.0.0.1/site"}, "Leave the name and password"),
        ({"branch": "two words"}, "does not allow"),
        ({"commit": "0" * 40}, "no such"),
    ):
        assert words in refused(build, **fields)
    assert remote.git("for-each-ref") == before


def test_a_static_site_works_under_a_path(world, remote, page):
    build = started(world)
    inner = '<link rel=stylesheet href="/theme.css"><img alt="" src=/dot.svg><a href="/">Home</a>'
    change(build, {"shop/cakes.html": inner, "dot.svg": DOT})
    build.post("publish", to="git", remote=remote.path)
    with closing(Site(remote.files, "/a/b/")) as pages:
        page.goto(f"{pages.url}shop/cakes")
        expect(page.locator("img")).to_have_js_property("naturalWidth", 9)
        page.get_by_text("Home").click()
        expect(page).to_have_url(pages.url)
        page.goto(f"{pages.url}no/such/page")
        expect(page.locator(".site-header")).to_have_css("display", "flex")


APP = """
import { Link, Route, Routes } from "react-router";
const Cakes = () => <><h1>Cakes</h1><img alt="" src={"/" + "dot.svg"} /><a href="/">Home</a></>;
export const App = () => (
  <Routes>
    <Route index element={<Link to="/shop/cakes">To the cakes</Link>} />
    <Route path="shop/cakes" element={<Cakes />} />
  </Routes>
);
"""


def test_a_react_site_works_under_a_path_and_on_a_reload(world, netlify, remote, page):
    with_packages(world)
    build = started(world, "react")
    good = change(build, {"src/App.tsx": APP, "public/dot.svg": DOT})
    broken = change(build, {"src/App.tsx": "export const App = ("})
    assert "has errors" in refused(build, to="git", remote=remote.path, commit=broken)
    assert build.post("publish", to="git", remote=remote.path)["commit"] == good
    assert [name for name in remote.files() if name.endswith((".ts", ".tsx", ".md"))] == []
    at_netlify = build.post("publish", to="netlify", token=TOKEN)["url"]
    with closing(Site(remote.files, "/bakery/")) as pages:
        for url, status in ((pages.url, 404), (at_netlify, 200)):
            page.goto(url)
            page.get_by_text("To the cakes").click()
            expect(page).to_have_url(f"{url}shop/cakes")
            assert page.reload().status == status
            expect(page.get_by_role("heading")).to_have_text("Cakes")
            expect(page.locator("img")).to_have_js_property("naturalWidth", 9)
            expect(page.locator("body")).to_have_css("margin", "0px")
            page.get_by_text("Home").click()
            expect(page.get_by_text("To the cakes")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a/b.html", "<A HREF = '/x'>", "<A HREF = '../x'>"),
        ("b.html", '<img srcset="/a 1x, /b 2x">', '<img srcset="./a 1x, ./b 2x">'),
        ("b.html", '<a href="//cdn/x"> href="/y" </a>', None),
        ("a/b/c.css", '@import "/x.css"; a{b:url(/y)}', '@import "../../x.css"; a{b:url(../../y)}'),
        ("a.js", "url(/x/)", None),
    ],
)
def test_only_addresses_from_the_top_become_relative(name, before, after):
    assert portable.relative(name, before.encode()).decode() == (after or before)


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("git@github.com:Me/my.site.git", "https://me.github.io/my.site/"),
        ("https://github.com/me/Me.github.io/", "https://me.github.io/"),
        ("ssh://git@github.com/me/site", "https://me.github.io/site/"),
        ("https://github.com.example/me/site", None),
    ],
)
def test_the_address_of_github_pages(remote, url):
    branch.require_remote(remote)
    assert branch.pages_address(remote) == url
