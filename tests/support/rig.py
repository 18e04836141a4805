"""The real actors and store, with fake CLIs on in-memory streams, under trio's mock clock."""

import json
import math
import sqlite3
from contextlib import asynccontextmanager, closing, suppress

import pytest
import trio
from trio.testing import MockClock, memory_stream_one_way_pair, wait_all_tasks_blocked

from claudex.app import open_gateway
from claudex.notifications.settings import NotifySettings
from claudex.protocol import commands as c
from claudex.protocol.framing import LineBuffer
from claudex.sandbox import Process
from claudex.settings import Settings
from tests.support.desk import FAKES
from tests.support.fake_cli import Stage

settle = wait_all_tasks_blocked


async def steps(count):
    """Let every other task take this many steps."""
    for _ in range(count):
        await trio.lowlevel.checkpoint()


class Wire:
    """A fake CLI's ends of its three pipes."""

    def __init__(self):
        self._to_stdin, self.stdin = memory_stream_one_way_pair()
        self._stdout, self._from_stdout = trio.open_memory_channel(math.inf)
        self._exited = trio.Event()
        self._status = None
        stderr = trio.testing.MemoryReceiveStream()
        stderr.put_eof()
        self.process = Process(stdin=self._to_stdin, stdout=self, stderr=stderr, wait=self._wait)

    def write(self, data):
        self._stdout.send_nowait(data)

    def exit(self, status):
        self._status = status
        self._stdout.close()
        self._exited.set()

    async def receive_some(self, max_bytes):
        """One write at a time, which is the most work for the actors."""
        return await anext(self._from_stdout, b"")

    async def _wait(self):
        await self._exited.wait()
        return self._status


class Client:
    """A listener, and the events that it has been given."""

    def __init__(self, room=math.inf):
        self.listener, self._queue = trio.open_memory_channel(room)
        self._events = []
        self.dropped = False

    @property
    def events(self):
        try:
            while True:
                self._events += map(json.loads, self._queue.receive_nowait())
        except trio.EndOfChannel:
            self.dropped = True
        except trio.WouldBlock:
            pass
        return self._events

    def of(self, kind, turn_id=None):
        found = (event for event in self.events if event["type"] == kind)
        return [event for event in found if turn_id in (None, event.get("turnId"))]


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "live/history.sqlite3"
        self.stage = Stage()
        self.spare = False
        self.notify = NotifySettings()
        self.watchers = {}

    @asynccontextmanager
    async def open(self):
        assert isinstance(trio.lowlevel.current_clock(), MockClock), "ask for the clock fixture"
        programs = {name: name for name in FAKES}
        settings = Settings(
            data_dir=self.folder,
            mode="live",
            programs=programs,
            spare=self.spare,
            notify=self.notify,
        )
        self.watchers = {}
        async with open_gateway(settings, self._launch) as self.gateway:
            yield self

    @asynccontextmanager
    async def _launch(self, spawn):
        await self.stage_passed("launch")
        wire = Wire()
        cli = FAKES[spawn.argv[0]](self.stage, spawn.argv, wire)
        try:
            async with trio.open_nursery() as nursery:
                cli.start()
                nursery.start_soon(_feed, wire.stdin, cli)
                yield wire.process
                nursery.cancel_scope.cancel()
        finally:
            cli.alive = False

    async def stage_passed(self, name):
        passed = trio.Event()
        self.stage.at(name, passed.set)
        await passed.wait()

    async def watch(self, chat="c"):
        if chat not in self.watchers:
            self.watchers[chat] = Client()
            await self.gateway.perform(c.Watch(chat_id=chat), self.watchers[chat].listener)
        return self.watchers[chat]

    async def begin(self, message, provider="claude", chat="c", **fields):
        """Send, and return the turn's id as soon as there is one."""
        await self.watch(chat)
        send = c.Send(chat_id=chat, message=message, provider=provider, **fields)
        return (await self.gateway.perform(send))["turnId"]

    async def send(self, message, provider="claude", chat="c", **fields):
        """Send, and let everything happen that can without time passing."""
        turn_id = await self.begin(message, provider, chat, **fields)
        await settle()
        return turn_id

    async def interrupt(self, chat="c"):
        return (await self.gateway.perform(c.Interrupt(chat_id=chat)))["interrupted"]

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.path)) as db:
            return db.execute(sql, values).fetchall()

    def stored(self, turn_id):
        ((body,),) = self.query("SELECT body FROM turns WHERE id = ?", turn_id)
        return json.loads(body)

    def events(self, kind, turn_id):
        return [event for client in self.watchers.values() for event in client.of(kind, turn_id)]

    def running(self, turn_id):
        return not self.events("turn.ended", turn_id)

    def end_of(self, turn_id):
        """How the turn ended, and its text. It ended once, and events and store agree on it."""
        (ended,) = self.events("turn.ended", turn_id)
        everything = [event for client in self.watchers.values() for event in client.events]
        assert [event for event in everything if event.get("turnId") == turn_id][-1] == ended
        gone = {event["blockId"] for event in self.events("text.retracted", turn_id)}
        deltas = sorted(self.events("text.delta", turn_id), key=lambda event: event["blockId"])
        text = "".join(event["text"] for event in deltas if event["blockId"] not in gone)
        stored = self.stored(turn_id)
        assert (stored["status"], stored["error"]) == (ended["status"], ended.get("error"))
        assert "".join(part["text"] for part in stored["parts"] if part["type"] == "text") == text
        assert not self.query("SELECT 1 FROM journal WHERE turn_id = ?", turn_id)
        return ended["error"]["kind"] if "error" in ended else ended["status"], text


async def _feed(stdin, cli):
    buffer = LineBuffer()
    with suppress(trio.ClosedResourceError):
        async for data in stdin:
            for line in buffer.feed(bytes(data)):
                if cli.alive:
                    cli.receive(line)


@pytest.fixture
def clock(autojump_clock):
    return autojump_clock


@pytest.fixture
def closed_rig(tmp_path, monkeypatch, caplog):
    """Work meant for a thread runs in the loop, so that the clock cannot jump past it.

    It can be held at the stage "disk".
    """
    rig = Rig(tmp_path)

    async def run_sync(function, *arguments, **options):
        await rig.stage_passed("disk")
        return function(*arguments)

    monkeypatch.setattr(trio.to_thread, "run_sync", run_sync)
    monkeypatch.setattr("trio._path.run_sync", run_sync)  # What `trio.Path` calls.
    monkeypatch.setattr(trio.from_thread, "run_sync", lambda function, *args: function(*args))
    monkeypatch.setattr(trio.from_thread, "check_cancelled", lambda: None)
    yield rig
    assert not rig.stage.running
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
async def rig(closed_rig):
    async with closed_rig.open():
        try:
            yield closed_rig
        finally:
            closed_rig.stage.release()
