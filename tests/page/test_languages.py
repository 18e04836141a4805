"""Chinese and Japanese: nothing is missing, and the page follows the browser or the user."""

import ast
import json
import re
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect

import claudex
from claudex.engines.engines_file import EXPECTED
from claudex.protocol.failures import ADD_CREDIT, ADVICE, CHECK_COMMAND
from tests.support.model import Step

PACKAGE = Path(claudex.__file__).parent
STATIC = PACKAGE / "web" / "static"
TERMINAL_ONLY = (PACKAGE / "cli", PACKAGE / "folder.py", *PACKAGE.rglob("setting*.py"))
TERMINAL_ONLY += (PACKAGE / "data/restore.py", PACKAGE / "editor")
# Each folder of phrases, and the source files that it serves. The first that fits wins.
FOLDERS = {
    "locales/e2b": "e2b",
    "locales/engines": "static/engines/|engine_setup|engines_file|engines/named",
    "locales/data": "^data/|dialogs/storage",
    "locales/worktrees": "static/worktrees/",
    "locales/usage": "usage",
    "locales/speech": "speech",
    "locales/remote": "remote|devices",
    "locales/review": r"\breview/",
    "locales/inbox": "static/inbox/|notifications/",
    "locales/publish": "builds/publish",
    "locales/builds": "build|sandbox|account",
    "locales": "",
}
IMPORT = re.compile(r'^(?:import|export)\b[^;]*?"(\.[^"]+\.js)";', re.M)
ENDINGS = ("json", "later.json", "server.json")
FILES = [(f, e) for f in FOLDERS for e in ENDINGS if f == "locales" or e != "later.json"]
LITERAL = r'"(?:[^"\\]|\\.)*"'


@cache
def strings_in_script(path):
    source = path.read_text().replace("function plural(", "")
    texts = re.findall(rf"\b(?:t\(|plural\([^,]+,\s*{LITERAL},)\s*({LITERAL})[,)]", source)
    calls = re.findall(r"\b(?:t|plural)\(", source)
    assert len(texts) == len(calls), f"{path.name} translates something that is not a literal"
    return list(map(json.loads, texts))


@cache
def templates_in_module(path):
    return list(_templates(path))


def _templates(path):
    if path.name == "failures.py":
        yield from (*ADVICE.values(), ADD_CREDIT, CHECK_COMMAND)
    if path.name == "engines_file.py":
        yield from EXPECTED.values()
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Call(
                func=ast.Name("Refusal" | "os_errors") | ast.Attribute(attr="of" | "notice"),
                args=[_, ast.Constant(str(template)), *_],
            ):
                yield template


@cache
def billing_templates():
    """Who pays is the one thing that the server says on the first screen."""
    source = "".join(path.read_text() for path in (PACKAGE / "engines").rglob("*.py"))
    return set(map(json.loads, re.findall(rf"Billing\.of\(\s*{LITERAL},\s*({LITERAL})", source)))


@cache
def first_screen_strings():
    """Those of every module that main.js imports, directly or not."""
    paths = [STATIC / "main.js"]
    for path in paths:
        imported = {(path.parent / name).resolve() for name in IMPORT.findall(path.read_text())}
        paths += [found for found in imported - set(paths) if found.parent.name != "vendor"]
    return {text for path in paths for text in strings_in_script(path)} | billing_templates()


def wanted_strings(folder, ending):
    """What belongs in one locale file. Each is fetched only once the page needs it."""
    if (folder, ending) == ("locales", "json"):
        return first_screen_strings()
    if ending != "server.json":
        paths = [path for path in STATIC.rglob("*.js") if path.parent.name != "vendor"]
        read = strings_in_script
    else:
        paths = [p for p in PACKAGE.rglob("*.py") if not any(map(p.is_relative_to, TERMINAL_ONLY))]
        read = templates_in_module
    found = {name: set() for name in FOLDERS}
    for path in paths:
        name = str(path.relative_to(PACKAGE)).lower()
        found[next(f for f, words in FOLDERS.items() if re.search(words, name))].update(read(path))
    wanted = found[folder] if folder == "locales" else found[folder] - found["locales"]
    return wanted - (billing_templates() if ending == "server.json" else first_screen_strings())


def blanks(text):
    """What a translation must keep as it is: the placeholders, and what is to be typed."""
    return set(re.findall(r"{\w+}", text)), set(re.findall(r"`[^`]+`", text))


@pytest.mark.parametrize("language", ["zh-Hans", "ja"])
@pytest.mark.parametrize(("folder", "ending"), FILES)
def test_every_string_is_translated(folder, language, ending):
    name = f"{folder}/{language}.{ending}"
    table, wanted = json.loads((STATIC / name).read_text()), wanted_strings(folder, ending)
    missing, unused = sorted(wanted - table.keys()), sorted(table.keys() - wanted)
    assert not missing, f"{name} lacks:\n" + "\n".join(map(json.dumps, missing))
    assert not unused, f"{name} no longer needs:\n" + "\n".join(map(json.dumps, unused))
    assert [text for text, ours in table.items() if not ours or blanks(text) != blanks(ours)] == []


def test_the_page_follows_the_browser_and_can_be_switched(new_tab, live, model):
    model.on("one", Step(status=401, times=9))
    tab = new_tab(locale="ja-JP").visit(live)
    expect(tab.page.locator("html")).to_have_attribute("lang", "ja")
    reply = tab.say("one", "codex")
    expect(reply).to_contain_text("Codex にサインインしていないか")
    expect(reply.locator("code")).to_have_text("codex login")
    assert not any("zh-Hans" in url for url in tab.requests)
    tab.audit()

    tab.box.fill("下書き")
    tab.press("設定")
    tab.dialog.get_by_label("言語").select_option("zh-Hans")
    tab.press("关闭")
    expect(reply).to_contain_text("Codex 尚未登录")
    expect(tab.page.get_by_role("textbox", name="消息")).to_have_value("下書き")
    tab.page.reload()
    expect(tab.button("新对话")).to_be_visible()
    tab.audit()


def test_phrases_are_fetched_when_needed_and_never_show_in_english(new_tab, live, model):
    def fetched():
        return [url.rpartition("/")[2] for url in tab.requests if "/locales/" in url]

    tab = new_tab(locale="ja-JP").visit(live)
    expect(tab.page.locator(".billing")).to_contain_text("API キー")
    assert fetched() == ["ja.json"]

    held = []
    tab.page.route("**/ja.server.json", lambda route: held.append(route))
    model.on("one", Step(status=401, times=9))
    tab.use("codex")
    tab.send("one")
    tab.until(lambda: held)
    tab.frames()
    assert tab.replies.last.get_attribute("data-status") == "running"
    held[0].continue_()
    expect(tab.replies.last).to_contain_text("Codex にサインインしていないか")
    assert sorted(fetched()) == ["ja.json", "ja.later.json", "ja.server.json"]


def test_a_limit_is_named_in_the_pages_language(new_tab, demo):
    demo.say("one")
    tab = new_tab(locale="ja-JP").visit(demo, "c")
    tab.excuse("400")
    tab.menu("名前を変更")
    tab.dialog.get_by_role("textbox").fill("あ" * 201)
    tab.dialog.get_by_role("textbox").press("Enter")
    expect(tab.page.get_by_text("長すぎます。200 文字以内にしてください")).to_be_visible()
