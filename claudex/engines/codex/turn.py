"""One job on a Codex thread, from `turn/start` until it and its sub-agents have ended."""

import math

from msgspec.structs import replace

from claudex.engines.codex import approvals, history_calls, mcp_requests
from claudex.engines.codex import frames as f
from claudex.engines.codex.answer import Answer
from claudex.engines.codex.carried import message_item
from claudex.engines.codex.server import Server, Terminal, Terminals
from claudex.engines.codex.steering import Steers
from claudex.engines.codex.thread_setup import Id, LoadedThread, ThreadSetup
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.failures import Kind
from claudex.protocol.parts import Action, Approval
from claudex.protocol.reply import Reply

_MAX_BUFFERED = 10_000


class _Accepted(f.Wire):
    turn: Id


class Turn:
    def __init__(
        self, job: m.Job, setup: m.Setup, server: Server, loaded: LoadedThread | None
    ) -> None:
        self.job = job
        self.reply = Reply(job.turn_id)
        self.thread = ThreadSetup(job, setup, server, loaded, self._start, self.end)
        self.outcome: m.Finished | m.SessionLost | None = None
        self.stop_deadline = math.inf
        self.may_be_running = False  # In Codex, as far as we know.
        self._server = server
        self._answer = Answer(job.engine, self.reply)
        self._steers = Steers(server, self.reply, self.thread.loads_skill)
        self._native_id: str | None = None
        self._started = False
        self._agents_stopped = False
        self._result: m.Finished | None = None  # The thread's own, while sub-agents go on.
        self._buffered: list[f.Frame] = []
        self._approvals: dict[int | str | None, tuple[f.Frame, Approval]] = {}

    @property
    def has_agents(self) -> bool:
        return bool(self._answer.agents)

    def stop(self) -> None:
        if self.job.task == "prepare":
            return  # It ends in a moment. Unloaded now, its thread could be one being resumed.
        if not self.may_be_running and not self._result:
            self.end(m.Finished("interrupted"))
        elif not self.reply.stopping:
            self.reply.mark_stopping()
            self._agents_stopped = bool(self._answer.agents)
            self.stop_deadline = self._server.now() + m.STOP_SECONDS
            if self._started:  # Any sooner it would be refused, so it waits for `turn/started`.
                self._interrupt()

    def steer(self, steer: m.Steering) -> None:
        self._steers.hold(steer)
        self._hand_over_steers()

    def _hand_over_steers(self) -> None:
        """Not while the turn may yet begin again in another thread, which would lack them."""
        if self._answer.has_begun and self.may_be_running and not (self.outcome or self._may_redo):
            self._steers.hand_over(self.thread.id, self._native_id)

    def fail(self, kind: Kind, detail: str) -> None:
        if self.reply.stopping:
            self.end(m.Finished("interrupted"))
        else:
            self.end(m.Finished.failed(self.job.engine, kind, detail))

    def end(self, outcome: m.Finished | m.SessionLost) -> None:
        if not self.outcome:
            self.outcome = outcome
            self.thread.cancel()
            self.reply.add(outcome)
            self._interrupt()
            for request, _ in self._approvals.values():
                self._server.decline(request)

    def receive(self, frame: f.Frame) -> None:
        """Take a notification or a request that is this thread's, or a sub-agent's."""
        if self.outcome or not (self.may_be_running or self._result):
            return self._server.decline(frame)
        params = frame.params
        if self.job.task == "compact" and frame.method == "turn/started" and params.turn:
            self._native_id = self._native_id or params.turn.id  # Its response has no id.
        if self._native_id is None:
            # Events can precede the answer to `turn/start`, which alone says whose they are.
            self._buffered.append(frame)
            if len(self._buffered) > _MAX_BUFFERED:
                self.fail("other", "It sent events without ever accepting the turn")
        elif frame.method == history_calls.METHOD and self.job.reads_history:
            self.reply.add(m.HistoryCall(frame.id, params.arguments or {}))
        elif frame.id is not None:
            self._ask(frame)
        elif frame.method == "serverRequest/resolved":
            if params.request_id in self._approvals:
                self.reply.withdraw(self._approvals.pop(params.request_id)[1])
        elif params.thread_id and params.thread_id != self.thread.id:
            working = bool(self._answer.agents)
            self._answer.read_agent(params.thread_id, frame.method or "", params)
            if working:
                self._finish_when_idle()
        elif self._native_id == (params.turn.id if params.turn else params.turn_id):
            self._own_event(frame.method or "", params)
            self._hand_over_steers()
        else:
            self._server.decline(frame)
        return None

    def decide(self, decided: Approval) -> None:
        for request_id, (request, approval) in list(self._approvals.items()):
            if approval.approval_id == decided.approval_id:
                del self._approvals[request_id]
                self._respond(request, decided)

    def _respond(self, request: f.Frame, decided: Approval) -> None:
        def respond(_: object = None) -> None:
            self._server.respond(request.id, approvals.answer(request, decided))

        if decided.status == "denied" and decided.note:  # A refusal has no room for words.
            items = [message_item("user", [f"I denied that. {decided.note}"])]
            params = {"threadId": request.params.thread_id, "items": items}
            self._server.call("thread/inject_items", params, object, respond, respond)
        else:
            respond()

    def _start(self, params: dict[str, object]) -> None:
        def refused(error: f.RpcError) -> None:
            self.fail(error.kind, error.message)

        if self.job.task == "prepare":
            return self.end(m.Finished("completed"))
        self.reply.add(ev.HandoffDone(self.job.handoff))
        if self.job.task == "hand_back":
            return self.end(m.Finished("completed", anchor=self.thread.anchor_at("")))
        if self.thread.expansion:
            self.reply.add(ev.PromptExpanded(self.thread.expansion))
        if self.thread.model:
            self.reply.answered_by(self.thread.model)
        self.may_be_running = True
        if self.job.task == "compact":
            thread = {"threadId": self.thread.id}
            return self._server.call(
                "thread/compact/start", thread, object, lambda _: None, refused
            )
        return self._server.call("turn/start", params, _Accepted, self._accepted, refused)

    def _accepted(self, accepted: _Accepted) -> None:
        self._native_id = accepted.turn.id
        buffered, self._buffered = self._buffered, []
        for frame in buffered:
            self.receive(frame)

    def _own_event(self, method: str, params: f.Params) -> None:
        if params.item:
            self._steers.read(params.item)
        if method == "turn/started":
            self._started = True
            if self.reply.stopping:
                self._interrupt()
        elif finished := self._answer.read(method, params, self._server.limits):
            if method != "turn/completed":
                return self.end(finished)
            self.may_be_running, self._result = False, finished
            if self._calls_refused(params.turn.error if params.turn else None):
                return self.end(m.SessionLost(refused=True))
            if finished.status != "completed":
                self._interrupt()
            self._finish_when_idle()
        return None

    @property
    def _may_redo(self) -> bool:
        return self.reply.untouched and self.job.carries_calls

    def _calls_refused(self, error: f.TurnError | None) -> bool:
        """Codex gives no status for a 400: it is what is left when the error has no name."""
        if not error or not self._may_redo:
            return False
        return error.status in m.BAD_REQUEST or error.codex_error_info in ("other", "badRequest")

    def _ask(self, request: f.Frame) -> None:
        thread_id = request.params.thread_id
        parent_id = None if thread_id == self.thread.id else thread_id
        edits = self._answer.edits.get(request.params.item_id, ())
        approval = approvals.from_request(request, edits, parent_id)
        if not approval or not self.job.can_ask:
            self._server.decline(request)
        elif approval.kind == "question" or not self.thread.asks_only_questions:
            self._approvals[request.id] = (request, self.reply.ask(approval, edits))
        else:
            allowed = mcp_requests.asks_leave(request)
            self._respond(request, replace(approval, status="allowed" if allowed else "denied"))

    def _finish_when_idle(self) -> None:
        """Once nothing is working any more, see to the commands that are still running."""
        if not self._result or self._answer.agents:
            return
        agents = [key for key, action in self.reply.actions.items() if action.kind == "agent"]
        self._list_terminals([self.thread.id or "", *agents] if self.job.workspace else [], [])

    def _list_terminals(self, threads: list[str], found: list[Terminal]) -> None:
        if not threads:
            return self._finish(found)

        def listed(terminals: Terminals) -> None:
            own = (replace(terminal, thread_id=threads[0]) for terminal in terminals.data)
            self._list_terminals(threads[1:], [*found, *own])

        asked = ("thread/backgroundTerminals/list", {"threadId": threads[0]})
        return self._server.call(*asked, Terminals, listed, lambda _: listed(Terminals([])))

    def _finish(self, terminals: list[Terminal]) -> None:
        if self.outcome or not (result := self._result):
            return
        result = m.Finished("interrupted") if self._agents_stopped else result
        completed = result.status == "completed"
        for terminal in filter(self._server.is_new, terminals):
            # One that had only just started has not been announced yet.
            unannounced = Action(terminal.item_id, "command", terminal.command)
            action = self.reply.actions.get(terminal.item_id, unannounced)
            self.reply.act(replace(action, status="background" if completed else "unknown"))
            self._server.track(self.thread.id or "", terminal)
            if not completed:  # An interrupt leaves the running command alive.
                self._server.terminate(terminal.item_id)
        # After "Stop, do it this way" the engine must not forget the files that it read.
        stopped = result.status == "interrupted" and self.job.workspace and self.reply.made_progress
        # Only an interrupt is known to discard a steer that was accepted and never taken.
        if (completed and not any(self._steers.sent.values())) or stopped:
            mark, compacted = self._native_id or "", self.reply.was_compacted
            result = replace(result, anchor=self.thread.anchor_at(mark, compacted=compacted))
        self.end(result)

    def _interrupt(self) -> None:
        working = dict.fromkeys(self._answer.agents, "")  # An empty id means whichever is running.
        if self.may_be_running and self.thread.id:
            working[self.thread.id] = self._native_id or ""
        for thread_id, turn_id in working.items():
            self._server.send("turn/interrupt", {"threadId": thread_id, "turnId": turn_id})
