"""Imports run one way, and decisions do no I/O."""

import ast
import importlib.util
from pathlib import Path

import pytest

from tests.repository.source import faults, sources

FEATURES = {"builds", "notifications", "remote", "review", "speech", "transfer", "worktrees"}
FEATURES |= {"data", "editor", "engine_setup", "usage"}
# A part may import itself and what is on a lower line.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"app"},
    {"settings"},
    FEATURES,
    {"web"},
    {"actors"},
    {"attachments", "projects", "store"},
    {"engines"},
    {"sandbox"},
    {"folder", "memory", "net"},
    {"protocol"},
    {"__init__", "__version__"},
]
# Of an engine's package, only these may touch the disk or the network.
ENGINE_IO = {"__init__", "account", "resume_check", "session_actions", "session_reader"}
ENGINE_IO |= {"kind", "session_prompts", "launcher", "own_sandbox", "refresh_guard"}
ENGINE_IO |= {"config_files", "instructions", "settings_files", "toolkit_reader"}
ENGINE_IO |= {"asides", "own_server"}
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
PURE = {
    *(
        "base64",
        "bisect",
        "codecs",
        "collections",
        "contextlib",
        "dataclasses",
        "datetime",
        "difflib",
    ),
    *("enum", "fnmatch", "functools", "hashlib", "html", "itertools", "json", "math", "msgspec"),
    *("operator", "posixpath", "re", "shlex", "string", "textwrap", "typing", "unicodedata"),
    *("tree_sitter", "tree_sitter_bash", "uuid", "__future__"),
}


EVERY_FILE = sources()
DECISIONS = sources(
    "protocol/*.py",
    "builds/commands.py",
    "builds/**/records.py",
    "builds/decisions/*.py",
    "transfer/formats/*.py",
) | {path: text for path, text in sources("engines/*/*.py").items() if path.stem not in ENGINE_IO}


def imports(path, source):
    """Each imported name, split at its dots. Late and relative imports count too."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name.split(".") for alias in names)
            case ast.ImportFrom(module, names, level):
                relative = "." * level + (module or "")
                base = importlib.util.resolve_name(relative, ".".join(path.parent.parts))
                yield from (f"{base}.{alias.name}".split(".") for alias in names)


def part_of(path):
    return path.parts[1].removesuffix(".py")


def wrong_way(path, source):
    own = part_of(path)
    parts = {name[1] for name in imports(path, source) if name[0] == "claudex" and name[1:]}
    return {part for part in parts - {own} if DEPTH[part] <= DEPTH[own]}


def impure(path, source):
    foreign = {name[0] for name in imports(path, source) if name[-1] != "PurePosixPath"}
    names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    waits = any(isinstance(node, ast.AsyncFunctionDef) for node in ast.walk(ast.parse(source)))
    return (
        (foreign - PURE - {"claudex"})
        | (names & {"open", "print"})
        | ({"async"} if waits else set())
    )


def leans_on_io(path, source):
    """The modules of ours that it imports, and that are not decisions themselves."""
    found = set()
    for name in imports(path, source):
        files = (Path(*name[:end]).with_suffix(".py") for end in range(len(name), 1, -1))
        if module := next((file for file in files if file in EVERY_FILE), None):
            found |= {module.stem} if module not in DECISIONS else set()
        elif name[0] == "claudex" and name[1] != "__version__":
            found.add(name[1])
    return found


def test_every_part_has_its_layer():
    assert {part_of(path) for path in EVERY_FILE} <= DEPTH.keys()


def test_imports_run_one_way():
    assert faults(wrong_way, EVERY_FILE) == {}


def test_decisions_have_no_trio_and_no_io():
    assert faults(impure, DECISIONS) == {}
    assert faults(leans_on_io, DECISIONS) == {}


def test_only_the_wiring_imports_build_mode():
    """So removing it is removing its folders, and its lines in these."""

    def of_builds(path, source):
        return part_of(path) != "builds" and ["claudex", "builds"] in [
            name[:2] for name in imports(path, source)
        ]

    wiring = {"claudex/app.py", "claudex/settings.py", "claudex/cli/builds.py"}
    assert faults(of_builds, EVERY_FILE).keys() == wiring


@pytest.mark.parametrize(
    ("check", "source", "found"),
    [
        (wrong_way, "from claudex.actors.chat import ChatActor", "actors"),
        (wrong_way, "from claudex import app", "app"),
        (wrong_way, "def late():\n    from ..store import rows", "store"),
        (leans_on_io, "from claudex.store import rows", "rows"),
        (leans_on_io, "from claudex.attachments import examine", "attachments"),
        (impure, "import trio", "trio"),
        (impure, "from pathlib import Path", "pathlib"),
        (impure, "open('file')", "open"),
        (impure, "async def wait(): ...", "async"),
    ],
)
def test_a_breach_is_noticed(check, source, found):
    assert check(Path("claudex/protocol/new.py"), source) == {found}
