"""One of the editor's sessions, which is a chat: its choices, its prompts and its events."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import get_args
from urllib.parse import quote, urlencode

import msgspec
import trio
from msgspec.structs import replace

from claudex.editor import options, updates
from claudex.editor.link import Link, lost
from claudex.editor.options import Choices
from claudex.editor.prompts import Written
from claudex.editor.rpc import Json, Peer
from claudex.editor.transcript import Transcript
from claudex.protocol import events as ev
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.turns import Pick, Turn
from claudex.web.looking import looking

_TURN_EVENTS = {kind.__struct_config__.tag: kind for kind in get_args(ev.Event)}


@dataclass(eq=False)
class _Prompt:
    """A prompt of the editor's that is still owed its answer. A failover adds a turn to it."""

    request_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    over: trio.Event = field(default_factory=trio.Event)
    turn_id: str | None = None
    ended: ev.TurnEnded | None = None
    cancelled: bool = False

    def started(self, turn: Turn) -> bool:
        """Whether the turn is this prompt's. Any other that follows its own ends it."""
        if own := (turn.request_id or "").startswith(self.request_id):
            self.turn_id, self.ended = turn.turn_id, None
        else:
            self.chat_is_idle()
        return own

    def saw(self, event: ev.Event) -> None:
        if isinstance(event, ev.TurnEnded) and event.turn_id == self.turn_id:
            self.ended = event

    def chat_is_idle(self) -> None:
        if self.ended:
            self.over.set()

    def cancel(self) -> None:
        self.cancelled = True


class Session:
    def __init__(
        self,
        chat_id: str,
        folder: str | None,
        choices: Choices,
        link: Link,
        peer: Peer,
        nursery: trio.Nursery,
    ) -> None:
        self._id = chat_id
        self._folder = folder
        self._choices = choices
        self._link = link
        self._nursery = nursery
        self._shown = Transcript(chat_id, peer, link, nursery)
        self._chat: Json | None = None  # As the API last gave it. The first prompt creates it.
        self._watching: trio.Event | None = None  # Set once the snapshot has been shown.
        self._replay = True
        self._prompt: _Prompt | None = None
        self._names: dict[Provider, str] = {}
        self._infos: dict[Provider, EngineInfo] = {}
        self._picks: dict[Provider, Pick] = {}
        self._offered: list[Json] = []
        self._remarks: list[Json] = []

    async def open(self, *, replay: bool, mcp_servers: int) -> list[Json]:
        """Gives the config options."""
        if mcp_servers:
            text = "The editor's MCP servers are not passed on: each engine uses its own."
            self._remarks.append(updates.remark(text))
        self._replay = replay
        await self._watch()
        self._replay = True
        await self._learn()
        return self._offer()

    async def close(self) -> None:
        self._shown.withdraw()
        await self.cancel()
        if self._prompt:
            await self._prompt.over.wait()
        await self._link.tell(type="unwatch", chatId=self._id)

    async def choose(self, option_id: str, value: str) -> list[Json]:
        await self._watch()
        choices = options.changed(self._choices, self._offered, option_id, value)
        if self._chat and choices.access != self._chat["access"]:
            await self._link.call("PATCH", f"/api/chats/{self._id}", {"access": choices.access})
        self._choices = choices
        self._picks[choices.provider] = Pick(choices.model, choices.effort)
        await self._learn()
        return self._offer()

    async def refresh(self) -> None:
        """After a change of engine, or of engines, that the editor did not make."""
        with suppress(Refusal):
            await self._learn()
            await self._offer_anew()
            await self.announce_commands()

    async def announce_commands(self) -> None:
        commands = [
            {"name": skill.name, "description": skill.description} for skill in self._info.commands
        ]
        await self._shown.send(
            {"sessionUpdate": "available_commands_update", "availableCommands": commands}
        )

    async def prompt(self, written: Written) -> str:
        """Gives the reason for which it stopped, or raises the turn's failure."""
        if self._prompt:
            raise Refusal("busy", "This chat is still answering. Wait for it, or stop it first.")
        self._prompt = prompt = _Prompt()
        try:
            async with looking(lambda look: self._link.tell(type="look", **look), self._id):
                await self._send(prompt, written)
        except Refusal:
            if not prompt.cancelled:
                raise
        finally:
            self._prompt = None
            prompt.over.set()
        if prompt.cancelled or (prompt.ended and prompt.ended.status == "interrupted"):
            return "cancelled"
        if not prompt.ended:
            raise lost()
        if prompt.ended.error:
            raise Refusal.from_failure(prompt.ended.error)
        return "end_turn"

    async def cancel(self) -> None:
        """Only a turn that the editor asked for. One still on its way stops as it starts."""
        if prompt := self._prompt:
            prompt.cancel()
            if prompt.turn_id:
                await self._interrupt()

    async def hear(self, event: Json) -> None:
        if event["type"] == "chat.snapshot":
            await self._on_snapshot(event["chat"])
        elif event["type"] == "chat.updated":
            await self._on_chat(event["chat"])
        elif event["type"] == "chat.deleted":
            self._chat = None
        elif kind := _TURN_EVENTS.get(event["type"]):
            await self._on_turn_event(msgspec.convert(event, kind))

    def link_lost(self) -> None:
        self._shown.withdraw()
        watching, self._watching = self._watching, None
        if watching is not None:
            watching.set()
        if self._prompt:
            self._prompt.over.set()

    @property
    def _info(self) -> EngineInfo:
        return self._infos.get(self._choices.provider) or EngineInfo(self._choices.provider, "")

    async def _send(self, prompt: _Prompt, written: Written) -> None:
        await self._watch()
        fields: Json = msgspec.to_builtins(self._choices)
        if self._chat:  # The page may have changed either since.
            del fields["access"]
        else:
            fields["project"] = self._folder
        first = written.message.split(maxsplit=1)[:1]
        command = next((s.name for s in self._info.commands if [f"/{s.name}"] == first), None)
        uploads = [
            await self._link.call("POST", f"/api/attachments?name={quote(name, safe='')}", data)
            for name, data in written.files
        ]
        fields |= {"chatId": self._id, "requestId": prompt.request_id, "message": written.message}
        fields |= {"command": command, "attachments": [each["attachmentId"] for each in uploads]}
        fields["picks"] = {key: pick for key, pick in self._picks.items() if key in self._names}
        if not prompt.cancelled:
            remarks, self._remarks = self._remarks, []
            await self._shown.send(*remarks)
            await self._link.send(fields)
            await prompt.over.wait()

    async def _interrupt(self) -> None:
        with suppress(Refusal):
            await self._link.call("POST", f"/api/chats/{self._id}/interrupt")

    async def _watch(self) -> None:
        if (watching := self._watching) is None:
            self._watching = watching = trio.Event()
            try:
                await self._link.tell(type="watch", chatId=self._id)
            except BaseException:
                self.link_lost()
                raise
        await watching.wait()
        if self._watching is None:
            raise lost()

    async def _learn(self) -> None:
        """Which engines there are now, and what the chosen one offers."""
        listed = (await self._link.call("GET", "/api/engines"))["engines"]
        self._names = {engine["provider"]: engine["name"] for engine in listed}
        if self._choices.provider not in self._names:
            self._choose_engine(listed[0]["provider"], Pick())
        provider, access = self._choices.provider, self._choices.access
        query = urlencode({"project": self._folder, "access": access} if self._folder else {})
        with suppress(Refusal):  # A prompt will say what is wrong.
            described = await self._link.call("GET", f"/api/engines/{provider}?{query}")
            self._infos[provider] = msgspec.convert(described, EngineInfo)

    def _offer(self) -> list[Json]:
        self._offered = options.listed(self._choices, self._names, self._infos)
        return self._offered

    async def _offer_anew(self) -> None:
        if (before := self._offered) and self._offer() != before:
            await self._shown.send(
                {"sessionUpdate": "config_option_update", "configOptions": self._offered}
            )

    def _choose_engine(self, provider: Provider, pick: Pick) -> None:
        self._choices = replace(
            self._choices, provider=provider, model=pick.model, effort=pick.effort
        )

    async def _on_snapshot(self, chat: Json | None) -> None:
        if chat:
            if chat["turns"] and not self._offered:
                last = chat["turns"][-1]
                self._choose_engine(last["provider"], Pick(last["model"], last["effort"]))
            await self._shown.catch_up(chat, replay=self._replay)
            await self._on_chat(chat)
        if self._watching is not None:
            self._watching.set()

    async def _on_chat(self, chat: Json) -> None:
        before, self._chat, self._folder = self._chat, chat, chat["project"]
        if not before or before["title"] != chat["title"]:
            await self._shown.send({"sessionUpdate": "session_info_update", "title": chat["title"]})
        planning = self._choices.plan and bool(self._folder)
        self._choices = replace(self._choices, access=chat["access"], plan=planning)
        await self._offer_anew()
        if self._prompt and not chat["busy"]:
            self._prompt.chat_is_idle()

    async def _on_turn_event(self, event: ev.Event) -> None:
        prompt = self._prompt
        if isinstance(event, ev.TurnStarted):
            turn, own = event.turn, bool(prompt and prompt.started(event.turn))
            if not self._shown.is_rival(turn):
                await self._shown.begin(turn, asked_here=own)
            leads = turn.origin in ("user", "failover") and not turn.rival_id
            if leads and turn.provider != self._choices.provider:  # As the page follows the chat.
                self._choose_engine(turn.provider, Pick(turn.model, turn.effort))
                await self._offer_anew()
                self._nursery.start_soon(self.refresh)
            if prompt and own and prompt.cancelled:
                await self._interrupt()
        elif isinstance(event, ev.ApprovalResolved) and event.approval.kind == "plan":
            planning = self._choices.plan and event.approval.status != "allowed"
            self._choices = replace(self._choices, plan=planning)
            await self._offer_anew()
        await self._shown.show(event.turn_id, event)
        if prompt:
            prompt.saw(event)
