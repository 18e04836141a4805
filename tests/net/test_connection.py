"""The shared HTTP connection and accept loop, on in-memory streams and a mock clock."""

import errno

import h11
import pytest
import trio
from trio.testing import lockstep_stream_pair, memory_stream_pair, wait_all_tasks_blocked

from claudex.net.connection import CHUNK, Connection, Limits, splice
from claudex.net.server import serve

GET = b"GET / HTTP/1.1\r\nhost: a\r\n\r\n"
LIMITS = Limits(idle_seconds=60, send_seconds=10, head_bytes=100)


async def served(sent, pair=memory_stream_pair):
    client, server = pair()
    if sent:
        await client.send_all(sent)
    return client, Connection(server, h11.SERVER, LIMITS)


async def echo(connection):
    if request := await connection.receive_request():
        if request.target == b"/bug":
            raise ZeroDivisionError
        await connection.respond(200, {}, b"".join([data async for data in connection.body()]))


def start(nursery, max_connections=1, **options):
    """Gives a function that connects. Given an error instead, it makes `accept` raise that."""
    waiting, arrivals = trio.open_memory_channel(10)

    async def accept():
        if isinstance(arrival := await arrivals.receive(), Exception):
            raise arrival
        return arrival

    def connect(error=None):
        client, server = memory_stream_pair()
        waiting.send_nowait(error or server)
        return client

    nursery.start_soon(lambda: serve(accept, echo, LIMITS, max_connections, **options))
    return connect


async def ask(client, request=GET):
    await client.send_all(request)
    await wait_all_tasks_blocked()
    return await client.receive_some()


async def test_a_connection_takes_one_request_after_another(nursery):
    client = start(nursery)()
    for body in (b"one", b"two"):
        answer = await ask(
            client, b"POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 3\r\n\r\n" + body
        )
        assert answer == b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\n" + body


async def test_a_client_that_waits_to_send_its_body_is_told_to(nursery):
    client = start(nursery)()
    head = b"POST / HTTP/1.1\r\nhost: a\r\nexpect: 100-continue\r\ncontent-length: 2\r\n\r\n"
    assert (await ask(client, head)).startswith(b"HTTP/1.1 100")
    assert (await ask(client, b"hi")).endswith(b"hi")


async def test_head_gets_the_length_and_no_body():
    client, connection = await served(GET.replace(b"GET", b"HEAD"))
    await connection.receive_request()
    await connection.respond(200, {}, b"page")
    assert await client.receive_some() == b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\n"


async def test_a_head_has_a_limit_in_bytes_and_in_time(autojump_clock):
    _, connection = await served(b"GET /" + b"a" * 100)
    with pytest.raises(h11.RemoteProtocolError):
        await connection.receive_request()
    _, connection = await served(b"GET /")
    with pytest.raises(trio.TooSlowError):
        await connection.receive_request()
    assert trio.current_time() == 60


async def test_a_slow_reader_is_served_until_it_stops(nursery, autojump_clock):
    client, connection = await served(b"", lockstep_stream_pair)

    async def read_slowly():
        await client.send_all(GET)
        for _ in range(3):
            await trio.sleep(9)
            await client.receive_some(CHUNK)

    nursery.start_soon(read_slowly)
    await connection.receive_request()
    with pytest.raises(trio.TooSlowError):
        await connection.respond(200, {}, bytes(5 * CHUNK))
    assert trio.current_time() == 3 * 9 + 10


async def test_a_connection_past_the_maximum_waits(nursery, autojump_clock):
    connect = start(nursery)
    first, second = connect(), connect()
    assert b" 200 " in await ask(first)
    assert b" 200 " in await ask(second)
    assert trio.current_time() == 60  # When the first had been idle for too long.


async def test_a_connection_past_the_maximum_can_be_dropped(nursery):
    connect = start(nursery, drop_excess=True)
    first, second = connect(), connect()
    assert await second.receive_some() == b""
    assert b" 200 " in await ask(first)


async def test_a_connection_fails_alone_and_only_our_fault_is_logged(nursery, caplog):
    connect = start(nursery)
    assert await ask(connect(), b"nonsense\r\n\r\n") == b""
    assert not caplog.records
    assert await ask(connect(), GET.replace(b"/", b"/bug", 1)) == b""
    assert "ZeroDivisionError" in caplog.text
    assert b" 200 " in await ask(connect())


async def test_accepting_outlasts_a_lack_of_file_descriptors(nursery, autojump_clock):
    connect = start(nursery)
    connect(OSError(errno.EMFILE, "Too many open files"))
    assert b" 200 " in await ask(connect())


async def test_a_splice_passes_on_what_came_early_and_ends_with_either_side():
    client, near = await served(b"CONNECT a:1 HTTP/1.1\r\nhost: a\r\n\r\nearly")
    server, far = await served(b"")
    await near.receive_request()
    await near.discard_body()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(splice, near, far)
        assert await server.receive_some() == b"early"
        await server.send_all(b"back")
        assert await client.receive_some() == b"back"
        await server.aclose()
