"""Plays a history through the real actors and store, with fake CLIs and a mock clock."""

from contextlib import AsyncExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import trio
from trio.testing import MockClock

from claudex.protocol import commands as c
from claudex.store.database import open_store
from tests.soak.dialogue import oracle
from tests.soak.dialogue.histories import REFUSING, SPARES, Request, play
from tests.support.desk import FAKES
from tests.support.fake_cli import Stage
from tests.support.fake_codex import SCRIPTED
from tests.support.rig import settle, steps

_STAGES = {
    "claude": ["launch", "start", "injection", "echo", "answer"],
    "codex": ["launch", "start", "open", "injection", "accept", "answer"],
}
_STEPS_IN_A_TURN = 90


def run(rig, history):
    """In a new store, and with the tasks in an order that the history alone decides."""

    async def main():
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(rig.open())
            try:
                return await play(history, Player(rig, stack, history))
            finally:
                rig.stage.release()

    rig.path.parent.mkdir(exist_ok=True)
    rig.path.write_bytes(_empty_store())
    rig.stage, rig.spare = Stage(), SPARES in history
    trio._core._run._r.seed(0)
    return trio.run(main, clock=MockClock(autojump_threshold=0))


@cache
def _empty_store():
    with TemporaryDirectory() as folder:
        open_store(path := Path(folder, "empty")).close()
        return path.read_bytes()


class Player:
    def __init__(self, rig, stack, history):
        self._rig, self._stack, self._stage = rig, stack, rig.stage
        self._refusing = tuple(FAKES[name] for name, step in REFUSING.items() if step in history)
        self._refused = set()
        self.folder = str(rig.folder / "project")

    def scripts(self, step):
        return step.other_model

    def take_calls(self):
        answers, self._stage.answers = self._stage.answers, []
        names = {fake: name for name, fake in FAKES.items()}
        return [Request(names[type(a.cli)], a.entries, a in self._refused) for a in answers]

    def _answer(self, answer, step):
        ids = (getattr(entry, "call_id", "") for entry in answer.entries)
        if isinstance(answer.cli, self._refusing) and any(i.startswith("claudex_") for i in ids):
            self._refused.add(answer)
            answer.refuse()
        else:
            step = step.answering(answer.entries)
            _speak(answer, step, step.pieces, self.folder)

    async def browse(self, chat, turn_id):
        await self._rig.gateway.perform(c.MoveHead(chat, turn_id))

    async def prepare(self, step):
        """An engine that it leaves held at a stage stays there until the next send has come."""
        self._stage.hold(held := _stage_at(step))
        await self._rig.gateway.perform(c.Prepare(step.chat, **self._choice(step)))
        await (settle() if held or step.moment is None else _steps_to(step.moment))

    async def send(self, step, **fields):
        stage, gateway = self._stage, self._rig.gateway
        preparing = stage.waiting
        stage.reset()
        early = []  # The model waits until the steer has been sent, or it could come too late.
        stage.model = early.append
        listener, events = trio.open_memory_channel(1000)
        held = _stage_at(step)
        stage.hold(held, (step.moment == "midway" or step.late) and "ending")
        send = c.Send(step.chat, step.prompt, **self._choice(step), **fields)
        await gateway.perform(send, listener)
        if step.steer:
            await self._steer(step, step.steer)
        stage.model = lambda answer: self._answer(answer, step)
        for answer in early:
            stage.model(answer)
        if preparing:
            await settle()
        for held_step in preparing:
            held_step()
        if step.late:
            await settle()
            await self._steer(step, step.late)
            await settle()
        elif step.moment == "midway":
            await trio.sleep(1)  # By when what was streamed is promised to be on disk.
        elif step.blow:
            await (settle() if held else _steps_to(step.moment))
        if step.blow == "stop":
            await gateway.perform(c.Interrupt(step.chat))
            await settle()
        elif step.blow == "prepare":
            await gateway.perform(c.Prepare(step.chat, **self._choice(step)))
        elif step.blow:
            await self.strike(step.blow, step.provider, 0)
        stage.release()
        if gateway is self._rig.gateway:
            async for _ in events:
                pass
        if step.late:
            await settle()
        calls = len({*stage.answers} - self._refused)
        assert calls <= 1 + bool(step.late), "one send called a model twice"

    async def _steer(self, step, words):
        steer = c.Enqueue(step.chat, words, steer=True, **self._choice(step))
        assert (await self._rig.gateway.perform(steer))["steering"]

    async def outcome(self, chat, count):
        """The last turns, and the messages left in the queue, which is then emptied."""
        page = await self._rig.gateway.perform(c.GetChat(chat, limit=count))
        for entry in page["queue"]:
            await self._rig.gateway.perform(c.RemoveQueued(chat, entry.queue_id))
        return page["turns"], [entry.message for entry in page["queue"]]

    async def strike(self, blow, provider, pick):
        stage = self._stage
        match blow:
            case "death":
                for cli in stage.running:
                    if isinstance(cli, FAKES[provider]):
                        cli.exit(9)
                await settle()
            case "loss":  # Of all sessions, or of every other one.
                for session in list(stage.sessions)[:: 1 + pick % 2]:
                    del stage.sessions[session]
            case "idle":
                await trio.sleep(24 * 60 * 60)
            case "restart":
                await self._restart({})
            case "crash":  # Nothing that the gateway does from now on reaches a CLI or the disk.
                for cli in stage.running:
                    cli.alive = False
                kept = self._rig.path, self._rig.path.with_suffix(".sqlite3-wal")
                await self._restart({path: path.read_bytes() for path in kept})

    def _choice(self, step):
        """A project is only read, which needs no git."""
        return {
            "provider": step.provider,
            "model": SCRIPTED if step.other_model else None,
            "project": self.folder if step.in_project else None,
            "access": "read",
        }

    async def _restart(self, files):
        await self._stack.aclose()
        for path, data in files.items():
            path.write_bytes(data)
        await self._stack.enter_async_context(self._rig.open())


def _stage_at(step):
    """Half of the moments hold the CLI at a stage. The rest count the steps of the event loop."""
    if isinstance(step.moment, float) and step.moment >= 0.5:
        stages = _STAGES[step.provider]
        return stages[int(step.moment * 1000) % len(stages)]
    return None


async def _steps_to(moment):
    await steps(int(moment * 2 * _STEPS_IN_A_TURN))


def _speak(answer, step, pieces, folder):
    for done, (kind, words) in enumerate(pieces if answer.open else (), 1):
        if kind == "steer":
            return answer.between_steps(partial(_speak, answer, step, pieces[done:], folder))
        if file := oracle.written(folder, words):
            answer.write_file(*file)
            continue
        if kind.endswith("text"):
            answer.say(words[:3], words[3:])
        else:
            answer.begin_command(words)
        if kind == "text":
            answer.end_text()
        elif kind == "command":
            answer.end_command(*oracle.outcome(words))

    def end():
        if step.ending == "failed":
            return answer.fail()
        if step.pieces and step.pieces[-1][0] == "half a command" and answer.open:
            answer.end_command(*oracle.outcome(step.pieces[-1][1]))
        return answer.finish()

    return answer.cli.stage.at("ending", end)
