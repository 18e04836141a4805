"""A build's live page: one lasting address in front of a dev server that comes and goes."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import h11
import trio

from claudex.builds import error_text
from claudex.builds.preview import proxy, server
from claudex.builds.preview.dev_server import DevServer
from claudex.builds.preview.server import headers_for
from claudex.builds.preview.viewers import Viewers
from claudex.net.connection import Connection, header
from claudex.sandbox import Sandbox

_SETTLE_SECONDS = 2
_NOTICE_SECONDS = 0.3  # For a dev server to notice a write that was made just now.

_DATA = Path(__file__).parent
_REPORTER = b"".join((_DATA / f"{n}.js").read_bytes() for n in ("reporter", "links", "pointer"))
_WAITING = (_DATA / "waiting.html").read_bytes()


async def listen(port: int | None) -> trio.SocketListener:
    """On loopback: at `port` if that is free, and otherwise at any."""
    try:
        (listener,) = await trio.open_tcp_listeners(port or 0, host="127.0.0.1")
    except OSError:
        (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    return listener


def url_of(listener: trio.SocketListener) -> str:
    return f"http://127.0.0.1:{listener.socket.getsockname()[1]}/"


class Preview:
    """`errors` is what is wrong with the page now. `changed` is called when it or `viewers` is.

    `visited` is called whenever a page is asked for.
    """

    def __init__(
        self,
        listener: trio.SocketListener,
        changed: Callable[[], None],
        visited: Callable[[], None] = lambda: None,
    ) -> None:
        self.url = url_of(listener)
        self.errors: list[str] = []
        self.viewers = 0
        self._visited = visited
        self._listener = listener
        self._changed = changed
        self._pages = Viewers(self._publish)
        self._server: DevServer | None = None
        self._showing = trio.CancelScope()
        self._pictures: Mapping[bytes, bytes | Path] = {}

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(server.serve, self._listener, self._answer)
            while True:
                with trio.CancelScope() as self._showing:
                    if self._server:
                        await self._server.run()
                    await trio.sleep_forever()

    def show(self, sandbox: Sandbox, template: str) -> None:
        """Serve this workspace from now on. Asking again for the same one restarts nothing."""
        server = self._server
        if server and server.sandbox is sandbox and server.template == template:
            server.retry_now()
            return
        self._server = DevServer(sandbox, template, self._server_changed, self._files_changed)
        self._showing.cancel()

    def hide(self) -> None:
        """End the dev server. An open page stays as it is, and a new one waits for `show`."""
        self._server = None
        self._showing.cancel()
        self._pages.broadcast(fault=[])

    def show_pictures(self, files: Mapping[str, bytes | Path]) -> None:
        """Serve our pictures, and the text of their script, before the workspace has them."""
        self._pictures = {f"/{path}".encode(): file for path, file in files.items()}
        self._pages.broadcast(pictures=secrets.token_hex(8))

    async def home_errors(self) -> list[str] | None:
        """Once the open pages have caught up with the files. None if none shows the home page.

        Wherever else someone has browsed to says nothing about a version.
        """
        if self._server and self.viewers:
            self._server.retry_now()
            await trio.sleep(_NOTICE_SECONDS)
            with trio.move_on_after(_SETTLE_SECONDS):
                await self._pages.catch_up()
        reported = self._pages.home_errors()
        return self._errors(reported or []) or (None if reported is None else [])

    async def _answer(self, browser: Connection, request: h11.Request) -> None:
        file = self._pictures.get(request.target.partition(b"?")[0])
        if request.target == b"/__claudex/socket":
            await self._pages.serve(browser, request)
        elif request.target == b"/__claudex/reporter.js":
            await browser.respond(200, headers_for("text/javascript"), _REPORTER)
        elif isinstance(file, Path):
            picture = await trio.Path(file).read_bytes()
            await browser.respond(200, headers_for("image/webp"), picture)
        elif file:
            await browser.respond(200, headers_for("text/javascript"), file)
        else:
            await self._forward(browser, request)

    async def _forward(self, browser: Connection, request: h11.Request) -> None:
        waiting = proxy.inject(_WAITING, self._script("waiting"))  # At the version it was asked at.
        if proxy.wants_page(request):
            self._visited()
        if (server := self._server) and server.served:
            script = self._script(server.template)
            with suppress(OSError, proxy.NoResponse):
                async with await server.served.connect() as stream:
                    await proxy.forward(browser, request, stream, script)
        if browser.state.our_state is h11.SEND_RESPONSE:
            # To a browser that shows it, waiting is no error, and is not to be logged as one.
            shown = header(request, b"sec-fetch-mode") == b"navigate"
            await browser.respond(200 if shown else 503, headers_for("text/html"), waiting)

    def _script(self, kind: str) -> bytes:
        attributes = f'data-kind="{kind}" data-version="{self._pages.notice.version}"'
        return (
            f'<script src="/__claudex/reporter.js" charset="utf-8" {attributes}></script>'.encode()
        )

    def _server_changed(self) -> None:
        if not self._server:
            return
        if self._server.served:
            self._pages.broadcast(version=secrets.token_hex(8), restyles="", fault=[])
        else:
            self._pages.broadcast(fault=self._server.fault)

    def _files_changed(self, only_styles: bool) -> None:
        restyles = self._pages.notice.version if only_styles else ""
        self._pages.broadcast(version=secrets.token_hex(8), restyles=restyles)

    def _errors(self, reported: list[str]) -> list[str]:
        if not (server := self._server):
            return []
        return server.fault or error_text.stable(sorted(reported), server.sandbox.workspace)

    def _publish(self) -> None:
        now = self._errors(self._pages.errors()), len(self._pages)
        if now != (self.errors, self.viewers):
            self.errors, self.viewers = now
            self._changed()
