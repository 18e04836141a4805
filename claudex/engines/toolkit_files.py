"""Reads the files in which users keep servers, skills and instructions. All of it blocks."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from claudex.engines.description import Site
from claudex.protocol import invalid
from claudex.protocol.parts import Notice
from claudex.protocol.text import headline
from claudex.protocol.toolkit import McpServer, SkillFolder, Toolkit

T = TypeVar("T")

MAX_SKILLS = 500
_MAX_TEXT = 256_000  # Bytes of instructions, or of one skill.
_MAX_CONFIG = 64_000_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


class ToolkitReader:
    """Gathers one engine's toolkit. A fault costs only the file or the entry that has it."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._servers: dict[str, McpServer] = {}
        self._skills: dict[str, SkillFolder] = {}
        self._problems: list[Notice] = []

    def toolkit(
        self, instructions: Iterable[str], servers: Iterable[str], skills: Iterable[str] = ()
    ) -> Toolkit:
        """`servers` and `skills` are the names that are taken, whether or not they were added."""
        found = (tuple(self._servers.values()), tuple(self._skills.values()))
        texts = tuple(filter(None, instructions))
        return Toolkit(*found, texts, tuple(self._problems), frozenset(servers), frozenset(skills))

    def text(self, path: Path, limit: int = _MAX_TEXT, *, strip: bool = True) -> str:
        """Empty if there is no such file, or it cannot be read."""
        try:
            if not path.is_file():
                return ""
            if path.stat().st_size > limit:
                raise ValueError(f"It is over {limit // 1000:,} kB")
            if "\0" in (text := path.read_text("utf-8-sig")):
                raise UnicodeError
        except UnicodeError:
            self.unreadable(path, "It is not UTF-8 text")
        except (OSError, ValueError) as error:
            self.unreadable(path, getattr(error, "strerror", None) or error)
        else:
            return text.strip() if strip else text
        return ""

    def config(self, path: Path, decode: Callable[..., Any], kind: type[T]) -> T:
        """`decode` is one of msgspec's."""
        if not (text := self.text(path, _MAX_CONFIG, strip=False)).strip():
            return kind()
        try:
            found: T = decode(text, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            place = invalid.place_at_fault(path, error, text)
            self._problems.append(
                Notice.of("share", "{place} has a mistake, so it is not shared.", place=place)
            )
            return kind()
        return found

    def unreadable(self, path: Path, cause: object) -> None:
        self._problems.append(
            Notice.of(
                "share",
                "{path} could not be read, so it is not shared: {cause}.",
                path=path,
                cause=cause,
            )
        )

    def add_server(self, name: str, make: Callable[[], McpServer]) -> None:
        """`make` raises a ValueError that quotes no value."""
        try:
            self._servers[name] = self._checked(make())
        except ValueError as error:
            self._problems.append(
                Notice.of(
                    "share",
                    "The MCP server {server} is not shared: {cause}.",
                    server=name,
                    cause=error,
                )
            )

    def _checked(self, server: McpServer) -> McpServer:
        if server.transport != "stdio":
            if not re.match(r"(http|ws)s?://", server.url, re.IGNORECASE):
                raise ValueError("Its `url` is missing or is no web address")
            return server
        if not server.argv[0]:
            raise ValueError("It has no `command`")
        cwd = Path(self._site.folder, server.cwd or "")
        search = dict(server.env).get("PATH") or self._site.environment.get("PATH", os.defpath)
        program = server.argv[0]
        if not shutil.which(str(cwd / program) if "/" in program else program, path=search):
            raise ValueError("Its `command` is not a program on this machine")
        return replace(server, cwd=server.cwd and str(cwd))

    def add_skills(
        self,
        files: Iterable[Path],
        is_manual: Callable[[Path, Mapping[str, str]], bool],
        off: Collection[str] = (),
    ) -> None:
        """`files` are each a SKILL.md. `off` holds names and paths. The first of a name counts."""
        found = sorted(islice(files, MAX_SKILLS + 1))
        if len(found) > MAX_SKILLS:
            self.unreadable(found.pop().parent.parent, f"It has over {MAX_SKILLS} skills")
            return
        for file in found:
            if not (text := self.text(file)):
                continue
            front = _FRONT_MATTER.match(text)
            entries = {
                key: entry.strip() for key, entry in _ENTRY.findall(front[1] if front else "")
            }
            body = text[front.end() :].strip() if front else text
            named = entries.get("name", "").partition(" #")[0].strip("\"' ") or file.parent.name
            name = re.sub(r"[^\w-]+", "-", named).strip("-")[:64]
            if name and {named, str(file), str(file.parent)}.isdisjoint(off):
                first_line = headline(body.partition("\n")[0].lstrip("# "), 200) or name
                description = entries.get("description") or msgspec.json.encode(first_line).decode()
                manual = is_manual(file.parent, entries)
                skill = SkillFolder(name, str(file.parent), description, body, manual)
                self._skills.setdefault(name, skill)


def skill_file(skill: SkillFolder, *entries: str) -> str:
    """Its SKILL.md without other entries, such as hooks, which an engine might act on."""
    front = [f'name: "{skill.name}"', f"description: {skill.description}", *entries]
    return "\n".join(["---", *front, "---", "", skill.body, ""])
