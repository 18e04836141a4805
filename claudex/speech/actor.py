"""The SpeechActor: it owns the worker process, from the first use until it has been idle."""

import logging
import math
import sys
from collections import deque
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, assert_never

import msgspec
import trio

from claudex.actors.mailbox import Lull, Mailbox, Promise, gone
from claudex.actors.pipes import Pipes, ProcessEvent
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Exited, Output, Spawn
from claudex.protocol.records import Failure, Message, Record
from claudex.sandbox import Launcher
from claudex.speech import messages as m

log = logging.getLogger(__name__)

MAX_WAITING = 8
CLIP_SECONDS = 240  # The most that one clip may take.

# Two of the worker's libraries report on their use unless they are told not to.
_NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
_REPORTS = msgspec.json.Decoder(m.Report)


class Describe(Message, frozen=True):
    pass


class Load(Message, frozen=True):
    pass


class Unload(Message, frozen=True):
    pass


Input = Describe | Load | Unload | m.Clip | ProcessEvent


class Status(Record, frozen=True):
    """`done` and `total` are the bytes of a download. `error` is why the worker last ended."""

    model: str
    state: Literal["off", "loading", "downloading", "ready"] = "off"
    done: int = 0
    total: int = 0
    error: Failure | None = None


class SpeechActor:
    def __init__(self, model: str, launcher: Launcher, home: Path, idle_seconds: float) -> None:
        self._mailbox = Mailbox[Input](64)
        self._model = model
        self._launcher = launcher
        argv = (sys.executable, "-P", "-m", "claudex.speech.worker", model)
        self._spawn = Spawn(argv, str(home), _NO_TELEMETRY)
        self._idle_seconds = idle_seconds
        self._status = Status(model)
        self._worker: Pipes | None = None
        self._serial = 0
        self._pending: deque[Promise[Any]] = deque()
        self._active_at = 0.0

    async def ask(self, message: Describe | Load | Unload | m.Clip) -> Any:
        """The words of a clip, and otherwise the Status. Raises Refusal."""
        return await self._mailbox.ask(message)

    async def run(self) -> None:
        try:
            async with trio.open_nursery() as self._nursery:
                await self._serve()
        except* Exception:  # Chats go on without it.
            log.exception("Speech failed")
        finally:
            self._mailbox.abandon()
            self._end(gone())

    async def _serve(self) -> None:
        async for message, reply, _ in self._mailbox:
            try:
                answer = self._handle(message, reply)
            except Refusal as refusal:
                answer = refusal
            if reply and answer:
                reply.give(answer)

    def _handle(self, message: Input | Lull, reply: Promise[Any] | None) -> Status | Refusal | None:
        """The answer, if there is one yet."""
        match message:
            case m.Clip() if len(self._pending) >= MAX_WAITING:
                return Refusal("unavailable", "Too much speech is waiting. Retry in a moment.")
            case m.Clip():
                self._ensure_worker().write(msgspec.json.encode(message) + b"\n")
                self._pending.append(reply or Promise())
                return None
            case Load():
                self._ensure_worker()
            case Unload():
                self._end(Refusal("conflict", "The speech model was unloaded."))
            case ProcessEvent(serial, event) if self._worker and serial == self._serial:
                self._on_process_event(event)
            case Lull():
                self._check_deadline()
            case Describe() | ProcessEvent():
                pass
            case _:
                assert_never(message)
        return self._status

    def _ensure_worker(self) -> Pipes:
        if not self._pending:  # Or new clips would keep a worker that is stuck alive.
            self._active_at = trio.current_time()
        if not self._worker:
            if not find_spec("faster_whisper"):
                raise Refusal(
                    "bad_request",
                    "Speech needs the extra `voice`. In Claudex's folder, run "
                    "`{python} -m pip install '.[voice]'`. Typing works without it.",
                    python=sys.executable,
                )
            self._serial += 1
            self._worker = Pipes(self._serial, self._mailbox)
            self._status = Status(self._model, "loading")
            self._nursery.start_soon(self._worker.run, self._launcher, self._spawn, None)
        return self._worker

    def _on_process_event(self, event: Output | Exited) -> None:
        if isinstance(event, Exited):
            self._fail(Refusal("unavailable", "The speech process ended. {how}", how=event.detail))
            return
        for line in event.lines:
            try:
                report = _REPORTS.decode(line if isinstance(line, bytes) else b"")
            except ValueError:
                continue  # A native library may print to the same pipe.
            self._on_report(report)

    def _on_report(self, report: m.Report) -> None:
        self._active_at = trio.current_time()
        match report:
            case m.Downloading(done, total):
                self._status = Status(self._model, "downloading", done, total)
            case m.Loading():
                self._status = Status(self._model, "loading")
            case m.Ready():
                self._status = Status(self._model, "ready")
            case m.LoadFailed(error):
                self._fail(Refusal.from_failure(error))
            case m.Transcript(text, seconds):
                self._pending.popleft().give({"text": text, "seconds": seconds})
            case m.Refused(error):
                self._pending.popleft().give(Refusal.from_failure(error))
            case _:
                assert_never(report)

    def _check_deadline(self) -> None:
        """A download takes as long as it takes: the hub's client has its own timeouts."""
        allowed = CLIP_SECONDS if self._pending else self._idle_seconds
        deadline = self._active_at + allowed if self._status.state == "ready" else math.inf
        if trio.current_time() < deadline:
            self._mailbox.set_alarm(deadline)
        elif self._pending:
            slow = Refusal(
                "unavailable",
                "The speech model took too long. Choose a smaller one with CLAUDEX_SPEECH_MODEL.",
            )
            self._fail(slow)
        else:
            self._end(gone())

    def _fail(self, reason: Refusal) -> None:
        self._end(reason)
        self._status = Status(self._model, error=reason.failure)

    def _end(self, reason: Refusal) -> None:
        """`reason` is for the clips that still wait."""
        if self._worker:
            self._worker.close()
        self._worker, self._status = None, Status(self._model)
        self._mailbox.set_alarm(math.inf)
        while self._pending:
            self._pending.popleft().give(Refusal.from_failure(reason.failure))
