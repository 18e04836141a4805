"""The `react` template's packages, installed once for all the tests and kept between runs."""

import os
from functools import cache
from pathlib import Path

import trio

from claudex.builds import packages
from claudex.sandbox.kinds import HostInfo, sandbox_for
from tests.support.world import CACHE


def npm_environment() -> dict[str, str]:
    """Only what it takes to find npm, and for npm to find and trust its registry."""
    names = {"path", "npm_config_registry", "node_extra_ca_certs", "https_proxy", "no_proxy"}
    return {name: value for name, value in os.environ.items() if name.lower() in names}


def sandbox_in(folder: Path, kind: str, home: Path):
    """A sandbox with no engine, whose shared packages are those under `home`."""
    host_info = HostInfo(npm_environment(), {}, folder / "data", packages.folder(home))
    return sandbox_for(kind, folder, host_info)


@cache
def shared_packages() -> Path:
    """A `home` in which `packages.ensure` has run. Only its first call ever needs the registry."""
    home = CACHE / "packages"
    if not packages.folder(home).exists():
        trio.run(packages.ensure, home, lambda folder: sandbox_in(folder, "host", home), int)
    return home
