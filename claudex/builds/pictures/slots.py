"""Finds the image slots that a page's source declares. None of it is run."""

import hashlib
import html
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html.parser import HTMLParser
from typing import cast, get_args

from claudex.builds.pictures.records import Shape, Slot
from claudex.protocol.text import headline, well_formed

SUFFIXES = (".html", ".htm", ".tsx", ".jsx", ".ts")

_SAMPLE = "A place for your first picture"  # The templates' own, which is not worth a search.
_MAX_DESCRIPTION = 1000  # The longest prompt that every image model takes.
_SPACE = re.compile(r"[ \t\r\n\f]+")  # As in show.js.

_STRING = r""""(?:[^"\\]|\\.){0,2000}+"|'(?:[^'\\]|\\.){0,2000}+'|`[^`$]{0,2000}+`"""
_COMMENT = re.compile(r"(?:^[ \t]*|\{)/\*(?:[^*]|\*(?!/)){0,5000}+\*/|^[ \t]*//.*", re.MULTILINE)
# A tag, or an object with nothing nested in it, which a list of slots is written with.
_DECLARATION = re.compile(
    rf"<ImageSlot\b(?:{_STRING}|[^>\"']){{0,500}}+>|\{{[^{{}}<]{{0,2000}}+\}}"
)
_FIELD = re.compile(rf"\b(description|shape|keywords)\s*(=|=\s*\{{|:)\s*({_STRING})")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")

_Fields = Mapping[str, str | None]


def declared(path: str, source: bytes) -> list[Slot]:
    text = source.decode("utf-8-sig", errors="replace")
    found = _in_html(text) if is_page(path) else _in_script(text)
    return [slot for fields in found if (slot := _slot(fields))]


def is_page(path: str) -> bool:
    return path.endswith((".html", ".htm"))


def _slot(fields: _Fields) -> Slot | None:
    description = well_formed(_SPACE.sub(" ", fields.get("description") or "").strip(" "))
    if not 0 < len(description) <= _MAX_DESCRIPTION:
        return None
    shape = fields.get("shape")
    return Slot(
        hashlib.sha256(description.encode()).hexdigest()[:12],
        description,
        cast(Shape, shape) if shape in get_args(Shape) else "landscape",
        headline(fields.get("keywords") or "", 100),
        "blank" if description == _SAMPLE else "waiting",
    )


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[_Fields] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs).get
        if "image-slot" in (given("class") or "").split():
            shape, keywords = given("data-shape"), given("data-keywords")
            fields = {"description": given("aria-label"), "shape": shape, "keywords": keywords}
            self.found.append(fields)


def _in_html(text: str) -> list[_Fields]:
    page = _Page()
    with suppress(AssertionError, ValueError):  # How the parser gives up on such as `<![x]>`.
        page.feed(text)
    return page.found


def _in_script(text: str) -> Iterator[_Fields]:
    for declaration in _DECLARATION.findall(_COMMENT.sub("", text)):
        # JSX's own quotes hold entities, and JavaScript's hold escapes.
        fields = {
            name: html.unescape(value[1:-1])
            if sign == "="
            else _ESCAPE.sub(_unescaped, value[1:-1])
            for name, sign, value in _FIELD.findall(declaration)
        }
        if declaration[0] == "<" or fields.get("shape") in get_args(Shape):
            yield fields


def _unescaped(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if escape[1][1:] or escape[1] in "nrt" else escape[1]
