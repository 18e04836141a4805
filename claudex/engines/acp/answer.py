"""One answer of an agent's, from the prompt to the response that ends it."""

from typing import Any

import msgspec

from claudex.engines.acp import prompt, wire
from claudex.engines.acp.dialect import Dialect
from claudex.engines.acp.prose import Prose
from claudex.engines.acp.session import Mark, Session, Step, choices, letters
from claudex.engines.acp.work import Work
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.failures import Kind, failure
from claudex.protocol.reply import Reply
from claudex.protocol.turns import Anchor, Usage

_LONGEST_WAIT = 120  # Seconds. Longer than any back-off, or a limit by the minute.


class Answer:
    def __init__(self, job: m.Job, dialect: Dialect, session: Session) -> None:
        self.reply = Reply(job.turn_id)
        self.work = Work(job, dialect, self.reply)
        self.is_over = False  # The agent has said so.
        self._job = job
        self._dialect = dialect
        self._session = session
        self._prose = Prose(self.reply)
        self._sent = 0  # Letters.
        self._cost = session.mark.cost
        self._retries = 0

    def begin(self) -> m.Write:
        job, session = self._job, self._session
        self.reply.add(ev.HandoffDone(job.handoff))
        if session.model:
            self.reply.answered_by(session.model)
        self._explain()
        confined, planning = self._dialect.confined, session.mark.planning
        notes = prompt.notes(job, confined=confined, was_planning=planning)
        pieces = prompt.pieces(job, notes, images=session.takes_images)
        self._sent = letters(piece for piece in pieces if isinstance(piece, str))
        return session.call("session/prompt", prompt=prompt.blocks(pieces))

    def update(self, update: dict[str, Any], now: float) -> None:
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk" and (chunk := wire.shaped(update, wire.Chunk)):
            if self.is_over:
                self._prose.replay(chunk)
            else:
                self._prose.say(chunk, now)
        elif self.is_over:
            pass
        elif kind == "agent_thought_chunk" and (chunk := wire.shaped(update, wire.Chunk)):
            self._think(chunk.content.text)
        elif kind in ("tool_call", "tool_call_update"):
            if call := wire.shaped(update, wire.ToolCall):
                if not self.work.knows(call):
                    self._prose.settle()
                self.work.update(call)
        elif kind == "plan" and (plan := wire.shaped(update, wire.Plan)):
            self.work.set_todos(plan)
        elif kind == "usage_update" and (usage := wire.shaped(update, wire.ContextUsage)):
            self._count_context(usage)

    def ask(self, request_id: wire.Id, request: wire.PermissionRequest) -> list[m.Write]:
        if not self.work.knows(request.tool_call):
            self._prose.settle()
        return self.work.ask(request_id, request)

    def wait(self, retry: wire.Retry) -> m.Finished | None:
        """Show a short wait. A long one ends the turn, so that another engine may take it."""
        if self.is_over or self.reply.stopping:
            return None
        if retry.seconds <= _LONGEST_WAIT:
            self._retries += 1
            self._prose.expect_restart()
            self.reply.retrying(self._retries, retry.reason)
            return None
        said = self._dialect.failure_kind(wire.Error(message=retry.reason))
        kind: Kind = "overloaded" if said == "overloaded" else "usage_limit"
        return m.Finished("failed", failure(self._job.engine, kind, retry.reason, retry.at))

    def stop(self) -> list[m.Write]:
        self.reply.mark_stopping()
        return [wire.notify("session/cancel", {"sessionId": self._session.id}), *self.work.cancel()]

    def advance(self, response: wire.Frame) -> Step:
        """What follows the response to the prompt, or to the load that checks its text."""
        if self.is_over:
            return self._completed(intact=not self._prose.drop_false_starts())
        self.is_over = True
        answered = wire.shaped(response.result, wire.Answered) or wire.Answered()
        if tokens := answered.usage:
            sent, cached = self._dialect.input_tokens(tokens), tokens.cached_read_tokens or 0
            made = tokens.output_tokens + (tokens.thought_tokens or 0)
            self.reply.add_usage(Usage(sent, cached, made))
        if self.reply.stopping or answered.stop_reason == "cancelled":
            return m.Finished("interrupted")  # Each agent keeps another part of such a turn.
        if response.error:
            return self._failed(response.error)
        if answered.stop_reason == "max_tokens" and self.reply.untouched:
            return m.Finished.failed(self._job.engine, "context_overflow", "")
        if answered.stop_reason != "end_turn":
            self.reply.notice(
                "ended_early",
                "{name} ended this reply early ({reason}).",
                name=self._job.engine.name,
                reason=answered.stop_reason.replace("_", " ") or "?",
            )
        if self._dialect.restarts_silently and self._prose.may_have_restarted:
            return self._session.load()
        return self._completed(intact=answered.stop_reason == "end_turn")

    def _explain(self) -> None:
        """Say what this agent cannot do that the turn asks of it."""
        job, reply, name = self._job, self.reply, self._job.engine.name
        if job.plan.transcript:
            reply.notice(
                "transcript",
                "{name} did not accept earlier replies as real turns, "
                "so it was given the conversation as one labelled transcript.",
                name=name,
            )
        files = (*job.attachments, *(f for each in job.plan.exchanges for f in each.attachments))
        if not self._session.takes_images and any(file.kind == "image" for file in files):
            reply.notice(
                "attachment", "{name} takes no images, so it was given their names.", name=name
            )
        if job.workspace and job.workspace.plan:
            reply.notice(
                "plan",
                "{name} cannot put a plan up for approval. It only reads until you turn planning "
                "off and tell it to go ahead.",
                name=name,
            )
        full = job.workspace and job.workspace.access == "full" and not job.workspace.plan
        if not (self._dialect.confined or job.plan.anchor or full):
            reply.notice(
                "unconfined",
                "Claudex can refuse only what {name} asks leave for. "
                "What it does unasked is up to its own settings.",
                name=name,
            )

    def _think(self, text: str) -> None:
        if (reason := self._dialect.retry(text)) is None:
            return self._prose.think(text)
        self._retries += 1
        self._prose.retract()
        return self.reply.retrying(self._retries, reason)

    def _count_context(self, usage: wire.ContextUsage) -> None:
        spent = None
        if usage.cost and usage.cost.currency == "USD" and usage.cost.amount >= self._cost:
            spent, self._cost = usage.cost.amount - self._cost, usage.cost.amount
        self.reply.add_usage(Usage(0, 0, 0, spent, usage.used or None, usage.size or None))

    def _failed(self, error: wire.Error) -> m.Finished | m.SessionLost:
        kind = self._dialect.failure_kind(error)
        may_redo = self._job.carries_calls and self.reply.untouched
        if kind == "other" and may_redo and self._dialect.is_bad_request(error):
            return m.SessionLost(refused=True)
        return m.Finished.failed(self._job.engine, kind, error.detail)

    def _completed(self, *, intact: bool) -> m.Finished:
        """Unless the session holds the turn just as it is stored, the next turn gets a new one."""
        self._prose.settle()
        if not intact or self.work.has_unsaid_words:
            return m.Finished("completed")
        job, session = self._job, self._session
        mark = Mark(
            session.mark.letters + self._sent + letters(self._prose.texts),
            self._cost,
            bool(job.workspace and job.workspace.plan),
            tuple(choices(job)),
        )
        anchor = Anchor(
            job.provider,
            job.profile,
            session.id,
            msgspec.json.encode(mark).decode(),
            briefing=prompt.briefing(job),
            read_instructions=job.reads_instructions,
        )
        return m.Finished("completed", anchor=anchor)
