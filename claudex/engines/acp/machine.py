"""An agent's state machine: one chat, one process at a time, one session in it.

The protocol cannot add turns to a session. So a process that lacks some is replaced by one whose
session is seeded with the whole branch or, failing that, is told it as a transcript.
"""

import math
from typing import assert_never

from msgspec.structs import replace

from claudex.engines.acp import permissions, wire
from claudex.engines.acp.answer import Answer
from claudex.engines.acp.dialect import SEED, Dialect
from claudex.engines.acp.session import Mark, Session, Stage, Step, choices
from claudex.protocol import machine as m
from claudex.protocol.engine_info import Billing, EngineInfo
from claudex.protocol.failures import Kind
from claudex.protocol.framing import TOO_LONG, Oversized
from claudex.protocol.handoff import Plan


class AcpMachine:
    def __init__(self, dialect: Dialect, setup: m.Setup) -> None:
        self.deadline = math.inf
        self._dialect = dialect
        self._setup = setup
        self._now = 0.0
        self._effects: list[m.Effect] = []
        self._session: Session | None = None
        self._job: m.Job | None = None
        self._answer: Answer | None = None  # From the moment that the prompt is sent.
        self._describing = False
        self._seeds_work = True
        self._may_restart = False

    def handle(self, message: m.Input, now: float) -> list[m.Effect]:
        self._now = now
        running = self._job.turn_id if self._job else None
        match message:
            case m.Output(lines):
                session = self._session
                for line in lines:
                    if session and session is self._session:
                        self._read(session, line)
            case m.Job():
                self._take(message)
            case m.Stop(turn_id) if turn_id == running:
                self._stop()
            case m.Decision(turn_id, approval) if turn_id == running and self._answer:
                self._effects += self._answer.work.decide(approval)
            case m.Describe():
                self._describing = True
                if self._session and self._session.stage is Stage.READY:
                    self._described(self._session.info())
            case m.Exited(missing=False) if self._may_restart and self._session:
                self._restart(self._session)
            case m.Exited(detail, missing):
                self._lose("engine_missing" if missing else "engine_crashed", detail)
            case m.Tick() if now >= self.deadline:
                self._lose("engine_crashed", m.NO_RESPONSE)
            case (
                m.Stop()
                | m.Decision()
                | m.HistoryResult()
                | m.StopCommand()
                | m.Steering()
                | m.Tick()
            ):
                pass  # It no longer applies, or never does here.
            case _:
                assert_never(message)
        if self._describing and not self._session:
            self._spawn(m.Job("", "", self._setup.engine, "", Plan("fresh"), self._setup.model))
        if self._answer:
            self._effects += self._answer.reply.take()
        effects, self._effects = self._effects, []
        return effects

    def _take(self, job: m.Job) -> None:
        if not job.takes_spare:  # A spare keeps its process for its job, even while it starts.
            self._finish(m.Finished("interrupted"))
            if job.chat_id == m.SPARE:
                self._close(idle=True)
        self._job, anchor = job, job.plan.anchor
        # A session that is loaded may keep its model, and nothing says which the default is.
        stuck = set(Mark.of(anchor).chosen) - choices(job).keys()
        if problem := m.command_problem(job, ()):
            self._finish(m.Finished.failed(job.engine, "other", problem))
        elif anchor and (job.plan.exchanges or stuck or job.repeats_instructions):
            self._finish(m.SessionLost())
        else:
            self._open(job)

    def _open(self, job: m.Job) -> None:
        if job.plan.exchanges and not (self._seeds_work and self._dialect.seeds):
            self._job = job = replace(job, plan=replace(job.plan, transcript=True))
        if not (self._session and self._session.serves(job)):
            self._spawn(job)
        elif self._session.stage is not Stage.READY:
            pass  # It is on its way.
        elif job.task == "prepare":
            self._finish(m.Finished("completed"))
        else:
            self._answer = Answer(job, self._dialect, self._session)
            self._effects.append(self._answer.begin())

    def _spawn(self, job: m.Job) -> None:
        spawn, seed = self._dialect.spawn(self._setup, job), None
        if job.plan.exchanges and not job.plan.transcript:
            seed = self._dialect.seed(self._setup, job)
        if seed:
            file = {self._setup.passing(seed.session_id + SEED): seed.data}
            spawn = replace(spawn, files=spawn.files | file)
        self._session = Session(self._setup, self._dialect, job, seed)
        self._effects.append(spawn)
        self._apply(self._session.initialize())
        self._may_restart = True

    def _restart(self, session: Session) -> None:
        """Of two that start at once, one may die in making the database that they share."""
        self._spawn(session.job)
        self._may_restart = False

    def _read(self, session: Session, line: bytes | Oversized) -> None:
        if isinstance(line, Oversized):
            return self._lose("other", TOO_LONG)
        match frame := wire.read(line):
            case wire.Frame(
                method="session/update", params={"sessionId": session.id, "update": dict(update)}
            ):
                if self._answer:
                    self._answer.update(update, self._now)
                else:
                    session.replay(update)
            case wire.Frame(method=wire.BILLING):
                session.bill_to(wire.shaped(frame.params, Billing))
            case wire.Frame(method=wire.RETRY, params={"sessionId": session.id}) if self._answer:
                retry = wire.shaped(frame.params, wire.Retry)
                if retry and (outcome := self._answer.wait(retry)):
                    self._finish(outcome)
            case wire.Frame(id=int() | str() as request_id, method=str()):
                self._effects += self._serve(request_id, frame)
            case wire.Frame(id=session.awaited, method=None):
                self._on_response(session, frame)
        return None

    def _serve(self, request_id: wire.Id, frame: wire.Frame) -> list[m.Write]:
        if frame.method != "session/request_permission":
            return [wire.refuse(request_id, wire.NO_SUCH_METHOD, "Method not found")]
        if not (request := wire.shaped(frame.params, wire.PermissionRequest)):
            return [wire.refuse(request_id, wire.INVALID_PARAMS, "Invalid params")]
        if not self._answer:
            return [permissions.cancel(request_id)]
        return self._answer.ask(request_id, request)

    def _on_response(self, session: Session, response: wire.Frame) -> None:
        self._may_restart = False
        if self._answer:
            self._apply(self._answer.advance(response))
        elif session.stage is Stage.READY:
            pass
        elif step := session.advance(response):
            self._apply(step)
        else:
            self.deadline, self._seeds_work = math.inf, self._seeds_work and not session.seed_failed
            self._described(session.info())
            if self._job:
                self._open(self._job)
            else:
                self._close(idle=True)

    def _apply(self, step: Step) -> None:
        if isinstance(step, m.Write):
            self._effects.append(step)
            self.deadline = self._now + m.START_SECONDS
            return
        if isinstance(step, m.Finished) and step.error and self._session:
            self._described(replace(self._session.info(), problem=step.error))
        if self._job:
            self._finish(step)
        else:
            self._close(idle=False)

    def _described(self, info: EngineInfo) -> None:
        if self._describing:
            self._describing = False
            self._effects.append(m.Described(info))

    def _stop(self) -> None:
        if not self._answer or self._answer.is_over:
            self._finish(m.Finished("interrupted"))
        elif not self._answer.reply.stopping:
            self._effects += self._answer.stop()
            self.deadline = self._now + m.STOP_SECONDS

    def _lose(self, kind: Kind, detail: str) -> None:
        """The process cannot go on. What that means depends on how far the turn had come."""
        session, job = self._session, self._job
        if self._answer and self._answer.reply.stopping:
            self._finish(m.Finished("interrupted"))
        elif job and session and session.stage is Stage.LOADING:
            self._finish(m.SessionLost(transcript=not session.anchor))
        else:
            self._apply(m.Finished.failed(self._setup.engine, kind, detail))

    def _finish(self, outcome: m.Finished | m.SessionLost) -> None:
        job, answer = self._job, self._answer
        if not job:
            return
        self._job, self._answer, self.deadline = None, None, math.inf
        if answer:
            answer.reply.add(outcome)
        self._effects += answer.reply.take() if answer else [m.Report(job.turn_id, [outcome])]
        if self._session and isinstance(outcome, m.Finished) and outcome.anchor:
            self._session.move_to(outcome.anchor)
        elif job.task != "prepare" or outcome != m.Finished("completed"):
            self._close(idle=answer is not None and answer.is_over)

    def _close(self, *, idle: bool) -> None:
        self._effects.append(m.Close(idle))
        self._session, self.deadline = None, math.inf
