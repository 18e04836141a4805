"""The routes for what was spent and what is left."""

from datetime import datetime, tzinfo
from functools import partial
from typing import Annotated

from msgspec import Meta

from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.usage.allowances import Allowances
from claudex.usage.report import read_report
from claudex.web.handlers import Call, Route
from claudex.web.http import Response, json_response

MAX_DAYS = 366


class GetUsage(c.Command, frozen=True):
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] = 30
    time_zone: c.Name | None = None


class RefreshAllowances(c.Command, frozen=True):
    provider: Provider | None = None
    force: bool = False


async def _usage(call: Call) -> Response:
    asked: GetUsage = await call.command(GetUsage)
    zone = _zone(asked.time_zone) if asked.time_zone else None
    history, today = call.gateway.services.history, datetime.now(zone).date()
    return json_response(await history.browse(read_report, today, asked.days, zone))


async def _refresh(allowances: Allowances, call: Call) -> Response:
    asked: RefreshAllowances = await call.command(RefreshAllowances)
    call.gateway.chats.require_running()
    services = call.gateway.services
    providers = [asked.provider] if asked.provider else list(services.engines)
    found = await allowances.refresh(services, providers, force=asked.force)
    return json_response({"engines": found})


def _zone(name: str) -> tzinfo:
    import zoneinfo  # Late, to keep the start quick.

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise Refusal(
            "bad_request", "This machine knows no time zone '{name}'.", name=name
        ) from error


def routes() -> tuple[Route, ...]:
    return (
        Route("GET", "/api/usage", _usage),
        Route("POST", "/api/allowances/refresh", partial(_refresh, Allowances())),
    )
