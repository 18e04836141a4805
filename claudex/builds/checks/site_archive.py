"""Turning an untrusted tar into a folder of plain files on this machine."""

import os
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath
from shutil import copyfileobj

MAX_BYTES = 100_000_000
MAX_FILES = 10_000

_MAX_PATH = 255


def unpack(archive: tarfile.TarFile, folder: str, site: Path) -> None:
    """Make `site` from what the archive has under `folder`, whole or not at all.

    Links, devices and hidden files are left out. Raises ValueError if it is too large, or if its
    names will not do. A site that is already there was made from the same commit, and stays.
    """
    members = {path: member for member in archive if (path := _site_path(member, folder))}
    if len(members) > MAX_FILES or sum(member.size for member in members.values()) > MAX_BYTES:
        raise ValueError(
            f"The site has more than {MAX_FILES:,} files or {MAX_BYTES // 1_000_000} MB."
        )
    if any(parent in members for path in members for parent in path.parents):
        raise ValueError("The site has a file and a folder of the same name.")
    if any(len(os.fsencode(path)) > _MAX_PATH for path in members):
        raise ValueError("The site has a file whose name is too long.")
    site.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=site.parent, prefix=".unpacking-") as scratch:
        (staged := Path(scratch, "site")).mkdir()
        for path, member in members.items():
            (staged / path).parent.mkdir(parents=True, exist_ok=True)
            content = archive.extractfile(member)
            assert content
            with (staged / path).open("wb") as file:
                copyfileobj(content, file)
        try:
            staged.rename(site)
        except OSError:
            if not site.is_dir():
                raise


def _site_path(member: tarfile.TarInfo, folder: str) -> PurePosixPath | None:
    """Where in the site it goes, if anywhere. `..` is a hidden name like any other."""
    with suppress(ValueError):  # It is absolute, or in another folder.
        path = PurePosixPath(member.name).relative_to(folder)
        if member.isfile() and path.parts and not any(part[0] == "." for part in path.parts):
            return path
    return None
