"""`claudex worktrees`."""

from typing import Any
from urllib.parse import quote

import click

from claudex.cli.client import Client, connect
from claudex.cli.common import command, say
from claudex.cli.listing import table
from claudex.protocol.failures import Refusal
from claudex.settings import Settings


@click.command()
@click.option("--chat", metavar="ID", help="List this chat's, the removed ones too.")
@click.option("--remove", metavar="ID", help="Remove one, unless work would be lost.")
@click.option("--discard", is_flag=True, help="With --remove: lose what is not merged or pushed.")
@click.option("--restore", metavar="ID", help="Check out again one that was removed or is missing.")
@command
async def worktrees(
    settings: Settings, chat: str | None, remove: str | None, discard: bool, restore: str | None
) -> None:
    """List the worktrees of chats, each with its id, state, work and folder."""
    if (discard and not remove) or sum(map(bool, (chat, remove, restore))) > 1:
        raise Refusal(
            "bad_request", "Give one of --chat, --remove and --restore. --discard needs --remove."
        )
    async with connect(settings) as client:
        if remove:
            await _remove(client, _path(remove), discard=discard)
        elif restore:
            click.echo((await client.call("POST", f"{_path(restore)}/restore"))["project"])
        else:
            await _list(client, chat)


async def _list(client: Client, chat: str | None) -> None:
    query = f"?chatId={quote(chat, safe='')}" if chat else ""
    listed = (await client.call("GET", f"/api/worktrees{query}"))["worktrees"]
    found = [await client.call("GET", _path(each["worktreeId"])) for each in listed]
    table([(w["worktreeId"], w["state"], _held(w["work"]), w["folder"]) for w in found])
    if not found:
        say(f"No worktree was found in {client.mode} mode.")


async def _remove(client: Client, path: str, *, discard: bool) -> None:
    if discard:
        path += f"?discard={(await client.call('GET', path))['work']['fingerprint']}"
    removed = await client.call("DELETE", path)
    kept = f" The branch {removed['branch']} is kept." if removed["work"]["tip"] else ""
    say(f"Removed {removed['folder']}.{kept}")


def _held(work: dict[str, Any]) -> str:
    counts = [f"{work[n]} {n}" for n in ("uncommitted", "unmerged", "stranded") if work[n]]
    return ", ".join(counts) or ("unknown" if work["unknown"] else "clean")


def _path(worktree_id: str) -> str:
    return f"/api/worktrees/{quote(worktree_id, safe='')}"
