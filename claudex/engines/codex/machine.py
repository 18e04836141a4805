"""Codex's state machine: one app-server, with a thread for each chat that it serves."""

import math
from typing import assert_never

import msgspec
from msgspec.structs import replace

from claudex.engines.codex import discovery, history_calls, launch
from claudex.engines.codex import frames as f
from claudex.engines.codex.limits import LimitsRead
from claudex.engines.codex.server import KnownCatalog, Server
from claudex.engines.codex.thread_setup import LoadedThread
from claudex.engines.codex.turn import Turn
from claudex.protocol import machine as m
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.failures import Kind, failure
from claudex.protocol.framing import TOO_LONG, Oversized
from claudex.protocol.workspace import Workspace

_MAX_LOADED = 32


class CodexMachine:
    def __init__(self, setup: m.Setup) -> None:
        self._setup = setup
        self._now = 0.0
        self._effects: list[m.Effect] = []
        self._server: Server | None = None
        self._known: KnownCatalog | None = None
        self._turns: dict[str, Turn] = {}
        self._loaded: dict[str, LoadedThread] = {}  # By chat, least recently used first.
        self._describing: m.Describe | None = None
        self._strayed = False  # Since the user was last told.
        self._needs_restart = False  # As soon as no chat is waiting for it.
        self._abandoned = False  # A turn that we have ended may still be running in it.

    @property
    def deadline(self) -> float:
        stops = [turn.stop_deadline for turn in self._turns.values()]
        return min([self._server.deadline, *stops]) if self._server else math.inf

    def handle(self, message: m.Input, now: float) -> list[m.Effect]:
        self._now = now
        match message:
            case m.Job():
                guard = message.workspace.git_guard if message.workspace else None
                if self._server and self._server.guard != guard:  # A project has it to itself.
                    self._close()
                if message.learned and not message.unattended:  # A sandbox may have another Codex.
                    self._known = msgspec.json.decode(message.learned, type=KnownCatalog)
                server = self._start(message.workspace)
                turn = Turn(message, self._setup, server, self._thread_for(server, message))
                self._turns[message.turn_id] = turn
                if self._strayed and message.workspace and message.task == "answer":
                    self._strayed = False
                    turn.reply.wake_declined()
                if server.ready:
                    turn.thread.begin()
                elif message.task == "prepare":  # So that one with no login is not kept.
                    self._describing = self._describing or m.Describe()
            case m.Stop(turn_id) if turn_id in self._turns:
                self._turns[turn_id].stop()
            case m.Decision(turn_id, approval) if turn_id in self._turns:
                self._turns[turn_id].decide(approval)
            case m.Steering(turn_id) if turn_id in self._turns:
                self._turns[turn_id].steer(message)
            case m.HistoryResult(turn_id, call_id) if self._server and turn_id in self._turns:
                self._server.respond(call_id, history_calls.result(message))
            case m.StopCommand(command_id) if self._server:
                self._server.terminate(command_id)
            case m.Describe():
                self._describing = message
                if (server := self._start()).ready:
                    self._describe(server, message)
            case m.Output(lines) if self._server:
                for line in lines:
                    if isinstance(line, Oversized):
                        self._oversized(line)
                    elif frame := self._server.receive(line):
                        self._route(self._server, frame)
            case m.Exited(missing=False) if self._server and self._server.catalog_lines is not None:
                self._server.serve()
            case m.Exited(detail, missing):
                self._on_failure("engine_missing" if missing else "engine_crashed", detail)
            case m.Tick() if self._server:
                if self._server.expire():
                    self._needs_restart = True
                for turn in self._turns.values():
                    if turn.stop_deadline <= now:
                        self._needs_restart = True
                        turn.end(m.Finished("interrupted"))
            case (
                m.Stop()
                | m.Decision()
                | m.Steering()
                | m.HistoryResult()
                | m.StopCommand()
                | m.Output()
                | m.Tick()
            ):
                pass  # Its turn or its process has gone.
            case _:
                assert_never(message)
        self._flush()
        effects = self._effects.copy()
        self._effects.clear()
        return effects

    def _start(self, workspace: Workspace | None = None) -> Server:
        if not self._server:
            self._server = Server(
                self._setup,
                self._effects,
                lambda: self._now,
                self._ready,
                self._start_failed,
                launch.server_flags(workspace.unattended if workspace else None),
                self._known if workspace else None,  # A plain chat needs its copy of the whole.
                workspace.git_guard if workspace else None,
            )
        return self._server

    def _thread_for(self, server: Server, job: m.Job) -> LoadedThread | None:
        own = self._loaded.pop(job.chat_id, None)
        if own and job.chat_id == m.SPARE and not job.takes_spare:
            server.unload(own.thread_id)
            return None
        return own or (self._loaded.pop(m.SPARE, None) if job.takes_spare else None)

    def _ready(self, server: Server) -> None:
        self._known = server.known
        for turn in self._turns.values():
            turn.thread.begin()
        if self._describing:
            self._describe(server, self._describing)

    def _oversized(self, line: Oversized) -> None:
        for turn in self._turns.values():
            if (key := turn.thread.id) and key.encode(errors="replace") in line.ends:
                turn.fail("other", TOO_LONG)

    def _route(self, server: Server, frame: f.Frame) -> None:
        params = frame.params
        if params.rate_limits and frame.id is None:
            return self._report_limits(server, params.rate_limits)
        for turn in self._turns.values():
            # A project has the server to itself, so a thread that we never started is its agent's.
            if params.thread_id and (turn.job.workspace or turn.thread.id == params.thread_id):
                return turn.receive(frame)
        # A thread that we had left at rest has begun a turn by itself.
        resting = [loaded for loaded in self._loaded.values() if loaded.anchor]
        if frame.method == "turn/started" and any(t.thread_id == params.thread_id for t in resting):
            self._strayed = self._needs_restart = True
        return server.decline(frame)

    def _report_limits(self, server: Server, update: f.RateLimits) -> None:
        def read(answer: LimitsRead) -> None:
            server.limits.read(answer)
            report()

        def report() -> None:
            """News that comes between turns waits for the next."""
            turn = next(filter(_is_awaited, self._turns.values()), None)
            if turn and (meter := server.limits.take_meter()):
                turn.reply.add(m.Allowances(meter))

        if not server.limits.update(update):  # Without a login this is refused, which is no matter.
            server.call("account/rateLimits/read", {}, LimitsRead, read, lambda _: None)
        report()

    def _describe(self, server: Server, asked: m.Describe) -> None:
        workspace = asked.workspace

        def configured(read: discovery.ConfigRead) -> None:
            def signed_in(login: discovery.AccountRead) -> None:
                info = discovery.info(
                    self._setup, server.version, server.models, read.config, login
                )

                def listed(skills: discovery.SkillList) -> None:
                    self._described(replace(info, commands=skills.offered(workspace)))

                def read_limits(answer: LimitsRead) -> None:
                    server.limits.read(answer)
                    self._described(replace(info, allowances=server.limits.take_all()))

                def no_limits(_: f.RpcError) -> None:
                    self._described(info)

                if workspace:
                    server.list_skills(workspace.path, asked.shared_skills, listed, refused)
                elif asked.allowances and info.billing and info.billing.kind == "subscription":
                    server.call("account/rateLimits/read", {}, LimitsRead, read_limits, no_limits)
                else:
                    self._described(info)

            server.call("account/read", {}, discovery.AccountRead, signed_in, refused)

        def refused(error: f.RpcError) -> None:
            self._describe_failed("other", error.message)

        server.call("config/read", {}, discovery.ConfigRead, configured, refused)

    def _described(self, info: EngineInfo) -> None:
        self._effects.append(m.Described(info))
        self._describing = None
        self._needs_restart |= info.problem is not None  # Only a new process sees a new login.

    def _describe_failed(self, kind: Kind, detail: str) -> None:
        problem = failure(self._setup.engine, kind, detail)
        info = EngineInfo(self._setup.engine.provider, self._setup.program, problem=problem)
        if server := self._server:
            models = tuple(listed.model for listed in server.models.data)
            info = replace(info, version=server.version or None, models=models)
        self._described(info)

    def _start_failed(self, error: f.RpcError) -> None:
        self._on_failure("engine_crashed", error.message)

    def _on_failure(self, kind: Kind, detail: str) -> None:
        for turn in self._turns.values():
            turn.fail(kind, detail)
        if self._describing:
            self._describe_failed(kind, detail)
        self._needs_restart = True

    def _flush(self) -> None:
        """Pass on each turn's events, and release those that have ended."""
        for turn in list(self._turns.values()):
            if self._server and _is_awaited(turn):
                self._server.shared.report(turn.job, turn.reply)
            self._effects += turn.reply.take()
            if turn.outcome and self._server:
                del self._turns[turn.job.turn_id]
                self._release(self._server, turn)
        turns = self._turns.values()
        if self._needs_restart and not self._describing and not any(map(_is_awaited, turns)):
            self._close()

    def _close(self) -> None:
        for prewarm in self._turns.values():  # Nobody waits for a `prepare`.
            prewarm.end(m.Finished("interrupted"))
            self._effects += prewarm.reply.take()
        self._effects.append(m.Close(idle=not self._abandoned))
        self._abandoned = False
        self._server, self._turns, self._loaded, self._needs_restart = None, {}, {}, False

    def _release(self, server: Server, turn: Turn) -> None:
        outcome = turn.outcome if isinstance(turn.outcome, m.Finished) else None
        if loaded := outcome and turn.thread.reusable_after(outcome):
            if displaced := self._loaded.pop(turn.job.chat_id, None):  # Two spares overlapped.
                server.unload(displaced.thread_id)
            self._loaded[turn.job.chat_id] = loaded
            if len(self._loaded) > _MAX_LOADED:
                server.unload(self._loaded.pop(next(iter(self._loaded))).thread_id)
        elif turn.thread.id:
            server.unload(turn.thread.id)
        signed_out = outcome and outcome.error and outcome.error.kind == "auth"
        self._abandoned |= turn.may_be_running or turn.has_agents
        self._needs_restart |= bool(turn.may_be_running or signed_out or turn.job.unattended)


def _is_awaited(turn: Turn) -> bool:
    return not turn.outcome and turn.job.task != "prepare"
