"""Asks each engine's vendor, through its CLI, what a subscription has left. It calls no model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import msgspec
import trio

from claudex.actors.services import Services
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider, Record
from claudex.protocol.turns import Allowance
from claudex.store import facts

FRESH_SECONDS = 300

State = Literal["current", "last_reported", "no_subscription"]


class Standing(Record, frozen=True):
    """One engine's allowances. They are `last_reported` if its vendor could not be asked."""

    provider: Provider
    state: State
    allowances: tuple[Allowance, ...]


class Allowances:
    def __init__(self) -> None:
        self._asking = defaultdict[Provider, trio.Lock](trio.Lock)
        self._answers: dict[Provider, tuple[float, Standing]] = {}  # With when each came.

    async def refresh(
        self, services: Services, providers: Sequence[Provider], *, force: bool
    ) -> list[Standing]:
        """Each asking starts a CLI, so callers share one that is under way, or recent."""
        since = trio.current_time() - (0 if force else FRESH_SECONDS)
        async with trio.open_nursery() as nursery:
            for provider in providers:
                nursery.start_soon(self._ask_unless_answered, services, provider, since)
        # A turn may have reported since, though never on a single model's allowance.
        stored = await services.history.ask(facts.read_allowances, list(providers))
        found = []
        for provider in providers:
            _, answer = self._answers[provider]
            general = msgspec.convert(stored[provider], tuple[Allowance, ...])
            of_models = tuple(each for each in answer.allowances if each.model)
            found.append(Standing(provider, answer.state, general + of_models))
        return found

    async def _ask_unless_answered(
        self, services: Services, provider: Provider, since: float
    ) -> None:
        async with self._asking[provider]:
            if provider not in self._answers or self._answers[provider][0] < since:
                try:
                    answer = await _ask(services, provider)
                except Refusal:
                    answer = Standing(provider, "last_reported", ())
                self._answers[provider] = trio.current_time(), answer


async def _ask(services: Services, provider: Provider) -> Standing:
    info = await services.pool.read_allowances(provider)
    if not info.allowances:
        unlimited = info.billing and info.billing.kind != "subscription"
        return Standing(provider, "no_subscription" if unlimited else "last_reported", ())
    if general := [each for each in info.allowances if not each.model]:
        await services.history.ask(facts.put_fact, facts.allowances(provider), general)
        await services.edge.announce("allowances.updated", provider=provider, allowances=general)
    return Standing(provider, "current", info.allowances)
