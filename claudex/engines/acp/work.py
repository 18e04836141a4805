"""An answer's tool calls, its requests for permission and its to-do list."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from claudex.engines.acp import permissions, wire
from claudex.engines.acp.dialect import Dialect
from claudex.protocol import events as ev
from claudex.protocol.machine import Job, Write
from claudex.protocol.parts import Approval, Todo
from claudex.protocol.reply import Reply

_TODO: dict[str, Literal["active", "done"]] = {"in_progress": "active", "completed": "done"}


class _Asked(NamedTuple):
    request_id: wire.Id
    request: wire.PermissionRequest


class Work:
    def __init__(self, job: Job, dialect: Dialect, reply: Reply) -> None:
        self.has_unsaid_words = False  # The user gave a reason that the agent could not be told.
        self._job = job
        self._dialect = dialect
        self._reply = reply
        self._calls: dict[str, wire.ToolCall] = {}
        self._names: dict[str, str] = {}
        self._diffs: dict[str, tuple[wire.ToolContent, ...]] = {}  # As asked, where they are whole.
        self._denied: set[str] = set()
        self._asked: dict[str, _Asked] = {}

    def knows(self, call: wire.ToolCall) -> bool:
        return call.tool_call_id in self._calls

    def update(self, change: wire.ToolCall) -> None:
        key = change.tool_call_id
        self._names.setdefault(key, change.title or "")
        call = self._calls[key] = self._calls.get(key, change).then(change)
        if plan := self._dialect.plan(self._names[key], call):
            if call.status == "completed":
                self.set_todos(plan)
        elif call.status not in (None, "pending"):  # Until then it may lack its input.
            self._show(call)

    def set_todos(self, plan: wire.Plan) -> None:
        wanted = (entry for entry in plan.entries if entry.status != "cancelled")
        todos = (Todo(entry.content, _TODO.get(entry.status, "pending")) for entry in wanted)
        self._reply.add(ev.TodosUpdated(tuple(todos)))

    def ask(self, request_id: wire.Id, request: wire.PermissionRequest) -> list[Write]:
        if self._reply.stopping:
            return [permissions.cancel(request_id)]
        job, key, asked = self._job, request.tool_call.tool_call_id, _Asked(request_id, request)
        known = self._calls.setdefault(key, request.tool_call)
        call = known.then(request.tool_call)
        if call.diffs:
            self._diffs[key] = call.diffs
        action = self._dialect.action(self._names.setdefault(key, call.title or ""), call)
        if key not in self._reply.actions:
            self._show(replace(call, status=None))
        allowed = permissions.settled(job)
        if (
            not self._dialect.confined
            and allowed is False
            and permissions.is_reading_inside(job, call)
        ):
            allowed = True
        if allowed is not None:
            return [self._answer(asked, allowed)]
        approval = self._reply.ask(*permissions.approval(action, call, job.profile))
        self._asked[approval.approval_id] = asked
        return []

    def decide(self, approval: Approval) -> list[Write]:
        if not (asked := self._asked.pop(approval.approval_id, None)):
            return []
        if approval.note:
            self.has_unsaid_words = True
            self._reply.notice(
                "note_later",
                "{name} takes no words with a refusal. It gets yours with your next message.",
                name=self._job.engine.name,
            )
        return [self._answer(asked, approval.status == "allowed")]

    def cancel(self) -> list[Write]:
        asked, self._asked = self._asked, {}
        return [permissions.cancel(request_id) for request_id, _ in asked.values()]

    def _answer(self, asked: _Asked, allowed: bool) -> Write:
        if not allowed:
            self._denied.add(key := asked.request.tool_call.tool_call_id)
            self._reply.act(replace(self._reply.actions[key], status="denied"))
        return permissions.answer(*asked, allowed)

    def _show(self, call: wire.ToolCall) -> None:
        key = call.tool_call_id
        if key in self._denied or self._reply.stopping:  # A command that Stop ends is "completed".
            return
        if diffs := self._diffs.get(key):
            said = (each for each in call.content or () if each.type != "diff")
            call = replace(call, content=(*diffs, *said))
        action = self._dialect.action(self._names[key], call)
        if action != self._reply.actions.get(key):
            self._reply.act(action)
