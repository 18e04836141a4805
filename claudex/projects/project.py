"""Reading a project folder: its configuration, its instructions and its files. All of it blocks."""

import hashlib
import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from claudex.engines.description import Engine
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Record

_MAX_INSTRUCTIONS = 30_000  # Characters. They travel in one argument, which holds 128 kB.
_MAX_CONFIG_FILES = 2_000
_MAX_WALKED = 50_000
_UNWALKED = {"__pycache__", "node_modules", "target", "venv"}


class Project(Record, frozen=True):
    """`fingerprint` changes whenever any of the `config` files does."""

    path: str
    root: str
    config: tuple[str, ...]
    fingerprint: str
    instructions: tuple[str, ...]


def locate(path: str) -> str:
    """The one spelling of a folder, which is its identity for trust, sessions and snapshots."""
    folder = Path(os.path.expanduser(path))  # noqa: PTH111, as pathlib raises for an unknown user.
    if not folder.is_absolute():
        raise Refusal("bad_request", "Give the folder's whole path, not '{path}'.", path=path)
    is_folder = os.path.isdir(folder)  # noqa: PTH112, as pathlib raises for too long a name.
    if not is_folder or not os.access(folder, os.R_OK | os.X_OK):
        raise Refusal("bad_request", "There is no folder {path} that can be read.", path=path)
    return str(folder.resolve())


def inspect(path: str, engines: Collection[Engine]) -> Project:
    folder = Path(locate(path))
    root = next((p for p in (folder, *folder.parents) if os.path.lexists(p / ".git")), folder)
    # Both CLIs also look upwards. What is in the home folder is the user's own.
    levels = [p for p in (folder, *folder.parents) if p.is_relative_to(root) and p != Path.home()]
    names = [name for engine in engines for name in engine.project_config]
    found = (file for level in levels for name in names for file in _files(level / name))
    config = sorted(islice(found, _MAX_CONFIG_FILES))
    digest = hashlib.sha256()
    for file in config:
        digest.update(os.fsencode(file) + b"\0" + _digest(file))
    names = [*dict.fromkeys(name for engine in engines for name in engine.project_instructions)]
    notes = [level / name for level in reversed(levels) for name in names]
    return Project(
        str(folder),
        str(root),
        tuple(_shown(file, folder) for file in config),
        digest.hexdigest(),
        tuple(_shown(note, folder) for note in notes if _is_inside(note, root)),
    )


def instructions(project: Project) -> str:
    """The project's instruction files, for an engine that may not load them itself."""
    texts: dict[str, str] = {}  # By content, since one is often a link to the other.
    for name in project.instructions:
        with Path(project.path, name).open(encoding="utf-8-sig", errors="replace") as file:
            texts.setdefault(file.read(_MAX_INSTRUCTIONS).replace("\0", "").strip(), name)
    whole = "\n\n".join(
        f"Project instructions from {name}:\n\n{text}" for text, name in texts.items()
    )
    if len(whole) > _MAX_INSTRUCTIONS:
        return whole[:_MAX_INSTRUCTIONS] + "\n\n[Cut here. Read the files for the rest.]"
    return whole


def read_file(project: str, name: str, limit: int) -> bytes:
    """Up to `limit` + 1 bytes of a file that the user picked."""
    file = Path(project, name)
    if not _is_inside(file, Path(project)):
        raise Refusal("bad_request", "The project has no file {name} that can be read.", name=name)
    with file.open("rb") as opened:
        return opened.read(limit + 1)


def find_files(path: str, query: str, limit: int = 30) -> list[str]:
    """Paths that hold the letters of `query` in order, those with it whole in their name first."""
    folder, query = locate(path), query.casefold()

    def matches(name: str) -> bool:
        letters = iter(name.casefold())
        return all(letter in letters for letter in query)

    def rank(name: str) -> tuple[bool, bool, int, str]:
        folded = name.casefold()
        return query not in folded.rpartition("/")[2], query not in folded, len(name), name

    return sorted(filter(matches, islice(_walk(folder), _MAX_WALKED)), key=rank)[:limit]


def list_folders(path: str) -> dict[str, object]:
    folder = Path(locate(path))
    names = [entry.name for entry in folder.iterdir() if os.path.isdir(entry)]  # noqa: PTH112
    return {
        "path": str(folder),
        "parent": None if folder == folder.parent else str(folder.parent),
        "folders": sorted((n for n in names if _listable(n)), key=str.casefold),
    }


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if _listable(name) and name not in _UNWALKED)
        prefix = Path(parent).relative_to(folder)
        yield from (str(prefix / name) for name in files if name.isprintable())


def _listable(name: str) -> bool:
    return name.isprintable() and not name.startswith(".")


def _files(path: Path) -> Iterator[Path]:
    if os.path.isfile(path):  # noqa: PTH113, as pathlib raises where it may not look.
        yield path
    # Links are followed as the CLIs follow them. The system ends a loop of them.
    for parent, _, names in os.walk(path, followlinks=True):
        yield from (Path(parent, name) for name in names)


def _digest(file: Path) -> bytes:
    if not (os.access(file, os.R_OK) and file.is_file()):
        return b""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def _is_inside(file: Path, folder: Path) -> bool:
    """A stranger's instruction file may be a link to the user's keys."""
    return os.access(file, os.R_OK) and file.is_file() and file.resolve().is_relative_to(folder)


def _shown(file: Path, folder: Path) -> str:
    return os.fsencode(os.path.relpath(file, folder)).decode(errors="replace")
