"""`claudex pair` and `claudex devices`."""

from urllib.parse import quote

import click

from claudex.cli.client import connect, connect_to
from claudex.cli.common import command, say
from claudex.cli.gateway import running_server
from claudex.cli.listing import local_time, table
from claudex.protocol.failures import Refusal
from claudex.settings import Settings


@click.command()
@command
async def pair(settings: Settings) -> None:
    """Show a code that pairs a phone or another computer with the running server."""
    if not (server := running_server(settings)):
        raise Refusal(
            "unavailable",
            "No server is running. Start `claudex --live`, or `claudex service install --live`.",
        )
    async with connect_to(server, settings) as client:
        pairing = await client.call("POST", "/api/pairings")
    if pairing["url"].startswith("https:"):
        say(_drawn(pairing["qr"]))
    else:
        say("The server has no CLAUDEX_PUBLIC_URL, so this works only here. See docs/remote.md.")
    click.echo(pairing["url"])
    until = local_time(pairing["expiresAt"])
    say(
        f"Open that on the device, or type {pairing['code']} there. It is good once, until {until}."
    )
    say("A paired device can run commands as you. `claudex devices` lists and revokes them.")


@click.command()
@click.option("--revoke", metavar="ID", help="End this device's access at once.")
@command
async def devices(settings: Settings, revoke: str | None) -> None:
    """List the paired devices, each with its id and its last use."""
    async with connect(settings) as client:
        if revoke is not None:
            await client.call("DELETE", f"/api/devices/{quote(revoke, safe='', errors='replace')}")
            return say("Revoked.")
        found = (await client.call("GET", "/api/devices"))["devices"]
    uses = ["connected" if each["connected"] else local_time(each["lastUsedAt"]) for each in found]
    table([(each["deviceId"], use, each["name"]) for each, use in zip(found, uses, strict=True)])
    return None if found else say("No device is paired. `claudex pair` pairs one.")


def _drawn(rows: list[str]) -> str:
    """A QR code, two rows to a line, in black on white whatever the terminal's theme."""
    blank = ["0" * (len(rows) + 8)] * 4
    rows = [*blank, *(f"0000{row}0000" for row in rows), *blank]
    lines = (
        "".join(" ▄▀█"[int(upper + lower, 2)] for upper, lower in zip(*two, strict=True))
        for two in zip(rows[::2], [*rows[1::2], blank[0]], strict=True)
    )
    return "\n".join(click.style(line, fg=16, bg=231) for line in lines)
