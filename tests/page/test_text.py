"""Markdown, code and diffs: drawn well, drawn the same when streamed, and never run."""

import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from tests.support.model import Step

DOCUMENT = """\
# Title

A paragraph with **bold**, `a <b> span` and [a link](https://example.invalid/page).
Its second line refers to [a definition][later].

1. first

2. second
   - nested

   ```js
   const nested = true;
   ```

| Name | Count |
|---|--:|
| pears | 12 |

> quoted

- [x] done

```python
def add(a, b):
    return a + b  # <sum>
```

Underlined
---

[later]: https://example.invalid/later
"""
HOSTILE = """\
<script>window.ran = true</script><img src="/fetched-1" onerror="window.ran = true">

Inline <b onmouseover="window.ran = true">tag</b> <style>body { display: none }</style>

[run](javascript:window.ran=true) [data](data:text/html,x) [relative](/fetched-2)

![remote](https://example.invalid/fetched-3.png) ![relative](/fetched-4.png)

```"><img src=/fetched-5>
</code></pre><img src="/fetched-6">
```
"""
# Draws a text whole and in steps, with the page's own modules, and gives both results.
DRAW_BOTH_WAYS = """async ([text, step]) => {
  const { MarkdownView } = await import("/static/text/markdown.js");
  const [whole, streamed] = [document.createElement("div"), document.createElement("div")];
  new MarkdownView(whole).show(text, true);
  const view = new MarkdownView(streamed);
  for (let end = step; end < text.length; end += step) view.show(text.slice(0, end), false);
  view.show(text, false);
  const first = streamed.firstChild;
  const before = streamed.innerHTML;
  view.show(text, true);
  const kept = first === streamed.firstChild;
  return { whole: whole.innerHTML, before, after: streamed.innerHTML, kept };
}"""


def test_markdown_has_tables_links_and_highlighted_code_to_copy(tab, live, model):
    model.on("show", Step(DOCUMENT))
    tab.visit(live)
    assert not any("highlight" in url for url in tab.requests)
    reply = tab.say("show")
    expect(reply.get_by_role("cell")).to_have_text(["pears", "12"])
    expect(reply.get_by_role("link")).to_have_text(["a link", "a definition"])
    expect(reply.get_by_role("link").first).to_have_attribute("rel", "noopener noreferrer")
    expect(reply.locator(".hljs-keyword")).to_have_text(["const", "def", "return"])
    tab.button("Copy code").last.click()
    assert tab.clipboard() == "def add(a, b):\n    return a + b  # <sum>"
    tab.press("Copy the reply")
    assert tab.clipboard().strip() == DOCUMENT.strip()
    tab.audit()


def test_streamed_markdown_is_drawn_as_it_would_be_whole(tab, demo):
    tab.visit(demo)
    long_code = "```\n" + "".join(f"line {number}\n" for number in range(120)) + "```\n\nAfter."
    plain = DOCUMENT.partition("[later]:")[0]
    for text in (plain, plain.replace("\n", "\r\n"), long_code):
        for step in (1, 7, 64):
            drawn = tab.page.evaluate(DRAW_BOTH_WAYS, [text, step])
            assert drawn["before"] == drawn["after"] == drawn["whole"]
            assert drawn["kept"]


def test_html_links_and_images_in_a_reply_or_title_neither_run_nor_fetch(tab, live, model):
    """Field case 20."""
    title = '<img src="/fetched-7" onerror="window.ran=1">'
    model.on("fetched-7", Step(HOSTILE, thinking=HOSTILE))
    reply = tab.visit(live).say(title)
    reply.get_by_text("Reasoning").click()
    expect(reply.locator(".prose")).to_have_count(2)
    expect(reply).to_contain_text("<script>window.ran = true</script>")
    expect(tab.prompts).to_have_text(title)
    expect(tab.sidebar.get_by_role("link")).to_have_text(title)
    expect(tab.page.get_by_role("heading", level=1)).to_have_text(title)
    reply.get_by_text("run", exact=True).last.click()

    addresses = reply.locator("[href]").evaluate_all("(links) => links.map((link) => link.href)")
    assert set(addresses) == {"https://example.invalid/fetched-3.png"}
    expect(tab.main.locator("img, script, style")).to_have_count(0)
    assert tab.page.evaluate("window.ran") is None
    assert [url for url in tab.requests if "fetched" in url] == []


def test_a_console_error_or_a_policy_report_is_noticed(tab, demo):
    tab.visit(demo).page.evaluate("document.body.setAttribute('style', 'color: red')")
    tab.until(lambda: any(error.startswith("CSP: style-src") for error in tab.errors))
    tab.excuse("style-src")


def test_the_audit_notices_a_nameless_button_and_an_overflow(tab, demo):
    tab.visit(demo).page.evaluate(
        """() => {
          const button = document.createElement("button");
          button.style.cssText = "width: 30rem; height: 2rem; flex: none";
          document.querySelector(".header").append(button);
        }"""
    )
    assert [rule for rule, *_ in tab.violations()] == ["button-name"]
    with pytest.raises(AssertionError, match="sticks out"):
        tab.audit()


def test_a_diff_is_read_into_files_and_numbered_lines(tab, demo):
    diff = (
        "diff --git a/old.sql b/old.sql\ndeleted file mode 100644\n--- a/old.sql\n+++ /dev/null\n"
        "@@ -1,2 +0,0 @@\n--- a comment\n-select 1\n"
        "diff --git a/a b.py b/a b.py\nindex 1..2\n--- a/a b.py\t\n+++ b/a b.py\t\n"
        "@@ -9,2 +9,3 @@\n same\n+new\n last\n"
        "diff --git a/x.png b/x.png\nBinary files a/x.png and b/x.png differ\n"
    )
    parse = "async (diff) => (await import('/static/text/diff.js')).parseDiff(diff)"
    files = tab.visit(demo).page.evaluate(parse, diff)
    tallies = [(file["path"], file["added"], file["removed"]) for file in files]
    assert tallies == [("old.sql", 0, 2), ("a b.py", 1, 0), ("x.png", 0, 0)]
    assert [line["number"] for line in files[1]["lines"][1:]] == [9, 10, 11]


AS_MEANT = {
    "**注意：**这是重点。": "<strong>注意：</strong>这是重点。",
    "これは**「重要」**です。": "これは<strong>「重要」</strong>です。",
    "**一：**甲，**二：**B": "<strong>一：</strong>甲，<strong>二：</strong>B",
    "运行**`ls`**即可": "运行<strong><code>ls</code></strong>即可",
    "**注意：**这是**重点**。": "<strong>注意：</strong>这是<strong>重点</strong>。",
    "约**50%**的": "约<strong>50%</strong>的",
    "*（注）*と***「強」***": "<em>（注）</em>と<em><strong>「強」</strong></em>",
    "*甲，**乙**，丙*": "<em>甲，<strong>乙</strong>，丙</em>",
    "**甲，*乙* 丙**": "<strong>甲，<em>乙</em> 丙</strong>",
    "**(중요)**입니다": "<strong>(중요)</strong>입니다",
    "`**注意：**这` 和 2 * 3 * 4": "<code>**注意：**这</code> 和 2 * 3 * 4",
    'a**"b"**c, **bold** and _it_': 'a**"b"**c, <strong>bold</strong> and <em>it</em>',
    "需要3~5天，费用10~20元。~~不是~~": "需要3~5天，费用10~20元。<del>不是</del>",
    "见 https://example.com/a。然后运行它": "见 <a https://example.com/a>。然后运行它",
    "（https://example.com/?q=1）和": "（<a https://example.com/?q=1>）和",
    "www.example.com、あと": "<a http://www.example.com>、あと",
    "https://example.com/日本・語 です": "<a https://example.com/日本・語> です",
    "[https://example.com/a。b](https://example.com/c)": "<a https://example.com/c>",
}


def test_chinese_and_japanese_are_read_as_they_are_meant(tab, demo):
    tab.visit(demo)
    drawn = {}
    for text in AS_MEANT:
        both = tab.page.evaluate(DRAW_BOTH_WAYS, [text, 1])
        assert both["after"] == both["whole"]
        links = re.sub(r'<a href="(.*?)".*?</a>', lambda a: f"<a {unquote(a[1])}>", both["whole"])
        drawn[text] = links.removeprefix("<p>").removesuffix("</p>")
    assert drawn == AS_MEANT
