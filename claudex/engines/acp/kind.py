"""The kind `acp`: whatever program an entry names."""

from functools import partial

from claudex.engines.acp.dialect import Dialect
from claudex.engines.acp.machine import AcpMachine
from claudex.engines.description import Engine
from claudex.protocol.engine_info import Abilities
from claudex.protocol.records import Identity

ENGINE = Engine(
    Identity("acp", "Agent", login="agent", package=""),
    position=50,
    colours=("#5a4bb5", "#b4aaf5"),
    machine=partial(AcpMachine, Dialect()),
    abilities=Abilities(),
    catches_up=False,
    takes_history_tool=False,
    asks_for_every_edit=True,
    oldest_version="0",
    upgrade="",
    home_variable="",
    runs_regardless=lambda site: [site.folder],  # Nothing says which of its files the agent obeys.
)
