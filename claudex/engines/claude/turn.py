"""One job in a Claude Code process that is ready.

(AWAITING_RESULT | AWAITING_ECHO)* -> ANSWERING
"""

import math
import uuid
from collections import deque
from enum import Enum, auto

from msgspec.structs import replace

from claudex.engines.claude import carried, prompt_rows
from claudex.engines.claude import frames as f
from claudex.engines.claude.answer import Answer
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.content import Binary
from claudex.protocol.context import transcript
from claudex.protocol.reply import Reply
from claudex.protocol.turns import Anchor

ECHO_SECONDS = 5


class Stage(Enum):
    STARTING = auto()
    AWAITING_RESULT = auto()  # An injected user frame queues, so what follows must wait for this.
    AWAITING_ECHO = auto()
    HANDING_BACK = auto()  # Without a last user frame, the last injected reply is not saved.
    ANSWERING = auto()


TIMEOUTS = {Stage.AWAITING_ECHO: ECHO_SECONDS, Stage.ANSWERING: math.inf}


class Turn:
    def __init__(self, job: m.Job) -> None:
        self.job = job
        self.stage = Stage.STARTING
        self.reply = Reply(job.turn_id)
        self.answer = Answer(job, self.reply)
        self._pending = deque[carried.Message]()
        self._sent = 0
        self._last_uuid = ""
        self._mirror: prompt_rows.Mirror | None = None

    def begin(self, injected: int) -> m.Write | m.Finished:
        """The session already holds the first `injected` of the plan's exchanges."""
        if not self.job.plan.transcript:
            self._pending += carried.messages(self.job, self.job.plan.exchanges[injected:])
        return self._advance()

    def _advance(self) -> m.Write | m.Finished:
        """The next message that the session lacks or, when there is none, the job's prompt."""
        if self._pending:
            role, blocks = self._pending.popleft()
            if role == "assistant":
                self.stage = Stage.AWAITING_ECHO
                return f.assistant(self._next_uuid(), blocks)
            self.stage = Stage.AWAITING_RESULT
            return f.user(self._next_uuid(), blocks, query=False)
        job, plan = self.job, self.job.plan
        if job.task == "prepare":
            return m.Finished("completed")
        self.reply.add(ev.HandoffDone(job.handoff))
        files: list[str | Binary] = []
        if plan.transcript:
            for earlier in plan.exchanges:
                files += job.content(replace(earlier, prompt=""))
            if job.command:  # It runs only as a block of its own.
                files.append(transcript(plan.exchanges, ""))
            else:
                job = replace(job, prompt=transcript(plan.exchanges, job.prompt))
            self.reply.notice(
                "transcript",
                "{name} did not accept earlier replies as real turns, "
                "so it was given the conversation as one labelled transcript.",
                name=job.engine.name,
            )
        self.stage = Stage.HANDING_BACK if job.task == "hand_back" else Stage.ANSWERING
        key = self._next_uuid()
        if job.command:
            job = replace(job, prompt=prompt_rows.without_outside_mentions(job.prompt))
            self._mirror = prompt_rows.Mirror(key)
        content, query = f.blocks(files + job.content()), self.stage is Stage.ANSWERING
        return f.user(key, content, query=query, expand=job.command is not None)

    def read(self, frame: f.Frame) -> m.Write | m.Finished | m.SessionLost | None:
        match self.stage, frame:
            case Stage.ANSWERING, f.TranscriptMirror(entries) if self._mirror:
                if expansion := self._mirror.read(entries):
                    self.reply.add(ev.PromptExpanded(expansion))
            case Stage.ANSWERING, _:
                return self.answer.read(frame)
            case Stage.AWAITING_RESULT, f.Result(origin=None):
                return self._advance()
            case Stage.AWAITING_ECHO, f.Assistant(uuid=self._last_uuid):
                return self._advance()
            case Stage.HANDING_BACK, f.Result(origin=None, session_id=session):
                anchor = Anchor(self.job.provider, self.job.profile, session, self._last_uuid)
                return m.Finished("completed", anchor=anchor)
        return None

    def was_cancelled(self, interrupted: f.ControlReply) -> bool:
        """Whether an interrupt caught the prompt itself in the CLI's queue, and not a steer."""
        cancelled = (interrupted.response or {}).get("cancelled")
        return isinstance(cancelled, list) and self._last_uuid in cancelled

    def _next_uuid(self) -> str:
        """Unique within a session, as it must be: the CLI drops a frame that repeats one."""
        self._sent += 1
        self._last_uuid = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.job.turn_id}/{self._sent}"))
        return self._last_uuid
