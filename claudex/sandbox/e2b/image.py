"""The image that sandboxes start from, which E2B calls a template: what is in it, and where."""

import base64
from collections.abc import Mapping
from typing import TYPE_CHECKING

from claudex.protocol.records import Provider
from claudex.sandbox.environment import HOME, WORKSPACE
from claudex.sandbox.host_info import Cli

if TYPE_CHECKING:
    from e2b.template.main import TemplateBuilder

USER = "user"  # E2B makes it in every image. A CLI may refuse full access to root.
ENGINES = "/engine"
DATA = "/var/claudex"
PROGRAMS = "/opt/claudex/bin"
PATH = f"/node_modules/.bin:{PROGRAMS}:/usr/local/bin:/usr/bin:/bin"

_SYSTEM = ["ca-certificates", "curl", "git", "procps", "python3"]


def describe(manifest: bytes, clis: Mapping[Provider, Cli]) -> "TemplateBuilder":
    """`manifest` is the package.json of the packages that every build starts with."""
    from e2b import Template

    pinned = (f"{cli.identity.package}@{cli.sign_in.tested_version}" for cli in clis.values())
    folders = [WORKSPACE, HOME, ENGINES, *(f"{ENGINES}/{provider}" for provider in clis), DATA]
    folders += (folder for cli in clis.values() for folder in cli.sign_in.system_folders)
    writable = " ".join(folders)
    packages = [
        "mkdir -p /opt/claudex/packages",
        "cd /opt/claudex/packages",
        f"echo {base64.b64encode(manifest).decode()} | base64 -d >package.json",
        "npm install --engine-strict --ignore-scripts --no-audit --no-fund",
        "mv node_modules /node_modules",
    ]
    return (
        Template()
        .from_node_image("22-bookworm-slim")
        .apt_install(_SYSTEM, no_install_recommends=True)
        .run_cmd(f"npm install --global --prefix /opt/claudex {' '.join(pinned)}", user="root")
        .run_cmd(packages, user="root")
        .run_cmd([f"mkdir -p {writable}", f"chown {USER}: {writable}"], user="root")
        .run_cmd([f"{PROGRAMS}/{provider} --version" for provider in clis], user=USER)
    )
