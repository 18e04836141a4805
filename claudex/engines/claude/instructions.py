"""The instruction files that Claude Code reads as it starts, and their `@path` imports."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from claudex.engines.claude import settings_files
from claudex.engines.description import InstructionFormat, Site

_OWN = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FALLBACK = ("AGENTS.md", ".claude/AGENTS.md")  # Only where there is none of its own at all.
_MAX_RULES = 500
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?\n)??---[ \t]*(\n|\Z)", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\\])+)")


def _files(site: Site) -> list[Path]:
    """It looks in every folder above too, and reads the user's own whatever we say."""
    levels = (*site.folder.parents[::-1], site.folder)

    def found(names: tuple[str, ...]) -> list[Path]:
        files = (level / name for level in levels for name in names)
        return [file for file in files if os.path.isfile(file) and file.parent != site.home]  # noqa: PTH113

    folders = (level / ".claude" for level in levels if level / ".claude" != site.home)
    ruled = [rule for folder in folders for rule in rules(folder / "rules")]
    return settings_files.not_excluded(site, [*(found(_OWN) or found(_FALLBACK)), *ruled])


def rules(folder: Path) -> Iterator[Path]:
    """Those that always apply. One with `paths` is loaded once such a file has been read."""
    for parent, folders, names in islice(os.walk(folder, followlinks=True), _MAX_RULES):
        folders.sort()
        for file in (Path(parent, name) for name in sorted(names) if name.endswith(".md")):
            if os.access(file, os.R_OK) and file.is_file() and not _is_scoped(file):
                yield file


def _is_scoped(rule: Path) -> bool:
    with rule.open(encoding="utf-8-sig", errors="replace") as opened:
        front = _FRONT_MATTER.match(opened.read(10_000))
    return bool(front and re.search(r"^paths:", front[0], re.MULTILINE))


@lru_cache(16)  # It runs before every turn.
def _parse(text: str) -> tuple[str, list[str]]:
    """Front matter and comments are dropped. In code, an `@` imports nothing."""
    text = _FRONT_MATTER.sub("", text)
    if "@" not in text and "<!--" not in text:
        return text, []
    from markdown_it import MarkdownIt  # Late, to keep an idle gateway small.

    lines, imports = text.split("\n"), list[str]()
    for block in reversed(MarkdownIt().parse(text)):
        if block.type == "html_block" and block.map and block.content.lstrip().startswith("<!--"):
            lines[slice(*block.map)] = _COMMENT.sub("", block.content).strip().splitlines()
        words = (child.content for child in block.children or () if child.type == "text")
        imports[:0] = (_path(name) for each in words for name in _IMPORT.findall(each))
    return "\n".join(lines), imports


def _path(mention: str) -> str:
    return mention.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)")


def _follows(site: Site, file: Path) -> bool:
    return file.is_relative_to(site.folder) or settings_files.approved_outside_imports(site)


FORMAT = InstructionFormat(
    _files,
    _parse,
    max_hops=4,
    follows=_follows,
    note="A subfolder may have a CLAUDE.md of its own. Read it before you work there.",
)
