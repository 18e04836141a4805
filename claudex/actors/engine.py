"""The EngineActor: one protocol machine, and the one process at a time that it asks for."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, assert_never

import trio

from claudex.actors import cards
from claudex.actors.mailbox import Lull, Mailbox, Promise, gone
from claudex.actors.pipes import Pipes, ProcessEvent
from claudex.actors.read_pacer import ReadPacer
from claudex.folder import replace_file
from claudex.protocol import machine as m
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.events import DELTAS
from claudex.protocol.failures import Refusal, failure
from claudex.protocol.parts import CommandEnd, Notice
from claudex.protocol.records import Identity, Message
from claudex.protocol.turns import BackgroundCommand
from claudex.sandbox import Launcher

log = logging.getLogger(__name__)

_OVERSLEPT_SECONDS = 2


class Retire(Message, frozen=True):
    """Retire as soon as nothing is running or asked."""

    notice: Notice | None = None  # For the replies whose background commands that ends.


class Submit(NamedTuple):
    """A job, and the mailbox that its reports go to."""

    job: m.Job
    chat: Mailbox[Any] | None


Inbox = Submit | m.ForTurn | m.StopCommand | m.Describe | ProcessEvent | Retire


@dataclass(eq=False)
class EngineActor:
    _engine: Identity
    _machine: m.Machine
    _launcher: Launcher
    _idle_seconds: float
    _on_idle: Callable[["EngineActor"], None]
    _pacer: ReadPacer
    _on_learned: Callable[[bytes], None] = lambda _: None
    _on_held: Callable[["EngineActor"], None] = lambda _: None  # Idle, but for background commands.

    def __post_init__(self) -> None:
        self.mailbox = Mailbox[Inbox](1024)
        self.released = trio.Event()  # It has retired, though an idle process may still be exiting.
        self.retired = trio.Event()
        self._idle_since = math.inf
        self._chats: dict[str, Mailbox[Any]] = {}  # Where each running turn's reports go.
        self._owner: Mailbox[Any] | None = None  # The chat that hears of background commands.
        self._in_background: tuple[BackgroundCommand, ...] = ()
        self._asking: list[Promise[EngineInfo]] = []
        self._pipes: Pipes | None = None
        self._serial = 0  # Of the process that the machine is listening to; 0 for none.
        self._held = False
        self._retiring: Retire | None = None
        self._waiting_since = self._grace_until = -math.inf

    async def run(self) -> None:
        """Returns when retired, with its mailbox closed and its process gone."""
        async with trio.open_nursery() as self._nursery:
            try:
                await self._serve()
            except* Exception:
                log.exception("The %s engine failed", self._engine.provider)
                unread = (each for each in self.mailbox.abandon() if isinstance(each, Submit))
                self._chats |= {job.turn_id: chat for job, chat in unread if chat}
                for turn_id in list(self._chats):
                    self._abort(turn_id, "Claudex could not follow it; its log says why")
            finally:
                self.mailbox.abandon()
                self._close()
                for promise in self._asking:
                    promise.give(gone())
            if self._pipes:
                await self._pipes.released()
            self.released.set()

    async def _serve(self) -> None:
        async for message, reply, _ in self.mailbox:
            match message:
                case ProcessEvent(serial, news):
                    if serial == self._serial:
                        await self._step(news)
                case Lull():
                    if self._is_overdue():
                        await self._step(m.Tick())
                    self._mark_idle(not self._chats)
                    if self._should_retire():
                        return
                    retire_at = self._idle_since + self._idle_seconds
                    self.mailbox.set_alarm(min(self._deadline, retire_at))
                case Submit():
                    if message.chat:
                        self._chats[message.job.turn_id] = self._owner = message.chat
                    self._idle_since, self._held, self._retiring = math.inf, False, None
                    await self._step(message.job)
                case m.Stop() | m.Decision() | m.Steering() | m.HistoryResult() | m.StopCommand():
                    await self._step(message)
                case m.Describe():
                    assert reply
                    self._asking.append(reply)
                    self._idle_since = math.inf
                    if len(self._asking) == 1:
                        await self._step(message)
                case Retire():
                    self._retiring = message
                case _:
                    assert_never(message)

    @property
    def _deadline(self) -> float:
        return max(self._machine.deadline, self._grace_until)

    def _is_overdue(self) -> bool:
        """If this process was frozen, the engine may have been too, so its wait begins again."""
        now, alarm = trio.current_time(), self.mailbox.alarm
        if now > max(alarm, self._machine.deadline) + _OVERSLEPT_SECONDS:
            self._grace_until = now + min(alarm - self._waiting_since, m.START_SECONDS)
        self._waiting_since = now
        return self._deadline <= now

    def _should_retire(self) -> bool:
        if self._chats or self._asking or self.mailbox.waiting:
            return False
        if self._in_background and not self._retiring:
            if not self._held:
                self._held = True
                self._on_held(self)
            return False
        if self._idle_since == math.inf:
            self._idle_since = trio.current_time()
            self._on_idle(self)
        timed_out = trio.current_time() >= self._idle_since + self._idle_seconds
        return bool(self._retiring) or timed_out

    async def _step(self, message: m.Input) -> None:
        if isinstance(message, m.Exited):  # A process that crashed may have left them running.
            self._background((), *(CommandEnd(c.action_id, "unknown") for c in self._in_background))
        for effect in self._machine.handle(message, trio.current_time()):
            match effect:
                case m.Report():
                    # Only a project's engine asks to edit, and that serves one chat, which waits.
                    self._report(await cards.completed(effect) if effect.edits else effect)
                case m.Write(data):
                    if self._pipes and self._serial and not self._pipes.write(data):
                        stuck = ProcessEvent(self._serial, m.Exited("It stopped reading its input"))
                        self._nursery.start_soon(self.mailbox.send, stuck)
                case m.Background(commands=commands, ended=ended):
                    self._background(commands, *ended)
                case m.Spawn():
                    self._spawn(effect)
                case m.Close(idle):
                    self._mark_idle(idle)
                    self._close()
                case m.Save(path, data):
                    if problem := await trio.to_thread.run_sync(_save, Path(path), data):
                        self._close()  # What follows would run without the file.
                        return await self._step(m.Exited(problem))
                case m.Described(info):
                    while self._asking:
                        self._asking.pop().give(info)
                case m.Learned(facts):
                    self._on_learned(facts)
                case _:
                    assert_never(effect)
        return None

    def _spawn(self, spawn: m.Spawn) -> None:
        self._mark_idle(True)  # A machine closes a busy process before it asks for another.
        self._close()
        before = self._pipes
        self._serial = before.serial + 1 if before else 1
        self._pipes = Pipes(self._serial, self.mailbox, self._pacer)
        self._nursery.start_soon(self._pipes.run, self._launcher, spawn, before)

    def _mark_idle(self, idle: bool) -> None:
        if self._pipes:
            self._pipes.set_idle(idle and not self._in_background)

    def _close(self) -> None:
        self._serial = 0
        self._background(())
        if self._pipes:
            self._pipes.close()

    def _background(self, commands: tuple[BackgroundCommand, ...], *ended: CommandEnd) -> None:
        if self._owner and (commands or self._in_background):
            notice = self._retiring.notice if self._retiring and not self._serial else None
            news = m.Background(self._engine.provider, commands, ended, notice)
            with suppress(Refusal):
                self._owner.post(news, urgent=True)
        self._in_background = commands

    def _report(self, report: m.Report) -> None:
        """Never waits, since the process may be serving other chats too."""
        if (chat := self._chats.get(report.turn_id)) is None:
            return
        if self._pipes:
            self._pipes.set_streaming(isinstance(report.items[-1], DELTAS))
        try:
            chat.post(report)
        except Refusal:
            self._abort(report.turn_id, "Its reply came faster than it could be saved")
            self._nursery.start_soon(self.mailbox.send, m.Stop(report.turn_id))
        if isinstance(report.items[-1], m.Finished | m.SessionLost):
            self._chats.pop(report.turn_id, None)

    def _abort(self, turn_id: str, detail: str) -> None:
        finished = m.Finished("failed", failure(self._engine, "other", detail))
        self._nursery.start_soon(self._chats.pop(turn_id).send, m.Report(turn_id, [finished]))


def _save(path: Path, data: bytes) -> str | None:
    """Why it could not be saved, if so."""
    try:
        if not path.exists() or path.read_bytes() != data:
            replace_file(path, data, 0o600)
    except OSError as error:
        return f"Claudex could not write {path}: {error.strerror}"
    return None
