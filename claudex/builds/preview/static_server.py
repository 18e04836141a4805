"""The dev server of the `static` template. It runs in the sandbox, on the standard library alone.

It serves the current folder at the port in PORT. When files change it writes a line: `s` if all
of them are style sheets, which a page can swap in place, and otherwise `p`.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

POLL_SECONDS = 0.05
MISSING = (
    '<!doctype html><meta name="claudex-fault" content="There is no page at this address.">'
    '<meta charset="utf-8"><body style="font: 1.2rem system-ui; text-align: center; margin: 4rem">'
    '<a href="/">Home · 首页 · ホーム</a>'
)


class Handler(SimpleHTTPRequestHandler):
    error_message_format = MISSING

    def send_head(self) -> BytesIO | BinaryIO | None:
        root, path = Path.cwd(), Path(self.translate_path(self.path))
        if path.is_dir():
            path /= "index.html"
        if self.headers.get("host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif not (path.is_file() and is_public(path.resolve(), root)):
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return super().send_head()
        return None

    def end_headers(self) -> None:
        self.send_header("cache-control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Only a crash is worth writing to stderr."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def is_public(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and not any(map(is_hidden, path.relative_to(root).parts))


def is_hidden(name: str) -> bool:
    return name.startswith(".")


def scan() -> set[tuple[Path, int, int]]:
    found = set()
    for folder, folders, names in os.walk("."):
        folders[:] = [name for name in folders if not is_hidden(name) and name != "node_modules"]
        for path in (Path(folder, name) for name in names if not is_hidden(name)):
            with suppress(OSError):  # It has gone since it was listed.
                stat = path.stat()
                found.add((path, stat.st_mtime_ns, stat.st_size))
    return found


def main() -> None:
    before = scan()
    server = Server(("127.0.0.1", int(os.environ["PORT"])), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    while True:
        began = time.monotonic()
        now = scan()
        if changed := now ^ before:
            sys.stdout.write("s\n" if all(path.suffix == ".css" for path, *_ in changed) else "p\n")
            sys.stdout.flush()
        before = now
        # However large the site grows, watching it takes a tenth of a core at most.
        time.sleep(max(POLL_SECONDS, 9 * (time.monotonic() - began)))


if __name__ == "__main__":
    main()
