"""A card's diffs are true, and stay within their bound."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claudex.actors.cards import look
from claudex.protocol import card, edits, hunks

TEXTS = st.text("ab\n", max_size=60)


def applied(diff, text):
    old, new, taken = hunks.lines_of(text), [], 0
    for row in hunks.lines_of(diff):
        if header := re.fullmatch(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@", row):
            start, count, new_start, new_count = map(int, header.groups())
            new += old[taken : start - bool(count)]
            taken = start - bool(count)
            assert len(new) == new_start - bool(new_count)
            continue
        if row[0] in " -":
            assert old[taken] == row[1:]
            taken += 1
        new += [row[1:]] if row[0] in " +" else []
    return new + old[taken:]


def files(*asked):
    return card.complete(edits.approval(asked, None), asked, look).files


@settings(max_examples=500)
@given(TEXTS, TEXTS, st.text("ab\n", min_size=1, max_size=3), st.text("ac\n", max_size=3))
def test_hunks_turn_the_old_text_into_the_new(text, other, old, new):
    assert applied(hunks.between(text, other), text) == hunks.lines_of(other)
    replaced = hunks.lines_of(text.replace(old, new))
    assert applied(hunks.of_replacement(text, old, new), text) == replaced


def test_long_diffs_share_the_bound_and_short_ones_stay_whole(tmp_path):
    (tmp_path / "old").write_text("".join(f"old {number}\n" for number in range(100_000)))
    long = "".join(f"new {number}\n" for number in range(100_000))
    contents = {"old": long, "short": "hello\n", "new": long}
    found = files(*(edits.Put(str(tmp_path / name), text) for name, text in contents.items()))
    assert card.MAX_DIFF - 100 < sum(len(file.diff) for file in found) <= card.MAX_DIFF
    assert [file.truncated for file in found] == [True, False, True]
    assert (found[0].added, found[0].removed, found[1].diff) == (100_000, 100_000, "+hello\n")
    assert "\n-old 0\n" in found[0].diff
    assert found[0].diff.endswith("\n+new 99999\n")


@pytest.mark.parametrize("saved", [b"a\nb\n", b"a\r\nb\r\n", b"\xef\xbb\xbfa\r\nb"])
def test_a_file_as_people_save_it_gives_the_same_diff(tmp_path, saved):
    (tmp_path / "f").write_bytes(saved)
    path = str(tmp_path / "f")
    found = files(edits.Put(path, "a\nc\n"), edits.Replace(path, "a\nb", "a\nc"))
    assert {file.diff for file in found} == {"@@ -1,2 +1,2 @@\n a\n-b\n+c\n"}


@pytest.mark.parametrize(
    ("make", "unseen"),
    [
        (lambda path: path.write_bytes(b"\x89PNG\0"), "binary"),
        (lambda path: path.write_text("x\n" * 1_000_001), "large"),
        (os.mkfifo, "unreadable"),
        (os.mkdir, "unreadable"),
        (lambda path: path.symlink_to(path), "unreadable"),
    ],
)
def test_what_cannot_be_shown_is_said_to_be_there(tmp_path, make, unseen):
    make(tmp_path / "f")
    path = str(tmp_path / "f")
    put, replaced = files(edits.Put(path, "new"), edits.Replace(path, "x", "y", everywhere=True))
    assert (put.change, put.unseen, put.diff) == ("overwritten", unseen, "+new\n")
    assert (replaced.diff, replaced.replace_all, replaced.replacements) == ("-x\n+y\n", True, None)


def test_a_file_in_a_linked_folder_is_named_where_it_really_is(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/f").write_text("lost\n")
    (tmp_path / "link").symlink_to("outside")
    (file,) = files(edits.Delete(str(tmp_path / "link/f")))
    assert (file.path, file.link_to, file.diff) == (str(tmp_path / "outside/f"), None, "-lost\n")
