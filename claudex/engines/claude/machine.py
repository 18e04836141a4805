"""Claude Code's state machine: one chat, one process at a time, one session in it.

The process outlives a turn only if the turn left an anchor. Otherwise its session holds a prompt
that is not on any branch, and the next turn forks in a new process. What only a new process can
change is in `Job.launch`: even `set_model` would cost a model call.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, assert_never

from msgspec.structs import replace

from claudex.engines.claude import (
    approvals,
    background,
    guard,
    history_server,
    launch,
    limits,
    seed,
    shared,
)
from claudex.engines.claude import frames as f
from claudex.engines.claude.handshake import Handshake
from claudex.engines.claude.turn import TIMEOUTS, Stage, Turn
from claudex.protocol import elicitation
from claudex.protocol import machine as m
from claudex.protocol.context import Exchange
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.failures import Kind, failure
from claudex.protocol.framing import TOO_LONG, Oversized
from claudex.protocol.handoff import Plan
from claudex.protocol.toolkit import Shared
from claudex.protocol.turns import Anchor


@dataclass(slots=True)
class _Process:
    launch: tuple[object, ...]
    anchor: Anchor | None  # Where its session stands; None while it is empty.
    injected: tuple[Exchange, ...] = ()  # What it was given beyond that, ahead of a prompt.
    seeded: bool = False
    replies: dict[str, Any] = field(default_factory=dict)
    handshake: Handshake | None = None
    servers: shared.Servers = field(default_factory=shared.Servers)
    commands: background.Commands = field(default_factory=background.Commands)
    elsewhere: bool | None = None  # Known from its first prompt.

    def complete_handshake(self, reply: f.ControlReply) -> Handshake | None:
        """Take one of its two replies. Only the second returns the handshake."""
        self.replies |= {reply.request_id: True, **(reply.response or {})}
        if self.handshake or not {"initialize", "settings"} <= self.replies.keys():
            return None
        self.handshake = Handshake.read(self.replies)
        return self.handshake

    def began_elsewhere(self, job: m.Job, cwd: str) -> bool:
        """A session that once entered a worktree goes back there when it is resumed."""
        if self.elsewhere is None:
            self.elsewhere = self.anchor is not None and cwd != job.profile
        return self.elsewhere

    def move_to(self, anchor: Anchor | None, injected: tuple[Exchange, ...] = ()) -> None:
        self.anchor, self.injected = anchor, injected


class ClaudeMachine:
    def __init__(self, setup: m.Setup) -> None:
        self.deadline = math.inf
        self._setup = setup
        self._engine = setup.engine
        self._now = 0.0
        self._effects: list[m.Effect] = []
        self._process: _Process | None = None
        self._turn: Turn | None = None
        self._guard = guard.Guard()
        self._describing = False
        self._reads_allowances = False
        self._default_models: dict[tuple[object, ...], str | None] = {}  # By `Job.launch`.
        self._seeds_work = True

    def handle(self, message: m.Input, now: float) -> list[m.Effect]:
        self._now = now
        turn = self._turn
        match message:
            case m.Output(lines):
                process = self._process
                for frame in f.read_all(lines):
                    if process and process is self._process:
                        self._frame(process, frame)
            case m.Job():
                self._cancel_previous(message)
                self._turn = Turn(message)
                self._guard.tell(self._turn)
                self._open_session(self._turn)
            case m.Stop(turn_id) if turn and turn.job.turn_id == turn_id:
                self._stop(turn)
            case m.Decision(turn_id, approval) if turn and turn.job.turn_id == turn_id:
                self._effects += turn.answer.decide(approval)
            case m.Steering(turn_id) if turn and turn.job.turn_id == turn_id:
                turn.answer.steers.hold(message)
            case m.HistoryResult(turn_id) if turn and turn.job.turn_id == turn_id:
                self._effects.append(history_server.result(message))
            case m.StopCommand(command_id):
                self._effects.append(f.control("stop", "stop_task", task_id=command_id))
            case m.Describe(workspace, skills, allowances):
                self._describing, self._reads_allowances = True, allowances
                if not self._process:
                    job = m.Job("", "", self._engine, "", Plan("fresh"), workspace=workspace)
                    self._spawn(replace(job, shared=Shared(skills=skills)))
                elif self._process.handshake:  # A spare's.
                    self._described(self._process.handshake.info(self._setup))
            case m.Exited(detail, missing):
                self._on_failure("engine_missing" if missing else "engine_crashed", detail)
            case m.Tick() if now >= self.deadline:
                self._on_failure("engine_crashed", m.NO_RESPONSE)
            case m.Stop() | m.Decision() | m.Steering() | m.HistoryResult() | m.Tick():
                pass  # It no longer applies.
            case _:
                assert_never(message)
        if self._describing and not self._process:  # The spare that was to answer has gone.
            self._spawn(m.Job("", "", self._engine, "", Plan("fresh")))
        if self._turn:
            if self._turn.answer.awaits_agents:  # Or its next step could be far off.
                self._effects += self._turn.answer.steers.hand_over()
            self._effects += self._turn.reply.take()
        effects, self._effects = self._effects, []
        return effects

    def _open_session(self, turn: Turn) -> None:
        job, process = turn.job, self._process
        same_launch = process and process.launch == job.launch
        fits = process and same_launch and job.plan.extends(process.anchor, process.injected)
        if job.repeats_instructions:
            self._finish(m.SessionLost())
        elif self._seeds_work and seed.pays(job, len(process.injected) if process and fits else 0):
            self._spawn(job, seed.make(job, self._setup))
        elif process and fits:
            self.deadline = self._now + m.START_SECONDS
            if process.handshake and not process.servers.ready:
                self._effects += process.servers.connect()
            elif process.handshake:
                self._begin(turn, process, process.handshake)
        elif job.plan.anchor and not job.model and job.launch not in self._default_models:
            # A resumed session keeps its last model unless told one. Ask which is configured.
            self._spawn(replace(job, plan=Plan("fresh")))
        else:
            self._spawn(job)

    def _spawn(self, job: m.Job, source: seed.Seed | None = None) -> None:
        given, servers = job.plan.exchanges if source else (), shared.Servers(job.shared.servers)
        self._process = _Process(job.launch, job.plan.anchor, given, bool(source), servers=servers)
        configured = self._default_models.get(job.launch) if job.plan.anchor else None
        self._effects += [
            launch.spawn(self._setup, job, job.model or configured, source),
            launch.initialize(job),
            f.control("settings", "get_settings"),
        ]
        self.deadline = self._now + m.START_SECONDS

    def _on_handshake(self, process: _Process, handshake: Handshake) -> None:
        if not process.anchor:
            self._default_models[process.launch] = handshake.applied.model
        if self._reads_allowances and handshake.subscribed:
            self._effects.append(f.control("usage", "get_usage", skip_behaviors=True))
            self.deadline = self._now + m.START_SECONDS
            return
        self._described(handshake.info(self._setup))
        if self._turn:
            self._open_session(self._turn)
        else:
            self._close(idle=True)

    def _described(self, info: EngineInfo) -> None:
        if self._describing:
            self._describing = False
            self._effects.append(m.Described(info))

    def _begin(self, turn: Turn, process: _Process, handshake: Handshake) -> None:
        job = turn.job
        problem = m.effort_problem(job, handshake.model(handshake.applied.model))
        if problem := problem or m.command_problem(job, handshake.skills):
            self._finish(m.Finished.failed(self._engine, "other", problem))
        elif job.task == "prepare" and (signed_out := handshake.info(self._setup).problem):
            self._finish(m.Finished("failed", signed_out))  # Only a new process sees a new login.
        else:
            process.servers.report(job, turn.reply)
            turn.answer.price_as("plan" if handshake.subscribed else "metered")
            if handshake.renews_credential:
                turn.answer.allow_renewal()
            self._apply(turn, turn.begin(len(process.injected)))

    def _apply(self, turn: Turn, step: m.Write | m.Finished | m.SessionLost) -> None:
        if not isinstance(step, m.Write):
            self._finish(step)
        else:
            self._effects.append(step)
            self.deadline = self._now + TIMEOUTS.get(turn.stage, m.START_SECONDS)

    def _frame(self, process: _Process, frame: f.Frame | Oversized) -> None:
        if isinstance(frame, Oversized):
            return self._on_failure("other", TOO_LONG)
        turn = self._turn
        answering = turn if turn and turn.stage is Stage.ANSWERING else None
        match frame:
            case f.StreamEvent():  # Nearly every frame, and only the turn's business.
                pass
            case f.ControlRequest(
                request={"input": {"prompt": str(), "cwd": str(cwd)}, "subtype": "hook_callback"}
            ) if turn and process.began_elsewhere(turn.job, cwd):
                self._effects.append(f.respond(frame.request_id, guard.NO_TURN))
            case f.Result() if process.elsewhere:
                # No sooner: a prompt whose hook has no answer goes to the model when input closes.
                self._finish(m.SessionLost())
            case f.System(subtype="status") if self._guard.strayed(turn, frame):
                self._on_failure("other", guard.STRAYED)
            case f.ControlRequest(request_id, request):
                self._request(answering, request_id, request)
            case f.ControlResponse(f.ControlReply("initialize" | "settings") as reply):
                if handshake := process.complete_handshake(reply):
                    self._on_handshake(process, handshake)
            case f.ControlResponse(f.ControlReply("usage") as reply) if process.handshake:
                found = limits.of_plan(reply.response or {})
                self._described(replace(process.handshake.info(self._setup), allowances=found))
                self._close(idle=True)
            case f.ControlResponse(f.ControlReply(shared.REQUEST) as reply):
                process.servers.connected(reply)
                if turn and turn.stage is Stage.STARTING:
                    self._open_session(turn)
            case f.ControlResponse(f.ControlReply("interrupt") as reply) if answering:
                # No result follows for a prompt that was caught in the queue, or that had its own.
                if answering.answer.awaits_agents or answering.was_cancelled(reply):
                    self._finish(answering.answer.stopped())
            case f.System() if news := process.commands.read(self._engine.provider, frame):
                self._effects.append(news)
            case f.Result(is_error=True, origin=None) if not answering:
                self._on_failure("other", frame.detail)
        if turn and turn is self._turn and (step := turn.read(frame)):
            self._apply(turn, step)
        return None

    def _request(self, turn: Turn | None, request_id: str, request: dict[str, Any]) -> None:
        answer: Mapping[str, object] | None = None
        match request:
            case {"subtype": "can_use_tool", "tool_name": str(name), "input": dict(arguments)}:
                if turn and turn.job.can_ask:
                    call_id = str(request.get("tool_use_id"))
                    return turn.answer.ask(request_id, name, arguments, call_id)
                answer = approvals.DENY_UNATTENDED
            case {"subtype": "elicitation"}:
                if turn and turn.job.can_ask and turn.answer.elicit(request_id, request):
                    return None
                answer = elicitation.result(None)
            case {"subtype": "mcp_message", "message": dict(message)}:
                step = history_server.serve(request_id, message, in_turn=turn is not None)
                if isinstance(step, m.Write):
                    return self._effects.append(step)
                return turn.reply.add(step) if turn else None
            case {"callback_id": "step", "input": dict(event)}:
                if turn and "agent_id" not in event:
                    self._effects += turn.answer.steers.hand_over()
                answer = {}
            case {"callback_id": "shared", "input": {"tool_name": str(name)}} if self._process:
                answer = self._process.servers.check_call(name)
            case {"subtype": "hook_callback", "input": dict(event)}:
                answer = self._guard.answer(self._turn, event)
        return self._effects.append(f.respond(request_id, answer))

    def _cancel_previous(self, job: m.Job) -> None:
        """A spare keeps its process for the job that takes it, even if it is still starting."""
        if not job.takes_spare:
            self._finish(m.Finished("interrupted"))
            if job.chat_id == m.SPARE:
                self._close(idle=True)

    def _stop(self, turn: Turn) -> None:
        if turn.stage is not Stage.ANSWERING:
            self._finish(m.Finished("interrupted"))
        elif not turn.reply.stopping:
            self._effects += turn.answer.stop()
            self.deadline = self._now + m.STOP_SECONDS

    def _on_failure(self, kind: Kind, detail: str) -> None:
        """The process cannot go on. What that means depends on how far the turn had come."""
        turn, process, problem = self._turn, self._process, failure(self._engine, kind, detail)
        self._described(EngineInfo(self._engine.provider, self._setup.program, problem=problem))
        if not turn:
            self._close(idle=False)
        elif turn.reply.stopping:
            self._finish(m.Finished("interrupted"))
        elif turn.stage is Stage.STARTING and process and process.seeded:
            self._seeds_work = False
            self._spawn(turn.job)
        elif turn.stage is Stage.AWAITING_ECHO:
            self._finish(m.SessionLost(transcript=True))
        elif turn.stage is not Stage.ANSWERING and process and process.anchor:
            self._finish(m.SessionLost())
        else:
            self._finish(m.Finished("failed", problem))

    def _finish(self, outcome: m.Finished | m.SessionLost) -> None:
        if not (turn := self._turn):
            return
        turn.reply.add(outcome)
        self._effects += turn.reply.take()
        self._turn, self.deadline = None, math.inf
        # An approved plan changes the process's mode, and a build's run has a process of its own.
        reusable = not ((turn.job.workspace and turn.job.workspace.plan) or turn.job.unattended)
        if self._process and turn.job.task == "prepare" and outcome == m.Finished("completed"):
            self._process.move_to(self._process.anchor, turn.job.plan.exchanges)
        elif self._process and isinstance(outcome, m.Finished) and outcome.anchor and reusable:
            self._process.move_to(outcome.anchor)
        else:
            self._close(idle=turn.stage is not Stage.ANSWERING or turn.answer.is_over)

    def _close(self, *, idle: bool) -> None:
        self._effects.append(m.Close(idle))
        self._process, self.deadline = None, math.inf
