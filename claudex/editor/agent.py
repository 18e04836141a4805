"""The protocol's methods, and the sessions that the editor has open."""

import os
import secrets
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

import trio

from claudex import __version__
from claudex.editor import prompts
from claudex.editor import requests as r
from claudex.editor.link import Found, Link
from claudex.editor.options import Choices
from claudex.editor.rpc import Handler, Json, Peer, Reply
from claudex.editor.session import Session
from claudex.engines.acp import wire
from claudex.protocol.failures import Refusal

_PAGE = 200
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
}

Find = Callable[[], AbstractAsyncContextManager[Found]]


async def serve(peer: Peer, find: Find, defaults: Choices) -> None:
    """Until the editor hangs up."""
    async with trio.open_nursery() as nursery:
        await peer.serve(_Agent(peer, find, defaults, nursery).methods())
        nursery.cancel_scope.cancel()


class _Agent:
    def __init__(self, peer: Peer, find: Find, defaults: Choices, nursery: trio.Nursery) -> None:
        self._peer = peer
        self._defaults = defaults
        self._nursery = nursery
        self._link = Link(nursery, find, self._hear, self._link_lost)
        self._sessions: dict[str, Session] = {}

    def methods(self) -> dict[str, tuple[type, Handler]]:
        return {
            "initialize": (r.Initialize, self._initialize),
            "session/new": (r.NewSession, self._new),
            "session/load": (r.LoadSession, self._load),
            "session/resume": (r.LoadSession, self._resume),
            "session/list": (r.ListSessions, self._list),
            "session/close": (r.InSession, self._close),
            "session/set_config_option": (r.SetOption, self._set_option),
            "session/prompt": (r.Prompt, self._prompt),
            "session/cancel": (r.InSession, self._cancel),
        }

    async def _initialize(self, asked: r.Initialize, reply: Reply) -> None:
        about = {"name": "claudex", "title": "Claudex", "version": __version__}
        await reply(
            {
                "protocolVersion": wire.VERSION,
                "agentCapabilities": _CAPABILITIES,
                "agentInfo": about,
                "authMethods": [],
            }
        )

    async def _new(self, asked: r.NewSession, reply: Reply) -> None:
        project = await self._link.call("GET", f"/api/project?{urlencode({'path': asked.cwd})}")
        session = self._add(chat_id := secrets.token_hex(8), project["path"])
        offered = await session.open(replay=True, mcp_servers=len(asked.mcp_servers))
        await reply({"sessionId": chat_id, "configOptions": offered})
        await session.announce_commands()

    async def _load(self, asked: r.LoadSession, reply: Reply, *, replay: bool = True) -> None:
        """A chat stays in its own folder, or in none, wherever the editor is."""
        chat = await self._link.call("GET", f"/api/chats/{asked.session_id}?limit=1")
        if before := self._sessions.get(asked.session_id):
            await before.close()
        session = self._add(asked.session_id, chat["project"])
        offered = await session.open(replay=replay, mcp_servers=len(asked.mcp_servers))
        await reply({"configOptions": offered})
        await session.announce_commands()

    async def _resume(self, asked: r.LoadSession, reply: Reply) -> None:
        await self._load(asked, reply, replay=False)

    async def _list(self, asked: r.ListSessions, reply: Reply) -> None:
        """A plain chat has no folder, so it is listed in the home folder."""
        folder = asked.cwd and await trio.to_thread.run_sync(os.path.realpath, asked.cwd)
        cursor = asked.cursor
        while True:
            query = urlencode({"limit": _PAGE} | ({"before": cursor} if cursor else {}))
            chats = (await self._link.call("GET", f"/api/chats?{query}"))["chats"]
            found = [each for each in map(_listed, chats) if folder in (None, each["cwd"])]
            cursor = repr(chats[-1]["updatedAt"]) if len(chats) == _PAGE else None
            if found or not cursor:
                return await reply({"sessions": found, "nextCursor": cursor})

    async def _close(self, asked: r.InSession, reply: Reply) -> None:
        await self._session(asked).close()
        self._sessions.pop(asked.session_id, None)
        await reply({})

    async def _set_option(self, asked: r.SetOption, reply: Reply) -> None:
        session = self._session(asked)
        await reply({"configOptions": await session.choose(asked.config_id, asked.value)})
        await session.announce_commands()

    async def _prompt(self, asked: r.Prompt, reply: Reply) -> None:
        await reply(
            {"stopReason": await self._session(asked).prompt(prompts.written(asked.prompt))}
        )

    async def _cancel(self, asked: r.InSession, reply: Reply) -> None:
        await self._session(asked).cancel()
        await reply({})

    def _add(self, chat_id: str, folder: str | None) -> Session:
        ends = (self._link, self._peer, self._nursery)
        self._sessions[chat_id] = Session(chat_id, folder, self._defaults, *ends)
        return self._sessions[chat_id]

    def _session(self, asked: r.InSession) -> Session:
        if asked.session_id not in self._sessions:
            raise Refusal("not_found", "The session {id} is not open.", id=asked.session_id)
        return self._sessions[asked.session_id]

    async def _hear(self, event: Json) -> None:
        if event["type"] == "engines.updated":
            for each in self._sessions.values():
                self._nursery.start_soon(each.refresh)
        elif session := self._sessions.get(event.get("chatId", "")):
            try:
                await session.hear(event)
            except Refusal:
                session.link_lost()

    def _link_lost(self) -> None:
        for session in self._sessions.values():
            session.link_lost()


def _listed(chat: Json) -> Json:
    updated = datetime.fromtimestamp(chat["updatedAt"], UTC).isoformat()
    folder = chat["project"] or str(Path.home())
    return {
        "sessionId": chat["chatId"],
        "cwd": folder,
        "title": chat["title"],
        "updatedAt": updated,
    }
