"""A chat and the CLIs' own sessions: which there are, which have grown, and handing one back."""

import uuid

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors import handoff_packer, projects
from claudex.actors.gateway import Gateway
from claudex.actors.services import Services
from claudex.protocol import handoff
from claudex.protocol.failures import Refusal, failure
from claudex.protocol.machine import Job
from claudex.protocol.records import Provider
from claudex.protocol.turn_request import require_decided
from claudex.protocol.workspace import Place
from claudex.store import rows
from claudex.store.handoffs import read_branch
from claudex.transfer.sessions import Sessions, read_errors
from claudex.transfer.store import Terminal, put_terminal, read_terminals

NOTE = (
    "[From Claudex] The conversation above was carried over to this terminal. Some of its replies "
    "may have come from another model. This note needs no answer."
)


def sessions_of(services: Services) -> Sessions:
    return Sessions(services.engines, services.environment)


async def listed(
    services: Services, limit: int | None = None, before: str | None = None, words: str = ""
) -> dict[str, object]:
    """Those whose title or folder has the words. With a limit, `next` is the next `before`."""
    terminals = await services.history.ask(read_terminals)
    chats = {(known.provider, known.session_id): known.chat_id for known in terminals}
    sessions, wanted = sessions_of(services), words.casefold().split()

    def page() -> dict[str, object]:
        shown: list[dict[str, object]] = []
        last = None
        for position, session in sessions.heads(before):
            trio.from_thread.check_cancelled()
            chat_id = chats.get((session.provider, session.session_id))
            about = f"{session.title} {session.project or ''}".casefold()
            if (chat_id or not session.hidden) and all(word in about for word in wanted):
                if len(shown) == limit:
                    return {"sessions": shown, "next": last}
                fields, last = msgspec.to_builtins(session), position
                del fields["path"], fields["hidden"]
                shown.append(fields | {"chatId": chat_id})
        return {"sessions": shown} | ({"next": None} if limit else {})

    return await trio.to_thread.run_sync(page)


async def of_chat(services: Services, chat_id: str) -> list[dict[str, object]]:
    sessions = sessions_of(services)

    def shown(known: Terminal) -> dict[str, object]:
        grown = sessions.has_grown(known.provider, known.session_id, known.path, known.reached)
        return _public(sessions, known) | {"grown": grown}

    await services.history.ask(rows.get_chat, chat_id)
    terminals = await services.history.ask(read_terminals, chat_id)
    readable = (known for known in terminals if sessions.reads(known.provider))
    return [await trio.to_thread.run_sync(shown, known) for known in readable]


async def hand_back(gateway: Gateway, chat_id: str, provider: Provider) -> dict[str, object]:
    """The new session is recorded as a terminal's and never as an anchor, so we never resume it."""
    services, sessions = gateway.services, sessions_of(gateway.services)
    if services.simulated:
        raise Refusal(
            "conflict", "The demo has no real CLI to hand back to. Start Claudex with --live."
        )
    sessions.require(provider)
    async with gateway.chats.exclusive(chat_id):
        job = await _job(services, chat_id, provider)
        made = await services.pool.run_alone(
            await handoff_packer.packed_for_terminal(services, job)
        )
        if not made.anchor:
            raise Refusal.from_failure(
                made.error or failure(job.engine, "other", "It made no session")
            )
        terminal = await trio.to_thread.run_sync(_read_back, sessions, job, made.anchor.session)
        await services.history.ask(put_terminal, terminal)
    return _public(sessions, terminal)


async def _job(services: Services, chat_id: str, provider: Provider) -> Job:
    chat = require_decided(await services.history.ask(rows.get_chat, chat_id))
    plan = handoff.rebuild(await services.history.browse(read_branch, chat_id, chat.head))
    if not plan.exchanges:
        raise Refusal("conflict", "This chat has nothing to hand back yet.")
    workspace = None
    if chat.project:  # The terminal loads the folder's configuration and instructions by itself.
        found = await projects.workspace(services, Place(chat.project, "ask"), provider)
        workspace = replace(found, trusted=False, instructions="", reads_instructions=False)
    turn_id, engine = uuid.uuid4().hex, services.engines[provider].identity
    return Job(chat_id, turn_id, engine, NOTE, plan, task="hand_back", workspace=workspace)


def _read_back(sessions: Sessions, job: Job, session_id: str) -> Terminal:
    """Read the session back, to see that it is on disk and to know its prompts from new ones."""
    session = sessions.find(job.provider, session_id)
    reader = sessions.reader(session)
    with read_errors(session.path):
        keys = [imported.turn.turn_id for imported in reader.turns() if imported]
    turn_ids = [exchange.turn_id for exchange in job.plan.exchanges]
    carried = dict.fromkeys(keys, turn_ids[-1])
    if len(keys) == len(turn_ids) + 1:  # Then a rewind in the terminal can be followed too.
        carried |= zip(keys, turn_ids, strict=False)
    place = (session.project, session.path, reader.files[-1].offset)
    return Terminal(job.provider, session_id, job.chat_id, *place, carried)


def _public(sessions: Sessions, known: Terminal) -> dict[str, object]:
    command = sessions.command(known.provider, known.session_id, known.folder)
    return {"provider": known.provider, "sessionId": known.session_id, "command": command}
