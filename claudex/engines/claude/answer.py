"""Reads one answer of Claude Code's, from the prompt to the `result` that ends it."""

import json
from typing import Any

from msgspec.structs import replace

from claudex.engines.claude import actions, approvals, background, limits, prompt_rows, todos, tools
from claudex.engines.claude import frames as f
from claudex.engines.claude.steering import Steers
from claudex.protocol import elicitation
from claudex.protocol import machine as m
from claudex.protocol.parts import Approval
from claudex.protocol.reply import Reply
from claudex.protocol.turns import Anchor, Pricing, Usage


class Answer:
    def __init__(self, job: m.Job, reply: Reply) -> None:
        self.awaits_agents = False  # The prompt has had its result, but the turn goes on.
        self.is_over = False  # The CLI has said so, and has nothing left to do.
        self.steers = Steers(reply)
        self._agents: set[str] = set()
        self._agents_stopped = False
        self._job = job
        self._reply = reply
        self._message_id = ""
        self._blocks_started = 0
        self._open: tuple[str, int] | None = None
        self._last: f.Assistant | f.User | None = None
        self._calls: dict[str, f.Block] = {}
        self._todos = job.plan.anchor.todos if job.plan.anchor else ()
        self._approvals: dict[str, tuple[Approval, dict[str, Any]]] = {}
        self._context_tokens: int | None = None
        self._compacted: f.System | None = None
        self._api_error: f.Assistant | None = None
        self._blocked: str | None = None  # The reason that a hook gave.
        self._limit = f.LimitInfo()
        self._renews_credential = False
        self._pricing: Pricing | None = None
        self._unauthorized = False  # The service's last answer was a 401.

    def allow_renewal(self) -> None:
        """The CLI answers a 401 by getting a new token, so one such answer is no failure."""
        self._renews_credential = True

    def price_as(self, pricing: Pricing) -> None:
        self._pricing = pricing

    def read(self, frame: f.Frame) -> m.Finished | m.SessionLost | None:
        match frame:
            case f.StreamEvent(parent_tool_use_id=None):
                self._stream(frame)
            case f.Assistant(is_api_error_message=True):
                self._api_error = frame
            case f.Assistant():
                self._assistant(frame)
            case f.User() if frame.uuid in self.steers.sent:
                self.steers.echoed(frame)
                self._last = None  # A session resumed from there would lack it.
            case f.User():
                self._user(frame)
            case f.System(subtype="api_retry", error_status=401):
                if self._unauthorized or not self._renews_credential:
                    # The CLI would go on trying a bad key for three minutes.
                    return m.Finished.failed(self._job.engine, "auth", "The service answered 401")
                self._unauthorized = True
                self._system(frame)
            case f.System() if spent := limits.behind_fallback(self._job.engine, frame):
                return m.Finished("failed", spent)
            case f.System(trigger="last_resort") if (
                "(400 " in str(frame.content) and self._may_redo
            ):
                return m.SessionLost(refused=True)  # Or the CLI would try its older models.
            case f.System():
                self._system(frame)
            case f.Lifecycle():
                self.steers.follow(frame)
            case f.RateLimit(info):
                self._limit = info
                if (allowances := limits.allowances(info)) is not None:
                    self._reply.add(m.Allowances(allowances))
            case f.ControlCancel(request_id) if request_id in self._approvals:
                self._reply.withdraw(self._approvals.pop(request_id)[0])
            case f.Result() if frame.origin is None or self.awaits_agents:
                return self._result(frame)
            case f.Result():
                self._blocked = None  # It was not our prompt.
        return None

    def ask(self, request_id: str, name: str, arguments: dict[str, Any], call_id: str) -> None:
        action = self._reply.actions.get(call_id)
        approval = approvals.from_request(name, arguments, action.parent_id if action else None)
        edits = approvals.edits_of(name, arguments, self._job.profile)
        self._approvals[request_id] = (self._reply.ask(approval, edits), arguments)

    def elicit(self, request_id: str, request: dict[str, Any]) -> bool:
        """Put an MCP server's question to the user, if it can be."""
        server, message = str(request.get("mcp_server_name")), str(request.get("message", ""))
        schema, url = request.get("requested_schema"), request.get("url")
        if approval := elicitation.question(server, message, schema, url):
            self._approvals[request_id] = (self._reply.ask(approval), {})
        return approval is not None

    def decide(self, decided: Approval) -> list[m.Write]:
        for request_id, (approval, arguments) in self._approvals.items():
            if approval.approval_id == decided.approval_id and self._job.workspace:
                del self._approvals[request_id]
                if decided.form:
                    return [f.respond(request_id, elicitation.result(decided))]
                answer = approvals.answer(decided, arguments, self._job.workspace)
                return [f.respond(request_id, answer)]
        return []

    def stop(self) -> list[m.Write]:
        self._reply.mark_stopping()
        self._agents_stopped = bool(self._agents)
        agents = (f.control("stop", "stop_task", task_id=agent) for agent in self._agents)
        return [*agents, f.control("interrupt", "interrupt", cancel_queued=True)]

    def stopped(self) -> m.Finished:
        """After "Stop, do it this way" the engine must not forget the files that it read."""
        keep = self._job.workspace and self._reply.made_progress
        return m.Finished("interrupted", anchor=self._anchor() if keep else None)

    @property
    def _may_redo(self) -> bool:
        """Whether a refusal may be of the carried calls, and nothing would happen twice."""
        return self._job.carries_calls and self._reply.untouched

    def _stream(self, frame: f.StreamEvent) -> None:
        event = frame.event
        if event.delta:
            key = (self._message_id, event.index)
            if event.delta.text:
                self._reply.stream(key, event.delta.text)
            elif event.delta.thinking:
                self._reply.stream(key, event.delta.thinking, reasoning=True)
        elif event.content_block:
            self._open = (self._message_id, event.index)
            self._blocks_started += 1
        elif event.message:
            self._message_id, self._blocks_started = event.message.id, 0
            self._reply.answered_by(event.message.model)
        elif (abandoned := frame.abandoned_blocks) and not self._reply.stopping:
            for index in range(max(abandoned.from_block_index, 0), self._blocks_started):
                self._reply.retract((abandoned.api_message_id, index))

    def _assistant(self, frame: f.Assistant) -> None:
        message, ours = frame.message, frame.parent_tool_use_id is None
        self._unauthorized, self._api_error = False, None
        if ours:
            self._last = frame
            self._reply.answered_by(message.model)
            self._context_tokens = message.usage.sent if message.usage else None
        for position, block in enumerate(message.blocks):
            # A frame settles the open block. After a fallback to a whole answer there is none.
            key = (frame.uuid, position)
            if ours and self._open and self._open[0] == message.id:
                key, self._open = self._open, None
            if block.type == "tool_use" and block.name in actions.NOT_ACTIONS:
                self._calls[block.id] = block
            elif block.type == "tool_use":
                self._reply.act(actions.started(block, frame.parent_tool_use_id))
                if tools.is_withheld(block.name):
                    self._reply.withheld(block.name)
            elif ours and not frame.aborted and block.type == "text":
                self._reply.finish(key, block.text)
            elif ours and block.type == "thinking":
                self._reply.finish(key, block.thinking, reasoning=True)

    def _user(self, frame: f.User) -> None:
        if frame.parent_tool_use_id is None and (self._compacted or not frame.is_replay):
            self._last = frame
        metadata = frame.tool_result_meta or []
        for block in frame.message.blocks:
            if action := self._reply.actions.get(block.tool_use_id):
                self._reply.act(actions.ended(action, block, frame.tool_use_result, metadata))
            elif (call := self._calls.pop(block.tool_use_id, None)) and not block.is_error:
                self._todos = todos.update(self._reply, self._todos, call, frame.tool_use_result)

    def _system(self, frame: f.System) -> None:
        if frame.subtype == "api_retry":
            self._reply.retrying(frame.attempt, str(frame.error).replace("_", " "))
        elif frame.subtype == "compact_boundary":
            self._reply.compacted()
            self._reply.add(m.AnchorStale())
        elif frame.prevent_continuation and not self._reply.model:
            self._blocked = prompt_rows.block_reason(str(frame.content))
        elif frame.compact_result:
            self._compacted = frame
        elif frame.fallback_model:
            self._reply.model_changed(frame.original_model, frame.fallback_model, frame.trigger)
        elif frame.subtype == "background_tasks_changed":
            self._agents = {task.task_id for task in frame.tasks if task.task_type != "local_bash"}
        elif frame.subtype == "task_notification":
            action = self._reply.actions.get(frame.tool_use_id or "")
            if action and action.status == "background":
                end = background.end_of(frame)
                self._reply.act(replace(action, status=end.status, exit_code=end.exit_code))
            elif action and action.kind == "agent":
                ended = {"completed": "done", "failed": "failed"}.get(frame.status or "", "unknown")
                self._reply.act(replace(action, status=ended, output=frame.summary))

    def _result(self, result: f.Result) -> m.Finished | m.SessionLost | None:
        self._report_usage(result)
        self.is_over = not (self._agents or result.queued_turn_count or self.steers.queued)
        if self._blocked is not None and not self._reply.model:  # The CLI calls this a success.
            return m.Finished.failed(self._job.engine, "blocked", self._blocked)
        if self._job.schema and (result.structured_output or "structured_output" in result.subtype):
            self._reply.finish("structured", json.dumps(result.structured_output))
        elif result.is_error:
            if self._reply.stopping:
                return self.stopped()
            why = limits.failure_of(self._job.engine, result, self._api_error, self._limit)
            bad_request = why.kind == "other" and result.api_error_status in m.BAD_REQUEST
            if bad_request and self._may_redo:
                return m.SessionLost(refused=True)
            return m.Finished("failed", why)
        if self._job.task == "compact":  # A compaction that failed still counts as a success.
            outcome = self._compacted
            if not outcome or outcome.compact_result != "success":
                detail = (outcome and outcome.compact_error) or result.result or ""
                return m.Finished.failed(self._job.engine, "other", detail)
        # A sub-agent's report starts another answer with its own result, as does a steer left over.
        self.awaits_agents = not self.is_over
        if self._agents_stopped or (self.awaits_agents and self._reply.stopping):
            return self.stopped()
        return None if self.awaits_agents else m.Finished("completed", anchor=self._anchor())

    def _anchor(self) -> Anchor | None:
        if not (last := self._last) or self.steers.sent:  # The session may hold it, or not.
            return None
        place = (self._job.provider, self._job.profile, last.session_id, last.uuid)
        return Anchor(*place, todos=self._todos, read_instructions=self._job.reads_instructions)

    def _report_usage(self, result: f.Result) -> None:
        """By model, since the plain `usage` omits sub-agents and compaction."""
        models = result.model_usage_since_last_result
        for name, spent in models.items():
            cached = spent.cache_read_input_tokens
            sent = spent.input_tokens + spent.cache_creation_input_tokens + cached
            main = len(models) == 1 or name.startswith(self._reply.model or "")
            context = (self._context_tokens, spent.context_window) if main else (None, None)
            pricing = "unpriced" if spent.cost_basis == "unknown" else self._pricing
            counts = (sent, cached, spent.output_tokens)
            self._reply.add_usage(Usage(*counts, spent.cost, *context, pricing))
        if not models and (tokens := result.usage) and tokens.sent:  # From an older CLI.
            cached = tokens.cache_read_input_tokens or 0
            self._reply.add_usage(Usage(tokens.sent, cached, tokens.output_tokens or 0))
