"""Finding the words that were pointed at, and replacing them."""

import pytest

from claudex.builds.decisions import wording
from claudex.builds.records import Target

PAGE = """<title>Fish &amp; chips</title>
<h1 title="a > b">
  Fish &amp;   chips
</h1><p>More</p><p>More</p>"""


def reworded(sources, target, words="A <b> & {c}"):
    spot = wording.find(sources, target)
    return spot and wording.reworded(sources[spot.path], spot, words)


def test_only_the_element_that_was_pointed_at_changes():
    sources, heading = {"index.html": PAGE}, Target("h1", "Fish & chips")
    assert reworded(sources, heading) == PAGE.replace(
        "Fish &amp;   chips", "A &lt;b&gt; &amp; &#123;c&#125;"
    )
    assert wording.source_of(sources, heading) == "index.html:3"
    second = Target("p", "More", index=1, count=2)
    assert reworded(sources, second, "Less").endswith("<p>More</p><p>Less</p>")


@pytest.mark.parametrize("target", [Target("p", "More", count=3), Target("p", "From a script")])
def test_where_the_source_and_the_page_differ_nothing_is_guessed(target):
    assert wording.find({"index.html": PAGE}, target) is None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<a onClick={() => go()}>Menu</a>", '<a onClick={() => go()}>Say "hi"</a>'),
        ("const name = 'Menu';", r'const name = "Say \"hi\"";'),
        ('<Section title="Menu" />', r'<Section title={"Say \"hi\""} />'),
    ],
)
def test_words_in_a_component_stay_text(source, expected):
    assert reworded({"src/A.tsx": source}, Target("h2", "Menu"), 'Say "hi"') == expected


def test_words_in_two_components_are_told_apart_by_their_source_alone():
    sources = dict.fromkeys(("src/A.tsx", "src/B.tsx"), "<p>Menu</p>")
    assert wording.find(sources, Target("p", "Menu")) is None
    assert wording.find(sources, Target("p", "Menu", source="src/B.tsx")).path == "src/B.tsx"
