"""The `react` template's packages, installed once and shared by every build."""

import fcntl
import hashlib
import re
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio

from claudex import folder as data_folder
from claudex.protocol.failures import Refusal, os_errors
from claudex.sandbox import Sandbox, commands

_SECONDS = 900
_LOCK_POLL_SECONDS = 0.2
_INSTALL = """
cat > package.json &&
exec npm install --engine-strict --ignore-scripts --no-audit --no-fund --loglevel http 2>&1
"""
_INSTALL_EXTRAS = """
cmp -s - package.json || [ -e node_modules/.package-lock.json ] ||
    exec npm install --no-save --ignore-scripts --no-audit --no-fund
"""
_FETCHED = re.compile(rb"^npm http fetch GET 200 (\S+?)(?:/-/\S+)? ")
# The address of a registry may hold a password, so of npm's words only this code is repeated.
_CODE = re.compile(rb"^npm (?:error|ERR!) code (\w+)")


def folder(home: Path) -> Path:
    """It exists only when it is whole. Node finds one package from another by its last name."""
    return home / hashlib.sha256(_manifest()).hexdigest()[:16] / "node_modules"


async def ensure(
    home: Path, sandbox_for: Callable[[Path], Sandbox], progress: Callable[[int], None]
) -> None:
    """`progress` is told how many packages npm has looked up or fetched so far."""
    target = trio.Path(folder(home))
    if await target.exists():
        return
    scratch = home / "installing"
    remove_scratch = partial(trio.to_thread.run_sync, shutil.rmtree, scratch, True)
    with os_errors(
        "storage",
        "The page's packages could not be saved: {cause}. Free some space, then continue.",
    ):
        async with _install_lock(home):
            if await target.exists():
                return
            await remove_scratch()  # A gateway that was killed leaves it behind.
            sandbox = sandbox_for(scratch)
            try:
                await sandbox.resume()
                await _install(sandbox, progress)
                await target.parent.mkdir(exist_ok=True)
                await trio.Path(scratch, "workspace", "node_modules").rename(target)
            finally:
                with trio.CancelScope(shield=True):
                    await sandbox.destroy()
                    await remove_scratch()


async def sweep(home: Path, free: bool) -> int:
    """The packages of earlier releases' templates."""
    found = map(Path, await trio.Path(home).glob("*/node_modules"))
    old = [path.parent for path in found if path != folder(home)]
    return await trio.to_thread.run_sync(data_folder.sweep, old, free)


async def install_extras(sandbox: Sandbox) -> None:
    """Install what a project added for itself, if it was refilled from checkpoints without it.

    If npm fails, the preview and the next check name the missing package, and the engine can act.
    """
    await commands.run(sandbox, ["sh", "-c", _INSTALL_EXTRAS], stdin=_manifest(), seconds=_SECONDS)


def _manifest() -> bytes:
    return (Path(__file__).parent / "templates/react/package.json").read_bytes()


@asynccontextmanager
async def _install_lock(home: Path) -> AsyncIterator[None]:
    """A lock between tasks and processes alike. It is polled, so that a wait can be cancelled."""
    await trio.Path(home).mkdir(parents=True, exist_ok=True)
    async with await trio.open_file(home / "installing.lock", "w") as lock:
        while True:
            try:
                fcntl.flock(lock.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await trio.sleep(_LOCK_POLL_SECONDS)
        yield


async def _install(sandbox: Sandbox, progress: Callable[[int], None]) -> None:
    seen: set[bytes] = set()
    rest, code = b"", ""

    def read(data: bytes) -> None:
        nonlocal rest, code
        *lines, rest = (rest + data).split(b"\n")
        for line in lines:
            if failed := _CODE.match(line):
                code = failed[1].decode()
            elif fetched := _FETCHED.match(line):
                package = fetched[1].lower().replace(b"%2f", b"/")
                if package not in seen:
                    seen.add(package)
                    progress(len(seen))

    done = await commands.run(
        sandbox, ["sh", "-c", _INSTALL], stdin=_manifest(), seconds=_SECONDS, sink=read
    )
    if done.status == 127 or code == "EBADENGINE":
        raise Refusal(
            "unavailable",
            "This template needs npm and Node.js 22.12 or newer, or 20.19. "
            "Install them from nodejs.org and continue, or start a build with the static template.",
        )
    if done.status:
        raise Refusal(
            "unavailable",
            "The page's packages could not be installed (npm: {cause}). "
            "Check the connection to the npm registry, then continue.",
            cause=code or done.status,
        )
