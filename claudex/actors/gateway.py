"""The way in: takes a command to whoever answers it."""

from pathlib import Path
from typing import Any, assert_never

import trio

from claudex.actors import changes, handoff_packer, projects, sharing
from claudex.actors.activity import Activity
from claudex.actors.chats import Chats
from claudex.actors.edge import EVERY_CHAT, Attach, Detach
from claudex.actors.inbox import Inbox
from claudex.actors.mailbox import Listener
from claudex.projects import files, project
from claudex.protocol import commands as c
from claudex.protocol.workspace import Place
from claudex.store import facts, rules
from claudex.store.chats import read_chats
from claudex.store.handoffs import rewrite_summary
from claudex.store.search import search_page


class Gateway:
    def __init__(self, chats: Chats) -> None:
        self.chats = chats
        self.services = chats.services
        self.inbox = Inbox(chats)
        self.mode = "demo" if self.services.simulated else "live"

    def parse(self, fields: object, kind: Any, *, strict: bool = True) -> Any:
        """As `commands.parse`, which cannot know whether there is such an engine."""
        command = c.parse(fields, kind, strict=strict)
        for field in ("provider", "rival"):
            if provider := getattr(command, field, None):
                self.services.engines.require(provider)
        for provider in getattr(command, "picks", ()):
            self.services.engines.require(provider)
        return command

    async def perform(self, command: c.AnyCommand, listener: Listener | None = None) -> Any:
        """Raises Refusal. The events of a send, or of a watched chat, go to `listener`."""
        self.chats.require_running()
        services, history = self.services, self.services.history
        match command:
            case c.ChatCommand():
                return await self.chats.ask(command.chat_id, command, listener)
            case c.Unwatch(chat_id):
                await services.edge.mailbox.send(Detach(chat_id), None, listener)
            case c.ListChats(before, limit, archived):
                chats = await history.browse(read_chats, before, limit, archived)
                busy = await services.activity.busy_chats()
                return {"chats": [busy.get(chat.chat_id, Activity()).shown(chat) for chat in chats]}
            case c.Search(query, offset, limit):
                return await history.browse(search_page, query, offset, limit)
            case c.ListEngines():
                return services.engines.public()
            case c.GetEngine(provider, path, access, share):
                place = Place(path, access or "ask") if path else None
                workspace = await projects.workspace(services, place, provider) if place else None
                shared = share and (await sharing.gather(services, provider, workspace))[0]
                skills = shared.skills if shared else None
                return await services.pool.describe(provider, workspace, skills)
            case c.GetAllowances():
                return await history.ask(facts.read_allowances, list(services.engines))
            case c.GetInbox():
                return {"items": await self.inbox.items()}
            case c.MarkSeen(chat_id, build_id):
                return {"seen": await self.inbox.mark_seen(chat_id, build_id)}
            case c.Look():
                await self.inbox.look(command)
            case c.GetDiff():
                return await changes.diff(services, command)
            case c.GetWorkingDiff():
                return await changes.working_diff(services, command)
            case c.PreviewUndo():
                return await changes.preview_undo(services, command)
            case c.Undo() | c.Redo():
                async with self.chats.exclusive(command.chat_id):
                    await changes.undo_or_redo(services, command)
            case c.PreviewHandoff():
                return await handoff_packer.preview(services, command)
            case c.GetHandoff():
                return await handoff_packer.told(services, command)
            case c.Summarise(chat_id):
                async with self.chats.exclusive(chat_id):
                    return await handoff_packer.summarise_now(services, command)
            case c.EditSummary(chat_id, summary_id, text):
                async with self.chats.exclusive(chat_id):
                    return await history.ask(rewrite_summary, chat_id, summary_id, text)
            case c.GetProject(path):
                return await projects.describe(services, path)
            case c.Trust():
                return await projects.trust(services, command)
            case c.ListRules(path, chat_id):
                path = path and await trio.to_thread.run_sync(project.locate, path)
                return {"rules": await history.ask(rules.list_rules, path, chat_id)}
            case c.RemoveRule(rule_id):
                await history.erase(rules.remove_rule, rule_id)
            case c.ListFolders(path):
                return await trio.to_thread.run_sync(project.list_folders, path)
            case c.FindFiles(path, query):
                folder = Path(await trio.to_thread.run_sync(project.locate, path))
                return await trio.to_thread.run_sync(files.find_files, folder, query)
            case _:
                assert_never(command)
        return {}

    async def connect(self, listener: Listener) -> None:
        """Tell the listener of every change to the list of chats."""
        await self.services.edge.mailbox.send(Attach(EVERY_CHAT), None, listener)

    async def disconnect(self, listener: Listener) -> None:
        listener.close()
        with trio.move_on_after(1, shield=True):
            await self.services.edge.mailbox.send(Detach(), None, listener)
