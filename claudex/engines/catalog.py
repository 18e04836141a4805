"""The engines that there are, in order."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from claudex import engines
from claudex.engines.description import Engine
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider, Words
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
        for engine, following in zip(ordered, [*ordered[1:], ordered[0]], strict=True):
            identity = replace(engine.identity, other=following.name)
            self[identity.provider] = dataclasses.replace(engine, identity=identity)

    def __missing__(self, provider: Provider) -> Engine:
        raise Refusal("bad_request", "`provider` must be one of: {names}.", names=", ".join(self))

    def require(self, provider: Provider) -> None:
        self[provider]

    @property
    def default(self) -> Provider:
        return next(iter(self))

    def sandboxed(self) -> "Engines":
        return Engines((engine for engine in self.values() if engine.sign_in), self.failover)

    def after(self, provider: Provider) -> Provider:
        """The engine that takes over from this one, or is compared with it."""
        order = list(self)
        return order[(order.index(provider) + 1) % len(order)] if provider in self else order[0]

    def name_of(self, provider: Provider) -> str:
        """A stored turn may be from an engine that has since been removed."""
        return self[provider].name if provider in self else provider

    def clis(self, programs: Mapping[Provider, str]) -> dict[Provider, Cli]:
        return {
            key: Cli(engine.identity, programs.get(key, key), engine.home_variable, engine.sign_in)
            for key, engine in self.items()
            if engine.sign_in
        }

    def without_pdf(self) -> list[Provider]:
        return [provider for provider, engine in self.items() if not engine.abilities.pdf]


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
