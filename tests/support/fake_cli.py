"""What the two fake CLIs share. They never wait, so both the machines and the actors can use them.

A fake passes through named stages, and a test can `hold` it at any of them: launch, start,
injection, echo (Claude), open and accept (Codex), answer, stop.
"""

import itertools
import json

from tests.support.entries import Call, Result, Said
from tests.support.notes import spoken


class Stage:
    """Everything that the fakes of one test did, and where they are being held."""

    def __init__(self):
        self.clis = []
        self.answers = []
        self.sessions = {}  # Each a list of (mark, entries). They outlive a process.
        self.model = lambda answer: answer.finish(f"re: {answer.dialogue[-1][1]}")
        self.held = set()
        self.waiting = []
        self._numbers = itertools.count(1)

    def name(self, prefix):
        return f"{prefix}-{next(self._numbers):04}"

    def hold(self, *stages):
        self.held |= set(stages)

    def at(self, stage, step):
        if stage in self.held:
            self.waiting.append(step)
        else:
            step()

    def release(self):
        """Let everything that was held go on."""
        self.held, waiting, self.waiting = set(), self.waiting, []
        for step in waiting:
            step()

    def reset(self):
        """Hold nothing from now on. What was held stays stuck."""
        self.held, self.waiting = set(), []

    def branch(self, session, mark):
        """The messages of a session up to `mark`, or None if it has no such place."""
        messages = self.sessions.get(session, [])
        places = [index for index, message in enumerate(messages) if message[0] == mark]
        return messages[: places[-1] + 1] if places else None

    @property
    def cli(self):
        return self.clis[-1]

    @property
    def answer(self):
        return self.answers[-1]

    @property
    def running(self):
        return [cli for cli in self.clis if cli.alive]


class FakeCli:
    """`wire` has `write(bytes)` and `exit(status)`."""

    def __init__(self, stage, argv, wire):
        self.stage, self.argv, self.wire = stage, argv, wire
        self.alive = True
        self.heard = []
        stage.clis.append(self)

    def start(self):
        pass

    def receive(self, line):
        self.heard.append(json.loads(line))
        self.hear(self.heard[-1])

    def hear(self, frame):
        raise NotImplementedError

    def write(self, data):
        if self.alive:
            self.wire.write(data)

    def emit(self, frame):
        self.write(json.dumps(frame).encode() + b"\n")

    def exit(self, status):
        if self.alive:
            self.alive = False
            self.wire.exit(status)


class FakeAnswer:
    """One call of the model. Unless held, it says what its stage's `model` has it say."""

    def __init__(self, cli, messages):
        self.cli, self.messages = cli, messages
        self.entries = [entry for _, entries in messages for entry in entries]
        said = ([e for e in entries if isinstance(e, Said)] for _, entries in messages)
        self.dialogue = [pair for s in said if s for pair in spoken(s[0].role, [e.text for e in s])]
        self.id = cli.stage.name("answer")
        self.said = ""
        self.open = True
        self.steers = []  # Those that the CLI holds.
        self.stepped = None
        cli.stage.answers.append(self)

    def speak_unless_held(self):
        self.cli.stage.at("answer", lambda: self.cli.stage.model(self))

    def say(self, *deltas):
        for text in deltas:
            self.delta(text)
            self.said += text

    def end_text(self):
        """Finish this block of text. Whatever is said next begins another."""
        if self.said:
            self.messages.append((self.id, [Said("assistant", self.said)]))
            self.text_ended()
        self.said = ""

    def begin_command(self, command):
        self.call = Call(self.cli.stage.name("call"), *self.spelt(command))
        self.messages.append((self.id, [self.call]))
        self.command_begun(command)

    def end_command(self, output="", exit_code=0):
        self.keep_result(output)
        self.command_ended(output, exit_code)

    def between_steps(self, then):
        """Take the messages that steer this answer, as the CLI does before it calls the model."""
        self.stepped = then
        self.step()

    def keep_result(self, output):
        self.messages.append((self.id, [Result(self.call.call_id, output)]))

    def write_file(self, path, line):
        """Only in words: no file is touched."""
        self.call = Call(self.cli.stage.name("call"), *self.spelt_write(path, line))
        self.messages.append((self.id, [self.call]))
        self.file_written(path, f"{line}\n")

    def finish(self, *deltas):
        if self.open:
            self.say(*deltas)
            self.open = False
            self.end_text()
            self.completed()

    def fail(self):
        if self.open:
            self.open = False
            self.failed()

    def refuse(self):
        """The service answers 400."""
        if self.open:
            self.open = False
            self.refused()

    def stop(self):
        if self.open:
            self.open = False
            self.interrupted()
