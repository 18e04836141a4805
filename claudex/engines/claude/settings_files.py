"""What Claude Code's settings files forbid, for when we read or load in its place. It blocks."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from claudex.engines.description import DenyRules, Site
from claudex.engines.path_patterns import literal, matches

T = TypeVar("T")

_MAX_BYTES = 20_000_000


class _Permissions(msgspec.Struct):
    deny: list[object] = []


class _Settings(msgspec.Struct, rename="camel"):
    permissions: _Permissions = msgspec.field(default_factory=_Permissions)
    claude_md_excludes: list[str] = []


class _ProjectState(msgspec.Struct, rename="camel"):
    has_claude_md_external_includes_approved: bool = False


class _State(msgspec.Struct):
    projects: dict[str, _ProjectState] = {}


def deny_rules(site: Site) -> DenyRules:
    own = [_anchored(rule, site.home) for rule in _denied(site.home / "settings.json")]
    theirs = [_anchored(rule, base) for base, file in _of_project(site) for rule in _denied(file)]
    paths = [rule[5:-1] for rule in (*own, *theirs) if rule.startswith("Read(")]
    patterns = [_from_top(path, site) for path in paths]
    damaged = tuple(file for _, file in _of_project(site) if not _decoded(file, _Settings))
    return DenyRules(lambda file: matches(patterns, file), tuple(dict.fromkeys(theirs)), damaged)


def not_excluded(site: Site, files: list[Path]) -> list[Path]:
    """Without the instruction files that `claudeMdExcludes` names."""
    sources = [site.home / "settings.json", *(file for _, file in _of_project(site))]
    patterns = [glob for file in sources for glob in _read(file, _Settings).claude_md_excludes]
    return [file for file in files if not matches(patterns, file)]


def approved_outside_imports(site: Site) -> bool:
    """Whether the user has told the terminal to follow imports that leave the folder."""
    beside = site.home if site.environment.get("CLAUDE_CONFIG_DIR") else site.home.parent
    project = _read(beside / ".claude.json", _State).projects.get(str(site.root))
    return project is not None and project.has_claude_md_external_includes_approved


def _of_project(site: Site) -> Iterator[tuple[Path, Path]]:
    """Each settings file, after the folder that its rules start from."""
    yield site.folder, site.folder / ".claude/settings.json"
    for base in dict.fromkeys([site.folder, site.root]):
        yield base, base / ".claude/settings.local.json"


def _denied(file: Path) -> list[str]:
    return [rule for rule in _read(file, _Settings).permissions.deny if isinstance(rule, str)]


def _anchored(rule: str, base: Path) -> str:
    """In a rule, `/path` starts from where its settings are, and `//path` from the top."""
    tool, _, rest = rule.partition("(")
    relative = tool in ("Read", "Edit", "Write") and rest[:1] == "/" and rest[:2] != "//"
    return f"{tool}(/{literal(base)}{rest}" if relative else rule


def _from_top(path: str, site: Site) -> str:
    if path.startswith("//"):
        return path[1:]
    if path.startswith("~/"):
        return literal(site.user_home) + path[1:]
    path = path.removeprefix("./")
    return f"{literal(site.folder)}/{'' if '/' in path.rstrip('/') else '**/'}{path}"


def _read(file: Path, kind: type[T]) -> T:
    """A file that is damaged says nothing, as it does to the CLI."""
    return _decoded(file, kind) or kind()


def _decoded(file: Path, kind: type[T]) -> T | None:
    try:
        if not file.is_file():  # A pipe would never open.
            return kind()
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            return msgspec.json.decode(opened.read(_MAX_BYTES).strip() or "{}", type=kind)
    except (OSError, msgspec.DecodeError, RecursionError):
        return None
