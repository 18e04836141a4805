"""What a sandbox is told about the machine that the gateway runs on."""

import os
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from claudex.protocol.failures import Refusal, failure
from claudex.protocol.records import Identity, Provider
from claudex.protocol.workspace import Walls
from claudex.sandbox.accounts import Account
from claudex.sandbox.e2b.settings import E2BSettings
from claudex.sandbox.network.route import Route


class Start(NamedTuple):
    """What makes a CLI keep some walls."""

    environment: Mapping[str, str]
    settings: bytes = b""


class OwnSandbox(msgspec.Struct, frozen=True):
    """How a CLI confines its own commands. Each function takes the user's environment."""

    configure: Callable[["Cli", Walls, Mapping[str, str]], Awaitable[Start]]
    # Runs one command behind the walls with no login and no model, and gives all that was printed.
    # It takes the program, the walls, the environment, a scratch folder and the command.
    run: Callable[[str, Walls, Mapping[str, str], Path, Sequence[str]], Awaitable[str]]
    linux_programs: tuple[str, ...] = ()  # What it needs beyond bubblewrap.


class SignIn(msgspec.Struct, frozen=True):
    """How one engine finds its API key, which a sandbox relays. A subscription is never read."""

    account: Callable[["HostInfo", "Cli", str], Awaitable[Account]]  # Takes the relay's URL.
    secrets: Callable[["HostInfo", "Cli"], Awaitable[set[str]]]
    key_variables: tuple[str, ...]
    own_sandbox: OwnSandbox
    login_file: str  # In its home.
    tested_version: str  # The one that a remote sandbox's image installs.
    system_folders: tuple[str, ...] = ()  # Where its account's files go.
    ca_variables: tuple[str, ...] = ()  # Its own, which name extra certificates to trust.


class Cli(msgspec.Struct, frozen=True):
    """All that a sandbox knows of an engine."""

    identity: Identity
    program: str
    home_variable: str
    sign_in: SignIn
    # Both from the user's environment.
    home: Callable[[Mapping[str, str]], Path]
    environment: Callable[[Mapping[str, str]], Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class HostInfo:
    environment: Mapping[str, str]  # The user's, credentials included.
    clis: Mapping[Provider, Cli]
    data: Path  # Claudex's own folder.
    packages: Path  # A node_modules folder that all builds share. It may not exist yet.
    e2b: E2BSettings = field(default_factory=E2BSettings)

    @property
    def home(self) -> Path:
        return Path(self.environment.get("HOME") or Path.home())

    @property
    def private(self) -> list[Path]:
        """The folders that no code in a build may read."""
        folders = (self.home, self.data, *map(self.home_of, self.clis.values()))
        return list(dict.fromkeys(folder.resolve() for folder in folders))

    @property
    def ca_variables(self) -> tuple[str, ...]:
        own = (name for cli in self.clis.values() for name in cli.sign_in.ca_variables)
        return "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", *own

    def route(self, variables: Mapping[str, str] | None = None) -> Route:
        """With the proxy and the CA files that these variables name, or else the user's."""
        return Route(self.environment if variables is None else variables, self.ca_variables)

    def cli(self, provider: Provider) -> Cli:
        if provider not in self.clis:
            raise Refusal("engine_missing", "{name} cannot run in a sandbox.", name=provider)
        return self.clis[provider]

    def seen_by(self, cli: Cli) -> "HostInfo":
        """With the variables by which that engine finds its own account."""
        return replace(self, environment=cli.environment(self.environment))

    def program(self, provider: Provider) -> str:
        cli = self.cli(provider)
        if not (found := self.seen_by(cli).which(cli.program)):
            raise Refusal.from_failure(failure(cli.identity, "engine_missing"))
        return found

    def home_of(self, cli: Cli) -> Path:
        return cli.home(self.environment)

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=self.environment.get("PATH", os.defpath))
