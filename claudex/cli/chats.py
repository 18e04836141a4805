"""`claudex chats`."""

from urllib.parse import urlencode

import click

from claudex.cli.client import connect
from claudex.cli.common import command, say
from claudex.cli.listing import local_time, table
from claudex.protocol.text import well_formed
from claudex.settings import Settings


@click.command()
@click.argument("words", nargs=-1)
@click.option("--archived", is_flag=True, help="List the archived chats instead.")
@click.option("--limit", type=click.IntRange(1, 500), default=50, show_default=True)
@command
async def chats(settings: Settings, words: tuple[str, ...], archived: bool, limit: int) -> None:
    """List chats, newest first, each with its id. With WORDS, search all of them."""
    async with connect(settings) as client:
        if words:
            query = urlencode({"q": well_formed(" ".join(words)), "limit": limit})
            hits = (await client.call("GET", f"/api/search?{query}"))["hits"][:limit]
            rows = [
                (h["chatId"], ": ".join(filter(None, (h["title"], h["snippet"])))) for h in hits
            ]
        else:
            query = urlencode({"archived": int(archived), "limit": limit})
            found = (await client.call("GET", f"/api/chats?{query}"))["chats"]
            rows = [(c["chatId"], f"{local_time(c['updatedAt'])} {c['title']}") for c in found]
    table(rows)
    if not rows:
        say(f"No chat was found in {client.mode} mode.")
