"""Claude Code's state machine: one chat, one process at a time, one session in it.

The process outlives a turn only if the turn left an anchor. Otherwise its session holds a prompt
that is not on any branch, and the next turn forks in a new process. What only a new process can
change is in `Job.launch`: even `set_model` would cost a model call.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from claudex.engines.claude import approvals, launch
from claudex.engines.claude import frames as f
from claudex.engines.claude.greeting import Hello
from claudex.engines.claude.turn import PATIENCE, Stage, Turn
from claudex.protocol import machine as m
from claudex.protocol.context import Exchange
from claudex.protocol.failures import Kind, failure
from claudex.protocol.framing import TOO_LONG, Oversized
from claudex.protocol.handoff import Plan
from claudex.protocol.text import headline
from claudex.protocol.turns import Anchor, BackgroundCommand

# When a background command ends, the CLI prompts the model by itself. This hook lets us decline.
_PROMPT_HOOK = {"UserPromptSubmit": [{"hookCallbackIds": ["prompt"]}]}


@dataclass(slots=True)
class _Process:
    launched_for: tuple[object, ...]
    at: Anchor | None  # Where its session stands; None while it is empty.
    told: tuple[Exchange, ...] = ()  # What it was given beyond that, ahead of a prompt.
    greeting: dict[str, Any] = field(default_factory=dict)
    hello: Hello | None = None


class ClaudeMachine:
    def __init__(self, setup: m.Setup) -> None:
        self.deadline = math.inf
        self._setup = setup
        self._engine = setup.engine
        self._now = 0.0
        self._effects: list[m.Effect] = []
        self._process: _Process | None = None
        self._turn: Turn | None = None
        self._configured: dict[tuple[object, ...], str | None] = {}  # The model, if none is named.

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
                self._give_way(message)
                self._turn = Turn(message)
                self._open_session(self._turn)
            case m.Stop(turn_id) if turn and turn.job.turn_id == turn_id:
                self._stop(turn)
            case m.Decision(turn_id, approval) if turn and turn.job.turn_id == turn_id:
                self._effects += turn.answer.decide(approval)
            case m.StopCommand(command_id):
                self._effects.append(f.control("stop", "stop_task", task_id=command_id))
            case m.Describe(workspace) if not turn:
                self._spawn(m.Job("", "", self._engine, "", Plan("fresh"), workspace=workspace))
            case m.Exited(detail, missing):
                self._broken("engine_missing" if missing else "engine_crashed", detail)
            case m.Tick() if now >= self.deadline:
                self._broken("engine_crashed", m.NO_RESPONSE)
        if self._turn:
            self._effects += self._turn.reply.take()
        effects, self._effects = self._effects, []
        return effects

    def _open_session(self, turn: Turn) -> None:
        job, process = turn.job, self._process
        alike = process and process.launched_for == job.launch
        if process and alike and job.plan.extends(process.at, process.told):
            self.deadline = self._now + m.START_SECONDS
            if process.hello:
                self._begin(turn, process, process.hello)
        elif job.plan.anchor and not job.model and job.launch not in self._configured:
            # A resumed session keeps its last model unless told one. Ask which is configured.
            self._spawn(replace(job, plan=Plan("fresh")))
        else:
            self._spawn(job)

    def _spawn(self, job: m.Job) -> None:
        self._process = _Process(job.launch, job.plan.anchor)
        configured = self._configured.get(job.launch) if job.plan.anchor else None
        self._effects += [
            launch.spawn(self._setup, job, job.model or configured),
            f.control("initialize", "initialize", hooks=_PROMPT_HOOK if job.workspace else None),
            f.control("settings", "get_settings"),
        ]
        self.deadline = self._now + m.START_SECONDS

    def _greeted(self, process: _Process) -> None:
        process.hello = Hello.read(process.greeting)
        if not process.at:
            self._configured[process.launched_for] = process.hello.applied.model
        if self._turn:
            self._open_session(self._turn)
        else:
            self._effects.append(m.Described(process.hello.info(self._setup)))
            self._close()

    def _begin(self, turn: Turn, process: _Process, hello: Hello) -> None:
        job = turn.job
        problem = m.effort_problem(job, hello.model(hello.applied.model))
        if problem := problem or m.command_problem(job, hello.skills):
            self._finish(m.Finished("failed", failure(self._engine, "other", problem)))
        elif job.task == "prepare" and (signed_out := hello.info(self._setup).problem):
            self._finish(m.Finished("failed", signed_out))  # Only a new process sees a new login.
        else:
            self._go_on(turn, turn.begin(len(process.told)))

    def _go_on(self, turn: Turn, step: m.Write | m.Finished) -> None:
        if isinstance(step, m.Finished):
            self._finish(step)
        else:
            self._effects.append(step)
            self.deadline = self._now + PATIENCE.get(turn.stage, m.START_SECONDS)

    def _frame(self, process: _Process, frame: f.Frame | Oversized) -> None:
        turn = self._turn
        answering = turn if turn and turn.stage is Stage.ANSWERING else None
        match frame:
            case f.StreamEvent():  # Nearly every frame, and only the turn's business.
                pass
            case Oversized():
                return self._broken("other", TOO_LONG)
            case f.ControlRequest(request_id, request):
                self._request(answering, request_id, request)
            case f.ControlResponse(f.ControlReply("initialize" | "settings") as reply):
                process.greeting |= {reply.request_id: True, **(reply.response or {})}
                if not process.hello and {"initialize", "settings"} <= process.greeting.keys():
                    self._greeted(process)
            case f.ControlResponse(f.ControlReply("interrupt") as reply) if answering:
                # No result follows for a prompt that was caught in the queue, or that had its own.
                if (reply.response or {}).get("cancelled") or answering.answer.lingering:
                    self._finish(answering.answer.stopped())
            case f.System(subtype="background_tasks_changed", tasks=tasks):
                self._background(tasks)
            case f.Result(is_error=True, origin=None) if not answering:
                self._broken("other", frame.result or "; ".join(frame.errors))
        if turn and turn is self._turn and (step := turn.read(frame)):
            self._go_on(turn, step)
        return None

    def _request(self, turn: Turn | None, request_id: str, request: dict[str, Any]) -> None:
        answer: dict[str, str] | None = None
        match request:
            case {"subtype": "can_use_tool", "tool_name": str(name), "input": dict(arguments)}:
                if turn and turn.job.can_ask:
                    call_id = str(request.get("tool_use_id"))
                    return turn.answer.ask(request_id, name, arguments, call_id)
                answer = approvals.NOBODY_TO_ASK
            case {"subtype": "hook_callback", "input": {"prompt": str(prompt)}}:
                closed = not turn or turn.reply.stopping
                unasked = closed and prompt.startswith("<task-notification>")
                answer = {"decision": "block", "reason": "No turn is open."} if unasked else {}
        return self._effects.append(f.respond(request_id, answer))

    def _background(self, tasks: list[f.Task]) -> None:
        commands = tuple(
            BackgroundCommand(task.task_id, self._engine.provider, headline(task.description, 400))
            for task in tasks
            if task.task_type == "local_bash"
        )
        self._effects.append(m.Background(self._engine.provider, commands))

    def _give_way(self, job: m.Job) -> None:
        """A spare keeps its process for the job that takes it, even if it is still starting."""
        if not job.takes_spare:
            self._finish(m.Finished("interrupted"))
            if job.chat_id == m.SPARE:
                self._close()

    def _stop(self, turn: Turn) -> None:
        if turn.stage is not Stage.ANSWERING:
            self._finish(m.Finished("interrupted"))
        elif not turn.reply.stopping:
            self._effects += turn.answer.stop()
            self.deadline = self._now + m.STOP_SECONDS

    def _broken(self, kind: Kind, detail: str) -> None:
        """The process cannot go on. What that means depends on how far the turn had come."""
        turn, process, problem = self._turn, self._process, failure(self._engine, kind, detail)
        if not turn:
            if process and not process.hello:
                info = m.EngineInfo(self._engine.provider, self._setup.program, problem=problem)
                self._effects.append(m.Described(info))
            self._close()
        elif turn.reply.stopping:
            self._finish(m.Finished("interrupted"))
        elif turn.stage is Stage.AWAITING_ECHO:
            self._finish(m.SessionLost(transcript=True))
        elif turn.stage is not Stage.ANSWERING and process and process.at:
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
        spent = turn.job.workspace and (turn.job.workspace.plan or turn.job.unattended)
        if self._process and turn.job.task == "prepare" and outcome == m.Finished("completed"):
            self._process.told = turn.job.plan.exchanges
        elif self._process and isinstance(outcome, m.Finished) and outcome.anchor and not spent:
            self._process.at, self._process.told = outcome.anchor, ()
        else:
            self._close()

    def _close(self) -> None:
        self._effects.append(m.Close())
        self._process, self.deadline = None, math.inf
