"""What the kinds on this machine share. Nothing here reads what their processes can write."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import trio

from claudex.folder import replace_file
from claudex.protocol.failures import storage_errors
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.keyring import Keyring

_FOLDERS = ("workspace", "home", "engines", "provided", "tmp")


class LocalSandbox:
    meter = None

    def __init__(self, folder: Path, host_info: HostInfo) -> None:
        self._folder, self._host_info = folder, host_info
        self._keyring = Keyring(host_info)

    async def provide(self, name: str, content: bytes) -> str:
        path = self._folder / "provided" / relative(name)
        await trio.to_thread.run_sync(replace_file, path, content, 0o500)
        return str(path)

    async def credentials(self) -> frozenset[bytes]:
        return await self._keyring.secrets()

    async def pause(self) -> None:
        """Nothing is held between processes."""

    async def resume(self) -> None:
        with storage_errors(self._folder):
            for name in (".", *_FOLDERS):
                await trio.Path(self._folder, name).mkdir(0o700, parents=True, exist_ok=True)

    async def destroy(self) -> None:
        """Whatever else the build keeps in its folder, such as checkpoints, stays."""
        for name in (*_FOLDERS, "node_modules"):
            await trio.to_thread.run_sync(_remove, self._folder / name)
        with suppress(OSError):
            await trio.Path(self._folder).rmdir()

    def _link_packages(self) -> None:
        """Where Node looks after the workspace, for a process that sees this machine's paths."""
        link, packages = self._folder / "node_modules", self._host_info.packages
        with storage_errors(self._folder):
            if link.resolve() != packages.resolve():
                link.unlink(missing_ok=True)
                link.symlink_to(packages)


def relative(name: str) -> str:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError(f"{name} is not a name within a folder")
    return name


def _remove(root: Path) -> None:
    if root.is_symlink():
        root.unlink()
    if not root.exists():
        return
    root.chmod(0o700)
    for parent, names, _ in os.walk(root):  # Code inside may have locked its folders.
        for folder in (Path(parent, name) for name in names):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(root)
