"""Engines keep to their packages, each field has one owner, and no message goes unhandled."""

import ast
import importlib
import re
from pathlib import Path

import pytest

from claudex.engines.catalog import kinds
from claudex.protocol.records import Message
from tests.repository.source import ROOT, faults, sources
from tests.support.engines import ENGINES

NAME = re.compile(rf"({'|'.join(ENGINES)})(?!x)|\bother(Than)?\(", re.IGNORECASE)
# How trio's cancel scopes are steered, and a connection of sqlite3 is set up.
LIBRARY_FIELDS = {"deadline", "relative_deadline", "shield", "text_factory"}


def lines_that_name_an_engine():
    skipped = [ROOT / "claudex/web/static/vendor", *(ROOT / "claudex/engines" / e for e in kinds())]
    for path in (ROOT / "claudex").rglob("*"):
        is_text = path.is_file() and path.suffix not in (".pyc", ".png")
        if is_text and not any(map(path.is_relative_to, skipped)):
            lines = path.read_text().splitlines()
            yield from (f"{path.name}: {line}" for line in lines if NAME.search(line))


def foreign_fields(path, source):
    """Assignments to a field of anything but `self`, or to an item of such a field."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            field = node.value if isinstance(node, ast.Subscript) else node
            if isinstance(field, ast.Attribute) and field.attr not in LIBRARY_FIELDS:
                found |= {ast.unparse(field)} if ast.unparse(field.value) != "self" else set()
    return found


def open_matches(path, source, names=None):
    """The lines of each `match` over our own messages that mypy does not hold to be exhaustive."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Match):
            names = names or vars(importlib.import_module(".".join(path.with_suffix("").parts)))
            patterns = [case.pattern for case in node.cases]
            patterns += [p for o in patterns if isinstance(o, ast.MatchOr) for p in o.patterns]
            kinds = [ast.unparse(p.cls) for p in patterns if isinstance(p, ast.MatchClass)]
            ours = any(issubclass(eval(kind, dict(names)), Message) for kind in kinds)
            if ours and not ast.unparse(node.cases[-1].body[-1]).startswith("assert_never("):
                found.add(node.lineno)
    return found


def test_at_most_six_lines_outside_their_packages_name_an_engine():
    lines = list(lines_that_name_an_engine())
    assert len(lines) <= 6, lines


def test_a_field_is_assigned_only_by_its_own_class():
    assert faults(foreign_fields, sources()) == {}


def test_a_match_over_our_messages_is_exhaustive():
    assert faults(open_matches, sources()) == {}


@pytest.mark.parametrize("line", ["if name == 'claude':", "# As Codex does.", "otherThan(a)"])
def test_a_name_is_noticed(line):
    assert NAME.search(line)
    assert not NAME.search("from claudex import app")


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("state.busy = True", {"state.busy"}),
        ("self.state.count += 1", {"self.state.count"}),
        ("del services.activity[key]", {"services.activity"}),
        ("self.busy, self.runs[key], scope.deadline = a, b, c", set()),
    ],
)
def test_a_foreign_field_is_noticed(source, found):
    assert foreign_fields(Path("new.py"), source) == found


@pytest.mark.parametrize(("last", "found"), [("pass", {1}), ("assert_never(x)", set())])
def test_an_open_match_is_noticed(last, found):
    source = f"match x:\n case int() | Ours(): pass\n case _: {last}"
    assert open_matches(Path("new.py"), source, {"Ours": Message}) == found
