"""What a snapshot is made of. A path is bytes, relative to the folder that was scanned."""

import os
import stat
from collections.abc import Iterator

import msgspec

Stamp = tuple[int, int, int, int, int]  # Changes whenever the file does.


class Version(msgspec.Struct, frozen=True, array_like=True):
    """A file, link or folder as it once was. `mode` is the whole of `st_mode`.

    `blob` names its exact bytes in our store. It starts with a dash if they could not be kept, and
    is empty for a folder.
    """

    mode: int
    blob: str = ""

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_lost(self) -> bool:
        return self.blob.startswith("-")


class Edit(msgspec.Struct, frozen=True, array_like=True):
    """One path, before and after. None is absence. `unsure` says that its author is not known."""

    path: bytes
    before: Version | None
    after: Version | None
    unsure: bool = False

    @property
    def name(self) -> str:
        return self.path.decode(errors="replace")

    @property
    def versions(self) -> list[Version]:
        return [version for version in (self.before, self.after) if version]

    @property
    def is_file(self) -> bool:
        """Folders are restored too, but not listed."""
        return not all(version.is_folder for version in self.versions)

    def inverted(self) -> "Edit":
        return Edit(self.path, self.after, self.before, self.unsure)


def stamp(found: os.stat_result) -> Stamp:
    return found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def look(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def parents(path: bytes) -> Iterator[bytes]:
    """Nearest first, without the scanned folder itself."""
    while path := path.rpartition(b"/")[0]:
        yield path
