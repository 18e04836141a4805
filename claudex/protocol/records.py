"""What every record and message is made of."""

from typing import Annotated, Protocol, Self

import msgspec

from claudex.protocol.text import headline

# An engine's key in the API and the store. Which engines there are is not the protocol's to know.
Provider = Annotated[str, msgspec.Meta(title="provider", pattern=r"\A[a-z][a-z0-9_-]{0,31}\Z")]
# These reach a command line or a query, so they are short and printable.
Name = Annotated[str, msgspec.Meta(pattern=r"\A[!-~]{1,200}\Z")]
LAST_DATE = 2**33  # In Unix seconds. A later one is nonsense, and datetime may refuse it.


class Record(msgspec.Struct, frozen=True, rename="camel"):
    """A value that is stored or sent as camelCase JSON."""


class Message(Record, frozen=True, tag=True):
    """A record that travels between actors and says what it is."""


class Words(Record, frozen=True):
    """Something that Claudex says to the user, with the template by which a page translates it."""

    kind: str
    message: str
    template: str = ""
    params: dict[str, str] = {}

    @classmethod
    def of(cls, kind: str, template: str, /, **params: object) -> Self:
        texts = {name: headline(str(value), 500) for name, value in params.items()}
        return cls(kind, template.format_map(texts), template, texts)


class Spent(Record, frozen=True):
    """An engine whose allowance is used up."""

    provider: Provider
    resets_at: float | None = None


class Failure(Words, frozen=True):
    detail: str = ""
    resets_at: float | None = None
    spent: tuple[Spent, ...] = ()  # With a `usage_limit`: every engine then known to be.


class Identity(Record, frozen=True):
    """How Claudex speaks of one engine. `other` names the engine to suggest when it fails."""

    provider: Provider
    name: str
    login: str  # The command that signs in.
    package: str  # On npm. Empty for a kind that has no program of its own.
    other: str = ""
    kind: str = ""  # Only of an engine that engines.toml adds.

    @property
    def usual_program(self) -> str:
        """The name of its kind, which is also that of its program."""
        return self.kind or self.provider

    @property
    def login_arguments(self) -> list[str]:
        """What follows the program, or `claudex engines run KEY`, in `login`."""
        return self.login.split()[4 if self.kind else 1 :]

    def setting(self, suffix: str) -> str:
        if self.kind:
            key = "command" if suffix == "PATH" else suffix.lower()
            return f"engines.{self.provider}.{key} (engines.toml)"
        return f"{self.provider.upper()}_{suffix}"


class EngineOrder(Protocol):
    """What a decision may ask about the engines that there are."""

    def successors(self, provider: Provider) -> list[Provider]: ...

    def others(self, provider: Provider) -> list[Provider]: ...

    def after(self, provider: Provider) -> Provider: ...

    def name_of(self, provider: Provider) -> str: ...
