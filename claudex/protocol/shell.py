"""Reads a shell's command line as plain commands, if that is all that it holds."""

import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_LINE = 10_000

Words = tuple[str, ...]

_SEQUENCES = ("program", "list", "pipeline")
_OPERATORS = ("&&", "||", ";", "|")
# The grammar is more lenient than a shell, so each piece's text is held to what both read alike.
_BARE = r"""[^\s\\$`;&|<>()#!"']+"""
_PIECES = {
    "word": re.compile(_BARE),
    "number": re.compile(_BARE),
    "raw_string": re.compile(r"'[^']*'"),
    "string": re.compile(r'"(?:[^"\\$`]|\\[^\n$`])*"'),
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class _NotPlain(Exception):
    pass


def plain_commands(line: str) -> list[Words] | None:
    """The words of each command, unquoted. Patterns such as `*.py` are left as they stand.

    None if there is anything but words and `&&`, `||`, `;`, `|` or a new line between commands:
    a redirection, a substitution, a variable, a subshell, or a mistake.
    """
    if len(line) > MAX_LINE or _CONTROL.search(line):
        return None
    source = line.encode()
    root = _parser().parse(source).root_node
    if root.has_error or (source[: root.start_byte] + source[root.end_byte :]).strip():
        return None
    try:
        return list(_commands(root, source)) or None
    except (_NotPlain, RecursionError):
        return None


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _commands(node: "Node", source: bytes) -> Iterator[Words]:
    if node.type == "command":
        _require_gaps(node, source, rb"[ \t]+")
        yield tuple(shlex.split(_spelling(word, source))[0] for word in node.children)
    elif node.type in _SEQUENCES:
        _require_gaps(node, source, rb"[ \t\n]*")
        for child in node.children:
            if child.type not in _OPERATORS:
                yield from _commands(child, source)
    else:
        raise _NotPlain


def _spelling(word: "Node", source: bytes) -> str:
    if word.type in ("command_name", "concatenation"):
        _require_gaps(word, source, rb"")
        return "".join(_spelling(piece, source) for piece in word.children)
    text = source[word.start_byte : word.end_byte].decode()
    if word.type not in _PIECES or not _PIECES[word.type].fullmatch(text):
        raise _NotPlain
    return text


def _require_gaps(node: "Node", source: bytes, between: bytes) -> None:
    """The grammar skips some text, such as an escaped line break, that a shell does not."""
    if not node.children:
        raise _NotPlain
    gaps = (source[one.end_byte : next_.start_byte] for one, next_ in pairwise(node.children))
    edges = source[node.start_byte : node.children[0].start_byte]
    edges += source[node.children[-1].end_byte : node.end_byte]
    if edges.strip() or not all(re.fullmatch(between, gap) for gap in gaps):
        raise _NotPlain
