import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from claudex.builds import demo
from claudex.builds.decisions import small_talk
from tests.page.browser import PHONE

BAKERY = ["A site for my bakery", "A menu", "Opening hours"]
HURRIED = "import sys, time, runpy; time.sleep = int; runpy.run_path(sys.argv[1])"
FIRST_COMMIT = """
git init -q && git config user.name Test && git config user.email test@example.com &&
git add -A && git commit -qm Template
"""


@pytest.fixture
def build(static):
    static.command("sh", "-c", FIRST_COMMIT)

    def build(*titles, flags=("-c", HURRIED)):
        path = static.call(static.sandbox.provide, "demo.zip", demo.archive())
        items = [
            {"id": f"i{n}", "title": title, "stance": small_talk.stance(title), "pointed": ""}
            for n, title in enumerate(titles, 1)
        ]
        request = {"intent": "", "items": items}
        line = json.dumps(request, ensure_ascii=False).encode() + b"\n"
        output = static.command(static.sandbox.python, "-I", *flags, path, stdin=line)
        assert static.command("git", "status", "--porcelain") == ""
        return [json.loads(line) for line in output.splitlines()]

    return build


def subjects(static):
    return static.command("git", "log", "--reverse", "--format=%s").splitlines()[1:]


def test_the_bakery_grows_in_an_open_page_a_commit_at_a_time(static, build, page):
    static.open(page)
    lines = build(*BAKERY, flags=())
    assert subjects(static) == [
        "Add the opening section",
        "Add the menu section",
        "Add the opening hours section",
    ]
    assert lines[-2:] == [
        {"edit": "index.html"},
        {"say": "I added “Opening hours”, with sample content."},
    ]
    expect(page.locator("#hours")).to_contain_text("A sample")
    expect(page.locator("#menu")).to_contain_text("Country sourdough")
    expect(page.get_by_text("Scripted demo")).to_be_in_viewport()
    assert not any(errors for errors, _ in static.heard)


def test_the_same_request_gives_the_same_page_after_a_restore(static, build):
    first = build(*BAKERY), static.command("git", "rev-parse", "HEAD^{tree}")
    static.command("git", "reset", "--hard", "HEAD~3")
    assert (build(*BAKERY), static.command("git", "rev-parse", "HEAD^{tree}")) == first


def test_what_is_already_there_is_not_added_again(static, build):
    build(*BAKERY)
    assert build("The menu") == [{"say": "The page already has that, so I changed nothing."}]
    assert len(subjects(static)) == 3


EVERYTHING = {
    "en": "A site for my café|A menu|Opening hours|About us|Contact|A gallery|Prices|Questions|"
    "Make it warmer|Make it cooler|Make it darker",
    "zh": "我的面包店网站|菜单和营业时间|关于我们|联系方式|相册|"
    "价格|常见问题|更温暖一些|冷色调|深色",
    "ja": "パン屋のサイト|メニュー|営業時間|私たちについて|お問い合わせ|"
    "ギャラリー|料金|よくある質問|もっと温かく|涼しげに|暗くして",
}


@pytest.mark.parametrize("language", EVERYTHING)
def test_every_part_and_look_is_known_in_each_language(static, build, page, language):
    build(*EVERYTHING[language].split("|"))
    parts = [
        "opening",
        "menu",
        "opening hours",
        "about",
        "contact",
        "gallery",
        "prices",
        "questions",
    ]
    english = [f"Add the {part} section" for part in parts]
    english += [f"Make the colours {look}" for look in ("warmer", "cooler", "darker")]
    assert len(set(subjects(static))) == len(english)
    assert [subject for subject in subjects(static) if subject.isascii()] == (
        english if language == "en" else []
    )
    page.set_viewport_size(PHONE)
    page.goto((static.workspace / "index.html").as_uri())
    expect(page.locator("html")).to_have_attribute("lang", language)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert Axe().run(page).response["violations"] == []


def test_the_users_words_stay_text(static, build, page):
    words = r"""</title></main><script>window.ran = 1</script> \1 \g<0> {0} "$(id)" &amp;"""
    lines = build(words, f"Change the title to -{words}.", f"-{words}", "A menu")
    page.goto((static.workspace / "index.html").as_uri())
    expect(page.locator("h1")).to_have_text(f"-{words}.")
    expect(page.locator("main > section")).to_have_count(2)
    expect(page.locator("script:not([src])")).to_have_count(0)
    assert any("left the page as it is" in line.get("say", "") for line in lines)


def say(build, request):
    return " ".join(line.get("say", "") for line in build(*small_talk.typed(request)))


def files(static):
    return [(static.workspace / name).read_text() for name in ("index.html", "theme.css")]


def test_what_it_cannot_do_or_is_told_not_to_leaves_the_page_alone(static, build):
    build(*BAKERY)
    before = files(static)
    for request in ("undo that", "Add a guestbook", "Don't make it darker", "It is too dark"):
        assert "This demo can" in say(build, request)
    for request in (
        "Remove the prices",
        "I don't want a gallery",
        "No prices, questions or photos",
    ):
        assert "is not on the page" in say(build, request)
    for request in (
        "Thanks!",
        "Don't remove the menu",
        "不要删除菜单",
        "不要改成深色",
        "暗くしないで",
    ):
        say(build, request)
    assert files(static) == before


@pytest.mark.parametrize(
    "request_text",
    ["Remove the menu and the prices", "删除菜单、价格", "メニュー、料金を削除して", "不要菜单"],
)
def test_a_removal_removes(static, build, request_text):
    build(*BAKERY)
    say(build, request_text)
    page, _ = files(static)
    assert ["#menu" in page, 'id="menu"' in page, "prices" in page] == [False] * 3
    assert 'id="hours"' in page


def test_a_colour_or_a_title_is_changed(static, build):
    build(*BAKERY)
    for request, hue in {"Make it red": 25, "把背景改成蓝色": 255, "緑色にして": 150}.items():
        say(build, request)
        assert f"--hue: {hue};" in files(static)[1]
    titles = {"Change the title to Anna's Bread and Cakes": "Anna&#x27;s Bread and Cakes"}
    for request, title in (titles | {"把标题改成“安娜”": "安娜"}).items():
        say(build, request)
        assert f"<h1>{title}</h1>" in files(static)[0]
    assert files(static)[0].count("<section") == 3


@pytest.mark.parametrize(
    ("request_text", "name"),
    [
        ("Hi, can you make me a site for Tom and Jerry's cafe?", "Tom and Jerry&#x27;s cafe"),
        ("我想要一个咖啡店网站", "咖啡店"),
    ],
)
def test_a_site_is_named_for_its_subject(static, build, request_text, name):
    say(build, request_text)
    page, _ = files(static)
    assert (f"<h1>{name}</h1>" in page, page.count("<section")) == (True, 1)
