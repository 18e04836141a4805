"""The routes that change `engines.toml`. What edits it is imported only when one is called."""

from functools import partial
from typing import Any

import msgspec
import trio

from claudex.engine_setup.follower import FileFollower
from claudex.engines import catalog
from claudex.protocol.commands import Command
from claudex.protocol.failures import Refusal
from claudex.web.handlers import Call, Route
from claudex.web.http import Response, json_response


class AddEngine(Command, frozen=True):
    """All but `key` is checked as the file's own entries are."""

    key: str
    kind: str
    name: str | None = None
    command: tuple[str, ...] | None = None
    model: str | None = None
    env: dict[str, str] | None = None


class SetFailover(Command, frozen=True):
    order: tuple[str, ...]


async def _add(follower: FileFollower, call: Call) -> Response:
    from claudex.engine_setup import edits

    if call.device_id:  # Its command would still run once the device had been revoked.
        raise Refusal("forbidden", "A device cannot add an engine. Do it where Claudex runs.")
    asked: AddEngine = await call.command(AddEngine)
    table: dict[str, Any] = msgspec.structs.asdict(asked)
    return json_response(await follower.reload(partial(edits.add, table.pop("key"), table)))


async def _remove(follower: FileFollower, call: Call) -> Response:
    from claudex.engine_setup import edits

    return json_response(await follower.reload(partial(edits.remove, call.params["provider"])))


async def _set_failover(follower: FileFollower, call: Call) -> Response:
    from claudex.engine_setup import edits

    asked: SetFailover = await call.command(SetFailover)
    return json_response(await follower.reload(partial(edits.set_failover, asked.order)))


async def _reload(follower: FileFollower, call: Call) -> Response:
    return json_response(await follower.reload())


async def _kinds(call: Call) -> Response:
    from claudex.engines import named

    services = call.gateway.services
    listed = await trio.to_thread.run_sync(lambda: list(map(catalog.kind, catalog.kinds())))
    found = await trio.to_thread.run_sync(named.suggested, services.engines, services.environment)
    kinds = [
        {
            "kind": kind.kind,
            "name": kind.name,
            "needsCommand": not kind.identity.package,
            "accountVariable": kind.home_variable if kind.kind in services.engines else None,
            "suggested": kind.kind in found,
        }
        for kind in listed
    ]
    return json_response({"kinds": kinds})


def routes(follower: FileFollower) -> tuple[Route, ...]:
    return (
        Route("POST", "/api/engines", partial(_add, follower)),
        Route("DELETE", "/api/engines/{provider}", partial(_remove, follower)),
        Route("POST", "/api/engines/reload", partial(_reload, follower)),
        Route("POST", "/api/failover", partial(_set_failover, follower)),
        Route("GET", "/api/engine-kinds", _kinds),
    )
