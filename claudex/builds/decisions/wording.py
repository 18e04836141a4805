"""Finding, in a site's source, the words that the user pointed at, and putting others there."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from claudex.builds.records import Target, Template

_SCRIPTS = (".tsx", ".jsx", ".ts", ".js")
_ELEMENT = re.compile(r"""<([a-z][\w-]*+)(?:"[^"<]*+"|'[^'<]*+'|[^"'<>])*+>([^<]++)(?=</)""", re.I)
_JSX_TEXT = re.compile(r">([^<>{}]++)(?=<)")
_STRING = re.compile(r"""(=?)("[^"\\\n]*+"|'[^'\\\n]*+')""")


class Spot(NamedTuple):
    path: str
    start: int
    end: int
    form: Literal["text", "string", "attribute"]


def is_source(path: str, template: Template, target: Target) -> bool:
    if template == "react":
        return path.startswith("src/") and path.endswith(_SCRIPTS)
    page = target.page.strip("/")
    return path in (page, f"{page}/index.html".lstrip("/"))


def find(sources: Mapping[str, str], target: Target) -> Spot | None:
    """None unless there is no doubt which words they are."""
    spots = [spot for path, text in sources.items() for spot in _spots(path, text, target)]
    if spots and spots[0].path.endswith(_SCRIPTS):
        spots = (spots[1:] and [spot for spot in spots if spot.path == target.source]) or spots
        return spots[0] if len(spots) == 1 else None
    return spots[target.index] if target.index < len(spots) == target.count else None


def source_of(sources: Mapping[str, str], target: Target) -> str:
    """As `path:line`, as a path, or empty."""
    if spot := find(sources, target):
        line = sources[spot.path].count("\n", 0, spot.start) + 1
        return f"{spot.path}:{line}"
    if target.source in sources:
        return target.source
    return next(iter(sources)) if len(sources) == 1 else ""


def reworded(source: str, spot: Spot, words: str) -> str:
    """The words stay text, whatever they hold."""
    if spot.form == "text":
        new = html.escape(words, quote=False).replace("{", "&#123;").replace("}", "&#125;")
    else:
        new = json.dumps(words, ensure_ascii=False)
        # In quotes an attribute knows no backslashes, and reads entities.
        new = f"{{{new}}}" if spot.form == "attribute" and re.search(r"[\\&]", new) else new
    return source[: spot.start] + new + source[spot.end :]


def _spots(path: str, source: str, target: Target) -> Iterator[Spot]:
    wanted = target.text.split()
    if not path.endswith(_SCRIPTS):
        for found in _ELEMENT.finditer(source):
            if found[1].lower() == target.tag and html.unescape(found[2]).split() == wanted:
                yield _trimmed(path, found, 2)
        return
    for found in _JSX_TEXT.finditer(source):
        if wanted and html.unescape(found[1]).split() == wanted:
            yield _trimmed(path, found, 1)
    for found in _STRING.finditer(source):
        if wanted and found[2][1:-1].split() == wanted:
            yield Spot(path, *found.span(2), "attribute" if found[1] else "string")


def _trimmed(path: str, found: re.Match[str], group: int) -> Spot:
    text = found[group]
    start = found.start(group) + len(text) - len(text.lstrip())
    return Spot(path, start, start + len(text.strip()), "text")
