"""From a client's command to the request that starts its turn."""

import time
from collections.abc import Mapping

from msgspec import UNSET
from msgspec.structs import replace

from claudex.actors import projects
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol.content import require_sendable
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.text import headline
from claudex.protocol.turn_request import Choice, TurnRequest, require_decided
from claudex.protocol.turns import Chat, Fallback, Pick
from claudex.protocol.workspace import Place
from claudex.protocol.worktree import Worktree
from claudex.store import chats, limits, rows, turns


async def chat_or_new(services: Services, chat_id: str) -> Chat:
    found = await services.history.ask(rows.find_chat, chat_id)
    return found or Chat(chat_id, "", None, time.time(), 0)


async def for_prompt(services: Services, prompt: c.Prompt) -> TurnRequest:
    chat = await projects.with_choice(await chat_or_new(services, prompt.chat_id), prompt)
    if prompt.parent_id is UNSET:
        require_decided(chat)
    elif chat.worktree:
        if worktree := await services.history.ask(chats.worktree_at, chat, prompt.parent_id):
            chat = chat.moved_to(worktree)
        elif prompt.compare and prompt.worktree:  # A race is run again from where it began.
            chat = chat.in_origin()
    if not chat.project and prompt.worktree:
        raise Refusal("bad_request", "A worktree needs a project. Choose a folder first.")
    if not chat.project and (prompt.plan or prompt.command or prompt.files):
        raise Refusal("bad_request", "Plans, commands and project files need a project.")
    engines = [Choice(prompt.provider, prompt.model, prompt.effort)]
    place = Place.of(chat, plan=prompt.plan)
    if prompt.compare:
        rival = prompt.rival or services.engines.after(prompt.provider)
        engines.append(await choice_for(services, chat.chat_id, rival, prompt.picks))
        if place and not prompt.worktree:  # In one folder they would edit over each other.
            place = replace(place, access="read")
    source = chat
    if chat.worktree and not await services.worktrees.is_ready(chat.worktree):
        source = chat.in_origin()
    attached = await projects.attachments(services, source, prompt, [e.provider for e in engines])
    require_sendable(attached, [engine.provider for engine in engines])
    title = chat.title or headline(prompt.message.strip() or attached[0].name, 60)
    worktrees: tuple[Worktree, ...] = ()
    if prompt.worktree and (prompt.compare or not chat.worktree):
        sides = [engine.provider if prompt.compare else "" for engine in engines]
        worktrees = await services.worktrees.plan(replace(source, title=title), sides)
        chat = chat.moved_to(worktrees[0])
    expansion = ""
    if prompt.command and prompt.parent_id is not UNSET:
        retried = (chat.chat_id, prompt.parent_id, prompt)
        expansion = await services.history.ask(turns.find_expansion, *retried)
    fallback = Fallback(prompt.failover, prompt.wait_for_reset, prompt.picks)
    return TurnRequest(
        prompt.message,
        tuple(engines),
        place,
        chat=replace(chat, title=title),
        parent_id=prompt.parent_id,
        request_id=prompt.request_id,
        command=None if expansion else prompt.command,
        expansion=expansion,
        attachments=attached,
        fallback=Fallback() if prompt.compare else fallback,
        worktrees=worktrees,
    )


async def for_compaction(services: Services, command: c.Compact) -> TurnRequest:
    chat = require_decided(await services.history.ask(rows.get_chat, command.chat_id))
    if not (engine := services.engines[command.provider]).abilities.compact:
        raise Refusal("conflict", "{name} cannot compact a conversation.", name=engine.name)
    message, choice = f"/compact {command.focus}".strip(), Choice(command.provider, command.model)
    return TurnRequest(message, (choice,), Place.of(chat), "compact", command="compact")


async def choice_for(
    services: Services, chat_id: str, provider: Provider, picks: Mapping[Provider, Pick]
) -> Choice:
    """How to use an engine that the prompt was not addressed to."""
    pick = picks.get(provider) or await services.history.browse(limits.last_pick, chat_id, provider)
    return Choice(provider, pick.model, pick.effort)
