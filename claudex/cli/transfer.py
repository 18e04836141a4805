"""`claudex import`, `claudex export` and `claudex handback`."""

import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import click

from claudex.cli.client import Client, connect, events
from claudex.cli.common import ENGINE, command, say
from claudex.cli.listing import ProgressLine, local_time, table
from claudex.cli.printer import printable
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Provider
from claudex.protocol.text import count, well_formed
from claudex.settings import Settings
from claudex.transfer.sessions import read_errors


@click.command("import")
@click.argument("source", required=False)
@command
async def import_(settings: Settings, source: str | None) -> int:
    """Copy a session of either CLI, or an export, into a chat, and print the chat's id.

    SOURCE is a session's id or the start of one, a session's .jsonl file, or a JSON file from
    `claudex export`. Without it, lists the sessions.
    """
    async with connect(settings) as client:
        if not source:
            _list(await _sessions(client))
            return 0
        ended = await _stream(client, *(_file(source) or await _session(client, source)))
    if ended["type"] == "import.failed":
        say(printable(f"Error: {ended['error']['message']}"))
        return 1
    for warning in ended["warnings"]:
        say(printable(f"Warning: {warning['message']}"))
    say(f"Brought in {count(ended['added'], 'turn')}." if ended["added"] else "Nothing was new.")
    if client.mode == "demo":
        say("Demo mode keeps chats of its own. To go on with the real engines, import with --live.")
    click.echo(ended["chatId"])
    return 0


@click.command()
@click.argument("chat")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["markdown", "json"]),
    help="Default: json if FILE ends in .json, else markdown.",
)
@click.option("-o", "--output", type=Path, metavar="FILE", help="Default: standard output.")
@command
async def export(settings: Settings, chat: str, kind: str | None, output: Path | None) -> None:
    """Write a chat's current branch as Markdown, or all of it as JSON that imports again."""
    kind = kind or ("json" if output and output.suffix.lower() == ".json" else "markdown")
    with tempfile.TemporaryFile() as spool:  # So that a failure leaves FILE as it was.
        async with connect(settings) as client:
            await _download(client, f"{_chat_path(chat)}/export?format={kind}", spool)
        spool.seek(0)
        _write_out(spool, output)


@click.command()
@click.argument("chat")
@click.option("--engine", type=ENGINE, required=True)
@command
async def handback(settings: Settings, chat: str, engine: Provider) -> None:
    """Put a chat's current branch in a new session, and print the command that resumes it."""
    async with connect(settings) as client:
        name = settings.engines[engine].name
        say(f"Writing the chat into a new session of {name}'s. No model is called.")
        session = await client.call("POST", f"{_chat_path(chat)}/handback", {"provider": engine})
    say(f"To bring in what you add there, run: claudex import --live {session['sessionId']}")
    click.echo(session["command"])


def _chat_path(chat: str) -> str:
    return f"/api/chats/{quote(well_formed(chat), safe='').replace('.', '%2E')}"


async def _sessions(client: Client) -> list[dict[str, Any]]:
    return list((await client.call("GET", "/api/sessions"))["sessions"])


def _list(sessions: list[dict[str, Any]]) -> None:
    table(
        [
            (
                session["sessionId"],
                session["provider"],
                local_time(session["updatedAt"]),
                f"chat {session['chatId']}" if session["chatId"] else "",
                Path(session["project"] or "").name,
                session["title"],
            )
            for session in sessions
        ]
    )
    say("Import one with: claudex import ID" if sessions else "Neither CLI has a session here.")


def _file(source: str) -> tuple[str, object] | None:
    """The route and the body that import a file, if `source` is meant for one."""
    path = Path(source)
    if path.suffix.lower() == ".jsonl":
        return "/api/imports", {"path": well_formed(str(path.absolute()))}
    if not (path.suffix or "/" in source or os.path.lexists(source)):
        return None
    with read_errors(path):
        return "/api/imports/json", path.read_bytes()


async def _session(client: Client, start: str) -> tuple[str, object]:
    found = [s for s in await _sessions(client) if s["sessionId"].startswith(start.lower())]
    if len(found) != 1:
        raise Refusal(
            "not_found",
            "Sessions whose id begins with '{start}': {found}. `claudex import` lists them all.",
            start=start,
            found=len(found) or "none",
        )
    return "/api/imports", {name: found[0][name] for name in ("provider", "sessionId")}


async def _stream(client: Client, route: str, body: object) -> dict[str, Any]:
    with closing(ProgressLine()) as progress:
        async with client.open("POST", route, body) as response:
            async for event in events(response):
                if event["type"] != "import.progress":
                    return dict(event)
                progress.show(f"Importing: {event['done'] / max(event['total'], 1):.0%}")
    raise Refusal("unavailable", "The import broke off. Run it again to finish it.")


async def _download(client: Client, route: str, into: IO[bytes]) -> None:
    with closing(ProgressLine()) as progress:
        async with client.open("GET", route, None) as response:
            async for chunk in response.aiter_bytes():
                into.write(chunk)
                progress.show(f"Exporting: {into.tell() / 1e6:.0f} MB")


def _write_out(spool: IO[bytes], output: Path | None) -> None:
    if output:
        disk = os_errors("storage", "Cannot write {path}: {cause}.", path=output)
        with disk, output.open("wb") as file:
            shutil.copyfileobj(spool, file)
    elif sys.stdout.isatty():
        sys.stdout.writelines(printable(line.decode()) for line in spool)
    else:
        shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.buffer.flush()
