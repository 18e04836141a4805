"""A chat's background commands: which still run, and how the others ended."""

from contextlib import suppress

from claudex.actors.chat.feed import Feed
from claudex.actors.services import Services
from claudex.protocol.events import BackgroundUpdated, Noticed
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Background
from claudex.protocol.parts import CommandEnd, Notice
from claudex.protocol.records import Provider
from claudex.protocol.turns import BackgroundCommand, LateAction
from claudex.store.background import end_commands
from claudex.store.turns import add_notice


class BackgroundCommands:
    def __init__(self, chat_id: str, services: Services, feed: Feed) -> None:
        self._chat_id = chat_id
        self._services = services
        self._feed = feed
        self._running: dict[Provider, tuple[BackgroundCommand, ...]] = {}
        self._unsaved: dict[str, CommandEnd] = {}  # By action. Its turn may not be stored yet.

    @property
    def listed(self) -> list[BackgroundCommand]:
        return [command for commands in self._running.values() for command in commands]

    def any_of(self, provider: Provider) -> bool:
        return bool(self._running.get(provider))

    def stop(self, command_id: str) -> None:
        for command in self.listed:
            if command.command_id == command_id:
                return self._services.pool.stop_command(self._chat_id, command)
        raise Refusal("not_found", "That command is no longer running.")

    async def update(self, news: Background) -> None:
        before, self._running[news.provider] = self._running.get(news.provider, ()), news.commands
        left = {command.command_id for command in news.commands}
        gone = [
            CommandEnd(old.action_id, "stopped") for old in before if old.command_id not in left
        ]
        self._unsaved |= {end.action_id: end for end in (*gone, *news.ended)}
        ended = await self._save(last_try=False)
        if not ended and news.commands != before:
            self._feed.add("", BackgroundUpdated(self.listed))
        if news.notice:
            for turn_id in dict.fromkeys(late.turn_id for late in ended):
                await self._explain(turn_id, news.notice)

    async def turns_stored(self) -> None:
        """Every turn is in the store, so an end that finds no action there never will."""
        await self._save(last_try=True)

    async def _explain(self, turn_id: str, notice: Notice) -> None:
        with suppress(Refusal):
            await self._services.history.ask(add_notice, self._chat_id, turn_id, notice)
        self._feed.add(turn_id, Noticed(notice))

    async def _save(self, *, last_try: bool) -> list[LateAction]:
        """Gives the actions that this changed, and announces them."""
        ended: list[LateAction] = []
        if self._unsaved:
            with suppress(Refusal):  # The disk is full. It is tried again.
                ends = dict(self._unsaved)
                ended = await self._services.history.ask(end_commands, self._chat_id, ends)
                for action_id in ends if last_try else (late.action.action_id for late in ended):
                    del self._unsaved[action_id]
        if ended:
            self._feed.add("", BackgroundUpdated(self.listed, ended))
        return ended
