"""The routes that pair, list and revoke devices."""

import time
from functools import partial

from claudex.protocol.commands import parse
from claudex.protocol.failures import Refusal
from claudex.protocol.text import headline
from claudex.remote import commands as c
from claudex.remote.pairings import SECONDS, Pairings
from claudex.web.handlers import Call, Route, read_object
from claudex.web.http import Response, json_response

_MAX_BYTES = 4096  # Of the one body that a stranger may send.


async def _begin(pairings: Pairings, call: Call) -> Response:
    import segno  # Late, as most runs pair nothing.

    if call.device_id:
        raise Refusal("forbidden", "A device cannot pair another. Do it where Claudex runs.")
    await call.command(c.BeginPairing)
    call.gateway.services.devices.require_room()
    code = pairings.begin(now := time.time())
    origin = call.reach.public_url or f"http://{call.request.headers['host']}"
    url = f"{origin}/#pair={code}"
    rows = ["".join(map(str, row)) for row in segno.make_qr(url).matrix]
    return json_response({"code": code, "url": url, "expiresAt": now + SECONDS, "qr": rows})


async def _add(pairings: Pairings, call: Call) -> Response:
    too_large = Refusal("too_large", "A request to pair holds at most 4 kB.")
    command: c.AddDevice = parse(
        read_object(await call.read_body(_MAX_BYTES, too_large)), c.AddDevice
    )
    pairings.redeem(command.code, time.time())
    services = call.gateway.services
    device_id, token = await services.devices.add(headline(command.name, 100))
    await services.edge.announce("device.paired", deviceId=device_id)
    return json_response({"deviceId": device_id, "token": token})


async def _list(call: Call) -> Response:
    await call.command(c.ListDevices)
    return json_response(
        {
            "devices": call.gateway.services.devices.listing(),
            "current": call.device_id,
            "publicUrl": call.reach.public_url,
            "previewUrl": call.reach.preview_url,
        }
    )


async def _revoke(call: Call) -> Response:
    command: c.RevokeDevice = await call.command(c.RevokeDevice)
    await call.gateway.services.devices.revoke(command.device_id)
    await call.gateway.services.edge.announce("device.revoked", deviceId=command.device_id)
    return json_response({})


def routes() -> tuple[Route, ...]:
    pairings = Pairings()
    return (
        Route("POST", "/api/pairings", partial(_begin, pairings)),
        Route("POST", "/api/devices", partial(_add, pairings), open=True),
        Route("GET", "/api/devices", _list),
        Route("DELETE", "/api/devices/{deviceId}", _revoke),
    )
