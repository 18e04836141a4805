"""Whatever a client sends, it gets an answer or a close, and no other chat notices.

The real server runs on in-memory streams, so that the mock clock shows a connection that hangs.
"""

import inspect
import json
import math
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import h11
import msgspec
import pytest
import trio
from trio.testing import memory_stream_pair
from wsproto.connection import Connection, ConnectionType
from wsproto.events import TextMessage

from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.transfer import routes as transfer_routes
from claudex.web import routes as chat_routes
from claudex.web.guard import Guard
from claudex.web.server import Server
from tests.soak import scale
from tests.soak.fuzz.spoiling import ODD_TEXT, each_spoilt, garbled, spoilt
from tests.support.routes import ROUTES

# A build would start a sandbox, and speech would load a model. Their bodies have the same reader.
_OTHER_WORK = re.compile(r"/api/(builds$|speech|e2b|images)")
_COMMANDS = [kind for kind in c.AnyCommand.__args__ if kind.__module__ == c.__name__]
_HEAD = "Host: localhost\r\nAuthorization: Bearer token\r\n"
_UPGRADE = (
    f"GET /ws HTTP/1.1\r\n{_HEAD}Connection: Upgrade\r\nUpgrade: websocket\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
).encode()
_SEND = {"chatId": "c", "message": "Hello", "provider": "codex"}
_FIELDS = _SEND | {
    "model": "fake",
    "effort": "low",
    "requestId": "request",
    "project": "~/project",
    "access": "read",
    "failover": True,
    "attachments": [],
    "files": ["notes.txt"],
    "compare": True,
    "now": True,
    "decision": "deny",
    "note": "No",
    "answers": {"q": ["a"]},
    "focus": "This",
    "limit": 10,
    "title": "A title",
    "archived": False,
    "cursor": {"boot": "boot", "seq": 1},
    "q": "Hello",
    "text": "Words",
    "fingerprint": "0",
    "trusted": False,
    "format": "json",
    "name": "main.js",
}


class Door(trio.abc.Listener):
    def __init__(self):
        self._arrive, self._arrivals = trio.open_memory_channel(math.inf)

    async def accept(self):
        return await self._arrivals.receive()

    async def aclose(self):
        pass

    async def exchange(self, rng, *pieces, hang_up=True):
        """Send each piece in two parts. Returns all that the server says before it closes."""
        ours, theirs = memory_stream_pair()
        self._arrive.send_nowait(theirs)
        with trio.fail_after(3600):
            for piece in pieces:
                cut = rng.randint(0, len(piece))
                for part in (piece[:cut], piece[cut:]):
                    with suppress(trio.BrokenResourceError):  # It has heard enough.
                        await ours.send_all(part)
                    await trio.sleep(0.1)
            if hang_up:
                await ours.send_eof()
            return b"".join([data async for data in ours])


@pytest.fixture
async def door(rig, nursery):
    routes = [*chat_routes.ROUTES, *transfer_routes.ROUTES]
    nursery.start_soon(Server(Guard(80, "token"), rig.gateway, routes).run, door := Door())
    return door


def sound_fields(rng, names, turns):
    """A value of the right kind for each name. An id may well be that of another chat's turn."""
    known = _FIELDS | {"provider": rng.choice(["claude", "codex"])}
    known["path"] = rng.choice(["~/project", str(Path.home() / "project/notes.txt")])
    return {name: known.get(name, rng.choice(turns)) for name in names}


def names_in(rng, kind):
    """The fields that a command needs, and some of those that it takes."""
    takes = {*_FIELDS, "path", "parentId", "before"}
    fields = msgspec.structs.fields(kind)
    return [
        f.encode_name
        for f in fields
        if f.required or (f.encode_name in takes and rng.random() < 0.3)
    ]


def mostly_spoilt(rng, fields):
    """The sound ones take the chat into the states in which the next must be met."""
    return spoilt(rng, fields) if rng.random() < 0.7 else json.dumps(fields).encode()


def spoilt_request(rng, turns):
    route = rng.choice([route for route in ROUTES if not _OTHER_WORK.match(route.path)])
    path = route.path.replace("{*}", "{name}")
    handler = getattr(route.handler, "func", route.handler)  # A feature binds its actor to it.
    kind = inspect.getclosurevars(handler).nonlocals.get("kind")
    names = names_in(rng, kind) if kind else rng.sample(["provider", "path", "format", "name"], 1)
    fields = sound_fields(rng, [name for name in names if f"{{{name}}}" not in path], turns)
    params = sound_fields(rng, re.findall(r"{(\w+)}", path), turns)
    in_query = route.method in ("GET", "DELETE") or path == "/api/attachments"
    for given in (params, fields if in_query else {}):
        if given and rng.random() < 0.5:
            name = rng.choice(list(given))
            given[name] = rng.choice(["", str(given[name])]) + rng.choice(ODD_TEXT)
    target = path.format_map({name: escaped(value) for name, value in params.items()})
    if in_query:
        target += "?" + "&".join(f"{name}={escaped(value)}" for name, value in fields.items())
    return request_of(route.method, target, mostly_spoilt(rng, fields))


def request_of(method, target, body=b""):
    head = f"{method} {target} HTTP/1.1\r\n{_HEAD}Content-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def escaped(value):
    return quote(str(value), safe="", errors="surrogatepass")


def garbled_request(rng):
    body, post = json.dumps(_SEND).encode(), f"POST /api/chat HTTP/1.1\r\n{_HEAD}".encode()
    requests = [
        f"GET /api/chats/c?limit=5 HTTP/1.1\r\n{_HEAD}Origin: http://localhost:80\r\n\r\n".encode(),
        b"HEAD /static/main.js HTTP/1.0\r\nHost: localhost\r\nIf-None-Match: x\r\n\r\n",
        post + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body),
        post + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body),
        _UPGRADE,
    ]
    return garbled(rng, b"".join(rng.choices(requests, k=rng.randint(1, 2))))


def status_of(answer):
    """The answer must be whole and well formed, and a refusal must say why."""
    client, body = h11.Connection(h11.CLIENT), b""
    client.send(h11.Request(method="GET", target="/", headers=[("host", "localhost")]))
    client.receive_data(answer)
    client.receive_data(b"")
    status = client.next_event().status_code
    while isinstance(event := client.next_event(), h11.Data):
        body += event.data
    assert status == 200 or (status < 500 and json.loads(body)["error"]["message"]), answer
    return status


def frame(payload, opcode=1):
    """As a client masks it, but with zeros."""
    size = len(payload)
    length = bytes([0x80 | size]) if size < 126 else b"\xfe" + size.to_bytes(2)
    return bytes([0x80 | opcode]) + length + bytes(4) + payload


def replies_in(answer):
    client = Connection(ConnectionType.CLIENT)
    client.receive_data(answer.partition(b"\r\n\r\n")[2])
    batches = (json.loads(e.data) for e in client.events() if isinstance(e, TextMessage))
    return [message for batch in batches for message in batch if message["type"] == "reply"]


async def fresh_turn(rig, provider):
    """Chat "c" is the one that spoilt requests may do what they like to."""
    with suppress(Refusal):
        await rig.gateway.perform(c.DeleteChat("c"))
    return await rig.send("one", provider)


async def test_http(clock, rig, door, rng, figure, bystander, provider):
    statuses, rounds = Counter(), scale(5, 150)
    for _ in range(rounds):
        async with bystander(provider) as foreign:
            turns = [await fresh_turn(rig, provider), foreign]
            for _ in range(20):
                print(request := spoilt_request(rng, turns))
                statuses[status_of(await door.exchange(rng, request))] += 1
                print(request := garbled_request(rng))
                answer = await door.exchange(rng, request, hang_up=rng.random() < 0.8)
                assert answer.startswith(b"HTTP/1.1 ") or not answer
    assert statuses.keys() >= {200, 400, 404}
    figure("Fuzzed, HTTP", requests=40 * rounds, carried_out=statuses[200])


async def test_each_odd_path(clock, rig, door, rng, figure, bystander, home):
    """Chance seldom spoils a path and nothing else, and the system refuses some in odd ways."""
    folder, requests = str(home / "project"), []
    for target, fields in [
        ("/api/imports", {"path": f"{folder}/notes.txt"}),
        ("/api/chat", _SEND | {"project": folder, "access": "read", "files": ["notes.txt"]}),
        ("/api/project/trust", {"path": folder, "fingerprint": "0", "trusted": False}),
    ]:
        requests += [request_of("POST", target, body) for body in each_spoilt(fields)]
    for route in ("folders", "project", "project/files", "project/diff"):
        targets = (f"/api/{route}?path={escaped(folder + odd)}" for odd in ODD_TEXT)
        requests += [request_of("GET", target) for target in targets]
    async with bystander("codex"):
        for request in requests:
            print(request)
            status_of(await door.exchange(rng, request))
    figure("Fuzzed, HTTP", requests=len(requests))


async def test_websocket(clock, rig, door, rng, figure, bystander, provider):
    rounds, carried_out = scale(5, 150), 0
    for _ in range(rounds):
        async with bystander(provider) as foreign:
            turns = [await fresh_turn(rig, provider), foreign]
            commands = [
                {"type": kind.__struct_config__.tag, "id": 1}
                | sound_fields(rng, names_in(rng, kind), turns)
                for kind in rng.choices(_COMMANDS, k=30)
            ]
            messages = [
                frame(mostly_spoilt(rng, command), rng.choice([1, 2])) for command in commands
            ]
            print(*messages, sep="\n")
            replies = replies_in(await door.exchange(rng, _UPGRADE, frame(b"token"), *messages))
            assert len(replies) == len(messages)
            failures = {reply["error"]["kind"] for reply in replies if "error" in reply}
            assert not failures & {"storage", "unavailable"}
            carried_out += sum("result" in reply for reply in replies)
            for _ in range(10):
                send = json.dumps(_SEND | {"type": "send"}).encode()
                frames = [frame(b"token"), frame(b"ping", 9), frame(send), frame(b"\x03\xe8", 8)]
                print(data := garbled(rng, b"".join(frames)))
                assert (await door.exchange(rng, _UPGRADE, data)).startswith(b"HTTP/1.1 101 ")
    assert carried_out
    figure("Fuzzed, WebSocket", messages=40 * rounds, carried_out=carried_out)
