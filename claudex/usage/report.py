"""Adds up the ledger by day, engine, model and project."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import date, datetime, time, timedelta, tzinfo
from sqlite3 import Connection
from typing import Any, NamedTuple, TypeVar

from claudex.store import damage

K = TypeVar("K", bound=Hashable)

# Every time zone's midnight falls on a quarter of an hour, so each of these lies within one day.
_SLOT_SECONDS = 900
_USAGE = damage.sound("usage")
_QUERY = f"""
SELECT CAST(at / {_SLOT_SECONDS} AS INTEGER), provider, model, project, purpose = 'build',
    sum(turns), total(json_extract({_USAGE}, '$.inputTokens')),
    total(json_extract({_USAGE}, '$.cachedTokens')),
    total(json_extract({_USAGE}, '$.outputTokens')),
    sum(json_extract({_USAGE}, '$.costUsd')), json_extract({_USAGE}, '$.pricing') AS pricing
FROM ledger WHERE at >= ? AND at < ? GROUP BY 1, 2, 3, 4, 5, pricing
"""


class _Line(NamedTuple):
    day: date
    provider: str
    model: str | None
    project: str | None
    builds: bool
    turns: int
    input_tokens: float
    cached_tokens: float
    output_tokens: float
    cost: float | None
    pricing: str | None


def read_report(db: Connection, last: date, days: int, zone: tzinfo | None) -> dict[str, Any]:
    """Of `days` days that end with `last`, in `zone` or else this machine's."""
    first = last - timedelta(days - 1)
    span = [datetime.combine(day, time(), zone).timestamp() for day in (first, last + timedelta(1))]
    lines = [
        _Line(datetime.fromtimestamp(slot * _SLOT_SECONDS, zone).date(), *rest)
        for slot, *rest in db.execute(_QUERY, span)
    ]
    by_day = _grouped(lines, lambda line: line.day)
    return {
        "from": first,
        "to": last,
        "total": _totals(lines),
        "byDay": [
            {"day": day, **_totals(by_day[day]), "engines": _ranked(by_day[day], _engine)}
            for day in (first + timedelta(number) for number in range(days))
        ],
        "byEngine": _ranked(lines, _engine),
        "byModel": _ranked(lines, lambda line: _engine(line) | {"model": line.model}),
        "byProject": _ranked(
            lines, lambda line: {"project": line.project, "builds": bool(line.builds)}
        ),
    }


def _engine(line: _Line) -> dict[str, object]:
    return {"provider": line.provider}


def _grouped(lines: Iterable[_Line], key: Callable[[_Line], K]) -> defaultdict[K, list[_Line]]:
    groups = defaultdict[K, list[_Line]](list)
    for line in lines:
        groups[key(line)].append(line)
    return groups


def _ranked(lines: list[_Line], name: Callable[[_Line], dict[str, object]]) -> list[dict[str, Any]]:
    """The totals of each group with one name, the most tokens first."""
    groups = _grouped(lines, lambda line: tuple(name(line).items()))
    found = [dict(key) | _totals(group) for key, group in groups.items()]
    return sorted(found, key=lambda row: (-row["inputTokens"] - row["outputTokens"], -row["turns"]))


def _totals(lines: list[_Line]) -> dict[str, Any]:
    """Only a metered turn has a cost. A price that the CLI guessed counts nowhere."""

    def dollars(*pricings: str | None) -> float | None:
        costs = [line.cost for line in lines if line.cost and line.pricing in pricings]
        return round(sum(costs), 6) if costs else None

    return {
        "turns": sum(line.turns for line in lines),
        "inputTokens": int(sum(line.input_tokens for line in lines)),
        "cachedTokens": int(sum(line.cached_tokens for line in lines)),
        "outputTokens": int(sum(line.output_tokens for line in lines)),
        "costUsd": dollars("metered"),
        "listPriceUsd": dollars("plan", None),
    }
