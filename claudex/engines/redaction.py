"""Keeps the values in an entry's `env` out of what its engine reports."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.records import Failure, Words

W = TypeVar("W", bound=Words)

_SHORTEST = 8  # A value such as "1" or "true" is in any text.
_CREDENTIAL = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|HEADER", re.IGNORECASE)


class Redacted:
    """A machine whose words say `$NAME` in place of that variable's value.

    In an action's output only credentials are replaced, since other engines are given it as fact.
    """

    def __init__(self, machine: m.Machine, variables: Mapping[str, str]) -> None:
        self._machine = machine
        long = [(name, value) for name, value in variables.items() if len(value) >= _SHORTEST]
        self._all = sorted(long, key=lambda variable: -len(variable[1]))
        self._credentials = [each for each in self._all if _CREDENTIAL.search(each[0])]

    @property
    def deadline(self) -> float:
        return self._machine.deadline

    def handle(self, message: m.Input, now: float) -> list[m.Effect]:
        return [self._effect(effect) for effect in self._machine.handle(message, now)]

    def _effect(self, effect: m.Effect) -> m.Effect:
        if isinstance(effect, m.Report):
            return replace(effect, items=list(map(self._item, effect.items)))
        if isinstance(effect, m.Described):
            problem, billing = effect.info.problem, effect.info.billing
            info = replace(effect.info, problem=problem and self._words(problem))
            return m.Described(replace(info, billing=billing and self._words(billing)))
        return effect

    def _item(self, item: Any) -> Any:
        if isinstance(item, m.Finished) and item.error:
            return replace(item, error=self._words(item.error))
        if isinstance(item, ev.Noticed):
            return replace(item, notice=self._words(item.notice))
        if isinstance(item, ev.Retrying):
            reason = _without(self._all, item.retry.reason)
            return replace(item, retry=replace(item.retry, reason=reason))
        if isinstance(item, ev.ActionUpdated):
            output = _without(self._credentials, item.action.output)
            return replace(item, action=replace(item.action, output=output))
        return item

    def _words(self, words: W) -> W:
        params = {name: _without(self._all, text) for name, text in words.params.items()}
        words = replace(words, message=_without(self._all, words.message), params=params)
        if isinstance(words, Failure):
            return replace(words, detail=_without(self._all, words.detail))
        return words


def _without(variables: list[tuple[str, str]], text: str) -> str:
    for name, value in variables:
        text = text.replace(value, f"${name}")
    return text
