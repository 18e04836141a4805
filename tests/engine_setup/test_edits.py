"""Changing engines.toml leaves all that the user wrote."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claudex.engine_setup import edits
from claudex.protocol.failures import Refusal

WRITTEN = """\
# Mine.
failover = [
  "claude",  # First.
  "work",
]

[engines.work]
kind = "claude"
command = [
  "wrapper",
]
[engines.work.env]
NOTE = '''
[engines.other]
'''

# The other one.
[engines.other]   # Keep.
kind   = 'codex'
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config/engines.toml"


def saved(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_layout_stay(path, newline):
    saved(path, WRITTEN.replace("\n", newline))
    edits.add("key", {"kind": "claude", "name": None, "env": {"A": "1"}}, path)
    added = '\n[engines.key]\nkind = "claude"\nenv = { A = "1" }\n'
    assert path.read_bytes().decode() == (WRITTEN + added).replace("\n", newline)
    edits.remove("work", path)
    rest = WRITTEN[WRITTEN.index("\n# The other") :]
    expected = f'# Mine.\nfailover = ["claude"]  # First.\n\n{rest}{added}'
    assert path.read_bytes().decode() == expected.replace("\n", newline)


@pytest.mark.parametrize(
    "text",
    [
        'engines.a.kind = "claude"\nengines.b.kind = "codex"',
        '[engines]\na = { kind = "claude" }\nb.kind = "codex"',
        '\ufeff[engines."a"]\nknid = 1\n[ engines . b ]\nkind = "codex"',
    ],
)
def test_other_spellings_are_edited_too(path, text):
    saved(path, text)
    edits.add("c", {"kind": "codex"}, path)
    edits.remove("a", path)
    edits.set_failover(["b", "codex", "b"], path)
    engines = {key: {"kind": "codex"} for key in "bc"}
    assert tomllib.loads(path.read_text()) == {"failover": ["b", "codex"], "engines": engines}


@pytest.mark.parametrize(
    ("text", "edit", "said"),
    [
        ("engines = { a = {}, b = {} }", lambda p: edits.remove("a", p), "Edit it by hand"),
        ("[engines.a\n", lambda p: edits.add("b", {"kind": "codex"}, p), "at line 1"),
        ("[engines.a]", lambda p: edits.add("a", {"kind": "codex"}, p), "already an engine a"),
        ("", lambda p: edits.add("a]\n[b", {"kind": "codex"}, p), "a key is a lower-case"),
        ("", lambda p: edits.add("a", {"kind": "codex", "env": {"A B": ""}}, p), "a.env must"),
        ("", lambda p: edits.remove("codex", p), "built in"),
        ("", lambda p: edits.set_failover(["a"], p), "a, which is not an engine"),
    ],
)
def test_a_refused_edit_changes_nothing(path, text, edit, said):
    saved(path, text)
    with pytest.raises(Refusal, match=said):
        edit(path)
    assert [file.read_text() for file in path.parent.iterdir()] == [text]


def test_a_new_file_is_private_and_a_link_stays_a_link(path, tmp_path):
    edits.add("a", {"kind": "codex"}, path)
    assert path.stat().st_mode & 0o777 == 0o600
    (link := tmp_path / "link.toml").symlink_to(path)
    edits.remove("a", link)
    assert (link.is_symlink(), path.read_text()) == (True, "")


@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")))
def test_any_value_stays_a_value(tmp_path_factory, value):
    path = tmp_path_factory.mktemp("any") / "engines.toml"
    edits.add("a", {"kind": "codex", "env": {"A": value}}, path)
    assert tomllib.loads(path.read_bytes().decode())["engines"]["a"]["env"] == {"A": value}
    edits.remove("a", path)
    assert path.read_text() == ""
