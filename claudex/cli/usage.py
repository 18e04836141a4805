"""`claudex usage`."""

import time
from collections.abc import Callable
from typing import Any

import click
import msgspec

from claudex.cli.client import connect
from claudex.cli.common import command, say
from claudex.cli.listing import local_time, table
from claudex.settings import Settings
from claudex.usage.routes import MAX_DAYS

Row = dict[str, Any]

_BAR_WIDTH = 24
_COUNTS = {"turns": "Turns", "inputTokens": "In", "cachedTokens": "Cached", "outputTokens": "Out"}
_DOLLARS = {"costUsd": "Est. cost", "listPriceUsd": "API value"}
_NOTES = {
    "costUsd": "Est. cost is the CLI's own estimate for what is charged by the token.",
    "listPriceUsd": "API value is what other turns, as on a subscription, would cost by the token. "
    "It is not a bill.",
}


@click.command()
@click.option("--days", type=click.IntRange(1, MAX_DAYS), default=30, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print it all as one object.")
@command
async def usage(settings: Settings, days: int, as_json: bool) -> None:
    """Show each allowance, and what was spent by day, engine, model and project."""
    async with connect(settings) as client:
        report = await client.call("GET", f"/api/usage?days={days}")
        standings = (await client.call("POST", "/api/allowances/refresh"))["engines"]
    if as_json:
        click.echo(msgspec.json.encode(report | {"allowances": standings}))
        return
    table([row for standing in standings for row in _allowance_rows(standing)])
    if not report["byEngine"]:
        say(f"Nothing was used in {client.mode} mode from {report['from']} to {report['to']}.")
        return
    total = report["total"]
    days_used = [day for day in report["byDay"] if day["engines"]]
    _section("Day", [*days_used, total], lambda row: row.get("day", "Total"), total)
    _section("Engine", report["byEngine"], lambda row: row["provider"], total)
    _section("Model", report["byModel"], _model, total)
    _section("Project", report["byProject"], _project, total)
    if notes := [note for key, note in _NOTES.items() if total[key]]:
        click.echo("\n" + "\n".join(notes))


def _allowance_rows(standing: Row) -> list[tuple[str, str, str]]:
    provider, state = standing["provider"], standing["state"]
    stale = "" if state == "current" else " (as last reported)"
    rows = [(provider, _period(each), _left(each) + stale) for each in standing["allowances"]]
    nothing = "no subscription" if state == "no_subscription" else "not reported"
    return rows or [(provider, "allowance", nothing)]


def _period(allowance: Row) -> str:
    minutes = allowance["minutes"] or 0
    length = f"{minutes / 1440:g} days" if minutes >= 2880 else f"{minutes / 60:g} hours"
    return f"{allowance.get('model', '')} {length if minutes else 'allowance'}"


def _left(allowance: Row) -> str:
    resets_at = allowance["resetsAt"]
    if resets_at and resets_at < time.time():
        return "has reset"
    reset = f", resets {local_time(resets_at)}" if resets_at else ""
    billed = "; extra usage is being billed" if allowance.get("overage") else ""
    return f"{allowance['usedPercent']:g}% used{reset}{billed}"


def _model(row: Row) -> str:
    return f"{row['provider']}: {row['model'] or 'not named'}"


def _project(row: Row) -> str:
    return row["project"] or ("Builds" if row["builds"] else "Plain chats")


def _section(title: str, rows: list[Row], name: Callable[[Row], str], total: Row) -> None:
    """With a bar for each row's tokens or, if no engine reported any, its turns."""
    measures = ("inputTokens", "outputTokens") if total["inputTokens"] else ("turns",)
    sizes = [0 if row is total else sum(row[key] for key in measures) for row in rows]
    dollars = {key: heading for key, heading in _DOLLARS.items() if total[key]}
    lines = [[title, *_COUNTS.values(), *dollars.values(), ""]]
    for row, size in zip(rows, sizes, strict=True):
        counts = [f"{row[key]:,}" for key in _COUNTS]
        costs = [_in_dollars(row[key]) for key in dollars]
        lines.append([name(row), *counts, *costs, "█" * -(-size * _BAR_WIDTH // max(*sizes, 1))])
    click.echo()
    table(lines)


def _in_dollars(amount: float | None) -> str:
    return "-" if not amount else f"${amount:,.2f}" if amount >= 0.01 else "<$0.01"
