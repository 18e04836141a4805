"""The kind `gemini`."""

import os
from functools import partial
from pathlib import Path

from claudex.engines.acp.machine import AcpMachine
from claudex.engines.description import Engine, InstructionFormat, Site
from claudex.engines.gemini import account, launcher
from claudex.engines.gemini.dialect import Gemini
from claudex.protocol.engine_info import Abilities
from claudex.protocol.records import Identity


def _instruction_files(site: Site) -> list[Path]:
    return list(filter(os.path.isfile, (level / "GEMINI.md" for level in site.levels)))


ENGINE = Engine(
    Identity("gemini", "Gemini", login="gemini", package="@google/gemini-cli"),
    position=30,
    colours=("#1a5fc4", "#8ab4f8"),
    machine=partial(AcpMachine, Gemini()),
    abilities=Abilities(),
    catches_up=False,
    takes_history_tool=False,
    asks_for_every_edit=True,
    oldest_version="0.72.0",
    upgrade="npm install -g @google/gemini-cli",
    home_variable=launcher.HOME_VARIABLE,
    find_home=launcher.find_home,
    startup_files=("settings.json", "oauth_creds.json", ".env", "GEMINI.md"),
    project_config=(".gemini", ".agents/skills"),
    instructions=InstructionFormat(_instruction_files),
    launch=account.reported,
    before_launch=launcher.prepare,
)
