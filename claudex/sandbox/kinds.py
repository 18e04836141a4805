"""The kinds of sandbox: making one, and what this machine lacks for it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.records import Words
from claudex.sandbox import Sandbox, commands, node
from claudex.sandbox.bubblewrap.kind import Bubblewrap
from claudex.sandbox.e2b import service
from claudex.sandbox.e2b.kind import E2B
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.unconfined import Unconfined

KINDS: dict[str, Callable[[Path, HostInfo], Sandbox]] = {
    "bubblewrap": Bubblewrap,
    "e2b": E2B,
    "host": Unconfined,
}


def sandbox_for(kind: str, folder: Path, host_info: HostInfo) -> Sandbox:
    """`folder` is the build's own, on this machine. Nothing is touched before `resume`."""
    if kind not in KINDS:
        raise Refusal("bad_request", "There is no sandbox called {name}.", name=kind)
    return KINDS[kind](folder, host_info)


async def problem(kind: str, host_info: HostInfo) -> Words | None:
    """What is missing for this kind, and how to get it. A local one is found out by trying it."""
    try:
        if kind == "e2b":  # Trying it would cost money. Its checkpoints need git here.
            service.require(host_info.e2b)
            kind = "host"
        with (
            storage_errors(tempfile.gettempdir()),
            tempfile.TemporaryDirectory(prefix="claudex-") as folder,
        ):
            sandbox = sandbox_for(kind, Path(folder), host_info)
            await sandbox.resume()
            git = await commands.run(sandbox, ["/bin/sh", "-c", "git --version"])
    except Refusal as refusal:
        words = refusal.failure
        return Words(words.kind, words.message, words.template, words.params)
    if git.status:
        return Words.of(
            "unavailable",
            "Builds need git. Install your system's package, as with `sudo apt install git`.",
        )
    return None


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
