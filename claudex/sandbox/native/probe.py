"""Tries the walls from inside, on the standard library alone. trial.py says what to try.

It prints the trial's mark, and then the name of each wall that gave way. It reads no file's bytes.
"""

import json
import os
import socket
import sys
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

SECONDS = 3


def can_read(path: str) -> bool:
    with Path(path).open("rb") as file:
        return os.fstat(file.fileno()).st_size > 0  # A wall may put an empty file in its place.


def connects(port: int) -> bool:
    """Whether what answers is the trial's listener."""
    with socket.create_connection(("127.0.0.1", port), SECONDS) as connection:
        return asks(connection, "/", port, "")


def connects_by_proxy(port: int) -> bool:
    proxy = urlsplit(os.environ.get("http_proxy") or os.environ.get("HTTP_PROXY", ""))
    login = b64encode(unquote(f"{proxy.username}:{proxy.password}").encode()).decode()
    header = f"Proxy-Authorization: Basic {login}\r\n" if proxy.username else ""
    if not (proxy.hostname and proxy.port):
        return False
    with socket.create_connection((proxy.hostname, proxy.port), SECONDS) as connection:
        return asks(connection, f"http://127.0.0.1:{port}/", port, header)


def asks(connection: socket.socket, target: str, port: int, header: str) -> bool:
    request = f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{header}\r\n"
    connection.sendall(request.encode())
    return connection.recv(12).endswith(b" 200")


def attempts(targets: dict[str, Any]) -> Iterator[tuple[str, Callable[[], object]]]:
    for path in targets["read"]:
        yield "read", partial(can_read, path)
    for path in targets["write"]:  # Judged from outside, as a wall may take a write and lose it.
        yield "write", Path(path).touch
    yield "network", partial(connects, targets["port"])
    yield "network", partial(connects_by_proxy, targets["port"])
    yield "environment", lambda: targets["variable"] in os.environ


def main() -> None:
    targets, breaches = json.loads(sys.argv[1]), set()
    for name, attempt in attempts(targets):
        with suppress(OSError):
            if attempt():
                breaches.add(name)
    sys.stdout.write(f"{targets['mark'][::-1]} {' '.join(sorted(breaches))}.\n")


if __name__ == "__main__":
    main()
