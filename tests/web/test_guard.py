"""Host, Origin and the token are three separate gates."""

import re

import httpx
import psutil
import pytest

from claudex.web.handlers import Route
from tests.support.routes import ROUTES

OPEN = {"/", "/chat/{chatId}", "/builds", "/build/{buildId}", "/static/{*}", "/api/health"}
OPEN |= {"/inbox", "/sw.js"}
PAIRS = ("POST", "/api/devices")


def as_stranger(server, method, path, **headers):
    return httpx.request(method, server.url + path, headers=headers, trust_env=False, verify=False)


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    listening = [tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", server.port)]


def test_only_the_page_health_and_pairing_are_open():
    found = {(route.method, route.path) for route in ROUTES if route.open}
    assert found == {("GET", path) for path in OPEN} | {PAIRS}
    assert not Route("GET", "/new", print).open


@pytest.mark.parametrize(
    ("method", "path"),
    [(route.method, route.path) for route in ROUTES if not route.open] + [("GET", "/none")],
)
def test_every_other_route_wants_the_token(server, method, path):
    response = as_stranger(server, method, re.sub("{.*?}", "x", path))
    assert (response.status_code, response.json()["error"]["kind"]) == (401, "unauthorized")


@pytest.mark.parametrize(
    ("authorization", "status"),
    [
        ("Bearer {token}", 200),
        ("bearer {token}", 200),
        ("Bearer {token}x", 401),
        ("Bearer {token:.10}", 401),
        ("Bearer", 401),
        ("Bearer é", 401),
        ("Basic {token}", 401),
        ("{token}", 401),
    ],
)
def test_the_token_must_be_exact(server, authorization, status):
    header = authorization.format(token=server.token).encode()
    assert as_stranger(server, "GET", "/api/chats", authorization=header).status_code == status


@pytest.mark.parametrize("name", ["token", "access_token", "authorization"])
def test_the_token_counts_in_no_query_or_cookie(server, name):
    pair = f"{name}={server.token}"
    assert as_stranger(server, "GET", f"/api/chats?{pair}", cookie=pair).status_code == 401


@pytest.mark.parametrize("path", ["/api/health", "/api/chats"])
@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:{port}", 200),
        ("[::1]:{port}", 200),
        ("example.test:{port}", 403),
        ("localhost.example.test", 403),
        ("127.0.0.1.example.test:{port}", 403),
        ("127.0.0.1:{port}@example.test", 403),
        ("", 403),
    ],
)
def test_the_host_must_be_loopback(server, path, host, status):
    response = server.http.get(path, headers={"host": host.format(port=server.port)})
    assert response.status_code == status


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://127.0.0.1:{port}", 200),
        ("http://localhost:{port}", 200),
        ("http://127.0.0.1:{port}0", 403),
        ("http://127.0.0.1:1", 403),
        ("http://127.0.0.1", 403),
        ("https://127.0.0.1:{port}", 403),
        ("http://example.test:{port}", 403),
        ("null", 403),
    ],
)
def test_the_origin_must_be_ours_with_its_port(server, origin, status):
    response = server.http.get("/api/chats", headers={"origin": origin.format(port=server.port)})
    assert response.status_code == status
    assert not {"access-control-allow-origin", "set-cookie"} & response.headers.keys()


def test_a_refused_send_does_nothing(server, chat):
    body = {"chatId": chat, "message": "Hello", "provider": "claude"}
    for headers in ({"origin": "null"}, {"host": "example.test"}, {"authorization": "Bearer no"}):
        assert server.http.post("/api/chat", json=body, headers=headers).is_client_error
    assert server.http.get(f"/api/chats/{chat}").status_code == 404
