"""Parrot's protocol. One process is one session; each line, either way, is a JSON object."""

import math

import msgspec

from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.engine_info import Billing, EngineInfo, Model
from claudex.protocol.failures import failure, kind_of_status
from claudex.protocol.records import Failure
from claudex.protocol.reply import Reply
from claudex.protocol.turns import Anchor

MODEL = Model("polly", "Polly")


class Frame(msgspec.Struct):
    version: str | None = None  # In the first line.
    text: str = ""
    status: int | None = None  # HTTP's. It ends the reply.


class ParrotMachine:
    """Without `share_process`, a machine serves one chat, or else only answers `Describe`."""

    deadline = math.inf  # It never needs a Tick: the user can always press Stop.

    def __init__(self, setup: m.Setup) -> None:
        self._setup = setup
        self._spawn = m.Spawn((setup.program,), setup.cwd)
        self._session: str | None = None
        self._job: m.Job | None = None
        self._reply = Reply("")

    def handle(self, message: m.Input, now: float) -> list[m.Effect]:
        if isinstance(message, m.Describe):
            return [self._spawn]
        if isinstance(message, m.Job):
            return self._begin(message)
        if isinstance(message, m.Output):
            frames = (msgspec.json.decode(line, type=Frame) for line in message.lines)
            return [effect for frame in frames for effect in self._read(frame)]
        if isinstance(message, m.Stop) and self._job and self._job.turn_id == message.turn_id:
            return self._give_up(m.Finished("interrupted"))
        if isinstance(message, m.Exited):
            kind = "engine_missing" if message.missing else "other"
            problem = failure(self._setup.engine, kind, message.detail)
            return [*self._give_up(m.Finished("failed", problem)), self._described(None, problem)]
        return []

    def _begin(self, job: m.Job) -> list[m.Effect]:
        if job.task == "prepare":  # It starts fast enough.
            return [m.Report(job.turn_id, [m.Finished("completed")])]
        if problem := m.effort_problem(job, MODEL):
            refused = m.Finished("failed", failure(job.engine, "other", problem))
            return [m.Report(job.turn_id, [refused])]
        anchor = job.plan.anchor
        if anchor and anchor.session != self._session:
            return [m.Report(job.turn_id, [m.SessionLost()])]  # The job comes again, with it all.
        self._session = anchor.session if anchor else job.turn_id
        self._job, self._reply = job, Reply(job.turn_id)
        self._reply.add(ev.HandoffDone(job.plan.report()))
        self._reply.answered_by(MODEL.id)
        missed = [(earlier.prompt, earlier.reply) for earlier in job.plan.exchanges]
        line = msgspec.json.encode({"missed": missed, "prompt": job.prompt}) + b"\n"
        return [*([] if anchor else [self._spawn]), m.Write(line), *self._reply.take()]

    def _read(self, frame: Frame) -> list[m.Effect]:
        if not (job := self._job):
            return [self._described(frame.version), m.Close()]
        self._reply.stream("answer", frame.text)
        if frame.status == 200:
            anchor = Anchor(job.provider, job.profile, self._session, job.turn_id)
            self._reply.add(m.Finished("completed", anchor=anchor))
            self._job = None
        elif frame.status:
            kind = "usage_limit" if frame.status == 429 else kind_of_status(frame.status)
            return self._give_up(m.Finished("failed", failure(job.engine, kind)))
        return [*self._reply.take()]

    def _give_up(self, finished: m.Finished) -> list[m.Effect]:
        if self._job:
            self._reply.add(finished)
        self._job = self._session = None
        return [m.Close(), *self._reply.take()]

    def _described(self, version: str | None, problem: Failure | None = None) -> m.Described:
        info = EngineInfo(
            self._setup.engine.provider,
            self._setup.program,
            version=version,
            billing=Billing.of("provider", "Your {name} account", name="Parrot"),
            default_model=MODEL.id,
            models=(MODEL,),
            problem=problem,
        )
        return m.Described(info)
