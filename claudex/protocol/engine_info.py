"""What an engine can do, and what its CLI reports about itself."""

from msgspec import UNSET, UnsetType

from claudex.protocol.records import Failure, Provider, Record, Words
from claudex.protocol.turns import Allowance


class Abilities(Record, frozen=True):
    fork: bool = False  # Begin a session from an earlier point of another.
    compact: bool = False
    steer: bool = False  # Take a message in the middle of a turn.
    pdf: bool = False  # Read a PDF itself, rather than the text that we extract.
    share_process: bool = False  # Serve all plain chats from one process.


class Skill(Record, frozen=True):
    """A command or a skill, which `/name` runs."""

    name: str
    description: str = ""


class Model(Record, frozen=True):
    id: str
    name: str
    efforts: tuple[str, ...] = ()


class Billing(Words, frozen=True):
    """Who pays: a `subscription`, an `api_key`, another `provider`, or `none`."""


class EngineInfo(Record, frozen=True):
    provider: Provider
    program: str
    simulated: bool = False
    version: str | None = None
    billing: Billing | None = None
    default_model: str | None = None
    models: tuple[Model, ...] = ()
    problem: Failure | None = None
    commands: tuple[Skill, ...] = ()
    allowances: tuple[Allowance, ...] | UnsetType = UNSET  # Only if they were asked for.
