"""`claudex ask`."""

import os
import secrets
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, get_args
from urllib.parse import quote

import click
import trio
from msgspec.structs import replace

from claudex.cli.approvals import ApprovalPrompt
from claudex.cli.client import Client, connect, events
from claudex.cli.common import ENGINE, FOLDER, command, say, wait_for_signal
from claudex.cli.printer import Printer, print_json
from claudex.protocol import commands as c
from claudex.protocol.content import MAX_ATTACHMENT_BYTES
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Access
from claudex.settings import Settings
from claudex.web.looking import looking


@click.command()
@click.argument("prompt", nargs=-1)
@click.option("--engine", type=ENGINE, help="Default: the chat's last, or else the first.")
@click.option("--chat", metavar="ID", help="The chat to continue or create. Default: a new one.")
@click.option("--model", help="A model from the engine's own list.")
@click.option("--effort", help="An effort that the model offers.")
@click.option("--project", type=FOLDER, help="Work in this folder. Default: the chat's.")
@click.option("--access", type=click.Choice(get_args(Access)), help="Default: the chat's, or ask.")
@click.option(
    "--worktree", is_flag=True, help="Work on a new branch, in a git worktree of its own."
)
@click.option("--plan", is_flag=True, help="Ask for a plan before any change.")
@click.option("--attach", type=click.File("rb"), multiple=True, help="An image, PDF or text file.")
@click.option("--failover", is_flag=True, help="Move to the next engine if the allowance runs out.")
@click.option("--wait-for-reset", is_flag=True, help="Wait for a spent allowance to reset.")
@click.option(
    "--share/--no-share",
    default=None,
    help="Add the other engines' MCP servers, skills and instructions. Default: the chat's.",
)
@click.option("--no-stream", is_flag=True, help="Print the answer only once it is final.")
@click.option("--json", "as_json", is_flag=True, help="Print the finished turn as a JSON object.")
@click.option(
    "--events", "as_events", is_flag=True, help="Print its events as JSON, one to a line."
)
@command
async def ask(
    settings: Settings,
    prompt: tuple[str, ...],
    engine: str | None,
    chat: str | None,
    attach: tuple[BinaryIO, ...],
    no_stream: bool,
    as_json: bool,
    as_events: bool,
    wait_for_reset: bool,
    **choices: object,
) -> int:
    """Ask one question and print the answer. Without PROMPT, or in place of `-`, reads stdin."""
    if as_json and as_events:
        raise click.UsageError("Give --json or --events, not both.")
    message = " ".join(_read_stdin() if word == "-" else word for word in prompt or ("-",))
    fields = {name: choice for name, choice in choices.items() if choice is not None}
    fields |= {"chatId": chat or secrets.token_hex(4), "message": message}
    fields |= {"waitForReset": wait_for_reset}
    send: c.Send = c.parse(fields | {"provider": engine or settings.engines.default}, c.Send)
    async with connect(settings) as client:
        if chat and not engine and (last := await _last_engine(client, chat)):
            if last in settings.engines:
                send = replace(send, provider=last)
            else:
                say(f"The engine {last} has been removed. This chat goes on with {send.provider}.")
        send = replace(send, attachments=tuple([await _upload(client, file) for file in attach]))
        if client.mode == "demo":
            say("Demo mode: this answer is simulated. For the real engines, use --live.")
        printer = Printer(stream=not no_stream, text=not (as_json or as_events), events=as_events)
        report = partial(client.call, "POST", "/api/inbox/look")
        async with looking(report, send.chat_id) if sys.stderr.isatty() else nullcontext():
            ended = await _stream(client, send, printer)
        if as_json:
            print_json(await _stored_turn(client, send.chat_id, ended["turnId"]))
    if error := ended.get("error"):
        say(f"Error: {error['message']}")
    elif ended["status"] == "interrupted":
        say("Stopped.")
    elif ended["empty"]:
        say("The reply was empty.")
    if not chat:
        say(f"Continue with: claudex ask --{client.mode} --chat {send.chat_id}")
    return {"completed": 0, "interrupted": 130}.get(ended["status"], 1)


def _read_stdin() -> str:
    if sys.stdin.isatty():
        say("Type the prompt, then press Ctrl-D.")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal("bad_request", "Standard input is not UTF-8 text. Convert it.") from error


async def _last_engine(client: Client, chat_id: str) -> str | None:
    try:
        chat = await client.call("GET", f"/api/chats/{chat_id}?limit=5")
    except Refusal as refusal:
        if refusal.kind == "not_found":
            return None
        raise
    authors = [turn["provider"] for turn in chat["turns"] if turn["origin"] != "review"]
    return str(authors[-1]) if authors else None


async def _stored_turn(client: Client, chat_id: str, turn_id: str) -> dict[str, Any]:
    """It need not be the last: a queued message may have begun since."""
    for turn in (await client.call("GET", f"/api/chats/{chat_id}"))["turns"]:
        if turn["turnId"] == turn_id:
            return {"chatId": chat_id, **turn}
    raise Refusal("conflict", "Chat {chat_id} has just moved to another branch.", chat_id=chat_id)


async def _upload(client: Client, file: BinaryIO) -> str:
    name = quote(os.fsencode(Path(file.name).name), safe="")
    data = file.read(MAX_ATTACHMENT_BYTES + 1)
    uploaded = await client.call("POST", f"/api/attachments?name={name}", data)
    return str(uploaded["attachmentId"])


async def _stream(client: Client, send: c.Send, printer: Printer) -> dict[str, Any]:
    """Print the turn and return its last event. Ctrl-C stops the turn, not just the printing."""

    async def stop_on_signal() -> None:
        await wait_for_signal()
        await client.call("POST", f"/api/chats/{send.chat_id}/interrupt")

    ended: dict[str, Any] | None = None
    async with client.open("POST", "/api/chat", send) as response, trio.open_nursery() as nursery:
        nursery.start_soon(stop_on_signal)
        approvals = ApprovalPrompt(client, send.chat_id)
        nursery.start_soon(approvals.run)
        async for event in events(response):
            approvals.on_event(event)
            printer.show(event)
            ended = event if event["type"] == "turn.ended" else ended
            if event["type"] == "wait.updated":  # Unless another turn follows, it was cancelled.
                ended = None if event["wait"] else event | {"status": "interrupted"}
        nursery.cancel_scope.cancel()
    if not ended:
        raise Refusal(
            "unavailable",
            "The stream broke off. The reply is in chat {chat_id}.",
            chat_id=send.chat_id,
        )
    return ended
