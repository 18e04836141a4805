"""The doctor's check of the public addresses. No token is sent: they may lead to a stranger."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from claudex import __version__
from claudex.cli.client import connect_to
from claudex.folder import LockOwner
from claudex.protocol.failures import Refusal
from claudex.settings import Settings
from claudex.web.preview_relay import NO_PASS
from claudex.web.reach import Reach

if TYPE_CHECKING:
    import httpx

_SECONDS = 10
_HANDSHAKE = {
    "connection": "Upgrade",
    "upgrade": "websocket",
    "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "sec-websocket-version": "13",
}


async def report(settings: Settings, server: LockOwner | None) -> bool:
    """Whether all is well, which it is with no public address."""
    reach = settings.reach
    if server:  # Its settings are the ones that count.
        async with connect_to(server, settings) as client:
            with suppress(Refusal):  # It is an older Claudex, or has another token.
                served = await client.call("GET", "/api/devices")
                reach = Reach(served["publicUrl"], served["previewUrl"])
    if settings.reach.public_url and settings.reach != reach:
        reach, fix = settings.reach, "The server was started with other addresses. Restart it."
    elif not reach.public_url:
        click.echo("\nOther devices: off. To use a phone, see docs/remote.md.")
        return True
    else:
        fix = await _problem(reach, server) if server else ""
    state = (
        "needs attention" if fix else "ready" if server else "not tried, as no server is running"
    )
    click.echo(f"\nOther devices: {state}")
    previews = reach.preview_url or "not shown there, as CLAUDEX_PREVIEW_URL is not set"
    for label, value in {"Address": reach.public_url, "Previews": previews, "Fix": fix}.items():
        if value:
            click.echo(f"  {label:<10} {value}")
    return not fix


async def _problem(reach: Reach, server: LockOwner) -> str:
    import httpx

    async with httpx.AsyncClient(timeout=_SECONDS) as http:
        try:
            return await _try_each(http, reach, server)
        except httpx.RequestError as error:
            return (
                f"{error.request.url} cannot be reached: {_cause(error)}. "
                "Check that the tunnel or proxy is running, and has a certificate for that name."
            )


def _cause(error: BaseException | None) -> str:
    """Under trio, the error of a refused certificate has no words of its own."""
    if error is None:
        return "it did not answer"
    return str(error) or _cause(error.__cause__ or error.__context__)


async def _try_each(http: "httpx.AsyncClient", reach: Reach, server: LockOwner) -> str:
    public, preview = str(reach.public_url), reach.preview_url
    advice = f"Point it at {server.url}, with the Host header unchanged."
    health = await http.get(f"{public}/api/health")
    if health.status_code != 200 or f'"version":"{__version__}"' not in health.text:
        return f"{public} answers {health.status_code}, and not as this Claudex. {advice}"
    async with http.stream("GET", f"{public}/ws", headers=_HANDSHAKE | {"origin": public}) as ws:
        if ws.status_code != 101:
            return f"{public} does not pass WebSockets on. Have the proxy forward Upgrade."
    if preview and (await http.get(preview)).text != NO_PASS:
        return f"{preview} does not lead to Claudex's previews. {advice}"
    return ""
