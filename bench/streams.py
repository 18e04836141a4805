"""What streaming costs: replayed deltas through to a WebSocket client, in a flood and paced."""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import trio
from trio_websocket import open_websocket_url

from bench import replayer
from bench.figures import out_of_reach, spread, target
from tests.support.world import Server, World

HERE = Path(__file__).parent
ROUNDS = 5
FLOOD = 100_000
RATE = 50
SECONDS = 5
BEHIND_MS = 250  # A chat has fallen behind if its last second of deltas came this late.


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond: Linux's clock for another process's CPU time."""
    return time.clock_gettime((~pid << 3) | 2)


class Client:
    """Watches its chats on one WebSocket, as the page does."""

    def __init__(self, server, socket):
        self._server, self._socket = server, socket

    async def send(self, kind, chats, **fields):
        for chat in chats:
            await self._socket.send_message(json.dumps({"type": kind, "chatId": chat, **fields}))

    async def stream(self, chats, count, rate):
        """The server's CPU seconds for a turn in each chat, and each chat's (time, text) pairs."""
        heard, running = {chat: [] for chat in chats}, len(chats)
        start = cpu_seconds(self._server.process.pid)
        async with trio.open_nursery() as nursery:
            fields = {"message": f"{count} {rate}", "provider": "claude"}
            nursery.start_soon(lambda: self.send("send", chats, **fields))
            while running:
                frame, now = await self._socket.get_message(), time.monotonic()
                for event in json.loads(frame):
                    assert "error" not in event, event
                    if event["type"] == "text.delta":
                        heard[event["chatId"]].append((now, event["text"]))
                    running -= event["type"] == "turn.ended"
        seconds = cpu_seconds(self._server.process.pid) - start
        for pairs in heard.values():
            assert sum(len(text.split()) for _, text in pairs) == count, "deltas were lost"
        return seconds, heard


def converse(server, chats, count, rate):
    async def run():
        url = f"ws://127.0.0.1:{server.port}/ws"
        async with open_websocket_url(url, max_message_size=1 << 26) as socket:
            await socket.send_message(server.token)
            client = Client(server, socket)
            await client.send("watch", chats)
            await client.stream(chats, 1, 0)  # Starts the processes, which is not counted.
            await trio.sleep(0.5)
            return await client.stream(chats, count, rate)

    return trio.run(run)


def delays(pairs):
    return [(now - float(due)) * 1000 for now, text in pairs for due in text.split()]


def percentiles(heard):
    cuts = statistics.quantiles([ms for pairs in heard for ms in delays(pairs)], n=100)
    return f"median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms"


def names(prefix, count):
    return [f"{prefix}-{number}" for number in range(count)]


def flood(world, server):
    argv = [sys.executable, HERE / "sdk_parser.py", world.env["CLAUDE_PATH"]]
    env = world.env | {"CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    ours, theirs = [], []
    with subprocess.Popen(argv, env=env, text=True, **pipes) as sdk:
        for number in range(ROUNDS):
            print(FLOOD, 0, file=sdk.stdin, flush=True)
            theirs.append(FLOOD / float(sdk.stdout.readline()) / 1000)
            ours.append(FLOOD / converse(server, [f"flood-{number}"], FLOOD, 0)[0] / 1000)
            assert server.turns(f"flood-{number}")[-1]["text"] == replayer.WORD * FLOOD
    print(f"Thousands of deltas per CPU second, in {ROUNDS} floods of {FLOOD:,}")
    print(f"  claude-agent-sdk {spread(theirs)}, Claudex {spread(ours)}")
    ratio = statistics.median(ours) / statistics.median(theirs)
    return target("Flood: deltas per CPU second", ratio, 10, at_least=True)


def paced(server, bare):
    sides = {"bare loop": bare, "Claudex": server}
    shares, heard = {name: [] for name in sides}, {name: [] for name in sides}
    for number in range(ROUNDS):
        for name in sorted(sides, reverse=bool(number % 2)):
            chats = names(f"ten-{number}", 10)
            seconds, pairs = converse(sides[name], chats, RATE * SECONDS, RATE)
            shares[name].append(seconds / SECONDS * 100)
            heard[name] += pairs.values()
    print(f"Percent of a core for 10 chats at {RATE} deltas a second, in {ROUNDS} rounds")
    for name in sides:
        print(f"  {name} {spread(shares[name])}; delay: {percentiles(heard[name])}")
    bare_delay, our_delay = (
        statistics.median(ms for pairs in heard[name] for ms in delays(pairs)) for name in sides
    )
    out_of_reach("Delay with 10 chats", our_delay / bare_delay, 4)
    bare_share, our_share = map(statistics.median, shares.values())
    return target("CPU for 10 chats", our_share / bare_share, 2)


def crowd(server, seconds=20):
    cpu, heard = converse(server, names("hundred", 100), RATE * seconds, RATE)
    print(f"100 chats at {RATE} deltas a second, for {seconds} s")
    print(f"  {cpu / seconds:.0%} of a core; delay: {percentiles(heard.values())}")
    latest = max(statistics.median(delays(pairs)[-RATE:]) for pairs in heard.values())
    return target("100 chats: the slowest one's delay at its end", latest, BEHIND_MS, " ms")


def main():
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        program = world.root / "replayer"
        argv = shlex.join([sys.executable, "-IS", replayer.__file__])
        program.write_text(f"#!/bin/sh\nexec {argv}\n")
        program.chmod(0o755)
        world.env["CLAUDE_PATH"] = str(program)
        server = world.serve("--live")
        world.servers.append(
            bare := Server(world, [sys.executable, HERE / "bare_relay.py", program])
        )
        return all([flood(world, server), paced(server, bare), crowd(server)])
