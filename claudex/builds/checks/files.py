"""What can be told of a site from its files: its home page, what they link to, and its scripts."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tree_sitter
import tree_sitter_javascript

_MAX_TEXT = 2_000_000  # A longer file is a library, not something that an engine wrote.
_EXCERPT = 60
_LOADED = {"src", "poster"}
_SCRIPT_TYPES = {"", "module", "text/javascript", "application/javascript"}
_STYLE_URL = re.compile(
    r"""/\*.*?\*/|(?:url\(|@import(?=\s*["']))\s*+(?:"([^"]*+)"|'([^']*+)'|([^)\s]*+))""", re.S
)


def missing(page: str, path: str) -> str:
    return f"{page}: There is no file {path}."


def errors(site: Path) -> list[str]:
    """Every page, and each style sheet and script that one of them uses."""
    queue = pages(site)
    found = [] if "index.html" in queue else ["The site has no home page, index.html."]
    for name in queue:
        if (file := site / name).stat().st_size > _MAX_TEXT:
            continue
        parts = _Parts(name, file.read_text("utf-8-sig", "replace"))
        found += parts.errors
        for path in filter(None, (_local(name, url) for url in parts.urls)):
            if not _exists(site, path):
                found.append(missing(name, path))
            elif path.endswith((".css", ".js", ".mjs")) and path not in queue:
                queue.append(path)
    return found


def pages(site: Path) -> list[str]:
    """The home page comes first."""
    names = (path.relative_to(site).as_posix() for path in site.rglob("*.html") if path.is_file())
    return sorted(names, key=lambda name: (name != "index.html", name))


def _local(name: str, url: str) -> str | None:
    """The path in the site that a file's URL leads to. None if it leads elsewhere."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    if parts.scheme or parts.netloc or not parts.path:
        return None
    path = posixpath.join("/", posixpath.dirname(name), unquote(parts.path))
    return posixpath.normpath(path).lstrip("/") or "index.html"


def _exists(site: Path, path: str) -> bool:
    return any(map(posixpath.isfile, (site / path, site / path / "index.html")))


class _Parts(HTMLParser):
    """The URLs in one file, and the syntax errors in its scripts."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__()
        self.urls: list[str] = []
        self.errors: list[str] = []
        self._name = name
        self._within = ""  # `script` or `style`.
        if name.endswith(".css"):
            self._style(text)
        elif name.endswith(".html"):
            self.feed(text)
            if self._within == "script":
                self.errors.append(f"{name}: A script is never closed with </script>.")
        else:
            self._script(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        self.urls += [given[name] for name in sorted(_LOADED & given.keys())]
        if tag in ("a", "area", "link"):
            self.urls.append(given.get("href", ""))
        if "data:" not in (choices := given.get("srcset", "")):
            self.urls += [each.split()[0] for each in choices.split(",") if each.strip()]
        self._style(given.get("style", ""))
        runs = tag == "script" and given.get("type", "").strip().lower() in _SCRIPT_TYPES
        self._within = tag if runs or tag == "style" else ""

    def handle_endtag(self, tag: str) -> None:
        self._within = ""

    def handle_data(self, data: str) -> None:
        if self._within == "script":
            self._script(data)
        elif self._within == "style":
            self._style(data)

    def _style(self, text: str) -> None:
        self.urls += map("".join, _STYLE_URL.findall(text))

    def _script(self, text: str) -> None:
        source = text.encode()
        root = tree_sitter.Parser(_javascript()).parse(source).root_node
        if root.has_error:
            row = source.count(b"\n", 0, _first_error(root).start_byte)
            line = text.split("\n")[row].strip()[:_EXCERPT]
            self.errors.append(f"{self._name}: A script has a syntax error near: {line}")
        self.urls += (url for url in _imports(root) if url.startswith((".", "/")))


@cache
def _javascript() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_javascript.language())


def _first_error(node: tree_sitter.Node) -> tree_sitter.Node:
    while not node.is_error and (inner := next((n for n in node.children if n.has_error), None)):
        node = inner
    return node


def _imports(root: tree_sitter.Node) -> Iterator[str]:
    for statement in root.children:
        if (source := statement.child_by_field_name("source")) and source.text:
            yield source.text.decode()[1:-1]
