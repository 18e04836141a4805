"""Parrot: a whole engine in one package. Copied into claudex/engines/, it is the third."""

from claudex.engines.description import Engine
from claudex.protocol.engine_info import Abilities
from claudex.protocol.records import Identity

from .machine import ParrotMachine

ENGINE = Engine(
    Identity("parrot", "Parrot", login="parrot login", package="parrot"),
    position=30,
    colours=("#6b3fc4", "#bfa3f7"),
    machine=ParrotMachine,
    abilities=Abilities(),  # Without `fork`, an edit or a Stop has the whole branch told anew.
    oldest_version="1.0.0",
    upgrade="npm install -g parrot",
    home_variable="PARROT_HOME",
)
