"""Input past a limit is refused by name, by a server that has less memory than the input's size.

Quickly means that the refusal comes while the input, which has no end, is still being sent.
"""

import json
import re
import select
import sys
import uuid
from contextlib import ExitStack, suppress

import pytest

from tests.soak import scale
from tests.support.socket_client import connect
from tests.support.world import CLAUDEX
from tests.transfer.terminal import import_session, restore, said

MB = 1_000_000
CAP = 300 * MB  # Of data, which counts each thread's whole stack.
_UPGRADE = (
    b"GET /ws HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
_BABBLER = """
import sys
from tests.support.desk import FAKES
from tests.support.fake_cli import Stage

class Wire:
    exit = staticmethod(sys.exit)

    def write(self, data):
        sys.stdout.buffer.write(data)
        sys.stdout.flush()

def babble(answer):
    thread = getattr(answer, "thread", "").encode()
    answer.cli.write(b'{"params": {"threadId": "%b", "delta": "' % thread)
    while True:
        answer.cli.write(b"x" * 1_000_000)

stage = Stage()
stage.model = babble
cli = FAKES[sys.argv[0].rpartition("/")[2]](stage, sys.argv, Wire())
cli.start()
for line in sys.stdin.buffer:
    cli.receive(line)
"""


@pytest.fixture
def capped(world):
    """Starts a server, which must be healthy at the end and have logged no fault."""

    def serve(*flags):
        limit = ["/bin/sh", "-c", f'ulimit -S -d {CAP // 1024}; exec "$@"', "sh"]
        return world.serve(*flags, program=[*limit, *CLAUDEX])

    yield serve
    assert world.servers[0].get("/api/health")["mode"]


def head(server, target, *headers):
    lines = [f"POST {target} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {server.token}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def upgraded(server):
    (connection := connect(server)).sendall(_UPGRADE)
    assert connection.recv(1000).startswith(b"HTTP/1.1 101 ")
    return connection


def frame_head(size):
    return b"\x81\xff" + size.to_bytes(8) + bytes(4)


def pour(connection, opening, piece, refusal):
    """Send `piece` again and again until the server has said `refusal`. Returns how much."""
    heard, sent = b"", 0
    with connection:
        connection.sendall(opening)
        while not re.search(refusal, heard, re.DOTALL):
            assert sent < CAP, heard
            readable, writable, _ = select.select([connection], [connection], [], 30)
            if readable:
                heard += (data := connection.recv(65536))
                assert data, heard
            else:
                assert writable, heard
                with suppress(ConnectionError):
                    connection.sendall(piece)
                sent += len(piece)
    return sent


def test_a_request_without_end(capped, figure):
    server = capped()
    blank, chunked = b" " * 65536, "Transfer-Encoding: chunked"
    chunk, huge = b"10000\r\n%b\r\n" % blank, f"Content-Length: {10**12}"
    token = frame_head(0)[:1] + bytes([0x80 | len(server.token)]) + bytes(4) + server.token.encode()
    cases = {
        "a header": (b"GET / HTTP/1.1\r\nX: x", blank, rb" 400 .*too long"),
        "a body": (head(server, "/api/chat", chunked), chunk, rb" 413 .*13 MB"),
        "an attachment": (head(server, "/api/attachments?name=a", chunked), chunk, rb"413.*25 MB"),
        "an export": (head(server, "/api/imports/json", huge), blank, rb" 413 .*2 GB"),
    }
    sent = {name: pour(connect(server), *case) for name, case in cases.items()}
    too_big = rb"\x88.\x03\xf1"  # A close with the code 1009.
    sent["a WebSocket message"] = pour(upgraded(server), token + frame_head(10**12), blank, too_big)
    told = ", ".join(f"{name} {size / MB:.0f} MB" for name, size in sent.items())
    figure(f"Sent before a server capped at {CAP // MB} MB had refused it: {told}")


def test_sockets_with_no_token_are_given_no_room(capped):
    server = capped()
    with ExitStack() as stack:
        unsent = {stack.enter_context(upgraded(server)): 12 * MB for _ in range(40)}
        for connection in unsent:
            connection.sendall(frame_head(12 * MB + 1))
            connection.setblocking(False)
        while unsent:  # Until the server has turned each away.
            _, writable, _ = select.select([], unsent, [], 30)
            assert writable
            for connection in writable:
                try:
                    unsent[connection] -= connection.send(b" " * min(unsent[connection], 65536))
                    assert unsent[connection], "it took the whole of a stranger's message"
                except ConnectionError:
                    del unsent[connection]


def test_a_body_of_countless_values(capped):
    """It is within 13 MB, but would take thirty times that as objects."""
    body = b'{"files": [%b[]]}' % (b"[]," * 4 * MB)
    response = capped().http.post("/api/chat", content=body)
    assert (response.status_code, response.json()["error"]["kind"]) == (413, "too_large")


def test_an_engines_line_without_end(world, capped, provider, pytestconfig):
    program = world.root / provider
    root = str(pytestconfig.rootpath)
    program.write_text(f"#!{sys.executable}\nimport sys; sys.path[0] = {root!r}\n{_BABBLER}")
    program.chmod(0o755)
    world.env[f"{provider.upper()}_PATH"] = str(program)
    assert "64 MB" in capped("--live").say("Hello", provider).ended["error"]["message"]


def test_a_line_in_a_session_file(world, capped):
    rows = (
        json.dumps({"type": "user", "uuid": text, "message": {"content": text}}).encode()
        for text in ("its tail", "after it")
    )
    with (path := world.root / f"{uuid.uuid4()}.jsonl").open("wb") as file:
        file.seek(scale(1, 5) * 64 * 2**20)  # A hole, which takes no room on disk.
        file.write(b"\n".join(rows))
    ended = import_session(server := capped(), path=str(path))
    assert said(server, ended["chatId"]) == [("after it", "")]
    assert "over 64 MB were left out: 1." in ended["warnings"][0]["message"]


def test_an_attachment_in_an_export(capped):
    server = capped()
    server.say("Hello", attachments=[server.upload("a.txt", b"abc").json()["attachmentId"]])
    export = server.http.get("/api/chats/c/export", params={"format": "json"}).content
    ended = restore(
        server, export.replace(b'"YWJj"', b'"%b"' % (b"YWJj" * scale(20 * MB, CAP // 3)))
    )
    assert ended["error"]["message"] == "An attachment holds at most 25 MB."
