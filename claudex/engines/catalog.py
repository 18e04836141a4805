"""The engines that there are, in order."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from claudex import engines
from claudex.engines.description import Engine
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider, Words
from claudex.protocol.turns import Attachment
from claudex.sandbox.host_info import Cli


class Engines(dict[Provider, Engine]):
    """Looking up an engine that is not here raises a Refusal."""

    def __init__(
        self,
        described: Iterable[Engine],
        failover: tuple[Provider, ...] | None = None,
        problems: tuple[Words, ...] = (),
    ) -> None:
        self.failover = failover  # None unless engines.toml gives an order.
        self.problems = problems  # The mistakes in that file.
        ordered = sorted(described, key=lambda engine: engine.position)
        self.update((engine.identity.provider, engine) for engine in ordered)
        for key, engine in self.items():
            identity = replace(engine.identity, other=self[self.after(key)].name)
            self[key] = dataclasses.replace(engine, identity=identity)

    def become(self, other: "Engines") -> None:
        """Everything in a gateway holds the one object, so all of it sees the change at once."""
        self.failover, self.problems = other.failover, other.problems
        self.clear()
        self.update(other)

    def public(self) -> dict[str, object]:
        listed = [engine.public() for engine in self.values()]
        return {"engines": listed, "failover": self.order, "problems": self.problems}

    def __missing__(self, provider: Provider) -> Engine:
        raise Refusal("bad_request", "`provider` must be one of: {names}.", names=", ".join(self))

    def require(self, provider: Provider) -> None:
        self[provider]

    @property
    def default(self) -> Provider:
        return next(iter(self))

    def sandboxed(self) -> "Engines":
        return Engines((engine for engine in self.values() if engine.sign_in), self.failover)

    @property
    def order(self) -> list[Provider]:
        """Those that take over from each other. Unless the file says, those that are built in."""
        if self.failover is None:
            return [key for key, engine in self.items() if not engine.identity.kind]
        return [key for key in self.failover if key in self]

    def successors(self, provider: Provider) -> list[Provider]:
        """Who may take over from this one unasked: nobody, unless it is in the order itself."""
        return _following(provider, self.order) if provider in self.order else []

    def others(self, provider: Provider) -> list[Provider]:
        """Whom to offer the user in its place: its successors, then the rest."""
        rest = _following(provider, list(self)) if provider in self else self
        return list(dict.fromkeys([*self.successors(provider), *rest]))

    def after(self, provider: Provider) -> Provider:
        """The engine that it is compared with, unless the user names another."""
        return next(iter(self.others(provider)), provider)

    def name_of(self, provider: Provider) -> str:
        """A stored turn may be from an engine that has since been removed."""
        return self[provider].name if provider in self else provider

    def clis(self, programs: Mapping[Provider, str]) -> Mapping[Provider, Cli]:
        return _Clis(self, programs)

    def with_limits(self, file: Attachment) -> Attachment:
        """It may be older than an engine. A PDF has one limit, for all that cannot read it."""
        limit = next(iter(file.limits.values()), None)
        return replace(file, limits=dict.fromkeys(self.without_pdf(), limit)) if limit else file

    def without_pdf(self) -> list[Provider]:
        return [provider for provider, engine in self.items() if not engine.abilities.pdf]


@dataclasses.dataclass(frozen=True)
class _Clis(Mapping[Provider, Cli]):
    """Those that can run in a sandbox, as they come and go."""

    _engines: Engines
    _programs: Mapping[Provider, str]

    def __getitem__(self, key: Provider) -> Cli:
        if not (engine := self._engines.get(key)) or not engine.sign_in:
            raise KeyError(key)
        program, *_ = engine.command or (self._programs.get(engine.kind, engine.kind),)
        return Cli(
            engine.identity,
            program,
            engine.home_variable,
            engine.sign_in,
            engine.home,
            engine.environment,
        )

    def __iter__(self) -> Iterator[Provider]:
        return iter([key for key, engine in self._engines.items() if engine.sign_in])

    def __len__(self) -> int:
        return len(list(iter(self)))


def _following(provider: Provider, order: list[Provider]) -> list[Provider]:
    at = order.index(provider)
    return [*order[at + 1 :], *order[:at]]


@cache
def installed() -> Engines:
    """Those that are built in."""
    names = (name for name in _packages() if not _is_optional(name))
    packages = (importlib.import_module(f"{engines.__name__}.{name}") for name in names)
    return Engines(package.ENGINE for package in packages if hasattr(package, "ENGINE"))


def kinds() -> list[str]:
    """What an entry's `kind` may be."""
    return [*installed(), *filter(_is_optional, _packages())]


def kind(name: str) -> Engine:
    if name in installed():
        return installed()[name]
    described: Engine = importlib.import_module(f"{engines.__name__}.{name}.kind").ENGINE
    return described


def _packages() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(engines.__path__) if module.ispkg]


def _is_optional(package: str) -> bool:
    return any(Path(folder, package, "kind.py").exists() for folder in engines.__path__)
