"""Pictures as a site holds them: one folder, with their files and the script that shows them.

A commit is read from the repository outside the sandbox, so reading never meets the engine.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from claudex.builds.checkpoints.repository import Repository
from claudex.builds.pictures.records import Album, Credit, Slot
from claudex.builds.pictures.storage import PictureStorage
from claudex.protocol.records import Record

MAX_SLOTS = 100

_SCRIPT = "pictures/show.js"
_PUBLIC = {"static": "", "react": "public/"}
_GENERATED = re.compile(r"(public/)?pictures/(show\.js|[0-9a-f]{16}\.webp)")
_MAX_SOURCES = 500
_MAX_SOURCE = 500_000

_LIST = b"  const pictures = [\n"
_CODE = Path(__file__).with_name("show.js").read_bytes()
_ENTRY = re.compile(rb'^    (\{"description".*),$', re.MULTILINE)
_HEAD_END = re.compile(rb"</head\s*>|<body\b|\Z", re.IGNORECASE)


class _Entry(Record, frozen=True):
    description: str
    file: str
    credit: Credit | None


class Site(Record, frozen=True):
    """One commit. `missing_script` are the pages that need the script and have lost it."""

    commit: str
    public: str
    slots: list[Slot]
    generated: frozenset[str]
    script: bytes
    missing_script: Mapping[str, bytes]

    @property
    def shown(self) -> dict[str, str]:
        """The picture in each slot, by its description."""
        entries = []
        for line in _ENTRY.findall(self.script):
            with suppress(ValueError, RecursionError):  # The engine has edited it.
                entries.append(msgspec.json.decode(line, type=_Entry))
        return {entry.description: entry.file.removesuffix(".webp") for entry in entries}

    def changes(self, album: Album, storage: PictureStorage) -> dict[str, bytes | Path | None]:
        """What makes this commit show the album's pictures. None removes a file."""
        if not (album.placed or self.shown):
            return {}
        wanted = {self.public + path: file for path, file in served(album, storage).items()}
        changes: dict[str, bytes | Path | None] = dict.fromkeys(self.generated - wanted.keys())
        for path, file in wanted.items():
            if path not in self.generated or (isinstance(file, bytes) and file != self.script):
                changes[path] = file
        for path, page in self.missing_script.items():
            changes[path] = _with_script(page, "/" if self.public else "../" * path.count("/"))
        return changes


def is_generated(path: str) -> bool:
    return bool(_GENERATED.fullmatch(path))


def empty(template: str) -> dict[str, bytes]:
    return {_PUBLIC[template] + _SCRIPT: _CODE}


def served(album: Album, storage: PictureStorage) -> dict[str, bytes | Path]:
    """The script and the pictures, by their addresses on the site."""
    files: dict[str, bytes | Path] = {}
    lines = []
    for slot, picture in sorted(album.placed, key=lambda pair: pair[0].description):
        path = storage.path(picture.picture_id)
        files[f"pictures/{path.name}"] = path
        entry = _Entry(slot.description, path.name, picture.credit)
        # In ASCII, since a browser reads a script in the encoding of its page, whatever that is.
        lines.append(f"    {json.dumps(msgspec.to_builtins(entry))},\n".encode())
    return files | {_SCRIPT: _CODE.replace(_LIST, _LIST + b"".join(lines))}


async def read(repository: Repository, commit: str, template: str) -> Site:
    from claudex.builds.pictures import slots  # Late: its HTML parser is large.

    public, files = _PUBLIC[template], await repository.files(commit)
    paths = [
        path
        for path, blob in files.items()
        if path.endswith(slots.SUFFIXES) and blob.size <= _MAX_SOURCE
    ]
    paths = sorted(paths, key=lambda path: path != "index.html")[:_MAX_SOURCES]
    generated = frozenset(
        path for path in files if is_generated(path) and path.startswith(f"{public}pic")
    )
    wanted = [*paths, *(generated & {public + _SCRIPT})]
    sources = dict(zip(wanted, await repository.blobs([files[p] for p in wanted]), strict=True))
    declared = await trio.to_thread.run_sync(
        lambda: {path: slots.declared(path, sources[path]) for path in paths},
        abandon_on_cancel=True,
    )
    found: dict[str, Slot] = {}
    for slot in (slot for each in declared.values() for slot in each):
        found.setdefault(slot.slot_id, slot)
    pages = (
        path
        for path in filter(slots.is_page, paths)
        if declared[path] or (public and path == "index.html")  # React draws all its slots there.
    )
    missing_script = {
        path: sources[path] for path in pages if _SCRIPT.encode() not in sources[path]
    }
    script = sources.get(public + _SCRIPT, b"")
    return Site(commit, public, list(found.values())[:MAX_SLOTS], generated, script, missing_script)


def _with_script(page: bytes, root: str) -> bytes:
    tag = f'<script defer src="{root}{_SCRIPT}"></script>'.encode()
    return _HEAD_END.sub(lambda end: tag + end[0], page, count=1)
