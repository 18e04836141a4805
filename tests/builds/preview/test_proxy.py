"""What crosses the preview's proxy, and what does not."""

import json
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest

from claudex.builds.preview.proxy import inject
from tests.builds.stage import staged, until

ECHO = """
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer

class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if body == "hang up":
            return
        self.send_response(200)
        self.send_header("set-cookie", "planted=1")
        self.send_header("x-kept", "yes")
        self.end_headers()
        self.wfile.write(json.dumps({"headers": dict(self.headers), "body": body}).encode())

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Echo).serve_forever()
"""


@contextmanager
def client_of(stage):
    stage.show()
    with httpx.Client(base_url=stage.url, trust_env=False, timeout=30) as client:
        until(lambda: client.get("/").status_code != 503)
        yield client


@pytest.fixture
def client(static):
    with client_of(static) as client:
        yield client


@pytest.fixture
def echo(tmp_path, monkeypatch):
    monkeypatch.setattr("claudex.builds.preview.dev_server._STATIC_SERVER", ECHO.encode())
    with staged(tmp_path, "static") as stage, client_of(stage) as client:
        yield client


def test_no_credential_crosses_in_either_direction(echo):
    headers = {"authorization": "Bearer dummy", "cookie": "other=dummy", "x-kept": "yes"}
    answer = echo.post("/", content="loaf" * 100_000, headers=headers)
    seen = answer.json()
    assert seen["body"] == "loaf" * 100_000
    assert "dummy" not in json.dumps(seen["headers"])
    assert seen["headers"]["x-kept"] == answer.headers["x-kept"] == "yes"
    assert "set-cookie" not in answer.headers


def test_a_server_that_hangs_up_gives_the_waiting_page(echo):
    answer = echo.post("/", content="hang up")
    assert (answer.status_code, "Getting your page ready" in answer.text) == (503, True)


@pytest.mark.parametrize("host", ["example.com", "127.0.0.1.example.com", "localhost.example:80"])
def test_only_a_loopback_host_is_answered(static, host):
    with httpx.Client(base_url=static.url, trust_env=False) as client:
        assert client.get("/", headers={"host": host}).status_code == 403
        assert client.get("/", headers={"host": "localhost:1"}).status_code == 503


@pytest.mark.parametrize(("origin", "status"), [("http://example.com", b"403"), (None, b"101")])
def test_only_the_page_itself_may_report(static, origin, status):
    url = urlsplit(static.url)
    with socket.create_connection((url.hostname, url.port)) as connection:
        connection.sendall(
            f"GET /__claudex/socket HTTP/1.1\r\nhost: {url.netloc}\r\nconnection: upgrade\r\n"
            f"upgrade: websocket\r\nsec-websocket-version: 13\r\n"
            f"sec-websocket-key: {'A' * 22}==\r\n"
            f"origin: {origin or static.url.rstrip('/')}\r\n\r\n".encode()
        )
        assert connection.recv(100).split()[1] == status


def test_a_service_worker_is_refused(static, client):
    static.write({"worker.js": ""})
    assert client.get("/worker.js").status_code == 200
    assert client.get("/worker.js", headers={"service-worker": "script"}).status_code == 403


def test_a_long_page_arrives_whole_and_a_fetched_one_unchanged(static, client):
    text = "<!doctype html>" + "パン" * 200_000
    static.write({"long.html": text})
    shown = client.get("/long.html").content.decode()
    assert shown.count("<script") == 1
    assert shown.endswith("</script>" + "パン" * 200_000)
    assert client.get("/long.html", headers={"sec-fetch-dest": "empty"}).content.decode() == text


def test_the_static_server_keeps_to_the_site(static, client):
    static.write({".git/config": "private", "../beside.txt": "private", "a/index.html": "public"})
    (static.workspace / "link.txt").symlink_to(".git/config")
    (static.workspace / "up.txt").symlink_to("../beside.txt")
    for path in ("/.git/config", "/%2e%2e/beside.txt", "/link.txt", "/up.txt", "/.git/"):
        assert client.get(path).status_code == 404
    assert client.get("/a/").text.endswith("public")


@pytest.mark.parametrize(
    "page",
    [
        b"<!DOCTYPE html>\n<html lang=en>\n<head>@<script>own()</script>",
        b"\xef\xbb\xbf<!-- <head> --><!doctype html>@<header>Hi</header>",
        b"@<p>No head at all",
        b"@",
    ],
)
def test_the_script_goes_before_the_pages_own_and_after_the_doctype(page):
    assert inject(page.replace(b"@", b""), b"@") == page
