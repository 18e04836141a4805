"""Reads one answer of Codex's, and those of the sub-agents that it starts."""

from msgspec.structs import replace

from claudex.engines.codex import actions, approvals
from claudex.engines.codex import frames as f
from claudex.engines.codex.limits import Limits
from claudex.protocol import events as ev
from claudex.protocol.edits import Edit
from claudex.protocol.failures import ADD_CREDIT, Kind, failure, kind_of_status
from claudex.protocol.machine import Finished
from claudex.protocol.parts import Action
from claudex.protocol.records import Identity
from claudex.protocol.reply import Reply
from claudex.protocol.turns import Usage

_KINDS: dict[str, Kind] = {
    "contextWindowExceeded": "context_overflow",
    "modelNotFound": "model_not_found",
    "rateLimitExceeded": "rate_limited",
    "serverOverloaded": "overloaded",
    "unauthorized": "auth",
    "usageLimitExceeded": "usage_limit",
}
_NOT_THE_MODELS = ("userMessage", "hookPrompt")
# How Codex begins a `usageLimitExceeded` that money would end.
_NO_CREDIT = ("Quota exceeded", "Your workspace is out of credits", "You hit your spend cap")


class Answer:
    def __init__(self, engine: Identity, reply: Reply) -> None:
        self.agents: set[str] = set()  # The threads of sub-agents that are still working.
        # Of each patch under way, by item: the request to apply it says nothing of them.
        self.edits: dict[str, tuple[Edit, ...]] = {}
        self.has_begun = False  # The prompt has passed the user's hooks.
        self._engine = engine
        self._reply = reply
        self._retries = 0
        # With a refusal, Codex reports again what the request before it spent, in whichever turn.
        self._totals: dict[str | None, f.Tokens] = {}
        self._answered = False
        self._doubtful: Usage | None = None  # Reported before the model gave anything.
        self._blocked: str | None = None  # The reason that a hook gave.

    def read(self, method: str, params: f.Params, limits: Limits) -> Finished | None:
        match method:
            case "item/agentMessage/delta" | "item/plan/delta":
                self._reply.stream(params.item_id, params.delta)
            case "item/reasoning/summaryTextDelta":
                key = (params.item_id, params.summary_index)
                self._reply.stream(key, params.delta, reasoning=True)
            case "item/started" | "item/completed" if params.item:
                self._item(params.item, completed=method == "item/completed")
            case "turn/plan/updated":
                todos = tuple(actions.todo(step.step, step.status) for step in params.plan)
                self._reply.add(ev.TodosUpdated(todos))
            case "thread/tokenUsage/updated" if usage := self._new_usage(params):
                context = (usage.last.input_tokens, usage.model_context_window)
                spent = Usage(*_counts(usage.last), None, *context)
                if self._answered:
                    self._reply.add_usage(spent)
                else:
                    self._doubtful = self._doubtful.then(spent) if self._doubtful else spent
            case "model/rerouted":
                self._reply.model_changed(params.from_model, params.to_model, params.reason or "")
            case "error" if params.error and params.will_retry:
                if params.error.status == 401:
                    return _failed(self._engine, params.error, limits)
                self._retries += 1
                self._reply.retract_unfinished()
                self._reply.retrying(self._retries, _detail(params.error))
            case "hook/completed" if (run := params.run) and run.event_name == "userPromptSubmit":
                if run.status in ("blocked", "stopped") and not self.has_begun:  # Else, a steer.
                    said = (entry.text for entry in run.entries if entry.kind != "context")
                    self._blocked = " ".join(said)
            case "turn/completed" if self._blocked is not None:  # Codex calls this completed.
                return Finished.failed(self._engine, "blocked", self._blocked)
            case "turn/completed" if params.turn:
                if params.turn.status == "completed":
                    self._confirm_usage()
                    return Finished("completed")
                if params.turn.status == "interrupted":
                    return Finished("interrupted")
                return _failed(self._engine, params.turn.error or f.TurnError(), limits)
        return None

    def read_agent(self, thread_id: str, method: str, params: f.Params) -> None:
        """A sub-agent is an action whose id is its thread's, and its own actions go under that."""
        agent, item = self._agent(thread_id), params.item
        match method:
            case "turn/started":
                self.agents.add(thread_id)
                self._reply.act(replace(agent, status="running"))
            case "turn/completed" if params.turn and thread_id in self.agents:
                self.agents.discard(thread_id)
                ended = {"completed": "done", "failed": "failed"}.get(params.turn.status, "unknown")
                self._reply.act(replace(agent, status=ended))
            case "item/completed" if item and item.type == "agentMessage":
                self._reply.act(replace(agent, output=item.text))
            case "item/started" | "item/completed" if item:
                self._update_action(item, thread_id, completed=method == "item/completed")
            case "thread/tokenUsage/updated" if usage := self._new_usage(params):
                self._reply.add_usage(Usage(*_counts(usage.last)))

    def _new_usage(self, params: f.Params) -> f.TokenUsage | None:
        usage = params.token_usage
        if not usage or not usage.last.input_tokens:
            return None
        if usage.total:
            if usage.total == self._totals.get(params.thread_id):
                return None
            self._totals[params.thread_id] = usage.total
        return usage

    def _confirm_usage(self) -> None:
        if self._doubtful:
            self._reply.add_usage(self._doubtful)
        self._answered, self._doubtful = True, None

    def _item(self, item: f.Item, *, completed: bool) -> None:
        self.has_begun |= item.type != "contextCompaction"
        if item.type not in _NOT_THE_MODELS and (completed or item.type != "contextCompaction"):
            self._confirm_usage()
        self._update_action(item, None, completed=completed)
        if completed and item.type in ("agentMessage", "plan"):
            self._reply.finish(item.id, item.text)
        elif completed and item.type == "reasoning":
            for index, part in enumerate(item.summary):
                self._reply.finish((item.id, index), part, reasoning=True)
        elif completed and item.type == "contextCompaction":
            self._reply.compacted()

    def _update_action(self, item: f.Item, parent_id: str | None, *, completed: bool) -> None:
        if completed:
            self.edits.pop(item.id, None)
        elif item.changes:
            self.edits[item.id] = tuple(map(approvals.edit_of, item.changes))
        if action := actions.of_item(item, parent_id, completed=completed):
            self._reply.act(action)
        elif item.kind == "started" or item.tool == "spawnAgent":
            for thread_id in filter(None, [item.agent_thread_id, *item.receiver_thread_ids]):
                agent = self._agent(thread_id)
                if agent.status == "running":
                    self.agents.add(thread_id)
                title = item.prompt or item.agent_path
                self._reply.act(replace(agent, title=title, parent_id=parent_id))

    def _agent(self, thread_id: str) -> Action:
        return self._reply.actions.get(thread_id) or Action(thread_id, "agent", "")


def _counts(tokens: f.Tokens) -> tuple[int, int, int]:
    return tokens.input_tokens, tokens.cached_input_tokens, tokens.output_tokens


def _failed(engine: Identity, error: f.TurnError, limits: Limits) -> Finished:
    kind = _KINDS.get(str(error.codex_error_info)) or kind_of_status(error.status)
    if kind != "usage_limit":
        return Finished.failed(engine, kind, _detail(error))
    advice = ADD_CREDIT if error.message.startswith(_NO_CREDIT) else ""
    return Finished("failed", failure(engine, kind, _detail(error), limits.resets_at, advice))


def _detail(error: f.TurnError) -> str:
    return error.additional_details or error.message
