"""The preview as someone sees it: in Chromium, in front of a dev server under bubblewrap."""

import json
import socket

import pytest
from playwright.sync_api import expect

from claudex.builds import templates
from tests.builds.stage import HEADING, HOME, staged, tar_of, until

MARK = "window.sameDocument = true"
MARKED = "window.sameDocument === true"
# A browser finds the place again by what stood there, which can be a line or two off.
IN_PLACE = "Math.abs(scrollY - 1200) < 100"
TALL = '<div style="height: 5000px"></div></main>'


def home(body, top=""):
    return {HOME: f"{top}\nexport function Home() {{ {body} }}"}


def test_a_waiting_page_turns_into_the_site(stage, page):
    assert page.goto(stage.url).ok
    expect(page.get_by_role("status")).to_have_text("Getting your page ready…")
    stage.show()
    expect(page.get_by_role("heading", level=1)).to_have_text(HEADING)
    assert stage.call(stage.preview.home_errors) == []
    assert not any(errors for errors, _ in stage.heard)


@pytest.mark.parametrize("kind", ["bubblewrap", "host"])
def test_a_write_reaches_a_react_page_without_a_reload(tmp_path, page, kind):
    with staged(tmp_path, "react", kind=kind) as react:
        react.open(page)
        page.evaluate(MARK)
        icon = 'import { Wheat } from "lucide-react";'
        react.write(home('return <h1 className="pt-[77px]"><Wheat />Bread</h1>;', icon))
        expect(page.get_by_role("heading", name="Bread")).to_have_css("padding-top", "77px")
        assert react.call(react.preview.home_errors) == []
        assert page.evaluate(MARKED)


def test_a_write_made_while_a_react_page_loads_is_not_missed(react, page):
    react.open(page)
    held = []
    page.route("**/@vite/client", lambda route: held.append(route), times=1)
    with page.expect_response(f"**/{HOME}"):
        page.reload(wait_until="commit")
    react.edit(HOME, HEADING, "Bread")
    until(lambda: "main.tsx?t=" in page.request.get(react.url).text())  # Vite has told nobody.
    held[0].continue_()
    expect(page.get_by_role("heading", level=1)).to_have_text("Bread")


def test_a_static_page_updates_in_a_frame_and_keeps_its_place(static, page, tmp_path):
    static.edit("index.html", "</main>", TALL)
    static.open(page)
    frame = f'<iframe sandbox="allow-scripts allow-same-origin" src="{static.url}"></iframe>'
    (tmp_path / "outer.html").write_text(frame)
    page.goto((tmp_path / "outer.html").as_uri())
    heading = page.frame_locator("iframe").get_by_role("heading", level=1)
    expect(heading).to_have_text(HEADING)
    heading.evaluate("scrollTo(0, 1200)")
    static.edit("index.html", "</main>", "<p>Bread</p></main>")
    expect(page.frame_locator("iframe").get_by_text("Bread")).to_be_attached()
    page.frames[1].wait_for_function(IN_PLACE)


def test_a_write_made_while_a_static_page_reloads_keeps_its_place(static, page):
    static.write({"styles.css": "main { height: 5000px }"})
    static.open(page)
    page.wait_for_load_state()
    page.evaluate("scrollTo(0, 1200)")
    held = []
    page.route("**/styles.css", lambda route: held.append(route), times=1)
    with page.expect_websocket() as opened:
        static.edit("index.html", "</main>", "<p>Bread</p></main>")
    with opened.value.expect_event("framereceived"):
        static.edit("index.html", "</main>", "<p>Cake</p></main>")
    page.wait_for_timeout(300)  # In which a page that does not wait would be gone.
    for route in held:
        route.continue_()
    expect(page.get_by_text("Cake")).to_be_attached()
    page.wait_for_function(IN_PLACE)


def test_a_static_style_sheet_is_swapped_in_place(static, page):
    static.open(page)
    page.evaluate(MARK)
    for size in ("31px", "32px"):
        static.write({"styles.css": f"h1 {{ font-size: {size} }}"})
        expect(page.locator("h1")).to_have_css("font-size", size)
    expect(page.locator("link[rel=stylesheet]")).to_have_count(2)
    assert page.evaluate(MARKED)


REACT_FAULTS = {
    "throws on mount": (home('throw new Error("No oven");'), f"{HOME}: Error: No oven"),
    "throws on import": (home("return null;", "null.bake();"), f"{HOME}: TypeError: Cannot read"),
    "does not compile": (home("return <p>;"), f"{HOME}: Transform failed"),
    "imports nothing": (home("", 'import "./gone";'), f'{HOME}: Failed to resolve import "./gone"'),
    "draws nothing": ({"src/App.tsx": "export const App = () => null;"}, "The page is blank."),
}


@pytest.mark.parametrize("fault", REACT_FAULTS)
def test_a_react_error_is_shown_reported_and_cleared(react, page, fault):
    files, words = REACT_FAULTS[fault]
    react.open(page)
    react.write(files)
    (error,) = until(lambda: react.preview.errors)
    assert error.startswith(words)
    expect(page.get_by_role("alert")).to_contain_text("Something on this page is not working")

    page.reload()
    expect(page.get_by_role("alert")).to_be_visible()
    react.expect_errors([error])

    react.write({name: templates.files("react")[name] for name in files})
    react.expect_errors([])
    expect(page.get_by_text(HEADING)).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


STATIC_FAULTS = {
    "<p>Hi</p><script src=app.js></script>": "Could not load app.js",
    "<p>Hi</p><img src=loaf.png>": "Could not load loaf.png",
    "<p>Hi</p><script>bake()</script>": "ReferenceError: bake is not defined",
    "<p>Hi</p><script>Promise.reject(Error('Cold'))</script>": "Error: Cold",
    "<p hidden>Hi</p>": "The page is blank.",
}


def test_static_errors_are_shown_reported_and_cleared(static, page):
    static.open(page)
    for markup, error in STATIC_FAULTS.items():
        static.write({"index.html": markup})
        static.expect_errors([error])
        expect(page.get_by_role("alert")).to_contain_text(error)
    (static.workspace / "index.html").unlink()
    static.expect_errors(["/: There is no page at this address."])
    static.write(templates.files("static"))
    static.expect_errors([])


def test_settling_waits_for_the_latest_files(static, page, monkeypatch):
    monkeypatch.setattr("claudex.builds.preview.live._SETTLE_SECONDS", 60)
    monkeypatch.setattr("claudex.builds.preview.live._NOTICE_SECONDS", 1)
    static.open(page)
    static.write({"index.html": "<p hidden>It takes a while to call a page blank.</p>"})
    assert static.call(static.preview.home_errors) == ["The page is blank."]
    static.write({"index.html": "<p>Well again</p>"})
    assert static.call(static.preview.home_errors) == []


def test_a_flood_of_errors_is_bounded(static, page):
    static.open(page)
    flood = "for (let n = 0; n < 500; n++) reportError(Error(n + 'x'.repeat(9000)))"
    static.write({"index.html": f"<script>{flood}</script>"})
    until(lambda: len(static.preview.errors) == 20)
    assert [len(error) for error in static.call(static.preview.home_errors)] == [500] * 20


def test_errors_go_with_the_last_page_that_had_them(static, page):
    static.open(page)
    second = page.context.new_page()
    second.goto(static.url)
    until(lambda: static.preview.viewers == 2)
    second.evaluate("reportError(Error('Only here'))")
    static.expect_errors(["Error: Only here"])
    second.close()
    until(lambda: static.heard[-1] == ([], 1))


def test_a_dev_server_that_dies_comes_back(stage, page):
    stage.open(page)
    page.evaluate(MARK)
    stage.kill_server()
    page.wait_for_function(f"!({MARKED})")
    stage.edit("index.html" if stage.template == "static" else HOME, HEADING, "Bread")
    expect(page.get_by_role("heading", level=1)).to_have_text("Bread")
    stage.expect_errors([])


def test_a_dev_server_that_cannot_start_says_why_until_it_can(react, page):
    react.write({"vite.config.ts": 'throw new Error("Bad settings");'})
    react.show()
    page.goto(react.url)
    expect(page.get_by_role("alert")).to_contain_text("Bad settings")
    (error,) = react.preview.errors
    assert error.startswith("The preview's server could not start.")
    react.write(templates.files("react"))
    expect(page.get_by_text(HEADING)).to_be_visible()
    react.expect_errors([])
    assert {tuple(errors) for errors, _ in react.heard} == {(), (error,)}


def test_a_sandbox_that_fails_is_an_error_until_it_works(static, page):
    aside = static.workspace.rename(static.workspace.with_name("aside"))
    static.show()
    (error,) = until(lambda: static.preview.errors)
    assert error.startswith("The preview's server could not start.")
    aside.rename(static.workspace)
    static.open(page)


def test_a_page_that_forbids_framing_is_framed(react, page, tmp_path):
    headers = {"X-Frame-Options": "DENY", "Content-Security-Policy": "frame-ancestors 'none'"}
    react.edit("vite.config.ts", "server: {", f"server: {{ headers: {json.dumps(headers)},")
    react.show()
    (tmp_path / "outer.html").write_text(f'<iframe src="{react.url}"></iframe>')
    page.goto((tmp_path / "outer.html").as_uri())
    expect(page.frame_locator("iframe").get_by_text(HEADING)).to_be_visible()


def test_a_taken_port_is_left_alone_and_each_build_shows_its_own_page(tmp_path, page):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with (
            staged(tmp_path / "one", "static", port) as one,
            staged(tmp_path / "two", "static", port) as two,
        ):
            for stage in (one, two):
                stage.edit("index.html", HEADING, stage.workspace.parent.name)
                stage.show()
            for stage, name in ((one, "one"), (two, "two")):
                page.goto(stage.url)
                expect(page.get_by_role("heading", level=1)).to_have_text(name)
        with socket.create_connection(("127.0.0.1", port)) as caller, other.accept()[0] as heard:
            assert heard.getpeername() == caller.getsockname()


def test_an_open_page_outlives_its_preview(tmp_path, page):
    with staged(tmp_path / "before", "static") as before:
        before.open(page)
    with staged(tmp_path / "after", "static", int(before.url.split(":")[2].strip("/"))) as after:
        assert after.url == before.url
        after.edit("index.html", HEADING, "Bread")
        after.show()
        expect(page.get_by_role("heading", level=1)).to_have_text("Bread")


def test_a_package_installed_in_the_workspace_is_previewed_and_checked(react, page, tmp_path):
    """`npm install` brings a copy of every package, and two Reacts must never meet."""
    react.open(page)
    hook = 'import { useState } from "react"; export const useOven = () => useState("Hot")[0];'
    oven = {
        "node_modules/oven/package.json": '{"name": "oven", "type": "module", "main": "index.js"}',
        "node_modules/oven/index.js": hook,
        "node_modules/oven/index.d.ts": "export function useOven(): string;",
    }
    react.command("tar", "-xf", "-", stdin=tar_of(oven))
    react.command("sh", "-c", "cp -R /node_modules/* /node_modules/.bin node_modules")
    page.evaluate(MARK)
    react.write({"node_modules/.package-lock.json": "{}"})
    page.wait_for_function(f"!({MARKED})")

    uses_it = home("return <h1>{useOven()}</h1>;", 'import { useOven } from "oven";')
    react.write(uses_it)
    expect(page.get_by_role("heading", level=1)).to_have_text("Hot")
    react.expect_errors([])
    assert react.check(uses_it, tmp_path / "site") == []
