"""The limits of a Codex account. It has several, and each update tells part of one.

Of the limits that one response names, Codex passes on only the last, which is a model's own.
The main one must then be asked for.
"""

from msgspec.structs import asdict, replace

from claudex.engines.codex.frames import RateLimits, Window, Wire
from claudex.protocol.turns import Allowance

_MAIN = "codex"  # Any other limit is one model's own.


class LimitsRead(Wire):
    rate_limits_by_limit_id: dict[str, RateLimits] | None = None


class Limits:
    def __init__(self) -> None:
        self._by_id: dict[str, RateLimits] = {}
        self._latest = _MAIN  # A refusal comes with an update of the limit that caused it.
        self._meter: tuple[Allowance, ...] = ()

    def update(self, update: RateLimits) -> bool:
        """Take a notification. False if it was not about the main limit."""
        self._latest = update.limit_id or _MAIN
        self._merge(self._latest, update)
        return self._latest == _MAIN

    def read(self, answer: LimitsRead) -> None:
        for key, limit in (answer.rate_limits_by_limit_id or {}).items():
            self._merge(key, limit)

    def take_meter(self) -> tuple[Allowance, ...]:
        """The main limit, if there has been news of it since the last call."""
        meter, self._meter = self._meter, ()
        return meter

    def take_all(self) -> tuple[Allowance, ...]:
        """The same, followed by those of single models."""
        return self.take_meter() + tuple(
            Allowance(w.window_duration_mins, w.used_percent, w.resets_at, model=name)
            for key, limit in self._by_id.items()
            if key != _MAIN and (name := limit.limit_name or key)
            for w in _windows(limit)
        )

    def _merge(self, key: str, update: RateLimits) -> None:
        told = {name: value for name, value in asdict(update).items() if value is not None}
        limit = self._by_id[key] = replace(self._by_id.get(key, update), **told)
        if key != _MAIN or not _windows(update):
            return
        refused = update.rate_limit_reached_type or update.spend_control_reached
        pays = bool(limit.credits and limit.credits.has_credits and not refused)
        self._meter = tuple(
            Allowance(w.window_duration_mins, w.used_percent, w.resets_at, pays and w.spent)
            for w in _windows(limit)
        )

    @property
    def resets_at(self) -> float | None:
        """When the limit behind the last refusal lets a turn through again."""
        for key in (self._latest, _MAIN):
            windows = _windows(self._by_id.get(key, RateLimits()))
            if resets := [w.resets_at for w in windows if w.spent and w.resets_at]:
                return max(resets)
        return None


def _windows(limit: RateLimits) -> list[Window]:
    return [window for window in (limit.primary, limit.secondary) if window]
