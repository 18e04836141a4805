"""Drives one machine by hand, with no event loop: the EngineActor's job, done synchronously."""

import itertools

import msgspec
from msgspec.structs import replace

from claudex.engines.claude.machine import ClaudeMachine
from claudex.engines.codex.machine import CodexMachine
from claudex.protocol import events as ev
from claudex.protocol import machine as m
from claudex.protocol.draft import Draft
from claudex.protocol.framing import LineBuffer
from claudex.protocol.handoff import Plan
from claudex.protocol.turns import Turn
from tests.support.engines import IDENTITIES
from tests.support.fake_claude import FakeClaude
from tests.support.fake_cli import Stage
from tests.support.fake_codex import FakeCodex

FAKES = {"claude": FakeClaude, "codex": FakeCodex}
MACHINES = {"claude": ClaudeMachine, "codex": CodexMachine}


class Followed:
    """What a machine has reported of one job."""

    def __init__(self, job):
        self.job = job
        self.events = []
        self.outcome = None
        self._draft = Draft(
            Turn(turn_id=job.turn_id, parent_id=None, message=job.prompt, provider=job.provider)
        )

    def add(self, item):
        assert self.outcome is None, f"{item} came after the end"
        msgspec.json.encode(item)  # Raises on half a surrogate pair.
        match item:
            case m.Finished(status=status, error=error):
                self.outcome = item
                self._draft.apply(ev.TurnEnded(status=status, error=error or msgspec.UNSET))
            case m.SessionLost():
                self.outcome = item
            case ev.BaseEvent():
                self.events.append(item)
                self._draft.apply(item)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def turn(self):
        return replace(self._draft.turn(), anchor=getattr(self.outcome, "anchor", None))


class Desk:
    """A CLI's output arrives in reads whose sizes cycle through `reads`."""

    def __init__(self, provider, reads=(1 << 18,), fake=None):
        self.provider = provider
        self.machine = MACHINES[provider](
            m.Setup(IDENTITIES[provider], program=provider, cwd="/empty", scratch="/data")
        )
        self.stage = Stage()
        self.followed = {}
        self.described = []
        self.learned = []
        self.now = 0
        self.cli = None
        self._fake = fake or FAKES[provider]
        self._reads = itertools.cycle(reads)
        self._unread = bytearray()
        self._exit = None

    def send(self, prompt, plan=None, chat="c", **fields):
        job = m.Job(
            chat_id=chat,
            turn_id=self.stage.name("turn"),
            engine=IDENTITIES[self.provider],
            prompt=prompt,
            plan=plan or Plan(start="fresh"),
            **fields,
        )
        self.followed[job.turn_id] = Followed(job)
        self.handle(job)
        return self.followed[job.turn_id]

    def stop(self, followed):
        self.handle(m.Stop(turn_id=followed.job.turn_id))

    def wait(self, seconds):
        self.now += seconds
        if self.machine.deadline <= self.now:
            self.handle(m.Tick())

    def handle(self, message):
        self._step(message)
        self.read()

    def read(self):
        """Give the machine all that its CLI has written, and all that follows from it."""
        while self._unread or self._exit is not None:
            if self._unread:
                size = next(self._reads)
                data = bytes(self._unread[:size])
                del self._unread[:size]
                if lines := self._buffer.feed(data):
                    self._step(m.Output(lines=lines))
            else:
                status, self._exit = self._exit, None
                self._step(m.Exited(detail=f"Exit status {status}"))

    def write(self, data):
        self._unread += data

    def exit(self, status):
        self._exit = status

    def _step(self, message):
        for effect in self.machine.handle(message, self.now):
            match effect:
                case m.Spawn(argv=argv):
                    self._close()
                    self.cli, self._buffer = self._fake(self.stage, argv, self), LineBuffer()
                    self.cli.start()
                case m.Write(data=data) if self.cli and self.cli.alive:
                    self.cli.receive(data)
                case m.Close():
                    self._close()
                case m.Report(turn_id=turn_id, items=items):
                    for item in items:
                        self.followed[turn_id].add(item)
                case m.Described(info=info):
                    self.described.append(info)
                case m.Learned(facts=facts):
                    self.learned.append(facts)

    def _close(self):
        if self.cli:
            self.cli.alive = False
        self._unread, self._exit = bytearray(), None
