"""The demo engine. It calls no model: its answer is a list of the context that it was given."""

import math
import re
from collections import deque
from dataclasses import dataclass
from typing import assert_never

from claudex import __version__
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.context import Exchange
from claudex.protocol.engine_info import Billing, EngineInfo, Model
from claudex.protocol.reply import Reply
from claudex.protocol.text import count, headline
from claudex.protocol.turns import Anchor

_DELTA_SECONDS = 0.025  # Slow enough to watch and to stop.
_MAX_DELTAS = 80
_MAX_LISTED = 40
_MODELS = (Model("demo", "Demo", ("low", "high")), Model("demo-mini", "Demo mini"))


@dataclass(slots=True)
class _Stream:
    job: m.Job
    reply: Reply
    anchor: Anchor
    deltas: deque[str]
    due: float
    text: str

    def send_delta(self, now: float) -> None:
        self.reply.stream("answer", self.deltas.popleft())
        self.due = now + _DELTA_SECONDS


class DemoMachine:
    """Stands in for one provider. Like a real engine it keeps sessions, and loses them on exit."""

    def __init__(self, setup: m.Setup) -> None:
        self._engine = setup.engine
        self._sessions: dict[str, list[Exchange]] = {}
        self._streams: dict[str, _Stream] = {}

    @property
    def deadline(self) -> float:
        return min((stream.due for stream in self._streams.values()), default=math.inf)

    def handle(self, message: m.Input, now: float) -> list[m.Effect]:
        match message:
            case m.Job():
                return [*self._begin(message, now).take()]
            case m.Stop(turn_id) if self._streams.pop(turn_id, None):
                return [m.Report(turn_id, [m.Finished("interrupted")])]
            case m.Tick():
                due = [stream for stream in self._streams.values() if stream.due <= now]
                return [report for stream in due for report in self._advance(stream, now).take()]
            case m.Describe():
                billing = Billing.of("none", "Nothing: replies are simulated")
                info = EngineInfo(
                    self._engine.provider, "built in", True, __version__, billing, "demo", _MODELS
                )
                return [m.Described(info)]
            case m.Steering(turn_id, steer_id):  # Its reply is a single step.
                return [m.Report(turn_id, [m.SteerSettled(steer_id, taken=False)])]
            case m.HistoryResult():
                return []
            case m.Stop() | m.Decision() | m.StopCommand() | m.Output() | m.Exited():
                return []
            case _:
                assert_never(message)

    def _begin(self, job: m.Job, now: float) -> Reply:
        reply, plan = Reply(job.turn_id), job.plan
        model = next((model for model in _MODELS if model.id == (job.model or "demo")), None)
        if problem := m.effort_problem(job, model):
            reply.add(m.Finished.failed(job.engine, "other", problem))
        elif plan.anchor and plan.anchor.session not in self._sessions:
            reply.add(m.SessionLost())
        else:
            known = (
                self._sessions[plan.anchor.session][: int(plan.anchor.mark)] if plan.anchor else []
            )
            known += plan.exchanges
            session = plan.anchor.session if plan.anchor and plan.start == "resume" else job.turn_id
            self._sessions[session] = known
            reply.add(ev.HandoffDone(job.handoff))
            reply.answered_by(f"{job.model or 'demo'} (simulated)")
            if job.task in ("compact", "hand_back"):
                detail = "The demo has no sessions of its own to compact or hand back"
                reply.add(m.Finished.failed(job.engine, "other", detail))
                return reply
            text = self._answer(known, job)
            anchor = Anchor(job.provider, job.profile, session, str(len(known) + 1))
            self._streams[job.turn_id] = _Stream(job, reply, anchor, _deltas(text), now, text)
        return reply

    def _advance(self, stream: _Stream, now: float) -> Reply:
        stream.send_delta(now)
        if not stream.deltas:
            del self._streams[stream.job.turn_id]
            self._sessions[stream.anchor.session].append(Exchange(stream.job.prompt, stream.text))
            stream.reply.finish("answer", stream.text)
            stream.reply.add(m.Finished("completed", anchor=stream.anchor))
        return stream.reply

    def _answer(self, known: list[Exchange], job: m.Job) -> str:
        lines = [
            f"**Simulated {job.engine.name}.** No model was called.",
            f"\nYou said: {_quote(job.prompt, 200)}",
            *(f"\nYou attached: {_quote(file.name, 200)}" for file in job.attachments),
            *(["\nThe demo neither reads nor changes your project."] if job.workspace else []),
            f"\nI was given {count(len(known), 'earlier exchange')}{':' if known else '.'}\n",
        ]
        if hidden := max(len(known) - _MAX_LISTED, 0):
            lines.append(f"(The last {_MAX_LISTED} are listed.)\n")
        for number, earlier in enumerate(known[hidden:], hidden + 1):
            words = earlier.reply.replace("*", "").replace("[Note from Claudex: ", "[")
            first = headline(words.partition(".")[0], 40)
            lines.append(f"{number}. {_quote(earlier.prompt, 100)}, answered {_quote(first, 40)}")
        return "\n".join(lines).rstrip()


def _quote(text: str, limit: int) -> str:
    """As a Markdown code span, in which nothing that the user typed is markup."""
    return "`" + headline(text, limit).replace("`", "'") + "`" if text.strip() else "(no words)"


def _deltas(text: str) -> deque[str]:
    words = re.findall(r"\s*\S+", text)
    step = math.ceil(len(words) / _MAX_DELTAS)
    return deque("".join(words[start : start + step]) for start in range(0, len(words), step))
