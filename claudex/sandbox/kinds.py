"""The kinds of sandbox: making one, and what this machine lacks for it."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.records import Provider, Words
from claudex.sandbox import Sandbox, commands, node
from claudex.sandbox.accounts import NoKey
from claudex.sandbox.bubblewrap.kind import Bubblewrap
from claudex.sandbox.e2b import service
from claudex.sandbox.e2b.kind import E2B
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.keyring import Keyring
from claudex.sandbox.native.kind import Native
from claudex.sandbox.unconfined import Unconfined

KINDS: dict[str, Callable[[Path, HostInfo], Sandbox]] = {
    "bubblewrap": Bubblewrap,
    "native": Native,
    "e2b": E2B,
    "host": Unconfined,
}


def sandbox_for(kind: str, folder: Path, host_info: HostInfo) -> Sandbox:
    """`folder` is the build's own, on this machine. Nothing is touched before `resume`."""
    if kind not in KINDS:
        raise Refusal("bad_request", "There is no sandbox called {name}.", name=kind)
    return KINDS[kind](folder, host_info)


async def default(provider: Provider, host_info: HostInfo) -> Literal["bubblewrap", "native"]:
    if sys.platform != "linux" or await lacks_key(provider, host_info):
        return "native"
    return "bubblewrap"


async def lacks_key(provider: Provider, host_info: HostInfo) -> bool:
    """Whether the engine can run only on its own login. Other faults are for its run to report."""
    try:
        await Keyring(host_info).account(provider)
    except Refusal as refusal:
        return isinstance(refusal, NoKey)
    return False


async def problem(kind: str, host_info: HostInfo) -> Words | None:
    """What is missing for this kind, and how to get it. A local one is found out by trying it."""
    try:
        if kind == "e2b":  # Trying it would cost money. Its checkpoints need git here.
            service.require(host_info.e2b)
            kind = "host"
        with _scratch(kind, host_info) as sandbox:
            await sandbox.resume()
            git = await commands.run(sandbox, ["/bin/sh", "-c", "git --version"])
    except Refusal as refusal:
        return _words(refusal)
    if git.status:
        return Words.of(
            "unavailable",
            "Builds need git. Install your system's package, as with `sudo apt install git`.",
        )
    return None


async def engine_problem(kind: str, provider: Provider, host_info: HostInfo) -> Words | None:
    """Why this engine could not start in a local kind. Under `native` that tries its walls."""
    try:
        with _scratch(kind, host_info) as sandbox:
            if kind == "native":
                await sandbox.resume()
            async with sandbox.engine(provider):
                return None
    except Refusal as refusal:
        return _words(refusal)


@contextmanager
def _scratch(kind: str, host_info: HostInfo) -> Iterator[Sandbox]:
    with (
        storage_errors(tempfile.gettempdir()),
        tempfile.TemporaryDirectory(prefix="claudex-") as folder,
    ):
        yield sandbox_for(kind, Path(folder), host_info)


def _words(refusal: Refusal) -> Words:
    said = refusal.failure
    return Words(said.kind, said.message, said.template, said.params)


async def node_problem(host_info: HostInfo) -> Words | None:
    """Why Vite could not run here, and what to do about it."""
    if not (found := await node.find(host_info)):
        return Words.of(
            "unavailable", "React builds need Node with npm. Install it from https://nodejs.org."
        )
    if not found.runs_vite:
        return Words.of(
            "unavailable",
            "React builds need Node 20.19 or a later 20, or 22.12 or newer, and this is {version}. "
            "Install a newer one from https://nodejs.org.",
            version=".".join(map(str, found.version)),
        )
    if not found.config.registry:
        return Words.of(
            "unavailable",
            "The URL of your npm registry holds a password, which a build is not given. "
            "Start Claudex with npm_config_registry set to one that needs none.",
        )
    return None
