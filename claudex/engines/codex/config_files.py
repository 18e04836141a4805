"""What Codex's files say about a project, for when we read or load in its place. It blocks."""

import os
from pathlib import Path
from typing import Any

import msgspec

from claudex.engines import path_patterns
from claudex.engines.codex import permissions
from claudex.engines.description import DenyRules, InstructionFormat, Site

_MAX_CHARACTERS = 1_000_000


def deny_rules(site: Site) -> DenyRules:
    own = _read(site.home / "config.toml") or {}
    name, profiles = own.get("default_permissions"), _profiles(own)
    denied = permissions.denied(permissions.rules_of(name, profiles))
    layers = {file: _read(file) for file in (p / ".codex/config.toml" for p in site.levels)}
    damaged = tuple(file for file, config in layers.items() if config is None)
    for config in filter(None, layers.values()):
        name, profiles = config.get("default_permissions", name), profiles | _profiles(config)
    rules = permissions.rules_of(name, profiles)
    theirs = [path for path in permissions.denied(rules) if path not in denied]
    # A rule about a folder around the project is overruled by the choice to work there.
    patterns = [_pattern(path, site) for path in (*denied, *theirs)]
    inner = [p for p in patterns if not path_patterns.matches([p], site.folder)]
    return DenyRules(lambda file: path_patterns.matches(inner, file), tuple(theirs), damaged)


def _pattern(path: str, site: Site) -> str:
    top, _, below = path.partition("/")
    base = {permissions.ROOTS: site.folder, "~": site.user_home}.get(top)
    return str(Path(path_patterns.literal(base), below) if base else Path(path))


def _profiles(config: dict[str, Any]) -> dict[str, Any]:
    return found if isinstance(found := config.get("permissions"), dict) else {}


def _instruction_files(site: Site) -> list[Path]:
    """One in each folder, from the root down."""
    others = (_read(site.home / "config.toml") or {}).get("project_doc_fallback_filenames")
    names = [
        "AGENTS.override.md",
        "AGENTS.md",
        *map(str, others if isinstance(others, list) else ()),
    ]
    firsts = (next(filter(os.path.isfile, map(p.joinpath, names)), None) for p in site.levels)
    return [file for file in firsts if file]


def _read(file: Path) -> dict[str, Any] | None:
    """None if the file is damaged."""
    try:
        if not file.is_file():  # A pipe would never open.
            return {}
        with file.open(encoding="utf-8-sig") as opened:
            return msgspec.toml.decode(opened.read(_MAX_CHARACTERS), type=dict[str, Any])
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return None


INSTRUCTIONS = InstructionFormat(_instruction_files)
