"""The kind `opencode`."""

import os
from functools import partial
from pathlib import Path

from claudex.engines.acp.machine import AcpMachine
from claudex.engines.description import Engine, InstructionFormat, Site
from claudex.engines.opencode import launcher, own_server
from claudex.engines.opencode.dialect import OpenCode
from claudex.protocol.engine_info import Abilities
from claudex.protocol.records import Identity

_SETTINGS = ("opencode.json", "opencode.jsonc")
# It has no switch for these: a plugin that they hold or name runs at the first prompt.
_PLUGINS = (*_SETTINGS, *(f".opencode/{name}" for name in (*_SETTINGS, "plugin", "plugins")))
_FOLDERS = ("agent", "command", "mode", "skill", "tool")


def _plugins(site: Site) -> list[Path]:
    """Outside a repository it looks in every folder above."""
    in_repository = os.path.lexists(site.root / ".git")
    levels = site.levels if in_repository else [site.folder, *site.folder.parents]
    theirs = (level for level in levels if level != site.user_home)
    return list(filter(os.path.lexists, (level / name for level in theirs for name in _PLUGINS)))


def _instruction_files(site: Site) -> list[Path]:
    return list(filter(os.path.isfile, (level / "AGENTS.md" for level in site.levels)))


ENGINE = Engine(
    Identity("opencode", "OpenCode", login="opencode auth login", package="opencode-ai"),
    position=40,
    colours=("#57534e", "#c8c3bc"),
    machine=partial(AcpMachine, OpenCode()),
    abilities=Abilities(),
    catches_up=False,
    takes_history_tool=False,
    asks_for_every_edit=True,
    oldest_version="1.19.5",
    upgrade="opencode upgrade",
    home_variable="OPENCODE_CONFIG_DIR",
    find_home=launcher.find_home,
    startup_files=(*_SETTINGS, "AGENTS.md"),
    project_config=(
        *_PLUGINS,
        *(f".opencode/{name}{plural}" for name in _FOLDERS for plural in ("", "s")),
        ".agents/skills",
    ),
    runs_regardless=_plugins,
    instructions=InstructionFormat(_instruction_files),
    launch=own_server.watched,
    before_launch=launcher.prepare,
)
