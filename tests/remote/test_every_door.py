"""Every route and every WebSocket command, found from their tables, against each gate."""

import json
import re
from typing import get_args

import httpx
import pytest
import trio
from trio_websocket import ConnectionClosed

from claudex.protocol.commands import AnyCommand
from tests.remote.conftest import PUBLIC
from tests.support.devices import pair, revoke
from tests.support.routes import ROUTES
from tests.support.socket_client import PATIENCE, connect, open_socket

HOST = PUBLIC.removeprefix("https://")
COMMANDS = [json.dumps({"type": c.__struct_config__.tag, "id": 1}) for c in get_args(AnyCommand)]
WRONG_SOURCES = [
    {"host": "other.example.test"},
    {"host": f"{HOST}.example.test"},
    {"host": f"{HOST}:8443"},
    {"host": "other.example.test", "x-forwarded-host": HOST, "forwarded": f"host={HOST}"},
    {"host": HOST, "origin": "https://other.example.test"},
    {"host": HOST, "origin": f"http://{HOST}"},
    {"host": HOST, "origin": f"{PUBLIC}:8443"},
    {"host": HOST, "origin": "null"},
]
OURS = {"host": HOST, "origin": PUBLIC, "x-forwarded-for": "127.0.0.1"}


@pytest.fixture(scope="module")
def revoked(server):
    revoke(server, device := pair(server))
    return device.token


def statuses(server, routes, source, token):
    """Each route's answer, by its name."""
    headers = source | ({"authorization": f"Bearer {token}"} if token else {})
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, verify=False) as http:
        return {
            f"{r.method} {r.path}": http.request(r.method, re.sub("{.*?}", "x", r.path)).status_code
            for r in routes
        }


def handshake(server, source):
    fields = source | {
        "connection": "Upgrade",
        "upgrade": "websocket",
        "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
        "sec-websocket-version": "13",
    }
    lines = ["GET /ws HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    with connect(server) as connection:
        connection.sendall("\r\n".join(lines).encode())
        return int(connection.makefile("rb").readline().split()[1])


def test_every_closed_route_refuses_no_token_and_a_revoked_one(server, revoked):
    closed = [route for route in ROUTES if not route.open]
    for token in (None, revoked):
        found = statuses(server, closed, OURS, token)
        assert found == dict.fromkeys(found, 401)


@pytest.mark.parametrize("source", WRONG_SOURCES, ids=str)
def test_every_route_and_the_socket_refuse_a_wrong_host_or_origin(server, source):
    found = statuses(server, ROUTES, source, server.token)
    assert found == dict.fromkeys(found, 403)
    assert handshake(server, source) == 403


def test_the_public_host_and_origin_pass_with_a_devices_token(server):
    looks = [route for route in ROUTES if route.method == "GET" and "{" in route.path]
    assert not {401, 403} & set(statuses(server, looks, OURS, pair(server).token).values())
    assert handshake(server, OURS) == 101


async def test_no_command_is_answered_without_a_token_or_with_a_revoked_one(server, revoked):
    for command in COMMANDS:
        for messages in ([command], [revoked, command]):
            async with open_socket(server, signed_in=False) as client:
                with trio.fail_after(PATIENCE), pytest.raises(ConnectionClosed) as closed:
                    for message in messages:
                        await client.connection.send_message(message)
                    await client.connection.get_message()
            assert closed.value.reason.code == 4401, command


async def test_every_command_is_answered_for_a_device(server):
    async with open_socket(pair(server)) as client:
        for command in COMMANDS:
            await client.connection.send_message(command)
            error = (await client.until("reply")).get("error", {})
            assert error.get("kind") in (None, "bad_request"), command
