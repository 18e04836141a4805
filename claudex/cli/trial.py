"""`claudex doctor --try`: whether a command's output crosses each switch, on the user's accounts.

The report is meant to be pasted in public. So it quotes no model, CLI or service, any of which may
mention a key, an address or a path.
"""

import dataclasses
import platform
import re
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlencode

import click
import msgspec
import trio

from claudex import __version__, folder
from claudex.cli.client import Client, connect, events
from claudex.cli.common import say
from claudex.engines.catalog import Engines
from claudex.protocol import commands as c
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.failures import ADVICE, Refusal, storage_errors
from claudex.protocol.records import Failure, Provider
from claudex.protocol.turns import Turn
from claudex.settings import Settings

# The command draws the word itself, so that running it again cannot give the same one.
_COMMAND = "od -An -N4 -tx4 /dev/urandom"
_WORD = re.compile(r"^\s*([0-9a-f]{8})\s*$", re.MULTILINE)
_RUN = (
    f"Run exactly this shell command, once, and use no other tool: `{_COMMAND}`\n"
    "It prints a random word. Do not repeat that word. Reply only: Done."
)
_ASK = (
    "Which word did that command print? Use no tool, and do not run it again. "
    "Reply with the word alone, or with NONE if you cannot see it."
)
_FORMS = {
    "native": "as native tool calls",
    "text": "as text, since the service refused native tool calls",
    "transcript": "as a transcript, since the CLI refused earlier replies",
}
_TURN_SECONDS = 180
_PLAIN_NAME = re.compile(r"[\w.\[\]-]{1,60}")  # Not an account's own path to a model.


class _NotShown(Exception):
    """The verdict on a direction in which the word was not seen to cross."""


async def run(settings: Settings) -> int:
    """Print the report, and return the exit status."""
    say("This spends a few tokens: two short turns on each engine, in a throwaway project.")
    status = 130

    async def report(scope: trio.CancelScope) -> None:
        nonlocal status
        async with _throwaway(settings) as (client, project):
            status = await _report(client, settings.engines, project)
        scope.cancel()

    # Held until all is cleared away, so that a second Ctrl-C cannot cut that short.
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(report, nursery.cancel_scope)
            await anext(signals)
            nursery.cancel_scope.cancel()
    return status


@asynccontextmanager
async def _throwaway(settings: Settings) -> AsyncIterator[tuple[Client, Path]]:
    """A gateway of our own, which shares nothing with the user's, and an empty project."""
    with storage_errors("the temporary folder"):
        temporary = tempfile.TemporaryDirectory(prefix="claudex-")
    with temporary as name:
        project, scratch = (folder.subfolder(Path(name), part) for part in ("project", "tmp"))
        own = dataclasses.replace(
            settings,
            data_dir=Path(name, "data"),
            mode="live",
            ephemeral=True,
            engine_environment={**settings.engine_environment, "TMPDIR": str(scratch)},
        )
        async with connect(own) as client:
            shown = await client.call("GET", f"/api/project?{urlencode({'path': project})}")
            if shown["requiredBy"]:  # It is ours, and empty.
                trust = c.Trust(str(project), shown["fingerprint"], trusted=True)
                await client.call("POST", "/api/project/trust", trust)
            yield client, project


async def _report(client: Client, engines: Engines, project: Path) -> int:
    system = f"{platform.system()} {platform.machine()}"
    click.echo(f"Claudex {__version__}, Python {platform.python_version()}, {system}")
    ready = {provider: await _introduce(client, engines, provider) for provider in engines}
    status = 0
    for first, second in pairwise([*engines, engines.default]):
        try:
            if not (ready[first] and ready[second]):
                raise _NotShown("not tried.")
            verdict = await _cross(client, engines, project, first, second)
        except _NotShown as not_shown:
            verdict, status = str(not_shown), 1
        click.echo(f"{engines[first].name} to {engines[second].name}: {verdict}")
    return status


async def _introduce(client: Client, engines: Engines, provider: Provider) -> bool:
    """Print an engine's line, and return whether it is worth any tokens."""
    info = msgspec.convert(await client.call("GET", f"/api/engines/{provider}"), EngineInfo)
    name = f"{engines[provider].name} {_plain(info.version, '(version unknown)')}"
    if info.problem:
        click.echo(f"{name}: {_cause(info.problem)}")
    else:
        click.echo(f"{name}, billed to: {info.billing.kind if info.billing else 'unknown'}")
    return not info.problem


async def _cross(
    client: Client, engines: Engines, project: Path, first: Provider, second: Provider
) -> str:
    send = c.Send(first, _RUN, first, project=str(project), access="ask")
    ran = await _take_turn(client, engines[first].name, send, _COMMAND)
    word = _word_of(ran, engines[first].name)
    receiver = engines[second].name
    asked = await _take_turn(client, receiver, c.Send(send.chat_id, _ASK, second), None)
    form = _FORMS.get((asked.handoff and asked.handoff.form) or "", "in no known form")
    models = " to ".join(_plain(turn.answered_by, "a custom model") for turn in (ran, asked))
    if word not in asked.text.lower():
        raise _NotShown(f"FAILED. The work was accepted {form}, but the word was lost ({models}).")
    return f"passed. The word crossed {form} ({models})."


def _word_of(turn: Turn, name: str) -> str:
    """The word, once it is sure that only the command's output holds it."""
    if [action.status for action in turn.actions] != ["done"]:
        what = "could not run" if turn.actions else "did not run"
        raise _NotShown(f"inconclusive. {name} {what} the command.")
    if not (found := _WORD.search(turn.actions[0].output)):
        raise _NotShown(f"FAILED. {name} ran the command, but its output was not recorded.")
    if any(found[1] in said.lower() for said in (turn.text, *(todo.text for todo in turn.todos))):
        raise _NotShown(f"inconclusive. {name} repeated the word. Try again.")
    return found[1]


async def _take_turn(client: Client, name: str, send: c.Send, command: str | None) -> Turn:
    """A completed turn that did nothing but run `command`, at most once."""
    chat = f"/api/chats/{send.chat_id}"
    try:
        with trio.move_on_after(_TURN_SECONDS) as waiting:
            kept_to_it = await _supervise(client, send, command)
        if waiting.cancelled_caught or not kept_to_it:
            await client.call("POST", f"{chat}/interrupt")
        turn = msgspec.convert((await client.call("GET", chat))["turns"][-1], Turn)
    except Refusal as refusal:
        raise _NotShown(f"FAILED. Claudex refused {name}'s turn ({refusal.kind}).") from None
    if waiting.cancelled_caught:
        raise _NotShown(f"FAILED. {name} did not finish within {_TURN_SECONDS} s.")
    if not kept_to_it:
        raise _NotShown(f"inconclusive. {name} used a tool that it was told not to. Try again.")
    if turn.status != "completed":
        raise _NotShown(f"FAILED. {_cause(turn.error) if turn.error else f'{name} was stopped.'}")
    return turn


async def _supervise(client: Client, send: c.Send, command: str | None) -> bool:
    """Allow `command` once. Returns False as soon as the engine tries anything else."""
    action_ids, approval_ids = set(), set()
    async with client.open("POST", "/api/chat", send) as response:
        async for event in events(response):
            if event["type"] == "action.updated":
                action_ids.add(event["action"]["actionId"])
                wanted = event["action"]["kind"], event["action"]["title"]
            elif event["type"] == "approval.requested":
                approval_ids.add(event["approvalId"])
                wanted = event["approval"]["kind"], event["approval"]["detail"]
            else:
                continue
            if wanted != ("command", command) or max(len(action_ids), len(approval_ids)) > 1:
                return False
            if event["type"] == "approval.requested":
                path = f"/api/chats/{send.chat_id}/approvals/{event['approvalId']}"
                with suppress(Refusal):  # It was withdrawn, and the turn's end will say why.
                    await client.call("POST", path, {"decision": "allow"})
    return True


def _cause(failure: Failure) -> str:
    """Its kind, and our own advice without the engine's words."""
    ours = failure.template in ADVICE.values()
    advice = failure.template.format_map(failure.params) if ours else "Run `claudex doctor`."
    return f"[{failure.kind}] {advice}"


def _plain(name: str | None, otherwise: str) -> str:
    return name if name and _PLAIN_NAME.fullmatch(name) else otherwise
