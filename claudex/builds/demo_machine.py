"""The demo's builder as an engine: a script in the sandbox that makes real commits."""

import math

import msgspec
from msgspec.structs import replace

from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.failures import failure
from claudex.protocol.parts import Action
from claudex.protocol.records import Identity
from claudex.protocol.reply import Reply


class _Line(msgspec.Struct):
    edit: str = ""
    say: str = ""


class DemoBuilderMachine:
    """It keeps no session, so each run is told everything that it needs."""

    deadline = math.inf

    def __init__(self, engine: Identity, argv: tuple[str, ...]) -> None:
        self._engine = engine
        self._argv = argv
        self._reply: Reply | None = None
        self._lines = 0
        self._said: list[str] = []

    def handle(self, message: m.Input, now: float) -> list[m.Effect]:
        effects: list[m.Effect] = []
        if isinstance(message, m.Job) and message.workspace:
            self._reply = Reply(message.turn_id)
            self._reply.add(ev.HandoffDone(message.handoff))
            self._reply.answered_by("demo (simulated)")
            prompt = m.Write(f"{message.prompt}\n".encode())
            effects += [m.Spawn(self._argv, message.workspace.path), prompt]
        if not (reply := self._reply):
            return effects
        if isinstance(message, m.Output):
            for line in message.lines:
                if isinstance(line, bytes):
                    self._read(reply, msgspec.json.decode(line, type=_Line))
        elif isinstance(message, m.Exited | m.Stop):
            reply.finish("said", " ".join(self._said))
            reply.add(self._ending(message))
            self._reply = None
            effects.append(m.Close())
        return [*effects, *reply.take()]

    def _read(self, reply: Reply, line: _Line) -> None:
        self._lines += 1
        if line.edit:
            reply.act(action := Action(str(self._lines), "edit", line.edit))
            reply.act(replace(action, status="done"))
        if line.say:
            self._said.append(line.say)

    def _ending(self, message: m.Exited | m.Stop) -> m.Finished:
        if isinstance(message, m.Stop):
            return m.Finished("interrupted")
        if message.status == 0:
            return m.Finished("completed")
        return m.Finished("failed", failure(self._engine, "engine_crashed", message.detail))
