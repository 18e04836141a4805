"""The one command that E2B runs for a build: it joins the link's channels to processes and ports.

It runs inside the sandbox, on the standard library, wire.py and environment.py alone.
"""

import errno
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from claudex.sandbox.e2b.wire import MAX_DATA, WINDOW, Kind, ReliableStream
from claudex.sandbox.environment import GATEWAY_HOST, PROXY_PORT, RELAY_PORT

_MARK = "CLAUDEX_PROCESS"  # A variable by which a process is found after it has left its group.
_TERM_SECONDS = 3
_DRAIN_SECONDS = 0.5


class Channel:
    """Its methods block, so each direction has a thread."""

    def __init__(self, agent: "Agent", number: int) -> None:
        self.inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()  # Empty bytes end it.
        self.closed = threading.Event()
        self._agent, self._number = agent, number
        self._credit = WINDOW
        self._changed = threading.Condition()

    def allow(self, amount: int) -> None:
        with self._changed:
            self._credit += amount
            self._changed.notify()

    def close(self) -> None:
        self.closed.set()
        self.inbox.put(b"")
        self.allow(0)

    def send_from(self, read: Callable[[int], bytes]) -> None:
        with suppress(OSError):
            while (size := self._window()) and (data := read(size)):
                self.allow(-len(data))
                self._agent.send(Kind.DATA, self._number, data)
        self._agent.send(Kind.EOF, self._number)

    def deliver_to(self, write: Callable[[bytes], int]) -> None:
        taken = 0
        try:
            while data := self.inbox.get():
                taken += len(data)
                while data:
                    data = data[write(data) :]
                if taken >= MAX_DATA:
                    self._agent.send(Kind.CREDIT, self._number, taken)
                    taken = 0
        except OSError:
            self._agent.send(Kind.READ_CLOSED, self._number)

    def _window(self) -> int:
        with self._changed:
            self._changed.wait_for(lambda: self._credit or self.closed.is_set())
            return 0 if self.closed.is_set() else min(self._credit, MAX_DATA)


class Agent:
    def __init__(self) -> None:
        self._stream = ReliableStream()
        self._outgoing = threading.Condition()
        self._channels: dict[int, Channel] = {}
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._numbers = count(-1, -1)

    def run(self) -> None:
        """Until the gateway says so, or closes our input."""
        for port in (PROXY_PORT, RELAY_PORT):
            _in_thread(self._accept, socket.create_server((GATEWAY_HOST, port)), port)
        _in_thread(self._write_lines)
        while text := os.read(0, 4 * MAX_DATA):
            with self._outgoing:
                frames = self._stream.feed(text)
                self._outgoing.notify()
            for kind, number, payload in frames:
                if kind is Kind.QUIT:
                    return
                self._dispatch(kind, number, payload)

    def send(self, kind: Kind, number: int, payload: bytes | int = b"") -> None:
        with self._outgoing:
            self._stream.put(kind, number, payload)
            self._outgoing.notify()

    def _write_lines(self) -> None:
        while True:
            with self._outgoing:
                self._outgoing.wait_for(lambda: self._stream.due)
                line = self._stream.line()
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()

    def _dispatch(self, kind: Kind, number: int, payload: bytes) -> None:
        channel = self._channels.get(number)
        if kind in (Kind.DATA, Kind.EOF) and channel:
            channel.inbox.put(payload)
        elif kind is Kind.CREDIT and channel:
            channel.allow(int(payload))
        elif kind is Kind.CLOSE and channel:
            self._channels.pop(number).close()
        elif kind is Kind.DIAL:
            _in_thread(_dial, self._open(number), int(payload))
        elif kind is Kind.RUN:
            self._start(number, *json.loads(payload))
        elif kind is Kind.END:
            _in_thread(self._end, number, self._processes.pop(number, None))

    def _open(self, number: int) -> Channel:
        channel = self._channels[number] = Channel(self, number)
        return channel

    def _accept(self, listener: socket.socket, port: int) -> None:
        while True:
            client, _ = listener.accept()
            channel = self._open(number := next(self._numbers))
            self.send(Kind.ACCEPTED, number, port)
            _in_thread(_join, channel, client)

    def _start(self, number: int, argv: list[str], cwd: str, variables: dict[str, str]) -> None:
        try:
            process = self._processes[number] = subprocess.Popen(
                argv,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=cwd,
                env={**variables, _MARK: f"{number}."},
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self.send(Kind.STARTED, number, getattr(error, "errno", None) or errno.EINVAL)
        else:
            self.send(Kind.STARTED, number, 0)
            _in_thread(self._pump, number, process, self._open(number), self._open(number + 1))

    def _pump(
        self, number: int, process: "subprocess.Popen[bytes]", main: Channel, errors: Channel
    ) -> None:
        def write() -> None:
            assert process.stdin
            with process.stdin:
                main.deliver_to(process.stdin.write)

        assert process.stdout and process.stderr
        _in_thread(write)
        readers = [
            _in_thread(main.send_from, process.stdout.read),
            _in_thread(errors.send_from, process.stderr.read),
        ]
        status = process.wait()
        for reader in readers:  # Its output goes ahead of its exit, unless a child holds it.
            reader.join(_DRAIN_SECONDS)
        self.send(Kind.EXITED, number, status)

    def _end(self, number: int, process: "subprocess.Popen[bytes] | None") -> None:
        if process:
            with suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(_TERM_SECONDS)
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            _kill_marked(f"{number}.")
        self.send(Kind.ENDED, number)


def _dial(channel: Channel, port: int) -> None:
    server = socket.socket()
    server.connect_ex(("127.0.0.1", port))  # If it fails, so does reading, which ends the channel.
    _join(channel, server)


def _join(channel: Channel, peer: socket.socket) -> None:
    with peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader = _in_thread(channel.send_from, peer.recv)
        channel.deliver_to(peer.send)
        with suppress(OSError):
            peer.shutdown(socket.SHUT_WR)
            channel.closed.wait()
            peer.shutdown(socket.SHUT_RD)
        reader.join()


def _kill_marked(mark: str) -> None:
    """Kill every other process whose mark begins so, and wait until they have gone."""
    wanted, deadline = f"\0{_MARK}={mark}".encode(), time.monotonic() + _TERM_SECONDS
    killed: set[Path] = set()
    while time.monotonic() < deadline:
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                marked = wanted in b"\0" + (folder / "environ").read_bytes()
                if marked and int(folder.name) != os.getpid():
                    os.kill(int(folder.name), signal.SIGKILL)
                    killed.add(folder)
        if not (killed := set(filter(_is_alive, killed))):
            return
        time.sleep(0.01)


def _is_alive(folder: Path) -> bool:
    """A zombie keeps its ports and its locks until the last of its threads has ended."""
    try:
        state = (folder / "stat").read_bytes().rpartition(b") ")[2][:1]
        return state != b"Z" or len(list((folder / "task").iterdir())) > 1
    except OSError:
        return False


def _in_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def main() -> None:
    _kill_marked("")  # A gateway that crashed has left its agent, and perhaps an engine.
    Agent().run()
    _kill_marked("")
    os._exit(0)
